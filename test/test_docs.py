"""The SQL in the manual runs, without a warning, and its hints take effect."""

import re
from pathlib import Path

import pytest

from tools.server import ROOT, Server

SQL_BLOCK = re.compile(r"^```sql\n(.*?)^```", re.M | re.S)


def page_sql(page: Path) -> str:
    return "".join(SQL_BLOCK.findall(page.read_text()))


def sql_pages(root: Path) -> list[Path]:
    return [page for page in [root / "README.md", *sorted(root.glob("docs/*.md"))] if page_sql(page)]


@pytest.mark.parametrize("page", sql_pages(ROOT), ids=lambda page: str(page.name))
def test_page(pg: Server, page: Path) -> None:
    """Each page may use the README's tables. Blocks that need other servers are marked `pgsql`."""
    script = page_sql(ROOT / "README.md")
    if page.parent != ROOT:
        script += "RESET ALL;\n" + page_sql(page)

    database = f"docs_{page.stem.lower()}"
    pg.execute(f'CREATE DATABASE "{database}"', f'ALTER DATABASE "{database}" SET skewjoin.strict = on')
    pg.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-d", database, stdin=script)
    pg.execute(f'DROP DATABASE "{database}"')


def test_links_lead_somewhere() -> None:
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
