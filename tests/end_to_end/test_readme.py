"""The README and the manual say what the product does."""

import re
from pathlib import Path

import pytest

from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from pipewhy_arrow.workspace.query.views import view_names
from tests.pipelines import pipewhy, rows_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    return root, pipewhy(".", "demo", root)


def test_the_readme_shows_the_demo(demo):
    _, result = demo
    assert (result.exit_code, result.output) == (0, blocks(ROOT / "README.md", "text")[0])


def test_the_readme_s_python_runs(demo, monkeypatch):
    monkeypatch.chdir(demo[0])
    names = {}
    exec(blocks(ROOT / "README.md", "python")[0], names)
    assert names["entered"] == ["shop.main.raw_payments"]


def test_the_manual_has_every_view_and_its_queries_run(demo):
    page = ROOT / "docs/sql.md"
    assert set(view_names()) - set(re.findall(r"`(\w+)`", page.read_text())) <= {
        table.kind.removeprefix("ledger_") for table in LEDGER_TABLES
    }
    for query in blocks(page, "sql"):
        assert rows_of(pipewhy(demo[0], "sql", query, "--format", "json"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
