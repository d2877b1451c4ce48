"""Compare random hinted queries with stock PostgreSQL, row for row.

Each seed draws a schema and its queries. The hinted runs are in a database with the extension
loaded; the expected rows come from a connection that has never loaded it.
"""

import argparse
import json
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import psycopg

from test import generator
from tools.plans import GO_PARALLEL, joins, multiset
from tools.server import Connection, Server, installation, server

QUERIES_PER_SEED = 25
RUNS_PER_QUERY = 4
RUNS_PER_SEED = QUERIES_PER_SEED * RUNS_PER_QUERY

OBSERVE = """
LOAD 'skewjoin'; LOAD 'auto_explain';
SET auto_explain.log_min_duration = 0; SET auto_explain.log_analyze = on; SET auto_explain.log_timing = off;
SET auto_explain.log_format = json; SET auto_explain.log_level = notice;
SET hash_mem_multiplier = 1; SET statement_timeout = '60s';
"""


class Difference(Exception):
    pass


def count_plans(connection: Connection, counts: Counter[str]) -> None:
    """Have each execution report its own plan, to count what was really exercised."""

    def on_notice(notice: psycopg.errors.Diagnostic) -> None:
        _, found, plan = (notice.message_primary or "").partition("plan:\n")
        ran = [node for node in joins(json.loads(plan)["Plan"]) if node["Actual Loops"]] if found else []
        counts["ran the node"] += bool(ran)
        counts["took the hot path"] += any(node.get("Hot Rows") for node in ran)
        counts["spilled"] += any(node.get("Disk Usage") for node in ran)
        counts["went parallel"] += any(node["Parallel Aware"] for node in ran)
        counts["rescanned"] += any(node["Actual Loops"] > 1 and not node["Parallel Aware"] for node in ran)

    connection.add_notice_handler(on_notice)
    connection.execute(OBSERVE + GO_PARALLEL)


def stock_error(pg: Server, settings: str, query: str) -> str | None:
    """PostgreSQL has faults of its own under some settings, such as partitionwise joins."""
    with pg.connect() as stock:
        try:
            stock.execute(f"{GO_PARALLEL}; {settings}")
            multiset(stock, query)
        except psycopg.errors.InternalError_ as error:
            return error.diag.message_primary
    return None


def run_seed(pg: Server, seed: int) -> Counter[str]:
    rng = random.Random(seed)
    counts: Counter[str] = Counter()
    with pg.connect() as stock, pg.connect() as hinted:
        stock.execute(f"CREATE SCHEMA seed{seed}; SET search_path = seed{seed}")
        stock.execute("SET max_parallel_workers_per_gather = 0; SET enable_nestloop = off")
        stock.execute(";".join(generator.draw_schema(rng)))
        hinted.execute(f"SET search_path = seed{seed}")
        count_plans(hinted, counts)

        for _ in range(QUERIES_PER_SEED):
            query = generator.draw_query(rng)
            expected = multiset(stock, query.text.format(hint=""))
            for _ in range(RUNS_PER_QUERY):
                settings = "".join(f"SET {name} = '{value}'; " for name, value in generator.draw_settings(rng).items())
                text = query.text.format(hint=generator.draw_hint(rng, query.aliases))
                try:
                    hinted.execute(settings)
                    rows = multiset(hinted, text)
                except psycopg.Error as error:
                    if isinstance(error, psycopg.errors.InternalError_) and error.diag.message_primary == stock_error(
                        pg, f"SET search_path = seed{seed}; {settings}", text
                    ):
                        counts["failed as they do in stock"] += 1
                        continue
                    raise Difference(f"seed {seed}: {error}\n{settings}\n{text};") from None
                if rows != expected:
                    raise Difference(f"seed {seed}: the rows differ from stock's\n{settings}\n{text};")
                counts["queries"] += 1
        stock.execute(f"DROP SCHEMA seed{seed} CASCADE")
    return counts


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
    arguments = parser.parse_args()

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
