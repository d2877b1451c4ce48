"""Databases that the released 1.0.0 made, which is built from the repository's history."""

import contextlib
import functools
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import psycopg
import pytest

from test.lifecycle import follow_recipe, has_login_triggers, hints_work, preload_lists, restart, usual_lists
from test.test_docs import page_sql, sql_pages
from tools.plans import value
from tools.server import ROOT, Installation, Server, empty_server, installation, private_directory, server

RELEASE = "f6ac328"
UPDATE = "ALTER EXTENSION skewjoin UPDATE"
MEMBERS = """
SELECT pg_describe_object(classid, objid, 0), pg_get_functiondef(p.oid), proacl::text, pg_get_viewdef(c.oid),
       relacl::text, evtevent, evttags, evtenabled, obj_description(objid, classid::regclass::name)
FROM pg_depend LEFT JOIN pg_proc p ON p.oid = objid LEFT JOIN pg_class c ON c.oid = objid
     LEFT JOIN pg_event_trigger t ON t.oid = objid
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'skewjoin') ORDER BY 1
"""
Builder = Callable[[str, Path], Installation]


@pytest.fixture(scope="module")
def release() -> Iterator[Path]:
    if not (ROOT / ".git").exists():
        pytest.skip("needs the repository's history")
    with private_directory() as source:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        yield source


@pytest.fixture(scope="module")
def build(installed: Installation) -> Iterator[Builder]:
    """Installs a source tree for a server, once."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def built(pg_config: str, source: Path) -> Installation:
            if (pg_config, source) == (installed.pg_config, ROOT):
                return installed
            return stack.enter_context(installation(pg_config, ["PG_CFLAGS=-O0 -fvisibility=hidden"], source))

        yield built


@pytest.fixture
def old(installed: Installation, build: Builder, release: Path) -> Iterator[Server]:
    """The release made the database shop, and then the new files were installed."""
    with server(build(installed.pg_config, release), extension=False) as pg:
        pg.execute("CREATE DATABASE shop")
        pg.execute("CREATE EXTENSION skewjoin", database="shop")
        restart(pg, installed)
        assert preload_lists(pg) == ["skewjoin"]
        yield pg


def assert_as_if_new(pg: Server, database: str) -> None:
    assert hints_work(pg, database)
    assert preload_lists(pg) == usual_lists(pg.installation)
    pg.execute("CREATE DATABASE model")
    with pg.connect(database) as db, pg.connect("model") as model:
        model.execute("CREATE EXTENSION skewjoin")
        assert db.execute(MEMBERS).fetchall() == model.execute(MEMBERS).fetchall()


def test_update(old: Server) -> None:
    old.execute("BEGIN", UPDATE, "ROLLBACK", database="shop")
    assert hints_work(old, "shop") and preload_lists(old) == ["skewjoin"]
    old.execute(UPDATE, database="shop")
    assert_as_if_new(old, "shop")


def test_drop_without_updating(old: Server) -> None:
    old.execute("DROP EXTENSION skewjoin", database="shop")
    assert preload_lists(old) == [] and not hints_work(old, "shop")


def test_the_old_version_can_still_be_created(old: Server) -> None:
    old.execute("DROP EXTENSION skewjoin", "CREATE EXTENSION skewjoin VERSION '1.0.0'", database="shop")
    assert hints_work(old, "shop")
    old.execute(UPDATE, database="shop")
    assert_as_if_new(old, "shop")


def test_a_dump_of_the_old_version_restores_as_the_new(old: Server) -> None:
    old.run("psql", "-X", "-v", "ON_ERROR_STOP=1", stdin=old.run("pg_dump", "--create", "--clean", "shop"))
    with old.connect("shop") as db:
        assert value(db, "SELECT extversion FROM pg_extension WHERE extname = 'skewjoin'") != "1.0.0"
    assert_as_if_new(old, "shop")


def test_the_recipe_opens_an_old_database(old: Server, bare: Installation) -> None:
    restart(old, bare)
    with pytest.raises(psycopg.OperationalError, match="could not access file"):
        old.connect("shop")
    follow_recipe(old)
    assert not hints_work(old, "shop")


@pytest.mark.parametrize("updated", [False, True])
def test_the_old_manual_still_runs(old: Server, release: Path, updated: bool) -> None:
    """The release has run the README's CREATE EXTENSION already."""
    old.execute(*([UPDATE] if updated else []), "ALTER DATABASE shop SET skewjoin.strict = on", database="shop")
    readme, *pages = sql_pages(release)
    assert pages
    script = page_sql(readme).replace("CREATE EXTENSION skewjoin;", "")
    script += "".join(f"BEGIN;\n{page_sql(page)}ROLLBACK;\n" for page in pages)
    old.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-d", "shop", stdin=script)


@pytest.mark.parametrize("released", [False, True])
def test_pg_upgrade(installed: Installation, bare: Installation, build: Builder, release: Path, released: bool) -> None:
    """`make matrix` names an older server. Otherwise this goes from one cluster to another of its version."""
    older = build(os.environ.get("OLD_PG_CONFIG", installed.pg_config), release if released else ROOT)
    with server(older) as source, empty_server(installed) as pg:
        source.stop()
        pg.initialize(*(["--no-data-checksums"] if installed.version >= 18 > older.version else []))
        directories = ["-b", str(older.directory("bindir")), "-d", str(source.data), "-D", str(pg.data)]
        pg.run("pg_upgrade", *directories, "-U", "postgres", "--no-sync", "--socketdir", str(pg.home))
        pg.start()
        if released:
            assert hints_work(pg)
            pg.execute(UPDATE)
        assert_as_if_new(pg, "postgres")
        if has_login_triggers(installed):
            restart(pg, bare)
            assert not hints_work(pg)
