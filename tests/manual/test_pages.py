"""The manual is complete and up to date, and its links lead somewhere."""

import re
import runpy

import pytest

import pipewhy_arrow
from docs.build_reference import declarations, meanings
from pipewhy_arrow.history.views import view_names
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from tests.manual.pages import FENCED, PAGES, ROOT, read


def links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", read(page)))
    return [(PAGES[page].parent / path if path else PAGES[page], anchor) for path, anchor in targets]


def anchors(path):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", path.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ["reference", "commands"])
def test_a_generated_page_is_not_stale(page):
    assert read(page) == runpy.run_path(str(ROOT / f"docs/build_{page}.py"))["render"](), "run `make docs`"


def test_a_list_that_describes_one_code_describes_them_all():
    lacking = {
        enum.__name__: set(enum.__members__) - set(meanings(enum))
        for enum in declarations()[1]
        if meanings(enum)
    }
    assert {name: codes for name, codes in lacking.items() if codes} == {}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    found = links(page)
    assert [path for path, _ in found if not path.exists()] == []
    known = {path: anchors(path) for path in {path for path, anchor in found if anchor}}
    assert [(path.name, anchor) for path, anchor in found if anchor and anchor not in known[path]] == []


@pytest.mark.parametrize("page", ["README", "index"])
def test_every_page_is_listed(page):
    assert set(PAGES) - {path.stem for path, _ in links(page)} == {"README", page}


def test_the_architecture_has_every_package():
    source = ROOT / "pipewhy_arrow"
    packages = {path.parent.name for path in source.glob("*/**/__init__.py")}
    assert packages - set(re.findall(r"`(\w+)`", read("architecture"))) == set()


def test_the_output_page_has_every_view():
    of_the_ledger = {table.kind.removeprefix("ledger_") for table in LEDGER_TABLES}
    assert set(view_names()) - set(re.findall(r"`(\w+)`", read("output"))) <= of_the_ledger


def test_the_python_page_has_every_public_name():
    enums = set(re.findall(r"^### `(\w+)`", read("reference"), re.MULTILINE))
    names = sorted(set(pipewhy_arrow.__all__) - enums)
    assert [name for name in names if not re.search(rf"(`|pw\.){name}\b", read("python"))] == []
