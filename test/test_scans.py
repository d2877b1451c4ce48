"""Batches that span pages hold extra buffer pins: few, and no longer than they are needed."""

from collections.abc import Iterator

import pytest
from psycopg import errors

from tools.plans import explain, joins, messages_of, multiset, nodes, value, without_hints
from tools.server import Connection, Installation, Server, server

TABLES = """
CREATE {0} TABLE pages AS SELECT id, id % 2 AS k, repeat('x', 200) || id AS pad FROM generate_series(1, 20000) id;
CREATE INDEX ON pages (k);
CREATE {0} TABLE keys AS SELECT 1 AS k;
ANALYZE pages, keys;
"""

JOIN = "SELECT /*+ mapjoin(h) */ p.id, p.pad FROM pages p LEFT JOIN keys h ON p.id = h.k WHERE p.k = 1"
OVER_A_LOOP = """SELECT /*+ mapjoin(h) no_skewjoin(o) */ p.id, p.pad
                 FROM (SELECT id, pad FROM keys o LEFT JOIN pages USING (k) OFFSET 0) p
                 LEFT JOIN keys h ON p.id = h.k"""

# The query, and the plan types to disable.
SCANS = {
    "sequential": (JOIN, "indexscan bitmapscan"),
    "bitmap": (JOIN, "seqscan indexscan"),
    "index": (JOIN, "seqscan bitmapscan"),
    "nested loop": (OVER_A_LOOP, "seqscan bitmapscan hashjoin mergejoin"),
}

PINNED = """SELECT count(*) FROM pg_buffercache
            WHERE relfilenode = pg_relation_filenode('pages') AND relforknumber = 0 AND pinning_backends > 0"""


@pytest.fixture(scope="module")
def tables(pg: Server) -> Iterator[None]:
    if not (pg.installation.directory("sharedir") / "extension" / "pg_buffercache.control").exists():
        pytest.skip("this PostgreSQL was built without contrib")
    pg.execute(TABLES.format(""), "CREATE EXTENSION pg_buffercache", "VACUUM pages")
    yield
    pg.execute("DROP TABLE pages, keys; DROP EXTENSION pg_buffercache")


def choose(db: Connection, scan: str) -> str:
    query, disabled = SCANS[scan]
    db.execute("; ".join(f"SET enable_{name} = off" for name in disabled.split()))
    return query


def open_cursor(db: Connection, name: str, query: str) -> None:
    db.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {query}; MOVE 4000 IN {name}")


@pytest.mark.parametrize("scan", SCANS)
def test_a_batch_spans_pages_until_its_cursor_ends(tables: None, db: Connection, scan: str) -> None:
    query = choose(db, scan)
    warnings = messages_of(db, "BEGIN")
    for ending in ["CLOSE c", "MOVE ALL IN c", "ROLLBACK TO s"]:
        db.execute("CLOSE ALL; SAVEPOINT s")
        open_cursor(db, "c", query)
        assert 8 < value(db, PINNED) <= 34
        db.execute(ending)
        assert value(db, PINNED) <= (scan == "bitmap")  # the server keeps its last page
    open_cursor(db, "last", query)
    db.execute("COMMIT")
    assert warnings == []


def test_cursors_share_one_allowance_that_errors_do_not_use_up(tables: None, db: Connection) -> None:
    failing = f"{choose(db, 'sequential')} AND 1 / (p.id - 9001) < 1"
    for _ in range(20):
        with pytest.raises(errors.DivisionByZero):
            db.execute(failing)

    db.execute("BEGIN")
    for n in range(15):
        db.execute(f"DECLARE c{n} NO SCROLL CURSOR FOR {JOIN}; MOVE {1000 + 600 * n} IN c{n}")
    fair_share = value(db, "SELECT count(*) / current_setting('max_connections')::int FROM pg_buffercache")
    assert 60 < value(db, PINNED) <= fair_share / 4 + 15 * 2


@pytest.mark.parametrize("persistence", ["", "TEMP"])
def test_the_smallest_buffer_pools(installed: Installation, persistence: str) -> None:
    with server(installed, "shared_buffers=32", "temp_buffers=100", "skewjoin.strict=on") as small:
        with small.connect() as db:
            db.execute(TABLES.format(persistence))
            for scan in SCANS:
                query = choose(db, scan)
                assert multiset(db, query) == multiset(db, without_hints(query))
                with db.transaction():
                    for n in range(3):
                        open_cursor(db, f"c{n}", query)
                db.execute("RESET ALL")


def test_a_synchronized_scan_starts_midway_and_wraps_around(installed: Installation) -> None:
    with server(installed, "shared_buffers=8MB", "skewjoin.strict=on") as small, small.connect() as db:
        db.execute(TABLES.format(""))
        query = choose(db, "sequential")
        db.execute(f"{query} LIMIT 6000")
        ids = [row[0] for row in db.execute(query)]
        assert ids[0] > 1 and sorted(ids) == list(range(1, 20000, 2))


def test_guesses_of_buffers_outlive_the_pages(installed: Installation) -> None:
    """The table is large enough to be foreseen, and three times the pool."""
    fill = "INSERT INTO big SELECT i, (i * {}) % 50, i FROM generate_series(1, 30000) i"
    query = "SELECT /*+ skewjoin(w) */ b.id, b.pad FROM wanted w JOIN big b USING (k)"
    with server(installed, "shared_buffers=8MB", "skewjoin.lookup_limit=1000000") as small, small.connect() as db:
        db.execute("CREATE TABLE big (id int, k int, pad char(800)); CREATE INDEX ON big (k)")
        db.execute("CREATE TABLE wanted AS SELECT i % 3 AS k FROM generate_series(1, 24) i; ANALYZE wanted")
        for change in (fill.format(7), "UPDATE big SET id = -id WHERE id % 3 = 0", f"TRUNCATE big; {fill.format(11)}"):
            db.execute(f"{change}; ANALYZE big")
            assert value(db, "SELECT relpages FROM pg_class WHERE relname = 'big'") > 3000
            assert [join["Join Strategy"] for join in joins(explain(db, query))] == ["Lookups"]
            assert multiset(db, query) == multiset(db, without_hints(query))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT /*+ skewjoin(s) */ i FROM two JOIN scattered s ON k = column1",
        "SELECT /*+ skewjoin(two) */ (SELECT sum(i + 1) FROM scattered WHERE k = column1) FROM two",
    ],
    ids=["join", "subquery"],
)
def test_lookups_build_no_bitmap(db: Connection, query: str) -> None:
    db.execute(
        """CREATE TEMP TABLE scattered AS SELECT i, i % 2000 AS k FROM generate_series(1, 200000) i;
           CREATE INDEX ON scattered (k); CREATE TEMP TABLE two AS VALUES (1), (2); ANALYZE scattered, two"""
    )
    db.execute("SET enable_mergejoin = off; SET enable_hashjoin = off")
    stock, ours = ({node["Node Type"] for node in nodes(explain(db, q))} for q in (without_hints(query), query))
    assert "Bitmap Heap Scan" in stock - ours and "Index Scan" in ours
    assert multiset(db, query) == multiset(db, without_hints(query))


def test_a_test_of_strings_stays_ahead_of_what_it_guards(db: Connection) -> None:
    db.execute("CREATE TEMP TABLE guarded AS SELECT i % 9 AS n, (i % 9)::text AS t FROM generate_series(1, 9000) i")
    query = """SELECT /*+ mapjoin(d) */ count(*) FROM guarded JOIN dim d ON n = d.k
               WHERE t IN ('1', '2', '3', '4') AND t <> '3' AND n < 4 AND 8 / n > 1"""
    assert value(db, query) == value(db, without_hints(query)) == 3000
