import pytest

from test.coverage import PATHS
from test.differential import run_seeds
from test.regress import installcheck
from tools.server import Installation, server

PLACES = ["before the first row", "inside a key's matches", "further on", "after the last row", "on a rescan"]


@pytest.mark.parametrize("mode", ["hint", "force"])
def test_sql_and_isolation_suites(installed: Installation, mode: str) -> None:
    with server(installed, extension=False) as pg:
        installcheck(pg, options=f"-c skewjoin.mode={mode}")


def test_random_queries_agree_with_stock(installed: Installation) -> None:
    with server(installed, "log_min_messages=fatal", extension=False) as pg:
        counts = run_seeds(pg, range(30))
    assert counts["queries"] > 2950, counts
    assert counts["had rows"] > 2000, counts
    assert counts["ran a join"] > 1500, counts
    assert [path for path in PATHS if counts[path] < 5] == [], counts
    assert [place for place in PLACES if counts[f"were due to change over {place}"] < 5] == [], counts
