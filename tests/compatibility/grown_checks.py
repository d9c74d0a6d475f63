"""Tests that ``test_growth`` runs with the plugin ``grown``."""

import sqlite3
from contextlib import closing

import pytest

from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.history.imported import imported_packages
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.tables.ledger import LOGIC
from pipewhy_arrow.store.layout import FORMAT_VERSION
from pipewhy_arrow.store.store import Store
from tests.compatibility.grown import LATER
from tests.compatibility.record import FORMATS
from tests.compatibility.test_formats import workspace  # noqa: F401


@pytest.fixture
def recorded():
    return FORMATS / "1"


def distinct(batch, *names):
    return [list(row.values()) for row in {str(r): r for r in batch.select(names).to_pylist()}.values()]


def test_old_rows_get_each_default(workspace):  # noqa: F811
    with Store(workspace.root).read() as reader:
        result, imported = reader.latest_result(), imported_packages(reader)
        for batch in (
            reader.files.read_batch(reader.snapshot_files()[result.after_snapshot][1]),
            reader.result_table(result, FINDINGS),
            reader.incident_log().events,
            *(package.tables["incidents"] for package in imported),
        ):
            assert distinct(batch, "grade", "later_count") == [["NONE", None]]
        assert distinct(reader.ledger().read(LOGIC), "grade", "steward", "badges") == [["NONE", None, []]]
        assert len(reader.result_table(result, LATER)) == 0
        assert [len(package.tables["later"]) for package in imported] == [0, 0]


@pytest.mark.parametrize("name", ["bundle", "archive"])
def test_an_old_folder_gets_them_too(recorded, name):
    tables = read_package(recorded / name).tables
    assert distinct(tables["incidents"], "grade", "later_count") == [["NONE", None]]
    assert tables["later"].equals(LATER.empty())


def test_only_a_write_migrates_the_catalog(workspace):  # noqa: F811
    store = Store(workspace.root)
    before = store.catalog_path.read_bytes()
    for read in (store.read, store.read_at_length):
        with read() as reader:
            assert reader.catalog.execute("SELECT * FROM later").fetchall() == []
    with pytest.raises(KeyError), store.staging() as staging, store.write(staging):
        raise KeyError
    assert store.catalog_path.read_bytes() == before
    workspace.scan()
    with closing(sqlite3.connect(store.catalog_path)) as catalog:
        assert catalog.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
        assert catalog.execute("SELECT * FROM later").fetchall() == []
