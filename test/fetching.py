"""The ways in which the differential tester runs a statement and gets its rows."""

import os
import random
from collections.abc import Callable

from test.generator.statements import NEXT_NUMBER, Statement
from tools.server import Connection, Server

Row = tuple[str, ...]
Fetch = Callable[[Server, Connection, str], list[Row]]

PARAMETER = "2"
NULL = "\\N"


def bound(text: str) -> str:
    return text.replace("$1", f"{PARAMETER}::int")


def received(connection: Connection, command: str) -> list[Row]:
    result = connection.execute(command).pgresult
    assert result is not None
    cells = ((result.get_value(row, column) for column in range(result.nfields)) for row in range(result.ntuples))
    return [tuple(NULL if cell is None else cell.decode() for cell in row) for row in cells]


def copied(pg: Server, connection: Connection, text: str) -> list[Row]:
    """Through a file, which is many times quicker than through the driver."""
    path = pg.home / f"rows{os.getpid()}"
    connection.execute(f"COPY ({bound(text)}) TO '{path}'")
    return [tuple(line.split("\t")) for line in path.read_text().splitlines()]


def generic_plan(pg: Server, connection: Connection, text: str) -> list[Row]:
    connection.execute(f"DEALLOCATE ALL; PREPARE tested (int) AS {text}")
    return received(connection, f"EXECUTE tested ({PARAMETER})")


def reused_generic_plan(pg: Server, connection: Connection, text: str) -> list[Row]:
    connection.execute(f"DEALLOCATE ALL; PREPARE tested (int) AS {text}; EXECUTE tested (0)")
    return received(connection, f"EXECUTE tested ({PARAMETER})")


def cursor(pg: Server, connection: Connection, text: str) -> list[Row]:
    connection.execute(f"DECLARE tested NO SCROLL CURSOR FOR {bound(text)}")
    rows = [row for count in (1, 2, 700, "ALL") for row in received(connection, f"FETCH {count} FROM tested")]
    connection.execute("CLOSE tested")
    return rows


def rewound_cursor(pg: Server, connection: Connection, text: str) -> list[Row]:
    connection.execute(f"DECLARE tested SCROLL CURSOR FOR {bound(text)}; MOVE 40 IN tested; MOVE ABSOLUTE 0 IN tested")
    return received(connection, "FETCH ALL FROM tested")


def table_afterwards(table: str) -> Fetch:
    def modified(pg: Server, connection: Connection, text: str) -> list[Row]:
        count = connection.execute(bound(text)).rowcount
        return [(str(count),), *copied(pg, connection, f"SELECT id, n, g, v, late, length(pad) FROM {table}")]

    return modified


def plainest(statement: Statement) -> Fetch:
    return table_afterwards(statement.modifies) if statement.modifies else copied


def draw_fetch(rng: random.Random, statement: Statement) -> Fetch:
    if statement.modifies or rng.random() < 0.8:
        return plainest(statement)
    repeatable = not statement.may_fail and NEXT_NUMBER not in statement.text and " FOR " not in statement.text
    return rng.choice([reused_generic_plan, cursor, rewound_cursor] if repeatable else [generic_plan, cursor])
