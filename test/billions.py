"""Pass more rows through the nodes than a 32-bit counter holds, and check the answers and EXPLAIN's counts."""

import argparse
import math
import sys
import time

from tools.plans import explain, joins
from tools.server import Connection, installation, server

COPIES = 1000

# In `part`, column `cold` is unique and `hot` is always 1. The view `whole` repeats it.
TABLES = """
CREATE UNLOGGED TABLE part AS SELECT i AS cold, 1 AS hot FROM generate_series(1, {part}) i;
CREATE UNLOGGED TABLE dim AS SELECT i AS k, i % 2 AS g FROM generate_series(1, 1000) i;
CREATE UNLOGGED TABLE same AS SELECT 1 AS k, i % 2 AS v FROM generate_series(1, {side}) i;
CREATE VIEW whole AS {copies};
"""


def checks(part: int, side: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    rows = part * COPIES
    return {
        "distinct keys": (
            "SELECT /*+ skewjoin(w) */ count(*), count(k) FROM whole w LEFT JOIN dim ON cold = k",
            (rows, 1000 * COPIES),
        ),
        "one key, and one group": (
            "SELECT /*+ skewjoin(w) */ g, count(*), sum(hot), avg(hot) FROM whole w JOIN dim ON hot = k GROUP BY 1",
            (1, rows, rows, 1),
        ),
        "rescans": (
            "SELECT sum((SELECT /*+ skewjoin(p) */ count(*) FROM part p LEFT JOIN dim ON cold = k WHERE hot <= n))"
            f" FROM generate_series(1, {COPIES}) n",
            (rows,),
        ),
        "pairs by weight": (
            "SELECT /*+ skewjoin(a) */ count(*), sum(a.v) FROM same a JOIN same b USING (k)",
            (side**2, side**2 // 2),
        ),
        "pairs one by one": (
            "SELECT /*+ skewjoin(a) */ count(*) FROM same a JOIN same b ON a.k = b.k AND a.v + b.v < 3",
            (side**2,),
        ),
    }


def rows_counted(db: Connection) -> tuple[int, ...]:
    (join,) = joins(
        explain(db, "SELECT /*+ skewjoin(w) */ count(*) FROM whole w LEFT JOIN dim ON hot = k AND cold > g")
    )
    return (join["Hot Rows"] + join["Cold Rows"],)


def report(name: str, found: tuple[int, ...], expected: tuple[int, ...], start: float) -> bool:
    verdict = "right" if found == expected else f"WRONG: {found}, not {expected}"
    print(f"{name}: {verdict}, in {time.monotonic() - start:.0f} s", flush=True)
    return found == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_400_000_000)
    part = max(parser.parse_args().rows // COPIES, 1000)
    side = math.isqrt(part * COPIES) // 2 * 2

    settings = ["shared_buffers=1GB", "max_parallel_workers_per_gather=0", "statement_timeout=20min"]
    with installation() as installed, server(installed, *settings, "skewjoin.strict=on") as pg, pg.connect() as db:
        copies = " UNION ALL ".join(["TABLE part"] * COPIES)
        pg.execute(TABLES.format(part=part, side=side, copies=copies), "VACUUM (FREEZE, ANALYZE)")
        right = []
        for name, (query, expected) in checks(part, side).items():
            start = time.monotonic()
            right.append(report(name, db.execute(query).fetchall()[0], expected, start))
        start = time.monotonic()
        right.append(report("EXPLAIN's counts", rows_counted(db), (part * COPIES,), start))
    return int(not all(right))


if __name__ == "__main__":
    sys.exit(main())
