"""Time hinted queries beside stock PostgreSQL's best plans, on a throwaway server. Prints Markdown tables."""

import argparse
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.chart import bar_chart, line_chart
from bench.measure import check_rows, progress, race, timed, timeout_delays
from bench.reports import REPORTS
from bench.workloads import CANCELLED, HOT_VALUES, JOINS, LOSSES, ONE_TENANT, TENANT_PLANS, TOTALS
from tools.memory import explain_and_watch
from tools.plans import explain, joins, without_hints
from tools.server import OWNER, ROOT, Server, configured, installation, server

ORDERS, CUSTOMERS, CLAIMS = 4_000_000, 1_000_000, 900_000
Options = argparse.Namespace


def row(*cells: object) -> None:
    progress("")
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def settings_of(options: Options) -> str:
    return f"SET work_mem = '{options.work_mem}'; SET max_parallel_workers_per_gather = {options.workers}"


def footprint(pg: Server, settings: str, statement: str) -> tuple[str, str]:
    """The leader's peak growth and everyone's temporary writes, in MB."""
    with pg.connect() as db:
        db.execute(f"{settings}; BEGIN")
        plan, growth = explain_and_watch(db, statement)
        db.execute("ROLLBACK")
    return f"{growth / 1024:.0f}", f"{plan['Temp Written Blocks'] / 128:.0f}"


def tenant_sizes(options: Options) -> list[int]:
    sizes = [step * 10**power for power in range(8) for step in (1, 3)]
    return [size for size in sizes if size <= CUSTOMERS * options.scale]


def make_tables(pg: Server, options: Options, script: str) -> None:
    progress("making the tables")
    counts = {"orders": ORDERS, "customers": CUSTOMERS, "accounts": CUSTOMERS, "claims": CLAIMS}
    scaled = {name: int(count * options.scale) for name, count in counts.items()}
    text = Path(__file__).with_name(script).read_text()
    pg.execute(text.format(sizes=tenant_sizes(options), **scaled), "VACUUM FREEZE")


def run_races(title: str, statements: dict[str, str], pg: Server, options: Options) -> None:
    heading(title, "Workload", "Stock ms", "Hinted ms", "Speed-up", "Memory MB", "Temporary MB")
    settings = settings_of(options)
    chosen = {name: statement for name, statement in statements.items() if re.search(options.only, name)}
    if not chosen:
        raise SystemExit(f"--only matches none of: {', '.join(statements)}")
    ratios = {}
    for number, (name, statement) in enumerate(chosen.items(), 1):
        progress(f"[{number}/{len(chosen)}] {name}")
        result = race(pg, settings, statement)
        stock = footprint(pg, f"{settings}; {result.stock_settings}", without_hints(statement))
        sizes = [" → ".join(pair) for pair in zip(stock, footprint(pg, settings, statement))]
        row(name, f"{result.stock_ms:.0f}", f"{result.hinted_ms:.0f}", f"{result.ratio:.1f}x", *sizes)
        ratios[name] = result.ratio
    row("**geometric mean**", "", "", f"**{statistics.geometric_mean(ratios.values()):.1f}x**", "", "")
    if options.chart:
        options.chart.write_text(bar_chart("Speed-up over stock's best plan", ratios))


def run_tenants(pg: Server, options: Options) -> None:
    heading("One generic plan, for every tenant", "Rows", *(f"{name}, ms" for name in TENANT_PLANS), "Over the faster")
    times: dict[str, dict[int, float]] = {name: {} for name in TENANT_PLANS}
    for size in tenant_sizes(options):
        check_rows(pg, settings_of(options), "", ONE_TENANT.replace("$1", str(size)))
        for name, prepare in TENANT_PLANS.items():
            settings = f"{settings_of(options)}; SET plan_cache_mode = force_generic_plan; {prepare}; EXECUTE report(1)"
            times[name][size] = statistics.median(timed(pg, settings, f"EXECUTE report({size})") for _ in range(3))
        *stock, hinted = (line[size] for line in times.values())
        row(f"{size:,}", *(f"{ms:.3f}" for ms in (*stock, hinted)), f"{min(stock) / hinted:.2f}x")
    drawn = line_chart("One prepared statement, from the smallest tenant to the largest", "tenant's rows", times)
    (options.chart or ROOT / "docs/tenants.svg").write_text(drawn)


def run_hot(pg: Server, options: Options) -> None:
    heading("The hot path", "Keys, and how they are found", "ms", "Hot rows", "Temporary MB")
    for column, values in HOT_VALUES.items():
        query = f"{TOTALS} orders o JOIN customers c ON o.{column} = c.id"
        variants = {f"topk_num {k}": (f"SET skewjoin.topk_num = {k}", query) for k in (0, 20, 1000)}
        variants["20 given values"] = ("", query.replace("skewjoin(o)", f"skewjoin(o({column})({values}))"))
        for name, (setting, statement) in variants.items():
            settings = f"{settings_of(options)}; {setting}"
            ms = statistics.median(timed(pg, settings, statement) for _ in range(7))
            with pg.connect() as db:
                db.execute(settings)
                (join,) = joins(explain(db, statement))
            share = join["Hot Rows"] / (join["Hot Rows"] + join["Cold Rows"])
            row(f"{column}, {name}", f"{ms:.0f}", f"{share:.0%}", f"{join['Disk Usage'] / 1024:.0f}")


def run_losses(pg: Server, options: Options) -> None:
    heading("Where there is little to gain", "Workload", "Stock ms", "Hinted ms", "With mode = auto")
    for name, statement in LOSSES.items():
        result = race(pg, settings_of(options), statement)
        automatic = timed(pg, f"{settings_of(options)}; SET skewjoin.mode = auto", without_hints(statement))
        row(name, f"{result.stock_ms:.2f}", f"{result.hinted_ms:.2f}", f"{automatic:.2f}")


def run_cancel(pg: Server, options: Options) -> None:
    heading("Answering statement_timeout", "work_mem, workers", "Cancellations", "To the error, ms", "To ready, ms")
    for work_mem, workers in (("4MB", 0), ("4MB", 2), ("1GB", 0), ("1GB", 2)):
        settings = f"SET work_mem = '{work_mem}'; SET max_parallel_workers_per_gather = {workers}"
        delays = [delay for statement in CANCELLED for delay in timeout_delays(pg, settings, statement)]
        row(f"{work_mem}, {workers}", len(delays), *(f"{max(column):.0f}" for column in zip(*delays)))


def run_scaling(pg: Server, options: Options) -> None:
    heading("Scaling", "Rows", "ns per row", "Peak memory, kB", "skewjoin_hot_keys, ms")
    for size in (int(6e6 * options.scale), int(6e7 * options.scale)):
        progress(f"making {size:,} rows")
        pg.execute(
            f"""CREATE UNLOGGED TABLE few AS SELECT (i * 7919::int8 % {size // 4})::int8 AS id, i % 500 AS segment
                FROM (SELECT generate_series(1, {size // 4}) AS i) q""",
            f"""CREATE UNLOGGED TABLE many AS SELECT floor({size // 4} ^ random())::int8 AS k, i % 100 AS amount
                FROM (SELECT generate_series(1, {size}) AS i) q""",
            "VACUUM (FREEZE, ANALYZE) few, many",
            "CREATE EXTENSION IF NOT EXISTS pg_prewarm; SELECT pg_prewarm('few'), pg_prewarm('many')",
        )
        query = f"{TOTALS} many o JOIN few c ON o.k = c.id"
        ms = statistics.median(timed(pg, settings_of(options), query) for _ in range(5))
        with pg.connect() as db:
            db.execute(settings_of(options))
            (join,) = joins(explain(db, query))
        survey_ms = timed(pg, "", "SELECT * FROM skewjoin_hot_keys('many', 'k')")
        row(f"{size:,} with {size // 4:,}", f"{ms * 1e6 / size:.1f}", join["Peak Memory Usage"], f"{survey_ms:.0f}")
        pg.execute("DROP TABLE few, many")


def run_overhead(pg: Server, options: Options) -> None:
    """A clock is too noisy for this, so valgrind counts the instructions of a single-user backend."""

    def instructions(libraries: str, statements: int) -> int:
        command = [
            "valgrind",
            "--tool=callgrind",
            "--callgrind-out-file=/dev/null",
            pg.installation.program("postgres"),
        ]
        command += ["--single", "-D", str(pg.data), "-c", "shared_buffers=128MB", "template1"]
        script = libraries + "".join(
            f"SELECT abalance FROM pgbench_accounts WHERE aid = {n * 37 + 1};\n" for n in range(statements)
        )
        done = subprocess.run(
            command, input=script, user=OWNER, cwd=pg.home, text=True, capture_output=True, check=True
        )
        return int(re.findall(r"Collected : (\d+)", done.stderr)[0])

    heading("An unhinted statement of pgbench -S", "Library", "Instructions")
    pg.run("pgbench", "--initialize", "template1")
    pg.stop()
    loaded = "LOAD 'skewjoin'\n"
    for name, load in (("not loaded", ""), ("loaded", loaded), ("auto", f"{loaded}SET skewjoin.mode = auto\n")):
        row(name, (instructions(load, 2100) - instructions(load, 100)) // 2000)
    pg.start()


# What each runs, and the script that makes its tables.
SECTIONS: dict[str, tuple[Callable[[Server, Options], None], str | None]] = {
    "joins": (partial(run_races, "Joins", JOINS), "tables.sql"),
    "reports": (partial(run_races, "Reports", REPORTS), "claims.sql"),
    "tenants": (run_tenants, "tenants.sql"),
    "hot": (run_hot, "tables.sql"),
    "losses": (run_losses, "tables.sql"),
    "cancel": (run_cancel, "tables.sql"),
    "scaling": (run_scaling, None),
    "overhead": (run_overhead, None),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["joins"], help=f"of {', '.join(SECTIONS)} (default: joins)")
    parser.add_argument("--scale", type=float, default=1, help=f"1 is {ORDERS:,} orders and {CUSTOMERS:,} customers")
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--work-mem", default="4MB")
    parser.add_argument("--shared-buffers", help="PostgreSQL's default is 128MB; ours holds all the tables")
    parser.add_argument("--only", default="", help="a regular expression on the names of the joins or reports")
    parser.add_argument("--chart", type=Path, help="an SVG file for the chart (for tenants, by default in docs/)")
    options = parser.parse_args()
    if set(options.sections) - set(SECTIONS) or options.scale < 0.01:
        parser.error(f"the sections are {', '.join(SECTIONS)}, and the scale must be at least 0.01")

    progress("building")
    buffers = f"shared_buffers={options.shared_buffers or f'{int(4096 * min(options.scale, 2))}MB'}"
    with installation() as installed, server(installed, buffers, "max_wal_size=8GB", "skewjoin.strict=on") as pg:
        version = configured(installed.pg_config, "version")
        print(f"{version}, {buffers}, work_mem={options.work_mem}, {options.workers} workers")
        made: set[str] = set()
        for section in options.sections:
            run, script = SECTIONS[section]
            if script and script not in made:
                make_tables(pg, options, script)
                made.add(script)
            progress(section)
            run(pg, options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
