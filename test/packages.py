"""Install the PGXN archive, the Debian package and a git clone outside the checkout, and run a hinted join."""

import json
import shutil
import subprocess
import zipfile
from collections.abc import Callable
from pathlib import Path

from tools.plans import TINY_JOIN, explain, joins, value
from tools.server import ROOT, Installation, bare_installation, private_directory, server

VERSION = json.loads((ROOT / "META.json").read_text())["version"]


def make_install(installed: Installation, source: Path) -> None:
    for target in ("all", "install"):
        subprocess.run(["make", "-sj2", target, f"DESTDIR={installed.root}"], cwd=source, check=True)


def from_archive(installed: Installation, scratch: Path) -> None:
    zipfile.ZipFile(ROOT / f"build/skewjoin-{VERSION}.zip").extractall(scratch)
    make_install(installed, scratch / f"skewjoin-{VERSION}")


def from_clone(installed: Installation, scratch: Path) -> None:
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), scratch / "clone"], check=True)
    make_install(installed, scratch / "clone")


def from_debian_package(installed: Installation, scratch: Path) -> None:
    (package,) = ROOT.glob(f"build/postgresql-{installed.version}-skewjoin_{VERSION}*.deb")
    # dpkg hands the directory that it extracts into to root, and the server must write to the installation's.
    subprocess.run(["dpkg", "--extract", package, scratch], check=True)
    shutil.copytree(scratch / "usr", installed.root / "usr", dirs_exist_ok=True)


def check(install: Callable[[Installation, Path], None]) -> None:
    with bare_installation() as installed, private_directory() as scratch:
        install(installed, scratch)
        with server(installed) as pg, pg.connect() as db:
            assert [join["Actual Rows"] for join in joins(explain(db, TINY_JOIN))] == [9]
            assert value(db, "SELECT extversion FROM pg_extension WHERE extname = 'skewjoin'") == VERSION
            db.execute("DROP EXTENSION skewjoin; CREATE EXTENSION skewjoin VERSION '1.0.0'")
            db.execute("ALTER EXTENSION skewjoin UPDATE")
            assert value(db, "SELECT to_regclass('skewjoin_stats') IS NOT NULL")
    print(f"{install.__name__}: ok")


if __name__ == "__main__":
    for way in (from_archive, from_clone, from_debian_package):
        check(way)
