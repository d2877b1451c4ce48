"""SkewAgg at a size that the regression tests cannot afford: its memory, its files, and cancelling it."""

from collections.abc import Iterator

import pytest
from psycopg import errors

from tools.memory import explain_and_watch
from tools.plans import GO_PARALLEL, Plan, explain, nodes, value
from tools.server import Connection, Server

SLACK_KB = 4096

# The subquery makes a statement ours, and keeps the memory of a join out of it.
FACTS = "FROM fact WHERE (SELECT true)"

# Each has more than 8 MB of groups, and the planner expects far less of most.
QUERIES = {
    "many groups": f"SELECT count(*), sum(id / 3.0) {FACTS} GROUP BY id % 300000",
    "text keys": f"SELECT DISTINCT note {FACTS}",
    "distinct aggregates": f"SELECT count(DISTINCT note), count(DISTINCT id), sum(k) {FACTS} GROUP BY id % 3",
    "states by reference": f"SELECT stddev(id::numeric), max(note) {FACTS} AND id < 50000 GROUP BY id % 40000",
    "growing states": f"SELECT max(repeat('x', id / 1000 * 4000)) {FACTS} AND id < 9000 GROUP BY id % 1000",
    "one long value": f"SELECT max((SELECT repeat('x', 30000))) {FACTS} AND id < 2000 GROUP BY id",
    "long keys": f"SELECT count(*) {FACTS} AND id < 5000 GROUP BY repeat(note, 200)",
}

ENDLESS = {
    "reading": "SELECT count(*) FROM (SELECT generate_series(1, 2000000000) AS k) e WHERE (SELECT true) GROUP BY k",
    "colliding words": f"SELECT count(*) {FACTS} GROUP BY ARRAY[id::int8 << 32 | id]",
}


@pytest.fixture
def forced(pg: Server, db: Connection) -> Iterator[Connection]:
    """The node is used wherever it can be, and must leave no file behind."""
    db.execute("SET skewjoin.mode = force; SET hash_mem_multiplier = 1")
    before = set(pg.data.glob("base/pgsql_tmp/*"))
    yield db
    assert set(pg.data.glob("base/pgsql_tmp/*")) <= before


def aggregates(plan: Plan) -> list[Plan]:
    return [node for node in nodes(plan) if node.get("Custom Plan Provider") == "SkewAgg"]


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.parametrize("limit_kb", [512, 8192])
def test_growth_is_bounded(forced: Connection, name: str, limit_kb: int) -> None:
    forced.execute(f"SET work_mem = {limit_kb}")
    plan, growth = explain_and_watch(forced, QUERIES[name])
    (node,) = aggregates(plan)
    assert node["Disk Usage"] > 0
    assert node["Peak Memory Usage"] <= limit_kb
    assert growth <= 1.5 * node["Peak Memory Usage"] + SLACK_KB


@pytest.mark.parametrize("name", ["many groups", "text keys", "distinct aggregates"])
def test_least_memory(forced: Connection, name: str) -> None:
    forced.execute("SET work_mem = 64")
    (node,) = aggregates(explain(forced, QUERIES[name]))
    assert node["Peak Memory Usage"] <= 64


def test_memory_is_used(forced: Connection) -> None:
    forced.execute("SET work_mem = '64MB'")
    (node,) = aggregates(explain(forced, QUERIES["many groups"]))
    assert node["Disk Usage"] == 0 and node["Actual Rows"] == 300000


def test_rescans_do_not_grow(forced: Connection) -> None:
    inner = "SELECT max(g || s.id::text) || sum(DISTINCT g) FROM generate_series(1, 2) g GROUP BY g / 5"
    plan, growth = explain_and_watch(forced, f"SELECT ({inner}) FROM same s")
    (node,) = aggregates(plan)
    assert node["Actual Loops"] == 200000 and growth <= SLACK_KB


def test_workers_report_their_disk(forced: Connection) -> None:
    forced.execute(f"{GO_PARALLEL}; SET max_parallel_workers_per_gather = 2; SET parallel_leader_participation = off")
    forced.execute("SET work_mem = '256kB'; SET cpu_tuple_cost = 1")
    final, partial = aggregates(explain(forced, f"SELECT count(*) {FACTS} GROUP BY k % 50000"))
    assert (final["Partial Mode"], partial["Partial Mode"]) == ("Finalize", "Partial")
    assert partial["Disk Usage"] > 0 and 0 < partial["Peak Memory Usage"] <= 256


@pytest.mark.parametrize("phase", ENDLESS)
@pytest.mark.parametrize("work_mem", ["256kB", "1GB"])
def test_timeout(forced: Connection, phase: str, work_mem: str) -> None:
    assert aggregates(explain(forced, ENDLESS[phase], "COSTS"))
    forced.execute(f"SET work_mem = '{work_mem}'; SET statement_timeout = 200")
    with pytest.raises(errors.QueryCanceled, match="statement timeout"):
        forced.execute(ENDLESS[phase])


def test_stopping_early_removes_the_files(forced: Connection) -> None:
    forced.execute("SET work_mem = '256kB'")
    assert value(forced, f"SELECT count(*) {FACTS} GROUP BY id LIMIT 1") == 1
