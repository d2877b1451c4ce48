"""Interruptions and errors end the statement as usual, and leave nothing behind."""

import shutil
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psycopg
import pytest
from psycopg import errors

from tools.plans import GO_PARALLEL, multiset, value, without_hints
from tools.server import OWNER, Connection, Server, empty_server, private_directory

SPILLING = "SELECT /*+ skewjoin(f) */ count(note), count(name) FROM fact f FULL JOIN dim d USING (k)"
ENDLESS_ROWS = "(SELECT generate_series(1, 2000000000) AS k)"

# Each would run for minutes or hours in the phase that it is named for.
ENDLESS = {
    "holding": f"SELECT /*+ mapjoin(e) */ count(*) FROM {ENDLESS_ROWS} e JOIN dim USING (k)",
    "streaming": f"SELECT /*+ mapjoin(d) */ count(*) FROM {ENDLESS_ROWS} e JOIN dim d USING (k)",
    "one group": "SELECT /*+ skewjoin(a) */ max(a.id # b.id) FROM same a JOIN same b USING (k)",
    "one group, no matches": "SELECT /*+ skewjoin(a) */ 1 FROM same a JOIN same b ON a.k = b.k AND a.id + b.id < 0",
    "one group, anti": "SELECT /*+ mapjoin(a) */ count(*) FROM same a "
    "WHERE NOT EXISTS (SELECT FROM same b WHERE a.k = b.k AND a.id + b.id < 0)",
}


def leftovers(pg: Server) -> set[Path]:
    return {*pg.data.glob("pg_dynshmem/*"), *pg.data.glob("base/pgsql_tmp/*")}


def count_cancellations(db: Connection, query: str, timeouts: Iterable[int]) -> int:
    cancelled = 0
    # A timeout that fires as its statement ends cancels the next one, so the last has none.
    for timeout in [*timeouts, 0]:
        try:
            db.execute(f"SET LOCAL statement_timeout = {timeout}; {query}")
        except errors.QueryCanceled:
            cancelled += 1
    return cancelled


@pytest.fixture(params=[0, 2], ids=["serial", "parallel"])
def tidy(pg: Server, db: Connection, request: pytest.FixtureRequest) -> Iterator[Connection]:
    """A connection that must afterwards be usable, and hold no more files or segments than before."""
    db.execute(f"SET work_mem = '1MB'; {GO_PARALLEL}; SET max_parallel_workers_per_gather = {request.param}")
    expected = db.execute(without_hints(SPILLING)).fetchall()
    before = leftovers(pg)
    yield db
    assert leftovers(pg) <= before
    db.execute("RESET statement_timeout; RESET temp_file_limit; RESET temp_tablespaces")
    assert db.execute(SPILLING).fetchall() == expected


@pytest.mark.parametrize("phase", ENDLESS)
@pytest.mark.parametrize("work_mem", ["1MB", "1GB"])
def test_timeout(tidy: Connection, phase: str, work_mem: str) -> None:
    tidy.execute(f"SET work_mem = '{work_mem}'; SET statement_timeout = 200")
    with pytest.raises(errors.QueryCanceled, match="statement timeout"):
        tidy.execute(ENDLESS[phase])


def test_cancel(tidy: Connection) -> None:
    threading.Timer(0.3, tidy.cancel).start()
    with pytest.raises(errors.QueryCanceled, match="user request"):
        tidy.execute(ENDLESS["one group"])


@pytest.mark.parametrize("tidy", [3], indirect=True)
def test_timeouts_while_workers_start_and_spill(tidy: Connection) -> None:
    tidy.execute("SET work_mem = '256kB'")
    assert count_cancellations(tidy, SPILLING, [*range(3, 40)] * 3) > 0


@pytest.mark.parametrize("tidy", [2], indirect=True)
@pytest.mark.parametrize("leader", ["on", "off"])
def test_shared_memory_goes_however_the_join_ends(tidy: Connection, leader: str) -> None:
    tidy.execute(f"SET work_mem = '1GB'; SET parallel_leader_participation = {leader}; SET enable_material = off")
    rows = "SELECT /*+ mapjoin(f) */ f.id, note FROM fact f JOIN dim USING (k)"
    rescanned = f"SELECT count(note) FROM (VALUES (1), (2), (3)) v LEFT JOIN ({rows} LIMIT 9) q ON true"
    assert value(tidy, rescanned) == 27
    with pytest.raises(errors.DivisionByZero):
        tidy.execute(f"SELECT count(note), sum(1 / (id - 200001)) FROM ({rows}) q")
    assert count_cancellations(tidy, f"SELECT count(note) FROM ({rows}) q", range(5, 150, 5)) > 0


def test_temp_file_limit(tidy: Connection) -> None:
    tidy.execute("SET temp_file_limit = '2MB'")
    with pytest.raises(errors.ConfigurationLimitExceeded, match="temp_file_limit"):
        tidy.execute(SPILLING)


@pytest.mark.skipif(OWNER is None, reason="only root can mount a small file system")
def test_full_temporary_tablespace(tidy: Connection) -> None:
    with private_directory() as place:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", place]).returncode:
            pytest.skip("mounting is not permitted here")
        try:
            shutil.chown(place, str(OWNER))
            tidy.execute(f"CREATE TABLESPACE small LOCATION '{place}'")
            tidy.execute("SET temp_tablespaces = small")
            with pytest.raises(errors.DiskFull):
                tidy.execute(SPILLING)
            assert list(place.glob("*/pgsql_tmp/*")) == []
            tidy.execute("DROP TABLESPACE small")
        finally:
            subprocess.run(["umount", "--lazy", place], check=True)


@pytest.mark.parametrize(
    "condition",
    [
        "f.k = d.k / (d.id - 299999)",
        "f.k + 0 / (f.id - 399999) = d.k",
        "f.k = d.k AND 0 / (f.id + d.id - 2 * 299999) = 0",
    ],
    ids=["held key", "streamed key", "filter"],
)
def test_error_in_expression(tidy: Connection, condition: str) -> None:
    with pytest.raises(errors.DivisionByZero):
        tidy.execute(f"SELECT /*+ mapjoin(d) */ count(name) FROM fact f JOIN dim d ON {condition}")


@pytest.mark.parametrize("ending", ["CLOSE abandoned; COMMIT", "COMMIT", "ROLLBACK"])
def test_abandoned_cursor(pg: Server, tidy: Connection, ending: str) -> None:
    tidy.execute("BEGIN; DECLARE abandoned CURSOR FOR SELECT /*+ skewjoin(f) */ * FROM fact f JOIN dim USING (k)")
    tidy.execute("MOVE 350000 IN abandoned")
    assert list(pg.data.glob("base/pgsql_tmp/*"))
    tidy.execute(ending)


@pytest.mark.parametrize("tidy", [2], indirect=True)
def test_terminated_worker(pg: Server, tidy: Connection) -> None:
    def terminate() -> None:
        query = (
            f"SELECT pg_terminate_backend(min(pid)) FROM pg_stat_activity WHERE leader_pid = {tidy.info.backend_pid}"
        )
        with pg.connect() as other:
            while not value(other, query):
                time.sleep(0.2)

    threading.Thread(target=terminate, daemon=True).start()
    with pytest.raises(psycopg.errors.AdminShutdown):
        tidy.execute(ENDLESS["one group"])


def test_hot_standby(pg: Server) -> None:
    query = "SELECT /*+ skewjoin(f(k)(1)) */ f.id, d.name FROM fact f FULL JOIN dim d USING (k)"
    with empty_server(pg.installation) as standby, pg.connect() as primary:
        pg.run("pg_basebackup", "-D", str(standby.data), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        standby.start("skewjoin.strict=on", "work_mem=1MB", "max_parallel_workers_per_gather=2")
        with standby.connect() as connection:
            assert value(connection, "SELECT pg_is_in_recovery()")
            assert "SkewJoin" in str(connection.execute(f"EXPLAIN {query}").fetchall())
            assert multiset(connection, query) == multiset(primary, without_hints(query))
