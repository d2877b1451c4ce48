"""Show that the differential tester can fail: plant faults one at a time, and see each caught."""

import argparse
import re
import shutil
import sys
from pathlib import Path

from test.differential import Difference, run_seeds
from tools.server import ROOT, Installation, installation, private_directory, server

# For each file: what goes wrong, and the edit that makes it so.
MUTANTS = {
    "plan/convert.c": [("an order is promised and not kept", "path = (Path *) create_sort_path(", "create_sort_path(")],
    "plan/split.c": [("WHERE decides an outer join's matches", "(!IS_OUTER_JOIN(type) ||", "(true ||")],
    "plan/not_in.c": [("NOT IN ignores NULLs", "has_nulls ? (Node *) not_false", "false ? (Node *) not_false")],
    "plan/search.c": [(">= is searched as >", "b, INEQUALITY_LESS_OR_EQUAL, a", "b, INEQUALITY_LESS, a")],
    "plan/aggregate_path.c": [("HAVING is lost", "is_partial ? NIL : grouping->having", "NIL")],
    "expr/logic.c": [
        ("OR forgets a NULL", "step_is_null(arg, row) | stays_null", "step_is_null(arg, row)"),
        ("CASE does not guard", "selection_subtract(&rows, taken);", ""),
    ],
    "expr/numerics.c": [
        ("a sum has the lesser scale", "excess > 0 ? a : b", "excess > 0 ? b : a"),
        ("a quotient is not rounded", "quotient += 2 *", "quotient += 0 *"),
    ],
    "scan/walk.c": [("an added column loses its default", "+ i, missing, isnull)", "+ i, (Datum) 0, true)")],
    "scan/nestloop.c": [("an outer row's columns outlive it", "source->nrepeated = 0;", "")],
    "aggregate/aggregator.c": [
        ("weights are ignored", "rows.weights = input->weights;", ""),
        ("DISTINCT values survive a rescan", "grouper_reset(((DistinctSet *) lfirst(cell))->grouper);", "{}"),
    ],
    "aggregate/aggregator_setup.c": [
        ("DISTINCT with FILTER loses groups", "|= arguments->filter == NULL", "= true"),
    ],
    "aggregate/numeric_sum.c": [("a sum loses its scale", "= Max(total->scale, scale);", "= scale;")],
    "join/collect.c": [("held rows with NULL keys are lost", "if (join->spec.rule.keep[HELD])", "if (false)")],
    "join/stream.c": [
        ("a hot row's match is forgotten", "return row_is_mixed(first) || row_claim(first);", "return false;"),
        ("spilled rows are also null-extended", "if (join->spec.rule.keep[STREAMED])", "if (false)"),
    ],
    "join/join.c": [("match flags survive a rescan", "held_clear_matches(&joiner->held);", "")],
    "join/merge.c": [("unmatched held rows are lost", "if (merge->job.rule.keep[HELD] &&", "if (false &&")],
    "join/task.c": [
        ("rows that were shared out get no task", "held->spilled || held->has_large_groups", "held->spilled"),
    ],
    "join/search.c": [
        ("a band ends at a NULL", "held.kind == OPERAND_NULL || satisfies(", "satisfies("),
        ("<> skips lesser values", "order > 0 || (any_other && order != 0)", "order > 0"),
    ],
    "join/reduce.c": [("a class counts as one row", "weight.rows = class->weight;", "")],
    "join/weights.c": [("weights are lost between joins", "input->weights[row] - 1", "0")],
    "nodes/join_filters.c": [
        ("a key filter passes a full join", "plan->type != JOIN_FULL && input == INPUT_OUTER", "1")
    ],
    "nodes/join_lookups.c": [
        ("lookups skip the rows that were read ahead", "lookups->reads_queue = true;", ""),
        ("lookups miss a changed parameter", "UpdateChangedParamSet(node->lookups.join, changed);", "{}"),
    ],
    "nodes/join_whole.c": [
        ("a changed parameter keeps the held side", "is_stale = held->state->chgParam != NULL ||", "is_stale ="),
        ("a held side lacks the rows of lookups", "is_stale || node->held == INPUT_OUTER", "is_stale"),
    ],
    "nodes/cache.c": [("a cache outlives another parameter", "cache_table_clear(&node->table);", "{}")],
}


def mutated(path: Path, original: str, faulty: str) -> str:
    if path.read_text().count(original) != 1:
        raise SystemExit(f"{path} no longer has exactly one {original!r}")
    return path.read_text().replace(original, faulty)


def is_caught(installed: Installation, seeds: int) -> bool:
    with server(installed, extension=False) as pg:
        try:
            run_seeds(pg, range(seeds))
        except Difference as difference:
            print(f"caught by {str(difference).splitlines()[0][:80]}")
            return True
    print("NOT CAUGHT")
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression on the files and faults")
    parser.add_argument("--seeds", type=int, default=500, help="after which a mutant has survived")
    arguments = parser.parse_args()
    chosen = [
        (file, fault, mutated(ROOT / "src" / file, original, faulty))
        for file, mutants in MUTANTS.items()
        for fault, original, faulty in mutants
        if re.search(arguments.only, f"{file}: {fault}")
    ]

    caught = 0
    with private_directory() as source:
        shutil.copytree(ROOT, source, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.o", "*.so", "build"))
        with installation(make_arguments=["COPT=-O0"], source=source) as installed:
            for file, fault, text in chosen:
                print(f"{file}: {fault}: ", end="", flush=True)
                path = source / "src" / file
                sound = path.read_text()
                path.write_text(text)
                installed.make("install", f"DESTDIR={installed.root}", "COPT=-O0 -w", source=source)
                caught += is_caught(installed, arguments.seeds)
                path.write_text(sound)
    print(f"{caught} of {len(chosen)} caught")
    return int(caught < len(chosen) or not chosen)


if __name__ == "__main__":
    sys.exit(main())
