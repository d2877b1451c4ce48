"""Throwaway PostgreSQL servers with this checkout's extension.

An Installation is a private view of an installed PostgreSQL, so that nothing has to be
installed system-wide and no existing cluster is affected. A Server listens only on a socket in
a private directory. Both are removed when their `with` block ends.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg

ROOT = Path(__file__).resolve().parent.parent
Connection = psycopg.Connection[tuple[Any, ...]]

# The server refuses to run as root.
OWNER = "nobody" if os.geteuid() == 0 else None


def default_pg_config() -> str:
    return os.environ.get("PG_CONFIG", "pg_config")


def configured(pg_config: str, option: str) -> str:
    return subprocess.check_output([pg_config, f"--{option}"], text=True).strip()


def major_version(pg_config: str) -> int:
    return int(configured(pg_config, "version").split()[1].split(".")[0])


@contextlib.contextmanager
def private_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="skewjoin-") as name:
        if OWNER:
            shutil.chown(name, OWNER)
        yield Path(name)


@dataclass
class Installation:
    pg_config: str
    root: Path
    server_environment: dict[str, str] = field(default_factory=dict)

    def directory(self, option: str) -> Path:
        return self.root / configured(self.pg_config, option).lstrip("/")

    @property
    def version(self) -> int:
        return major_version(self.pg_config)

    def program(self, name: str) -> str:
        return str(self.directory("bindir") / name)

    def make(self, *arguments: str, source: Path = ROOT, environment: Mapping[str, str] | None = None) -> None:
        """Run the project's Makefile in this installation's build directory."""
        build = self.root / "build"
        build.mkdir(exist_ok=True)
        # conda-forge's builds name their own compiler, and want a header that glibc has dropped.
        (build / "xlocale.h").write_text("#include <locale.h>\n")
        command = ["make", "-s", "-C", str(build), "-f", str(source / "Makefile"), f"VPATH={source}"]
        command += [f"PG_CONFIG={self.pg_config}", f"CC={os.environ.get('CC', 'gcc')}", *arguments]
        clean = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
        subprocess.run(command, check=True, env=clean | dict(environment or {}))


def repoint_conda_server(installed: Installation) -> None:
    """conda writes absolute paths into executables, and leaves padding so that they can be written again."""
    executable = Path(installed.program("postgres"))
    content = executable.read_bytes()
    for option in ("pkglibdir", "sharedir"):
        private = bytes(installed.directory(option)) + b"\0"
        content = content.replace(configured(installed.pg_config, option).encode().ljust(len(private), b"\0"), private)
    executable.write_bytes(content)


@contextlib.contextmanager
def bare_installation(pg_config: str | None = None) -> Iterator[Installation]:
    """The server finds its files relative to its executable, so that is copied and the rest linked."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with private_directory() as root:
        result = Installation(pg_config or default_pg_config(), root)
        shutil.copytree(configured(result.pg_config, "bindir"), result.directory("bindir"), symlinks=True)
        for option in ("pkglibdir", "sharedir"):
            shutil.copytree(
                configured(result.pg_config, option),
                result.directory(option),
                copy_function=os.symlink,
                ignore=shutil.ignore_patterns("skewjoin*", "bitcode"),
            )
        if Path(configured(result.pg_config, "bindir")).with_name("conda-meta").exists():
            repoint_conda_server(result)
        yield result


@contextlib.contextmanager
def installation(
    pg_config: str | None = None, make_arguments: Sequence[str] = (), source: Path = ROOT
) -> Iterator[Installation]:
    with bare_installation(pg_config) as result:
        result.make(f"-j{os.cpu_count()}", "install", f"DESTDIR={result.root}", *make_arguments, source=source)
        yield result


@dataclass
class Server:
    installation: Installation
    home: Path

    @property
    def data(self) -> Path:
        return self.home / "data"

    @property
    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")

    @property
    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        return inherited | {"PGHOST": str(self.home), "PGPORT": "5432", "PGUSER": "postgres", "PGDATABASE": "postgres"}

    def run(self, program: str, *arguments: str, stdin: str | None = None) -> str:
        """Run one of PostgreSQL's programs as the server's owner, and return its output."""
        environment = self.environment | (self.installation.server_environment if program == "pg_ctl" else {})
        command = [self.installation.program(program), *arguments]
        done = subprocess.run(
            command, user=OWNER, cwd=self.home, env=environment, input=stdin, text=True, capture_output=True
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def initialize(self, *options: str) -> None:
        """initdb is slow, so the installation keeps its result to be copied."""
        model = self.installation.root / "".join(["cluster", *options])
        if not model.exists():
            defaults = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
            self.run("initdb", "-D", str(model), *defaults, *options)
        subprocess.run(["cp", "-a", model, self.data], check=True)

    def start(self, *settings: str) -> None:
        base = ["listen_addresses=''", f"unix_socket_directories='{self.home}'", "fsync=off", "jit=off"]
        with open(self.data / "postgresql.conf", "a") as configuration:
            configuration.write("\n".join([*base, "autovacuum=off", *settings, ""]))
        self.run("pg_ctl", "-D", str(self.data), "-l", str(self.home / "log"), "start")

    def stop(self, mode: str = "fast") -> None:
        if (self.data / "postmaster.pid").exists():
            self.run("pg_ctl", "-D", str(self.data), "-m", mode, "stop")

    def connect(self, database: str = "postgres", user: str = "postgres") -> Connection:
        return psycopg.connect(
            host=str(self.home),
            port=5432,
            user=user,
            dbname=database,
            autocommit=True,
            prepare_threshold=None,
            client_encoding="UTF8",
            options="",
        )

    def execute(self, *statements: str, database: str = "postgres") -> None:
        with self.connect(database) as connection:
            for statement in statements:
                connection.execute(statement)


@contextlib.contextmanager
def empty_server(installed: Installation) -> Iterator[Server]:
    with private_directory() as home:
        result = Server(installed, home)
        try:
            yield result
        finally:
            result.stop("immediate")


@contextlib.contextmanager
def server(installed: Installation, *settings: str, extension: bool = True) -> Iterator[Server]:
    with empty_server(installed) as result:
        result.initialize()
        result.start(*settings)
        if extension:
            result.execute("CREATE EXTENSION skewjoin")
        yield result
