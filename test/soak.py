"""Eight pgbench clients run mixed hinted statements; no error, wrong answer or growth is allowed."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tools.memory import anonymous_kb
from tools.plans import value, without_hints
from tools.server import installation, server

TABLES = """
CREATE TABLE fact AS
SELECT id, CASE WHEN id % 3 = 0 THEN 1 WHEN id % 50 > 0 THEN id END AS k, md5(id::text) AS note
FROM generate_series(1, 60000) id;
CREATE TABLE dim AS SELECT id AS k, id % 10 AS g, md5(id::text) AS name FROM generate_series(1, 30000) id;
CREATE TABLE indexed AS TABLE dim;
CREATE INDEX ON indexed (k);
ANALYZE;
"""
QUERIES = [
    "SELECT /*+ skewjoin(f) */ sum(id + g) FROM fact f JOIN dim d USING (k)",
    "SELECT /*+ skewjoin(f(k)(1, 2)) */ count(*) FROM fact f FULL JOIN dim d ON f.k = d.k AND id % 10 > g",
    "SELECT /*+ skewjoin(f) */ count(name) FROM fact f LEFT JOIN dim d ON note = name",
    "SELECT /*+ mapjoin(d) */ count(*) FROM dim d WHERE NOT EXISTS (SELECT FROM fact f WHERE f.k::numeric = d.k)",
    "SELECT count(*) FROM (SELECT /*+ skewjoin(f) */ note FROM fact f JOIN dim d USING (k) LIMIT 30000) q",
    "SELECT sum((SELECT /*+ skewjoin(f) */ count(*) FROM fact f JOIN dim d USING (k) WHERE g = n)) "
    "FROM generate_series(1, 3) n",
    "SELECT count(*) FROM (SELECT /*+ skewjoin(f) */ name, sum(id * 1.5), count(DISTINCT note) "
    "FROM fact f JOIN dim d USING (k) GROUP BY 1 HAVING max(note) > '8') q",
    "SELECT /*+ skewjoin(f) */ sum(f.id) FROM fact f JOIN fact e USING (k) WHERE e.id < 300",
    "SELECT /*+ skewjoin(f) */ count(*) FROM fact f JOIN fact e ON f.k = e.k AND e.id < 900 AND f.id < e.id",
    "SELECT /*+ skewjoin(f) */ count(*) FROM fact f WHERE id < 99 AND k NOT IN (SELECT k * 2 FROM dim)",
    "SELECT /*+ skewjoin(f) */ sum((SELECT sum(g) FROM indexed i WHERE i.k <= f.k % 9)) FROM fact f",
    "SELECT /*+ skewjoin(f) */ sum(g) FROM fact f JOIN indexed i USING (k) WHERE id % 2 = 0 AND id % 4 < 3",
]
SCRIPT = """
\\set memory 64 << random(0, 8)
\\set workers random(0, 2)
SET work_mem = :memory;
SET max_parallel_workers_per_gather = :workers;
SELECT 1 / (answer = {expected})::int FROM ({query}) q (answer);
"""
SETTINGS = ["skewjoin.strict=on", "parallel_setup_cost=0", "min_parallel_table_scan_size=0"]
ALLOWED_GROWTH_KB = 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    seconds = parser.parse_args().seconds

    with installation() as installed, server(installed, *SETTINGS) as pg, pg.connect() as db:
        db.execute(TABLES)
        scripts = []
        for number, query in enumerate(QUERIES):
            (pg.home / f"{number}.sql").write_text(SCRIPT.format(query=query, expected=value(db, without_hints(query))))
            scripts += ["-f", f"{number}.sql"]

        # Memory rises and falls within a query, so a leak shows in each backend's least over a period.
        periods: list[dict[int, int]] = [{}, {}]
        with ThreadPoolExecutor() as pool:
            pgbench = pool.submit(pg.run, "pgbench", "-n", "-c", "8", "-T", str(seconds), *scripts)
            time.sleep(seconds * 0.1)
            clients = (
                "SELECT array_agg(pid) FROM pg_stat_activity WHERE application_name = 'pgbench' AND leader_pid IS NULL"
            )
            pids = value(db, clients) or []
            for least, pause in zip(periods, (0, 0.45)):
                time.sleep(seconds * pause)
                end = time.monotonic() + seconds * 0.2
                while time.monotonic() < end and not pgbench.done():
                    least.update({pid: min(anonymous_kb(pid), least.get(pid, sys.maxsize)) for pid in pids})
                    time.sleep(0.02)
            print(pgbench.result().split("SQL script 1")[0])

        growth = max(periods[1][pid] - periods[0][pid] for pid in pids)
        files = list(pg.data.glob("base/pgsql_tmp/*"))
        print(f"{len(pids)} clients; largest growth {growth} kB; {len(files)} temporary files left")
        return int(growth > ALLOWED_GROWTH_KB or bool(files) or "WARNING" in pg.log)


if __name__ == "__main__":
    sys.exit(main())
