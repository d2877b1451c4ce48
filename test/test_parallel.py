"""Parallel joins share their work, and end whatever their processes do."""

import os
import socket
import time

import pytest

from tools.plans import GO_PARALLEL, explain, joins, multiset, nodes, value, without_hints
from tools.server import Connection, Installation, server

FULL_JOIN = "SELECT /*+ skewjoin(f) */ f.id, d.name FROM fact f FULL JOIN dim d ON f.k = d.k"


@pytest.fixture(params=["256kB", "256MB"])
def parallel(db: Connection, request: pytest.FixtureRequest) -> Connection:
    db.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 2; SET work_mem = '{request.param}'")
    return db


def is_parallel(db: Connection, query: str) -> bool:
    return all(node["Parallel Aware"] for node in joins(explain(db, query, "COSTS")))


def test_rows_on_one_page_are_shared_among_all_processes(parallel: Connection) -> None:
    parallel.execute(
        "CREATE TABLE IF NOT EXISTS first_page AS "
        "SELECT CASE WHEN i <= 100 THEN 1 ELSE -i END AS k FROM generate_series(1, 300000) i"
    )
    # The filter needs every pair.
    query = "SELECT /*+ mapjoin(s) */ sum(s.id::numeric) FROM first_page f JOIN same s ON f.k = s.k AND f.k + s.id > 0"
    (join,) = joins(explain(parallel, query, "ANALYZE, VERBOSE, TIMING OFF"))
    total = 100 * 200000
    assert abs(join["Actual Rows"] * join["Actual Loops"] - total) < 3
    shares = [worker["Actual Rows"] / total for worker in join["Workers"]]
    assert min(*shares, 1 - sum(shares)) > 0.1


def test_all_processes_give_up_their_lookups_when_one_does(parallel: Connection) -> None:
    """Only the first page has outer rows, so the other processes have no cause of their own."""
    parallel.execute("CREATE TABLE IF NOT EXISTS keyed AS TABLE dim; CREATE INDEX IF NOT EXISTS keyed_k ON keyed (k)")
    parallel.execute("ANALYZE keyed; SET enable_hashjoin = off; SET enable_mergejoin = off")
    query = "SELECT /*+ skewjoin(f) */ count(name) FROM fact f JOIN keyed d ON f.id = d.k WHERE f.id / 100 = 0"
    expected = value(parallel, without_hints(query))
    parallel.execute("SET skewjoin.lookup_limit = 10")
    assert is_parallel(parallel, query)
    assert value(parallel, query) == expected
    assert max(joins(explain(parallel, query))[0]["Switches"] for _ in range(10)) > 1


@pytest.mark.parametrize("type", ["", "LEFT"])
def test_the_processes_agree_to_hold_the_side_that_proves_smaller(db: Connection, type: str) -> None:
    db.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 2; SET work_mem = '256kB'")
    db.execute("CREATE TABLE IF NOT EXISTS small_dim AS SELECT * FROM dim WHERE id < 50000")
    db.execute("CREATE INDEX ON small_dim (k); ANALYZE small_dim; SET enable_material = off")
    join = f"SELECT /*+ skewjoin(f) */ f.id, name FROM fact f {type} JOIN small_dim USING (k) WHERE f.id + 0 = f.id"
    (planned,), (ran,) = joins(explain(db, join, "COSTS")), joins(explain(db, join))
    assert (planned["Parallel Aware"], planned["Held Input"], ran["Held Input"]) == (True, "Outer", "Inner")
    rescanned = f"SELECT * FROM (VALUES (1), (2), (3)) v (n) LEFT JOIN ({join} LIMIT ALL) q ON true"
    assert multiset(db, rescanned) == multiset(db, without_hints(rescanned))


@pytest.mark.parametrize("setting", ["max_parallel_workers = 0", "parallel_leader_participation = off"])
def test_missing_processes(parallel: Connection, setting: str) -> None:
    expected = multiset(parallel, without_hints(FULL_JOIN))
    parallel.execute(f"SET {setting}")
    assert is_parallel(parallel, FULL_JOIN)
    assert multiset(parallel, FULL_JOIN) == expected


@pytest.mark.parametrize("limit", [1, 200000, 450000])
def test_limit(parallel: Connection, limit: int) -> None:
    query = f"SELECT count(name || id) >= 0, count(*) FROM ({FULL_JOIN} LIMIT {limit}) q"
    assert is_parallel(parallel, query)
    assert parallel.execute(query).fetchall() == [(True, limit)]


@pytest.mark.parametrize("later", ["64kB", "1GB"])
def test_work_mem_changes_before_the_workers_start(db: Connection, later: str) -> None:
    """The leader sets up at Bind, and the workers at Execute, which libpq does not let us part."""
    query = "SELECT /*+ skewjoin(f) */ count(name) FROM fact f JOIN dim d USING (k)"
    db.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 2; SET work_mem = '1MB'")
    expected = value(db, without_hints(query))

    def message(kind: bytes, body: bytes) -> bytes:
        return kind + (len(body) + 4).to_bytes(4, "big") + body

    def bind(portal: bytes, text: str) -> bytes:
        return message(b"P", b"\0" + text.encode() + bytes(3)) + message(b"B", portal + bytes(8))

    def execute(portal: bytes) -> bytes:
        return message(b"E", portal + bytes(5))

    with socket.socket(fileno=os.dup(db.fileno())) as wire:
        wire.setblocking(True)
        change = bind(b"", f"SET work_mem = '{later}'") + execute(b"")
        wire.sendall(bind(b"join", query) + change + execute(b"join") + message(b"S", b""))
        reply = b""
        while not reply.endswith(message(b"Z", b"I")):
            received = wire.recv(4096)
            assert received
            reply += received
    assert str(expected).encode() + b"C" in reply


def test_slow_client(parallel: Connection) -> None:
    expected = multiset(parallel, without_hints(FULL_JOIN))
    rows = [b""]
    with parallel.cursor().copy(f"COPY ({FULL_JOIN}) TO STDOUT") as copy:
        for row in copy:
            rows.append(bytes(row)[:-1])
            if len(rows) % 100000 == 0:
                time.sleep(0.3)
    assert sorted(rows) == expected


@pytest.mark.parametrize("limit", ["ALL", "1000"])
def test_rescanned_gather(parallel: Connection, limit: str) -> None:
    parallel.execute("SET enable_material = off")
    query = f"SELECT count(*) FROM (VALUES (1), (2), (3)) v (n) LEFT JOIN ({FULL_JOIN} LIMIT {limit}) q ON true"
    assert [node["Actual Loops"] for node in nodes(explain(parallel, query)) if node["Node Type"] == "Gather"] == [3]
    assert value(parallel, query) == value(parallel, without_hints(query))


def test_a_correlated_subquery_reads_its_list_once(parallel: Connection) -> None:
    query = """SELECT /*+ skewjoin(s) */ sum((SELECT count(*) FROM
                   (SELECT id FROM same s WHERE id NOT IN (SELECT k FROM dim) OFFSET 0) q WHERE id <= n))
               FROM generate_series(1, 4) n"""
    plan = explain(parallel, query)
    assert [join["Actual Loops"] for join in joins(plan)] == [4]
    (processes,) = (node["Actual Loops"] for node in nodes(plan) if node.get("Relation Name") == "dim")
    assert processes <= 3
    assert value(parallel, query) == 0 + 1 + 2 + 2  # dim lacks the keys 2 and 3


def test_an_input_that_is_not_partial_is_streamed_once(parallel: Connection) -> None:
    query = "SELECT /*+ mapjoin(d) */ count(*) FROM generate_series(1, 2000000) n FULL JOIN dim d ON n = d.id"
    assert is_parallel(parallel, query)
    assert value(parallel, query) == 2000000


def test_more_partitions_than_the_server_has_segments(parallel: Connection) -> None:
    parts = "".join(f"CREATE TABLE parted{n} PARTITION OF parted FOR VALUES IN ({n});" for n in range(800))
    parallel.execute(f"BEGIN; CREATE TABLE parted (k int, v int) PARTITION BY LIST (k); {parts}")
    parallel.execute("INSERT INTO parted SELECT i % 800, i FROM generate_series(1, 240000) i; ANALYZE parted")
    parallel.execute("SET enable_partitionwise_join = on")
    query = "SELECT /*+ skewjoin(a) */ count(*) FROM parted a JOIN parted b USING (k, v)"
    assert sum(join["Parallel Aware"] for join in joins(explain(parallel, query, "COSTS"))) == 800
    assert value(parallel, query) == 240000
    parallel.execute("ROLLBACK")


def test_more_joins_at_once_than_the_server_has_segments(installed: Installation) -> None:
    """A small join takes none, and one that gets none spills. This server has about 110."""
    few_slots = ["max_connections=4", "max_worker_processes=2", "max_wal_senders=0", "autovacuum_max_workers=1"]
    if installed.version >= 18:
        few_slots.append("autovacuum_worker_slots=1")
    names = [f"d{n}" for n in range(130)]
    query = f"SELECT /*+ mapjoin({', '.join(names)}) */ {' + '.join(f'sum({name}.k)' for name in names)} FROM f"
    query += "".join(f" LEFT JOIN d {name} ON {name}.k = f.k" for name in names)

    with server(installed, *few_slots, "autovacuum=off") as pg, pg.connect() as db:
        db.execute("CREATE TABLE f AS SELECT generate_series(1, 3000) AS k; CREATE TABLE d AS SELECT 1 AS k; ANALYZE")
        db.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 1; SET join_collapse_limit = 1")

        def spilled() -> int:
            ran = joins(explain(db, query))
            assert [join["Parallel Aware"] for join in ran] == [True] * len(names)
            return sum(join["Disk Usage"] > 0 for join in ran)

        assert spilled() == 0
        db.execute("INSERT INTO d SELECT generate_series(2, 50000)")
        assert 0 < spilled() < len(names)
        assert value(db, query) == len(names) * sum(range(3001))
