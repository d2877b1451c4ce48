"""The view skewjoin_stats."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import pytest

from tools.plans import GO_PARALLEL, TINY_JOIN, explain, joins, nodes, value, without_hints
from tools.server import Connection, Installation, Server, server

CAPACITY = 4096
TABLES = """
CREATE TABLE orders AS SELECT id, id % 20000 AS customer FROM generate_series(1, 60000) id;
CREATE TABLE customers AS SELECT id, md5(id::text) AS name FROM generate_series(1, 30000) id;
ANALYZE;
CREATE ROLE guest LOGIN; CREATE ROLE other LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_read_all_stats;
"""
REPORT = "SELECT /*+ skewjoin(o) */ max(name) FROM orders o JOIN customers c ON o.customer = c.id"
UNUSED = "SELECT /*+ skewjoin(lone) */ 1 FROM (SELECT) lone"


@pytest.fixture(scope="module")
def watched(installed: Installation) -> Iterator[Server]:
    libraries = "pg_stat_statements" if installed.version >= 17 else "pg_stat_statements, skewjoin"
    with server(installed, f"shared_preload_libraries='{libraries}'", "max_parallel_workers_per_gather=0") as result:
        result.execute(TABLES, "CREATE EXTENSION pg_stat_statements")
        yield result


@pytest.fixture
def admin(watched: Server) -> Iterator[Connection]:
    with watched.connect() as connection:
        connection.execute("SELECT skewjoin_stats_reset(), pg_stat_statements_reset()")
        yield connection


def rows(db: Connection, columns: str = "calls") -> list[tuple[Any, ...]]:
    return sorted(db.execute(f"SELECT {columns} FROM skewjoin_stats").fetchall())


def test_only_statements_that_ran_with_a_hint_or_a_node_have_a_row(admin: Connection) -> None:
    admin.execute(f"{without_hints(TINY_JOIN)}; EXPLAIN {TINY_JOIN}")
    with pytest.raises(psycopg.errors.DivisionByZero):
        admin.execute(f"{TINY_JOIN} WHERE 1 / (a - 5) > 0")
    admin.execute("SET skewjoin.hints = 'skewjoin(orders)'; SELECT 1 FROM customers LIMIT 1; RESET skewjoin.hints")
    assert rows(admin) == []

    admin.execute(f"SET skewjoin.mode = force; {without_hints(TINY_JOIN)}; RESET skewjoin.mode")
    assert rows(admin, "calls, switches, temp_bytes, hints_unused, last_problem") == [(1, 0, 0, 0, None)]


def test_it_agrees_with_pg_stat_statements(admin: Connection) -> None:
    admin.execute(f"SET work_mem = '64kB'; {REPORT}; {REPORT}")
    both = """SELECT s.calls, s.total_exec_time = p.total_exec_time, temp_bytes > 0,
                     temp_bytes = temp_blks_written * current_setting('block_size')::int
              FROM skewjoin_stats s JOIN pg_stat_statements p USING (userid, dbid, queryid)"""
    assert admin.execute(both).fetchall() == [(2, True, True, True)]


def test_a_cached_plan_counts_each_call(admin: Connection) -> None:
    admin.execute(f"PREPARE kept AS {UNUSED}; EXECUTE kept; SELECT skewjoin_stats_reset()")
    admin.execute("EXECUTE kept; EXECUTE kept; EXECUTE kept")
    ((calls, unused, problem),) = rows(admin, "calls, hints_unused, last_problem")
    assert (calls, unused) == (3, 3) and '"lone"' in problem


def test_switches_are_counted_for_the_calls_that_switch(admin: Connection) -> None:
    admin.execute(
        """CREATE TEMP TABLE items AS SELECT id, id % 7 AS kind FROM generate_series(1, 20000) id;
           CREATE UNIQUE INDEX ON items (id); ANALYZE items;
           SET plan_cache_mode = force_generic_plan; SET enable_hashjoin = off; SET enable_mergejoin = off;
           PREPARE kinds (int) AS
           SELECT /*+ skewjoin(g) */ sum(kind) FROM generate_series(1, $1) g JOIN items ON id = g"""
    )
    admin.execute("EXECUTE kinds (1)")
    assert rows(admin, "calls, switches") == [(1, 0)]
    admin.execute("EXECUTE kinds (100000); EXECUTE kinds (1); EXECUTE kinds (100000)")
    assert rows(admin, "calls, switches") == [(4, 2)]


def test_a_function_counts_its_statement_and_not_its_caller(admin: Connection) -> None:
    admin.execute(f"CREATE FUNCTION pg_temp.f() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM {TINY_JOIN[7:]}; END'")
    admin.execute("SELECT pg_temp.f() FROM generate_series(1, 10)")
    assert rows(admin) == [(10,)]


def test_cursors_that_take_turns(admin: Connection) -> None:
    admin.execute(f"BEGIN; DECLARE a CURSOR FOR {TINY_JOIN}; DECLARE b CURSOR FOR {TINY_JOIN}")
    admin.execute(f"SAVEPOINT s; DECLARE lost CURSOR FOR {TINY_JOIN}; FETCH lost; ROLLBACK TO s")
    admin.execute("FETCH a; FETCH b; CLOSE a; FETCH b; COMMIT")
    assert rows(admin) == [(2,)]


def test_workers_are_not_calls(admin: Connection) -> None:
    admin.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 2")
    plan = explain(admin, REPORT)
    assert joins(plan) and any(node.get("Workers Launched") for node in nodes(plan))
    assert rows(admin) == [(1,)]


@pytest.mark.parametrize("hint", ["skewjoin(o(customer)('secret'))", "skewjoin(o(customer)(1) 'secret' secret"])
def test_no_value_is_kept(admin: Connection, hint: str) -> None:
    admin.execute(REPORT.replace("skewjoin(o)", hint))
    ((unused, problem),) = rows(admin, "hints_unused, last_problem")
    assert unused == 1 and "secret" not in problem


def test_without_query_identifiers(admin: Connection) -> None:
    admin.execute("SET compute_query_id = off")
    admin.execute(f"{TINY_JOIN}; {UNUSED}")
    assert rows(admin, "queryid, calls") == [(None, 2)]


def test_a_problem_from_another_encoding(watched: Server, admin: Connection) -> None:
    admin.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    watched.execute("CREATE EXTENSION skewjoin", UNUSED.replace("lone", "caf\u00e9"), database="latin")
    assert '"caf?"' in value(admin, "SELECT last_problem FROM skewjoin_stats")


def test_privileges(watched: Server, admin: Connection) -> None:
    with watched.connect(user="guest") as guest, watched.connect(user="other") as other:
        guest.execute(TINY_JOIN)
        other.execute(TINY_JOIN)
        assert rows(guest, "userid::regrole::text") == [("guest",)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            guest.execute("SELECT skewjoin_stats_reset()")
    with watched.connect(user="watcher") as watcher:
        assert rows(watcher, "userid::regrole::text") == [("guest",), ("other",)]


def test_concurrent_clients_fill_the_table_and_lose_no_frequent_call(watched: Server, admin: Connection) -> None:
    """Each client runs 1,500 statements of its own, and between them one that all share."""

    def client(number: int) -> None:
        with watched.connect() as db:
            db.execute("SET client_min_messages = error; SET log_min_messages = fatal")
            for i in range(number * 1500, (number + 1) * 1500):
                columns = ", ".join("1" if bit == "1" else "true" for bit in f"{i:b}")
                db.execute(f"{TINY_JOIN}; {UNUSED.replace(' 1 ', f' {columns} ')}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(client, range(4)))
    *once, frequent = rows(admin, "calls, hints_unused")
    assert frequent == (6000, 0) and set(once) == {(1, 1)}
    assert 0.98 * CAPACITY < len(once) < CAPACITY


def test_a_server_that_has_no_shared_memory_to_give(installed: Installation) -> None:
    """From 17 the table is a segment, which with mmap is a file."""
    with server(installed, "dynamic_shared_memory_type=mmap") as pg, pg.connect() as db:
        (pg.data / "pg_dynshmem").chmod(0o500)
        try:
            assert len(db.execute(TINY_JOIN).fetchall()) == 9
        finally:
            (pg.data / "pg_dynshmem").chmod(0o700)
        if installed.version >= 17:
            db.execute(TINY_JOIN)
            assert rows(db) == [(1,)] and "statement is not counted" in pg.log
        else:
            with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="shared_preload_libraries"):
                rows(db)
