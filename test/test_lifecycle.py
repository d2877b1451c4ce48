"""Creating, dropping and dumping the extension, on servers with and without the library."""

import re
from collections.abc import Iterator

import psycopg
import pytest

from test.lifecycle import (
    PRELOADED,
    catch_up,
    follow_recipe,
    has_login_triggers,
    hints_work,
    preload_lists,
    restart,
    standby_of,
    usual_lists,
    wait_until,
)
from tools.plans import TINY_JOIN, explain, joins, messages_of, value
from tools.server import Installation, Server, server

CREATE = "CREATE EXTENSION skewjoin"
DROP = "DROP EXTENSION skewjoin"


@pytest.fixture
def fresh(installed: Installation) -> Iterator[Server]:
    with server(installed, extension=False) as result:
        yield result


@pytest.fixture
def by_trigger(installed: Installation) -> None:
    if not has_login_triggers(installed):
        pytest.skip("needs PostgreSQL 17")


@pytest.fixture
def by_setting(installed: Installation) -> None:
    if has_login_triggers(installed):
        pytest.skip("only PostgreSQL 15 and 16 use the setting")


def create_shop(pg: Server) -> None:
    pg.execute("CREATE DATABASE shop")
    pg.execute(CREATE, database="shop")


def printed_command(messages: list[str]) -> str:
    (command,) = re.findall(r"run: (.*;)", "\n".join(messages))
    return str(command)


def test_create_and_drop(fresh: Server) -> None:
    with fresh.connect() as db:
        db.execute(CREATE)
        assert joins(explain(db, TINY_JOIN))
    assert preload_lists(fresh) == usual_lists(fresh.installation)
    assert hints_work(fresh) and not hints_work(fresh, "template1")

    fresh.execute(DROP)
    assert preload_lists(fresh) == [] and not hints_work(fresh)


def test_uncommitted_changes_hold_nobody_up_and_roll_back(fresh: Server) -> None:
    fresh.execute("ALTER SYSTEM SET lock_timeout = '5s'")
    restart(fresh, fresh.installation)
    with fresh.connect() as db:
        for command, works in ((CREATE, False), (DROP, True)):
            db.execute(f"BEGIN; {command}")
            assert hints_work(fresh) == works
            db.execute("ROLLBACK")
            assert hints_work(fresh) == works
            db.execute(command)
            assert hints_work(fresh) != works


@pytest.mark.parametrize("drop", [DROP, "SET ROLE keeper; DROP SCHEMA kept CASCADE"])
def test_dropped_from_an_older_connection(fresh: Server, drop: str) -> None:
    with fresh.connect() as older:
        fresh.execute("CREATE ROLE keeper", "CREATE SCHEMA kept AUTHORIZATION keeper", f"{CREATE} SCHEMA kept")
        older.execute(drop)
    assert preload_lists(fresh) == [] and not hints_work(fresh)


def test_an_older_snapshot_hides_nothing(fresh: Server) -> None:
    with fresh.connect() as older:
        older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        fresh.execute(CREATE)
        older.execute(f"{DROP}; COMMIT")
        assert preload_lists(fresh) == [] and not hints_work(fresh)

        older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        fresh.execute("ALTER DATABASE postgres SET session_preload_libraries = auto_explain")
        older.execute(f"{CREATE}; COMMIT")
    assert preload_lists(fresh) == [", ".join(["auto_explain", *usual_lists(fresh.installation)])]


@pytest.mark.parametrize(
    "setter, after_drop",
    [("ALTER DATABASE postgres", ['auto_explain, "$libdir/plpgsql"']), ("ALTER ROLE ALL", []), ("ALTER SYSTEM", [])],
)
def test_other_preloaded_libraries_are_kept(
    by_setting: None, fresh: Server, setter: str, after_drop: list[str]
) -> None:
    fresh.execute(f"{setter} SET session_preload_libraries = auto_explain, '$libdir/plpgsql'")
    restart(fresh, fresh.installation)
    fresh.execute(CREATE)
    assert preload_lists(fresh) == [f'auto_explain, "$libdir/plpgsql", {PRELOADED}']
    assert hints_work(fresh)
    fresh.execute(DROP)
    assert preload_lists(fresh) == after_drop


def test_a_role_with_its_own_list(fresh: Server) -> None:
    fresh.execute(
        "CREATE ROLE special LOGIN SUPERUSER", "ALTER ROLE special SET session_preload_libraries = auto_explain"
    )
    with fresh.connect(user="special") as db:
        messages = messages_of(db, CREATE)
    assert preload_lists(fresh) == usual_lists(fresh.installation)
    if has_login_triggers(fresh.installation):
        assert messages == [] and hints_work(fresh, user="special")
    else:
        assert "ALTER DATABASE postgres RESET session_preload_libraries" in messages[0]
        assert "role special" in messages[1] and not hints_work(fresh, user="special")


def test_drop_leaves_no_role_locked_out(fresh: Server, bare: Installation) -> None:
    fresh.execute(
        CREATE,
        'CREATE ROLE here LOGIN; CREATE ROLE "every ""where" LOGIN',
        "ALTER ROLE here IN DATABASE postgres SET session_preload_libraries = skewjoin, auto_explain",
        'ALTER ROLE "every ""where" SET session_preload_libraries = skewjoin',
    )
    with fresh.connect() as db:
        db.execute(printed_command(messages_of(db, DROP)))
    assert preload_lists(fresh) == ["auto_explain"]
    restart(fresh, bare)
    assert not hints_work(fresh, user="here") and not hints_work(fresh, user='every "where')


def test_a_library_path_without_libdir(fresh: Server) -> None:
    """From 18 the server looks for every extension on that path, and so finds none."""
    fresh.execute("ALTER DATABASE postgres SET dynamic_library_path = '/nowhere'")
    if fresh.installation.version >= 18:
        with pytest.raises(psycopg.errors.UndefinedFile):
            fresh.execute(CREATE)
    else:
        fresh.execute(CREATE)
    assert hints_work(fresh) == (fresh.installation.version < 18)


def test_the_library_path_changes_later(fresh: Server) -> None:
    fresh.execute(CREATE, "ALTER DATABASE postgres SET dynamic_library_path = '/nowhere'")
    assert hints_work(fresh) == (fresh.installation.version < 18)


def test_users_settings_do_not_reach_the_trigger(by_trigger: None, fresh: Server, bare: Installation) -> None:
    fresh.execute(
        CREATE,
        "CREATE ROLE guest LOGIN; CREATE SCHEMA own AUTHORIZATION guest",
        "REVOKE ALL ON SCHEMA public FROM PUBLIC; REVOKE ALL ON LANGUAGE plpgsql FROM PUBLIC",
        "CREATE FUNCTION own.current_setting(text) RETURNS text LANGUAGE sql AS 'SELECT (1 / 0)::text'",
        "ALTER ROLE guest SET search_path = own, pg_catalog",
        "ALTER ROLE guest SET exit_on_error = on",
        "ALTER ROLE guest SET default_transaction_read_only = on",
        "ALTER ROLE guest SET session_replication_role = replica",
    )
    assert hints_work(fresh, user="guest")
    restart(fresh, bare)
    assert not hints_work(fresh, user="guest")
    assert "WARNING:  skewjoin could not be loaded" in fresh.log


def test_a_copy_of_a_template(by_trigger: None, fresh: Server) -> None:
    fresh.execute(CREATE, database="template1")
    fresh.execute("CREATE DATABASE shop")
    assert hints_work(fresh, "shop")


def test_a_standby_that_lacks_the_library(fresh: Server, bare: Installation) -> None:
    by_trigger = has_login_triggers(bare)
    with standby_of(fresh, bare) as standby, fresh.connect() as db:
        messages = messages_of(db, CREATE)
        catch_up(standby, fresh)
        assert not hints_work(standby)
        assert hints_work(fresh) == by_trigger

        restart(standby, fresh.installation)
        if not by_trigger:
            db.execute(printed_command(messages))
        catch_up(standby, fresh)
        assert hints_work(standby) and hints_work(fresh)

        db.execute(DROP)
        catch_up(standby, fresh)
        assert not hints_work(standby)


def test_a_standby_whose_users_start_serializable(fresh: Server) -> None:
    """They can connect, and then choose a level that a standby has."""
    fresh.execute("CREATE ROLE careful LOGIN", "ALTER ROLE careful SET default_transaction_isolation = serializable")
    with standby_of(fresh, fresh.installation) as standby, fresh.connect() as db:
        db.execute(printed_command(messages_of(db, CREATE)))
        catch_up(standby, fresh)
        with standby.connect(user="careful") as reader:
            reader.execute("SET default_transaction_isolation = 'repeatable read'")
            assert joins(explain(reader, TINY_JOIN))


def test_a_slot_counts_as_a_standby(by_setting: None, fresh: Server) -> None:
    name = """it's "$libdir"; --"""
    fresh.execute("SELECT pg_create_physical_replication_slot('away')", '''CREATE DATABASE "it's ""$libdir""; --"''')
    with fresh.connect(name) as db:
        messages = messages_of(db, CREATE)
        assert preload_lists(fresh) == []
        db.execute(printed_command(messages))
    assert hints_work(fresh, name)


@pytest.mark.parametrize(
    "libraries", ["skewjoin, pg_stat_statements, auto_explain", "auto_explain, pg_stat_statements, skewjoin"]
)
def test_beside_other_hooks(installed: Installation, libraries: str) -> None:
    settings = [
        "pg_stat_statements.track_planning=on",
        "auto_explain.log_min_duration=0",
        "auto_explain.log_analyze=on",
    ]
    with server(installed, f"shared_preload_libraries='{libraries}'", *settings) as pg, pg.connect() as db:
        assert preload_lists(pg) == []
        db.execute("CREATE EXTENSION pg_stat_statements")
        assert len(db.execute(TINY_JOIN).fetchall()) == 9
        counts = """SELECT ARRAY[plans, p.calls, rows, s.calls, (p.total_exec_time = s.total_exec_time)::int]
                    FROM pg_stat_statements p JOIN skewjoin_stats s USING (userid, dbid, queryid)"""
        assert value(db, counts) == [1, 1, 9, 1, 1]
        assert "Custom Scan (SkewJoin)" in pg.log


@pytest.mark.parametrize("create", [False, True])
def test_dump_and_restore(fresh: Server, create: bool) -> None:
    create_shop(fresh)
    fresh.run("pg_dump", "-Fc", "-f", "shop.dump", "shop")
    fresh.execute("DROP DATABASE shop", *([] if create else ["CREATE DATABASE shop"]))
    fresh.run(
        "pg_restore", "--exit-on-error", *(["--create", "-d", "postgres"] if create else ["-d", "shop"]), "shop.dump"
    )
    assert preload_lists(fresh) == usual_lists(fresh.installation)
    assert hints_work(fresh, "shop")


def test_a_dump_restores_after_the_servers_list_has_changed(fresh: Server) -> None:
    create_shop(fresh)
    fresh.execute("ALTER SYSTEM SET session_preload_libraries = auto_explain", "SELECT pg_reload_conf()")
    wait_until(fresh, "current_setting('session_preload_libraries') = 'auto_explain'")
    fresh.execute(DROP, database="shop")
    dump = fresh.run("pg_dump", "--create", "--clean", "shop")
    fresh.run("psql", "-X", "-v", "ON_ERROR_STOP=1", stdin=dump)
    assert preload_lists(fresh) == []


def test_restoring_a_cluster_without_the_library(by_trigger: None, fresh: Server, bare: Installation) -> None:
    create_shop(fresh)
    fresh.execute("CREATE DATABASE yard")
    for database in ("shop", "yard"):
        fresh.execute("CREATE TABLE kept AS SELECT 7", database=database)
    with server(bare, extension=False) as target:
        target.run("psql", "-X", stdin=fresh.run("pg_dumpall"))
        assert [target.run("psql", "-XAtc", "TABLE kept", database) for database in ("shop", "yard")] == ["7\n"] * 2


def test_the_library_is_removed_too_soon(fresh: Server, bare: Installation) -> None:
    create_shop(fresh)
    restart(fresh, bare)
    if has_login_triggers(bare):
        fresh.execute(DROP, database="shop")
    else:
        with pytest.raises(psycopg.OperationalError, match="could not access file"):
            fresh.connect("shop")
        follow_recipe(fresh)
    assert not hints_work(fresh, "shop")
