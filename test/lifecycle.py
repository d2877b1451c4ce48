"""What the tests of loading and of upgrading share."""

import contextlib
import re
import subprocess
import time
from collections.abc import Iterator

from tools.plans import TINY_JOIN, explain, joins, value
from tools.server import ROOT, Installation, Server, empty_server

PRELOADED = '"$libdir/skewjoin"'


def has_login_triggers(installed: Installation) -> bool:
    return installed.version >= 17


def usual_lists(installed: Installation) -> list[str]:
    """What CREATE EXTENSION stores in a cluster with default settings."""
    return [] if has_login_triggers(installed) else [PRELOADED]


def preload_lists(pg: Server) -> list[str]:
    """Each value of session_preload_libraries that the cluster stores for a database."""
    with pg.connect() as db:
        rows = db.execute("SELECT unnest(setconfig) FROM pg_db_role_setting WHERE setdatabase <> 0 ORDER BY setrole")
        return [item.partition("=")[2] for (item,) in rows if item.startswith("session_preload_libraries=")]


def hints_work(pg: Server, database: str = "postgres", user: str = "postgres") -> bool:
    with pg.connect(database, user) as db:
        return bool(joins(explain(db, TINY_JOIN)))


def restart(pg: Server, installed: Installation) -> None:
    """Run the same cluster with other files, as after installing or removing a package."""
    pg.stop()
    pg.installation = installed
    pg.start()


def follow_recipe(pg: Server) -> None:
    """Run the commands that the manual gives for a database named shop that nobody can connect to."""
    section = (ROOT / "docs/troubleshooting.md").read_text().partition("## Nobody can connect")[2]
    recipe = re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S)[0]
    path = f"{pg.installation.directory('bindir')}:{pg.environment['PATH']}"
    done = subprocess.run(["sh", "-ec", recipe], env=pg.environment | {"PATH": path}, text=True, capture_output=True)
    assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr


def wait_until(pg: Server, condition: str) -> None:
    """Logging in to the extension's database could change it, so this asks another."""
    with pg.connect("template1") as db:
        for _ in range(600):
            if value(db, f"SELECT {condition}"):
                return
            time.sleep(0.1)
    raise AssertionError(f"never true: {condition}")


def catch_up(standby: Server, primary: Server) -> None:
    with primary.connect("template1") as db:
        wait_until(standby, f"pg_last_wal_replay_lsn() >= '{value(db, 'SELECT pg_current_wal_flush_lsn()')}'")


@contextlib.contextmanager
def standby_of(primary: Server, installed: Installation) -> Iterator[Server]:
    with empty_server(installed) as standby:
        source = ["-h", str(primary.home), "--checkpoint=fast", "--no-sync"]
        standby.run("pg_basebackup", *source, "-D", str(standby.data), "--write-recovery-conf")
        standby.start()
        wait_until(primary, "EXISTS (SELECT FROM pg_stat_replication WHERE application_name = 'walreceiver')")
        yield standby
