"""A coordinator and two shards, joined through postgres_fdw."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from tools.plans import explain, joins, messages_of, multiset, nodes, value, without_hints
from tools.server import Connection, Installation, Server, server

COLUMNS = {"orders": "(id int, customer int, referrer int, tag text)", "customers": "(id int, segment int, tag text)"}
ROWS = """
INSERT INTO orders
SELECT i, CASE WHEN i % 2 = 0 THEN 1 + i % 6 ELSE i END, i % 50, 't' || i % 2 FROM generate_series(1, 4000) i;
INSERT INTO customers SELECT i, i % 7, 't' || i % 2 FROM generate_series(1, 3000) i;
"""
# The first shard's orders again, under other names and in another order.
RENAMED = """
CREATE FOREIGN TABLE sales (label text OPTIONS (column_name 'tag'), buyer int OPTIONS (column_name 'customer'))
SERVER shard0 OPTIONS (table_name 'orders')
"""
COLOCATED = "o.id, segment FROM orders o JOIN customers c ON o.customer = c.id"


@dataclass
class Cluster:
    coordinator: Server
    shards: list[Server]


@pytest.fixture(scope="module")
def cluster(installed: Installation) -> Iterator[Cluster]:
    """A hint that a shard cannot use is an error there."""
    with contextlib.ExitStack() as stack:
        settings = ["shared_preload_libraries=auto_explain", "auto_explain.log_min_duration=0", "skewjoin.strict=on"]
        coordinator = stack.enter_context(server(installed, "enable_partitionwise_join=on"))
        shards = [stack.enter_context(server(installed, *settings)) for _ in range(2)]
        coordinator.execute(
            "CREATE EXTENSION postgres_fdw",
            f"CREATE TABLE orders {COLUMNS['orders']} PARTITION BY HASH (customer)",
            f"CREATE TABLE customers {COLUMNS['customers']} PARTITION BY HASH (id)",
        )
        for number, shard in enumerate(shards):
            coordinator.execute(
                f"""CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw
                    OPTIONS (host '{shard.home}', port '5432', dbname 'postgres', use_remote_estimate 'true',
                             batch_size '1000')""",
                f"CREATE USER MAPPING FOR postgres SERVER shard{number}",
            )
            for table, columns in COLUMNS.items():
                shard.execute(f"CREATE TABLE {table} {columns}")
                coordinator.execute(
                    f"""CREATE FOREIGN TABLE {table}{number} PARTITION OF {table}
                        FOR VALUES WITH (MODULUS 2, REMAINDER {number})
                        SERVER shard{number} OPTIONS (table_name '{table}')"""
                )
        coordinator.execute(ROWS, RENAMED)
        for shard in shards:
            shard.execute("ANALYZE")
        yield Cluster(coordinator, shards)


@pytest.fixture
def front(cluster: Cluster) -> Iterator[Connection]:
    with cluster.coordinator.connect() as connection:
        connection.execute("SET skewjoin.strict = on")
        yield connection


def shard_plans(cluster: Cluster, db: Connection, query: str) -> list[str]:
    """Check the query's rows, and return what each shard logged as it ran."""
    stock = multiset(db, without_hints(query))
    starts = [len(shard.log) for shard in cluster.shards]
    assert multiset(db, query) == stock and len(stock) > 1
    return [shard.log[start:] for shard, start in zip(cluster.shards, starts)]


def passed_hints(db: Connection, query: str) -> list[str]:
    """The hints in the SQL for the shards, with each alias replaced by its table."""
    found = []
    for node in nodes(explain(db, query, "VERBOSE")):
        sql = node.get("Remote SQL", "")
        for kind, alias, rest in re.findall(r"/\*\+ (\w+)\((r\d+)(.*?)\) \*/", sql):
            (table,) = re.findall(rf"public\.(\w+) {alias}\b", sql)
            found.append(f"{kind}({table}{rest})")
    return found


@pytest.mark.parametrize(
    "hint, passed, node",
    [
        ("skewjoin(o)", "skewjoin(orders)", "SkewJoin"),
        ("skewjoin(o(customer)(1, 3))", "skewjoin(orders(customer)((1), (3)))", "SkewJoin"),
        ("mapjoin(c)", "mapjoin(customers)", "MapJoin"),
    ],
)
def test_a_hint_reaches_each_shard(cluster: Cluster, front: Connection, hint: str, passed: str, node: str) -> None:
    query = f"SELECT /*+ {hint} */ {COLOCATED}"
    assert joins(explain(front, query, "COSTS")) == []
    assert passed_hints(front, query) == [passed] * 2
    assert all(f"Custom Scan ({node})" in log for log in shard_plans(cluster, front, query))


def test_without_a_hint_the_shards_run_stock_plans(cluster: Cluster, front: Connection) -> None:
    assert all("Join" in log and "Custom" not in log for log in shard_plans(cluster, front, f"SELECT {COLOCATED}"))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT /*+ skewjoin(o) */ segment, count(*) FROM orders0 o JOIN customers0 c ON customer = c.id GROUP BY 1",
        "SELECT /*+ skewjoin(o(customer)) */ count(c.id) FROM orders0 o LEFT JOIN customers0 c ON customer = c.id",
        "SELECT /*+ skewjoin(a(id)) */ count(*) FROM customers0 a JOIN customers0 b ON a.id = b.segment",
        "SELECT g, (SELECT /*+ skewjoin(o) */ count(*) FROM orders0 o, customers0 c WHERE customer = c.id)"
        " FROM generate_series(1, 2) g",
        f"WITH w AS MATERIALIZED (SELECT /*+ skewjoin(o) */ {COLOCATED}) SELECT * FROM w, generate_series(1, 2)",
        "SELECT /*+ skewjoin(s(buyer)(1)) */ count(*) FROM sales s JOIN customers0 c ON buyer = c.id",
    ],
    ids=["aggregate", "outer", "self", "subquery", "cte", "renamed"],
)
def test_shapes(cluster: Cluster, front: Connection, query: str) -> None:
    assert "Custom Scan (SkewJoin)" in shard_plans(cluster, front, query)[0]


def test_a_pushed_down_update(cluster: Cluster, front: Connection) -> None:
    update = "UPDATE /*+ skewjoin(o) */ orders0 o SET referrer = 0 FROM customers0 c WHERE customer = c.id"
    matches = value(front, "SELECT count(*) FROM orders0 JOIN customers0 c ON customer = c.id")
    start = len(cluster.shards[0].log)
    with front.transaction(force_rollback=True):
        assert front.execute(update).rowcount == matches
    assert "Custom Scan (SkewJoin)" in cluster.shards[0].log[start:]


def test_values_stay_text(cluster: Cluster, front: Connection) -> None:
    values = r"""E'*\/ 1; -- ', E'/\*', 'it''s \', '$1', '"'"""
    query = f"""SELECT /*+ skewjoin(s(label)({values})) */ count(*)
                FROM sales s JOIN customers0 c ON buyer = c.id AND label = c.tag"""
    passed = r"""skewjoin(orders(tag)((E'\*\/ 1; -- '), (E'\/\*'), ('it''s \'), ('$1'), ('"')))"""
    assert passed_hints(front, query) == [passed]
    assert "Custom Scan (SkewJoin)" in shard_plans(cluster, front, query)[0]


def test_the_coordinators_setting_is_passed_on(cluster: Cluster, front: Connection) -> None:
    front.execute("SET skewjoin.hints = 'skewjoin(orders(customer))'")
    assert passed_hints(front, f"SELECT {COLOCATED}") == ["skewjoin(orders(customer))"] * 2


def test_no_skewjoin_is_passed_on(front: Connection) -> None:
    assert passed_hints(front, f"SELECT /*+ no_skewjoin(c) */ {COLOCATED}") == ["no_skewjoin(customers)"] * 2


def test_a_hint_that_fits_no_pushed_down_join_stays_and_warns(front: Connection) -> None:
    query = f"SELECT /*+ skewjoin(o(referrer)) */ {COLOCATED}"
    assert len(messages_of(front, "RESET skewjoin.strict", query)) == 1
    assert passed_hints(front, query) == []


def test_a_join_across_shards_uses_the_node_on_the_coordinator(cluster: Cluster, front: Connection) -> None:
    query = "SELECT /*+ skewjoin(o) */ o.id, segment FROM orders o JOIN customers c ON o.referrer = c.id"
    assert len(joins(explain(front, query))) == 1
    assert not any("Custom" in log for log in shard_plans(cluster, front, query))
