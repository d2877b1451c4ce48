from collections.abc import Iterator

import pytest

from tools.server import Connection, Installation, Server, bare_installation, installation, server

# Joins of these spill at any small work_mem. Key 1 is hot in both.
TABLES = """
CREATE TABLE fact AS
SELECT id, CASE WHEN id % 4 = 0 THEN 1 ELSE id END AS k, md5(id::text) AS note FROM generate_series(1, 400000) id;
CREATE TABLE dim AS
SELECT id, CASE WHEN id <= 3 THEN 1 ELSE id END AS k, md5(id::text) AS name FROM generate_series(1, 300000) id;
CREATE TABLE same AS SELECT id, 1 AS k FROM generate_series(1, 200000) id;
ANALYZE fact, dim, same;
"""


@pytest.fixture(scope="session")
def installed() -> Iterator[Installation]:
    with installation(make_arguments=["STRICT=1"]) as result:
        yield result


@pytest.fixture(scope="session")
def bare() -> Iterator[Installation]:
    """The same PostgreSQL, without the extension's files."""
    with bare_installation() as result:
        yield result


@pytest.fixture(scope="session")
def pg(installed: Installation) -> Iterator[Server]:
    # With mmap, every dynamic shared memory segment is a file of this server's.
    settings = ["max_parallel_workers_per_gather=0", "shared_buffers=512MB", "dynamic_shared_memory_type=mmap"]
    with server(installed, *settings) as result:
        result.execute(TABLES)
        yield result


@pytest.fixture
def db(pg: Server) -> Iterator[Connection]:
    """Hints are strict, so a statement that succeeds has the node in its plan."""
    with pg.connect() as connection:
        connection.execute("SET skewjoin.strict = on; SET statement_timeout = '120s'")
        yield connection
