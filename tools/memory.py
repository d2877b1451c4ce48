"""A backend's memory, as the kernel sees it."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from tools.plans import Plan, explain
from tools.server import Connection


def anonymous_kb(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))


def segments_kb(pid: int) -> dict[str, int]:
    """The size of each dynamic shared memory segment that the process has mapped."""
    sizes = {}
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if "/PostgreSQL." in line or "/pg_dynshmem/" in line:
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            sizes[line.split()[5]] = (end - start) // 1024
    return sizes


@contextlib.contextmanager
def watching(measure: Callable[[], int]) -> Iterator[list[int]]:
    """A sample from before the block, and then one every millisecond."""
    samples = [measure()]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.001):
            samples.append(measure())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def explain_and_watch(db: Connection, query: str) -> tuple[Plan, int]:
    """Run the query under EXPLAIN ANALYZE; return its plan and the backend's peak growth in kB."""
    pid = db.info.backend_pid
    explain(db, query, "COSTS")
    with watching(lambda: anonymous_kb(pid) + sum(segments_kb(pid).values())) as samples:
        plan = explain(db, query, "ANALYZE, BUFFERS, TIMING OFF")
    return plan, max(samples) - samples[0]
