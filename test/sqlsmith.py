"""Run sqlsmith's random statements with skewjoin.mode = force, under the sanitizers."""

import argparse
import random
import re
import subprocess
import sys
from collections import Counter

from test.generator.schema import draw_schema
from test.sanitize import assert_no_report, sanitized_installation
from tools.server import server

SETTINGS = [
    "skewjoin.mode=force",
    "work_mem=64kB",
    "min_parallel_table_scan_size=0",
    "parallel_setup_cost=0",
    "log_line_prefix='%e '",
    "log_min_error_statement=fatal",
    "shared_preload_libraries=auto_explain",
    "auto_explain.log_min_duration=0",
    "auto_explain.log_verbose=on",
]

# An ordinary user cannot reach the functions that read files or signal other processes.
USER = "CREATE ROLE smith LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO smith"

# Internal errors that only the planner or the executor could raise. A cast to char(2147483647) asks for that size.
SUSPECT = re.compile(
    r"^XX000 ERROR: +(?!.* 2147483647$)(.*(?:variable|varno|nullingrels|plan|node type|tlist|memory|topk).*)", re.M
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--statements", type=int, default=100000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    with sanitized_installation() as installed, server(installed, *SETTINGS) as pg:
        pg.execute(*draw_schema(random.Random(arguments.seed)).statements, USER)
        command = ["sqlsmith", f"--target=host={pg.home} user=smith dbname=postgres", "--exclude-catalog"]
        command += [f"--max-queries={arguments.statements}", f"--seed={arguments.seed}"]
        subprocess.run(command, check=True, env=pg.environment)
        log = pg.log

    assert_no_report(log)
    suspects = Counter(SUSPECT.findall(log))
    print(f"{arguments.statements} statements, {log.count('Custom Scan (SkewJoin)')} SkewJoin nodes in those that ran")
    print(f"internal errors: {dict(suspects)}")
    return int(bool(suspects))


if __name__ == "__main__":
    sys.exit(main())
