"""What each release stored opens whole. The files in ``fixtures/formats`` never change."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from statistics import geometric_mean

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.store.layout import FORMAT_VERSION
from tests.compatibility.record import FORMATS, VISITS, answers, build, views
from tests.pipelines import pipewhy, roles_of

# What a later release may word better, or work out anew.
NOT_STORED = {"detail", "next_step", "message", "pattern"}
# Columns of views that have a new name, for which the changelog gives the upgrade step.
RENAMED = {(view, "incident_id"): "episode_id" for view in ("registry_events", "registry_assignments")}


@pytest.fixture(params=sorted(folder.name for folder in FORMATS.iterdir()))
def recorded(request):
    return FORMATS / request.param


@pytest.fixture
def workspace(recorded, tmp_path):
    root = shutil.copytree(recorded / "workspace", tmp_path / "shop")
    shutil.copytree(recorded / "store", root / ".pipewhy")
    build(root, (root / "load.sql").read_text(encoding="utf-8"))
    return Workspace(root)


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "pipewhy.toml").touch()
    return Workspace(tmp_path)


def expected(recorded, name):
    return json.loads((recorded / f"{name}.json").read_text(encoding="utf-8"))


def assert_holds(found, wanted, but=()):
    """A later release may add tables and columns, and a view has no order."""
    assert wanted
    for name, columns in wanted.items():
        names = [column for column in columns if column not in but]
        today = [RENAMED.get((name.rpartition(".")[2], old), old) for old in names]
        today = names if set(names) <= set(found[name]) else today
        ours, theirs = (
            Counter(map(json.dumps, zip(*(table[column] for column in spelled), strict=True)))
            for table, spelled in ((found[name], today), (columns, names))
        )
        assert ours == theirs, name


def test_the_store_shows_all_that_it_held(recorded, workspace):
    assert workspace.verify().exit_code == 0
    assert_holds(views(workspace), expected(recorded, "store"))


def test_the_store_gives_the_same_answers(recorded, workspace):
    wanted = expected(recorded, "answers")
    assert_holds(answers(workspace, wanted), wanted, but=NOT_STORED)


def test_its_history_goes_on(workspace):
    incidents = workspace.incidents().batch.to_pylist()
    assert workspace.scan().metadata.context["changed"] == 0
    build(workspace.root, "DELETE FROM raw_orders WHERE id = 6")
    workspace.scan()
    rows = workspace.why().batch.to_pylist()
    assert roles_of(rows)["raw_orders"] == "ENTRY_POINT SOURCE_CHANGED"
    (row,) = (row for row in rows if row["short_name"] == "raw_orders")
    (earlier,) = (each for each in incidents if each["dataset"] == row["dataset"] and not each["team"])
    assert (row["rows_removed"], row["incident_id"]) == (1, earlier["incident_id"])
    workspace.gc()
    assert workspace.verify().exit_code == 0


def test_its_retained_rows_teach_a_baseline(workspace):
    (usual,) = (
        row
        for row in workspace.baseline("visits").batch.to_pylist()
        if (row["column"], row["statistic"]) == ("spent", "MAGNITUDE")
    )
    months = (range(10, 20), range(20, 30))
    assert [usual["low"], usual["high"]] == pytest.approx([geometric_mean(ids) / 4 for ids in months])
    build(workspace.root, VISITS.format(3).replace("range / 4", "range * 25"))
    workspace.scan()
    (row,) = (row for row in workspace.why().batch.to_pylist() if row["short_name"] == "visits")
    assert (row["explanations"], row["columns"]) == (["UNUSUAL"], ["spent"])
    assert "against 3.55 to 6.08" in row["detail"]


@pytest.mark.parametrize(
    "folder",
    sorted(path.parent.relative_to(FORMATS).as_posix() for path in FORMATS.glob("*/*/manifest.json")),
)
def test_a_folder_shows_all_that_it_held(empty, folder):
    assert_holds(views(empty, FORMATS / folder), expected(FORMATS, folder))


def test_the_bundle_is_imported_and_its_sketches_compare(recorded, empty):
    with (empty.root / "pipewhy.toml").open("w") as config:
        config.write('[[sources]]\nuri = "shop.duckdb"\n')
    load = (recorded / "workspace/load.sql").read_text(encoding="utf-8")
    build(empty.root, load, "UPDATE raw_payments SET amount = 1 WHERE id = 7")
    empty.scan()
    empty.import_(recorded / "bundle")
    findings = expected(recorded, "bundle")["main.findings"]
    shown = views(empty)
    assert_holds(shown, {"imported.findings": findings}, but={"team"})
    differing = empty.diff("raw_payments", against="shop").batch
    assert differing["change"].to_pylist() == ["modified"]


def test_the_archive_is_restored(recorded, empty):
    empty.import_(recorded / "archive")
    names = ("incidents", "incident_events", "incident_episodes")
    assert_holds(
        views(empty), {f"main.{name}": expected(recorded, "archive")[f"main.{name}"] for name in names}
    )
    assert empty.verify().exit_code == 0


@pytest.mark.parametrize("command", ["scan", "why", "snapshots", "verify", "gc", "incidents"])
def test_a_newer_store_is_refused_and_left_alone(workspace, command):
    catalog = workspace.root / ".pipewhy/catalog.sqlite"
    with closing(sqlite3.connect(catalog)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = catalog.read_bytes()
    result = pipewhy(workspace.root, command)
    assert (result.exit_code, "Upgrade PipeWhy" in result.stderr) == (2, True)
    assert catalog.read_bytes() == before


@pytest.mark.parametrize("name", ["bundle", "archive"])
def test_a_newer_folder_is_refused(recorded, empty, name):
    manifest = shutil.copytree(recorded / name, empty.root / name) / "manifest.json"
    manifest.write_text(json.dumps({"pipewhy_format": 1000, "laid out": "in some new way"}))
    result = pipewhy(empty.root, "import", manifest.parent)
    assert (result.exit_code, "Upgrade PipeWhy" in result.stderr) == (2, True)
