"""Reading query results and plans."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.server import Connection

Plan = dict[str, Any]

GO_PARALLEL = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"

# A hinted join that needs no table, and returns nine rows.
TINY_JOIN = "SELECT /*+ skewjoin(a) */ 1 FROM generate_series(1, 9) a JOIN generate_series(1, 9) b ON a = b"


def without_hints(query: str) -> str:
    return re.sub(r"/\*\+.*?\*/", "", query, flags=re.S)


def value(connection: Connection, query: str) -> Any:
    return connection.execute(query).fetchall()[0][0]


def multiset(connection: Connection, query: str) -> list[bytes]:
    """All the rows as text, in an order that does not depend on the plan.

    They pass through a file beside the server's socket, because the driver is slow to fetch many.
    """
    file = Path(connection.info.host) / f"rows-{connection.info.backend_pid}"
    connection.execute(f"COPY ({query}) TO '{file}'")
    rows = file.read_bytes().split(b"\n")
    file.unlink()
    return sorted(rows)


def nodes(plan: Plan) -> Iterator[Plan]:
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


def joins(plan: Plan) -> list[Plan]:
    """The extension's join nodes."""
    return [node for node in nodes(plan) if node.get("Custom Plan Provider") in ("SkewJoin", "MapJoin")]


def explain(connection: Connection, query: str, options: str = "ANALYZE, TIMING OFF") -> Plan:
    plan: Plan = value(connection, f"EXPLAIN ({options}, FORMAT JSON) {query}")[0]["Plan"]
    return plan


def messages_of(connection: Connection, *statements: str) -> list[str]:
    """Run the statements, and return each notice with its hint."""
    messages: list[str] = []
    connection.add_notice_handler(lambda notice: messages.append(f"{notice.message_primary}\n{notice.message_hint}"))
    for statement in statements:
        connection.execute(statement)
    return messages


def by_row(plan: Plan) -> list[str]:
    """The parts of expressions that a VERBOSE plan evaluates without a kernel."""
    return [part for node in nodes(plan) for field in node if field.endswith("Row by Row") for part in node[field]]
