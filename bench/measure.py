"""Timing a statement beside the best plan that stock PostgreSQL has for it."""

import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from psycopg.errors import QueryCanceled
from psycopg.pq import ExecStatus

from tools.plans import value, without_hints
from tools.server import Connection, Server

STOCK_SETTINGS = [
    "",
    "SET jit = on",
    "SET enable_hashjoin = off",
    "SET enable_mergejoin = off; SET enable_nestloop = off",
]
PATIENCE_MS = 120_000
PAIRS = 3


@dataclass
class Race:
    stock_settings: str
    stock_ms: float
    hinted_ms: float

    @property
    def ratio(self) -> float:
        return self.stock_ms / self.hinted_ms


def progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}\r", end="", file=sys.stderr, flush=True)


def milliseconds(db: Connection, statement: str) -> float:
    """Until libpq has all the rows, leaving out what Python would add to each."""
    start = time.perf_counter()
    result = db.pgconn.exec_(statement.encode())
    elapsed = (time.perf_counter() - start) * 1000
    if result.status == ExecStatus.FATAL_ERROR:
        message = result.error_message.decode()
        raise QueryCanceled(message) if "statement timeout" in message else RuntimeError(message)
    db.execute("DROP TABLE IF EXISTS made")
    return elapsed


def timed(pg: Server, settings: str, statement: str, limit_ms: float = PATIENCE_MS) -> float:
    """In a new connection. A very short statement is repeated, and its median taken."""
    with pg.connect() as db:
        db.execute(f"{settings}; SET statement_timeout = {int(limit_ms)}")
        try:
            first = milliseconds(db, statement)
        except QueryCanceled:
            return float("inf")
        return first if first > 20 else statistics.median(milliseconds(db, statement) for _ in range(51))


def timeout_delays(pg: Server, settings: str, statement: str) -> Iterator[tuple[float, float]]:
    """For ever later timeouts, the milliseconds from each to its error, and to the end of the clean-up."""
    for timeout in range(10, PATIENCE_MS, 20):
        with pg.connect() as db:
            db.execute(f"{settings}; SET statement_timeout = {timeout}")
            deadline = time.perf_counter() * 1000 + timeout
            db.pgconn.send_query(statement.encode())
            result = db.pgconn.get_result()
            answered = time.perf_counter() * 1000
            while db.pgconn.get_result():
                pass
            if result is None or b"statement timeout" not in result.error_message:
                return
            yield answered - deadline, time.perf_counter() * 1000 - deadline


def check_rows(pg: Server, settings: str, stock_settings: str, statement: str) -> None:
    query = f"SELECT (count(*), sum(hashtextextended(q::text, 0)))::text FROM ({statement.split(' made AS ')[-1]}) q"
    with pg.connect() as db:
        db.execute(settings)
        hinted = value(db, query)
        db.execute(stock_settings or "SELECT")
        if hinted != value(db, without_hints(query)):
            raise SystemExit(f"the rows differ from stock's: {statement}")


def race(pg: Server, settings: str, statement: str) -> Race:
    """The two take turns, and the pair with the median ratio is reported."""
    plain = without_hints(statement)
    best, best_ms = "", float(PATIENCE_MS)
    for candidate in STOCK_SETTINGS:
        ms = timed(pg, f"{settings}; {candidate}", plain, best_ms + 50)
        if ms < best_ms:
            best, best_ms = candidate, ms
    check_rows(pg, settings, best, statement)
    pairs = [Race(best, timed(pg, f"{settings}; {best}", plain), timed(pg, settings, statement)) for _ in range(PAIRS)]
    return sorted(pairs, key=lambda pair: pair.ratio)[PAIRS // 2]
