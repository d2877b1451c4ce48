"""The memory limit, as the kernel sees it."""

import pytest

from tools.memory import explain_and_watch, segments_kb, watching
from tools.plans import GO_PARALLEL, explain, joins, value
from tools.server import Connection, Server

SLACK_KB = 4096

TABLES = """
CREATE TABLE stale (id int, k int) WITH (autovacuum_enabled = off);
INSERT INTO stale SELECT i, -i FROM generate_series(1, 200) i;
ANALYZE stale;
INSERT INTO stale SELECT i, i % 3 FROM generate_series(1, 1500000) i;
CREATE TABLE colliding AS SELECT i AS id, (i::int8 << 32) | (i # 7) AS k FROM generate_series(1, 1000000) i;
CREATE TABLE wide (id int, k int, pad text);
ALTER TABLE wide ALTER pad SET STORAGE PLAIN;
INSERT INTO wide SELECT i, i % 5000, repeat(md5(i::text), 200) FROM generate_series(1, 10000) i;
CREATE TABLE few AS SELECT i AS id, 1 AS k FROM generate_series(1, 600) i;
CREATE TABLE two AS SELECT i AS id, i AS k FROM generate_series(1, 2) i;
CREATE TABLE defaulted AS SELECT i AS k FROM generate_series(1, 20000) i;
ALTER TABLE defaulted ADD pad text DEFAULT repeat('x', 3000);
ANALYZE defaulted, colliding, wide, few, two;
"""

QUERIES = {
    "stale statistics": "SELECT /*+ mapjoin(s) */ sum(s.id) FROM stale s JOIN two t USING (k)",
    "one key": "SELECT /*+ mapjoin(s) */ sum(s.id), count(t.id) FROM same s FULL JOIN two t USING (k)",
    "both sides hot": "SELECT /*+ skewjoin(f) */ sum(f.id), count(note) FROM fact f FULL JOIN few USING (k)",
    "colliding hashes": "SELECT /*+ mapjoin(a) */ sum(a.id), count(t.id) FROM colliding a "
    "FULL JOIN two t ON ARRAY[a.k] = ARRAY[(t.k::int8 << 32) | (t.k # 7)]",
    "sparse integers": "SELECT /*+ skewjoin(a) */ sum(a.id), sum(b.id) FROM colliding a JOIN colliding b USING (k)",
    "dense integers": "SELECT /*+ mapjoin(a) */ sum(a.k) FROM colliding a JOIN fact f USING (id)",
    "searched key": "SELECT /*+ mapjoin(s) */ sum(s.id) FROM few f "
    "LEFT JOIN same s ON s.k = f.k AND f.id >= s.id AND f.id < s.id + 3",
    "reduced groups": "SELECT /*+ skewjoin(a) */ a.id % 4, sum(a.k), max(b.k) FROM colliding a "
    "JOIN colliding b ON a.id / 16 = b.id / 16 WHERE a.id < 300000 AND b.id < 300000 GROUP BY 1",
    "wide rows": "SELECT /*+ skewjoin(a) */ max(a.pad), max(b.pad) FROM wide a FULL JOIN wide b USING (k)",
    "long default": "SELECT /*+ mapjoin(d) */ max(pad) FROM defaulted d JOIN dim USING (k)",
    "text keys": "SELECT /*+ skewjoin(f) */ count(*) FROM fact f LEFT JOIN dim d ON f.note = d.name",
    "computed keys": "SELECT /*+ skewjoin(f) */ count(*) FROM fact f JOIN dim d ON f.id::numeric = d.id::numeric",
    "semi": "SELECT /*+ mapjoin(f) */ count(note) FROM fact f WHERE EXISTS (SELECT FROM same s WHERE s.k = f.k)",
    "anti": "SELECT /*+ mapjoin(f) */ count(*) FROM dim d "
    "WHERE NOT EXISTS (SELECT FROM fact f WHERE f.k = d.k AND f.note < d.name)",
}


@pytest.fixture(scope="module", autouse=True)
def tables(pg: Server) -> None:
    pg.execute(TABLES)


def run_watched(db: Connection, query: str, parallel: bool = False) -> tuple[int, int]:
    """The backend's growth, and the peak that EXPLAIN reports, in kB."""
    plan, growth = explain_and_watch(db, query)
    (join,) = joins(plan)
    assert join["Parallel Aware"] == parallel
    return growth, join["Peak Memory Usage"]


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.parametrize("limit_kb, workers", [(64, 0), (8192, 0), (32768, 0), (8192, 2), (32768, 2)])
def test_growth_is_bounded(db: Connection, name: str, limit_kb: int, workers: int) -> None:
    db.execute(f"SET work_mem = {limit_kb}; SET hash_mem_multiplier = 1")
    db.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = {workers}")
    growth, reported = run_watched(db, QUERIES[name], workers > 0)
    assert growth <= 1.5 * limit_kb + SLACK_KB
    assert reported <= limit_kb
    assert growth <= 1.5 * reported + SLACK_KB


def test_the_colliding_hashes_collide(db: Connection) -> None:
    """An array is hashed by the server's function, which folds the halves of an int8."""
    query = "SELECT count(DISTINCT hash_array(ARRAY[k])), count(DISTINCT k) FROM colliding WHERE id % 100 = 0"
    assert db.execute(query).fetchall() == [(1, 10000)]


@pytest.mark.parametrize("changing", ["a", "b"])
def test_a_million_rescans(db: Connection, changing: str) -> None:
    growth, _ = run_watched(
        db,
        f"""SELECT sum((SELECT /*+ mapjoin(a) */ count(*) FROM two a JOIN two b USING (k) WHERE {changing}.id <= c.id))
            FROM colliding c""",
    )
    assert growth <= SLACK_KB


def test_limit_above_one_gigabyte(db: Connection) -> None:
    db.execute("SET work_mem = '4GB'")
    query = """SELECT /*+ mapjoin(a) */ sum(length(a.pad)) FROM two t
               JOIN (SELECT 1 AS k, repeat('x', 6000) || id AS pad FROM same OFFSET 0) a ON a.k = t.k"""
    (join,) = joins(explain(db, query))
    assert join["Disk Usage"] == 0 and join["Peak Memory Usage"] > 1024 * 1024
    assert value(db, query) == sum(6000 + len(str(i)) for i in range(1, 200001))


@pytest.mark.parametrize("key, spills", [("a.k", False), ("sign(a.id)::int + 9", True)], ids=["many keys", "one key"])
def test_shared_memory_is_taken_in_small_segments(db: Connection, key: str, spills: bool) -> None:
    """The server cannot answer a cancel while it reserves one."""
    db.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 2; SET work_mem = '1GB'")
    query = f"""SELECT /*+ mapjoin(a) */ sum(length(a.pad)) FROM dim d
                JOIN (TABLE wide UNION ALL TABLE wide) a ON {key} = d.id - 1"""
    with watching(lambda: max(segments_kb(db.info.backend_pid).values(), default=0)) as largest:
        (join,) = joins(explain(db, query))
    assert join["Parallel Aware"] and (join["Disk Usage"] > 0) == spills
    assert 8 * 1024 < max(largest) <= 16 * 1024
    assert value(db, query) == 2 * 10000 * 6400


@pytest.mark.parametrize("bound", ["c.id % 2 + 0", f"(c.id IN {tuple(range(100))})::int"], ids=["sum", "hashed list"])
def test_rescans_of_several_scans_with_a_parameter(db: Connection, bound: str) -> None:
    growth, _ = run_watched(
        db,
        f"""SELECT sum((SELECT /*+ mapjoin(a) */ count(*) FROM (TABLE two UNION ALL TABLE two) a JOIN two b USING (k)
                        WHERE a.id > {bound})) FROM same c""",
    )
    assert growth <= SLACK_KB
