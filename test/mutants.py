"""Show that the differential tester can fail: plant faults in the executor, and see each caught."""

import shutil
import sys

from test.differential import Difference, run_seeds
from tools.server import ROOT, installation, private_directory, server

# What goes wrong, and the edit that makes it so.
MUTANTS = {
    "held rows with NULL keys are lost": ("join/collect.c", "if (join->spec.rule.keep[HELD])", "if (false)"),
    "a hot row's match is forgotten": ("join/stream.c", "return nmarked > 0;", "return false;"),
    "match flags survive a rescan": ("join/join.c", "held_clear_matches(&joiner->held);", ""),
    "spilled rows are also null-extended": ("join/stream.c", "settled[rows.rows[i]] = true;", "(void) settled;"),
    "equal words are taken for equal keys": ("join/match.c", "return join->keys.exact ||", "return true ||"),
    "a changed parameter keeps the held side": ("exec/node.c", "held->chgParam != NULL", "held == NULL"),
    "a worker's filter is not shared": ("join/settle.c", "if (own == NULL)", "if (own == NULL || team->member == 1)"),
    "a large group's unmatched rows are lost": ("join/merge.c", "held = job->rule.keep[HELD];", "held = false;"),
    "a numeric's scale counts as its weight": ("join/numeric.h", "(header & 0x3F)", "(header & 0xFF)"),
    "an added column loses its default": ("exec/deform.c", "!isnull && i < count", "false && i < count"),
}


def survives(file: str, original: str, faulty: str) -> bool:
    with private_directory() as source:
        shutil.copytree(ROOT, source, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.o", "*.so", "build"))
        path = source / "src" / file
        if path.read_text().count(original) != 1:
            raise SystemExit(f"{file} no longer has exactly one {original!r}")
        path.write_text(path.read_text().replace(original, faulty))

        with installation(make_arguments=["COPT=-O1"], source=source) as installed:
            with server(installed, extension=False) as pg:
                try:
                    run_seeds(pg, range(300))
                except Difference as difference:
                    print(f"caught by {str(difference).splitlines()[0]}")
                    return False
    print("NOT CAUGHT")
    return True


def main() -> int:
    survivors = 0
    for fault, edit in MUTANTS.items():
        print(f"{fault}: ", end="", flush=True)
        survivors += survives(*edit)
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main())
