"""Compare random statements with stock PostgreSQL, row for row.

Each seed draws a schema and its statements. Each statement is run several times, with other hints,
settings and ways to fetch its rows. The expected rows come from a connection that has never loaded
the extension.
"""

import argparse
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import psycopg

from test import fetching
from test.coverage import Observer
from test.fetching import Fetch, Row
from test.generator.schema import Schema, draw_schema
from test.generator.settings import draw_hint, draw_settings
from test.generator.statements import HINT, Statement, draw_statement
from tools.plans import GO_PARALLEL, value
from tools.server import Connection, Server, installation, server

STATEMENTS_PER_SEED = 25
RUNS_PER_STATEMENT = 4
RUNS_PER_SEED = STATEMENTS_PER_SEED * RUNS_PER_STATEMENT
TIMEOUT_SECONDS = 30

SESSION = f"""{GO_PARALLEL}; SET hash_mem_multiplier = 1; SET statement_timeout = '{TIMEOUT_SECONDS}s';
SET plan_cache_mode = force_generic_plan; SET timezone = 'America/New_York'; CREATE TEMP SEQUENCE calls"""
QUICKEST = "SET max_parallel_workers_per_gather = 0; SET enable_nestloop = off; SET work_mem = '64MB'"

Outcome = list[Row] | psycopg.Error


class Difference(Exception):
    pass


@dataclass
class Run:
    statement: Statement
    text: str
    settings: str
    fetch: Fetch
    lookup_limit: int = -1

    def outcome(self, pg: Server, connection: Connection) -> Outcome:
        connection.execute(f"{self.settings}; SELECT setval('calls', 1, false)")
        try:
            with connection.transaction(force_rollback=True):
                return self.fetch(pg, connection, self.text)
        except psycopg.Error as error:
            return error


def draw_run(rng: random.Random, schema: Schema, statement: Statement) -> Run:
    settings = draw_settings(rng, schema) | {"auto_explain.log_min_duration": rng.choice([0, 0, -1])}
    hinted = settings["skewjoin.mode"] == "hint" or rng.random() < 0.5
    text = statement.text.replace(HINT, draw_hint(rng, statement.aliases) if hinted else "") + statement.limit
    commands = "; ".join(f"SET {name} = '{setting}'" for name, setting in settings.items())
    return Run(
        statement, text, commands, fetching.draw_fetch(rng, statement), int(str(settings["skewjoin.lookup_limit"]))
    )


def compare_rows(statement: Statement, rows: list[Row], unlimited: list[Row]) -> str | None:
    """Where ties or a LIMIT leave a choice, any of stock's rows will do."""
    expected = unlimited[statement.window]
    if len(rows) != len(expected):
        return f"{len(rows)} rows, where stock has {len(expected)}"
    if statement.numbered:
        if Counter(row[-1] for row in rows) != Counter(str(number + 1) for number in range(len(rows))):
            return "the volatile column does not number the rows"
        rows, unlimited = ([row[:-1] for row in some] for some in (rows, unlimited))
    if surplus := Counter(rows) - Counter(unlimited):
        return f"stock lacks {surplus.total()} of the rows, such as {str(next(iter(surplus)))[:300]}"
    keys = statement.ordered_by
    return None if all(a[:keys] == b[:keys] for a, b in zip(rows, expected)) else "the order is not stock's"


def compare(statement: Statement, outcome: Outcome, expected: Outcome) -> str | None:
    """Which row fails first depends on the plan, so one data exception is as good as another."""
    if isinstance(outcome, psycopg.Error):
        both_fail = isinstance(outcome, psycopg.DataError) and isinstance(expected, psycopg.DataError)
        return None if both_fail else f"{outcome.sqlstate}: {outcome}"
    if isinstance(expected, psycopg.Error):
        return f"no error, where stock has: {expected}"
    return compare_rows(statement, outcome, expected)


def connect(pg: Server, seed: int) -> Connection:
    connection = pg.connect()
    connection.execute(f"{SESSION}; SET search_path = seed{seed}")
    return connection


def stock_does_likewise(pg: Server, seed: int, run: Run, outcome: Outcome) -> bool:
    """Under some settings stock is too slow, has a fault of its own, or skips a row that fails."""
    with connect(pg, seed) as stock:
        if isinstance(outcome, psycopg.errors.QueryCanceled):
            stock.execute(f"SET statement_timeout = '{TIMEOUT_SECONDS // 3}s'")  # or noise would decide a close case
        likewise = run.outcome(pg, stock)
    if isinstance(outcome, psycopg.Error) and isinstance(likewise, psycopg.Error):
        return outcome.diag.message_primary == likewise.diag.message_primary
    return run.statement.may_fail and compare(run.statement, outcome, likewise) is None


def check_statement(pg: Server, seed: int, stock: Connection, ours: Observer, runs: list[Run]) -> None:
    statement = runs[0].statement
    unhinted = statement.text.replace(HINT, "")
    expected = Run(statement, unhinted, QUICKEST, fetching.plainest(statement)).outcome(pg, stock)
    if isinstance(expected, psycopg.Error) and not (statement.may_fail and isinstance(expected, psycopg.DataError)):
        ours.counts["not run, as stock fails"] += 1
        return

    for run in runs:
        ours.lookup_limit = run.lookup_limit
        outcome = run.outcome(pg, ours.connection)
        problem = ours.take_complaint() or compare(statement, outcome, expected)
        if not problem and statement.numbered and isinstance(outcome, list):
            calls = value(ours.connection, "SELECT nextval('calls') - 1")
            problem = f"{calls} calls of a volatile function for {len(outcome)} rows" if calls != len(outcome) else None
        if problem and (ours.connection.broken or not stock_does_likewise(pg, seed, run, outcome)):
            raise Difference(f"seed {seed}: {problem}\n{run.settings};\n-- {run.fetch.__name__}\n{run.text};")
        ours.counts["failed as they do in stock" if problem else "queries"] += 1
        ours.counts["had rows"] += isinstance(outcome, list) and bool(outcome)


def draw_seed(seed: int) -> tuple[Schema, list[list[Run]]]:
    rng = random.Random(seed)
    schema = draw_schema(rng)
    statements = [draw_statement(rng, schema) for _ in range(STATEMENTS_PER_SEED)]
    return schema, [[draw_run(rng, schema, each) for _ in range(RUNS_PER_STATEMENT)] for each in statements]


def run_seed(pg: Server, seed: int) -> Counter[str]:
    schema, statements = draw_seed(seed)
    with connect(pg, seed) as stock, connect(pg, seed) as hinted:
        stock.execute(";".join([f"CREATE SCHEMA seed{seed}", *schema.statements]))
        if seed % 2:
            stock.execute(f"VACUUM {', '.join(table.name for table in schema.tables)}")
        ours = Observer(hinted)
        for runs in statements:
            check_statement(pg, seed, stock, ours, runs)
        stock.execute(f"DROP SCHEMA seed{seed} CASCADE")
    return ours.counts


def run_seeds(pg: Server, seeds: range, processes: int = 2) -> Counter[str]:
    """The server must not preload the extension."""
    counts: Counter[str] = Counter()
    pool = ProcessPoolExecutor(processes)
    try:
        for seed_counts in pool.map(partial(run_seed, pg), seeds):
            counts += seed_counts
            if sys.stderr.isatty():
                print(f"\r{counts['queries']} queries", end="", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=20000)
    parser.add_argument("--seed", type=int, default=1000, help=f"the first; each gives {RUNS_PER_SEED} queries")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--schema", action="store_true", help="print the SQL for the seed's tables, and stop")
    arguments = parser.parse_args()

    if arguments.schema:
        print(*draw_seed(arguments.seed)[0].statements, SESSION, "", sep=";\n")
        return 0
    seeds = range(arguments.seed, arguments.seed + max(arguments.queries // RUNS_PER_SEED, 1))
    with installation() as installed, server(installed, "log_min_messages=fatal", extension=False) as pg:
        try:
            counts = run_seeds(pg, seeds, arguments.processes)
        except Difference as difference:
            print(f"\n{difference}\n{pg.log[-1000:]}\nTo replay it, pass that --seed and --queries {RUNS_PER_SEED}.")
            return 1
    print("\nno difference: " + ", ".join(f"{count} {what}" for what, count in counts.most_common()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
