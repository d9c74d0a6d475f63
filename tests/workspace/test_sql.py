"""The views over bundles and archives, and in the files that are exported for DuckDB."""

import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import PipeWhyError, Workspace
from pipewhy_arrow.bundles.views import BUNDLE_VIEWS
from pipewhy_arrow.history.views import add_tables, new_database
from pipewhy_arrow.schema.metadata import read_metadata
from tests.end_to_end.test_copy_and_transform import abc, mutate
from tests.pipelines import RECORDING, pipewhy, rows_of, shop

QUERIES = ["upstream('c')", "downstream('a')", "column_history('b.amount')", "frequent_entry_points()"]
QUERIES += ["time_to_resolve()", "tables_without_lineage()"]
TEAM = "o'ther %"
STOCK = """
import duckdb, json, sys
config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
connection = duckdb.connect(sys.argv[1], read_only=True, config=config)
connection.execute("SET TimeZone = 'UTC'")
print(json.dumps([connection.sql(query).fetchall() for query in sys.argv[2:]]))
assert "pipewhy_arrow" not in sys.modules
"""


def rows(connection, query):
    return connection.sql(query).fetchall()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two teams, whose IDs overlap. The first has archived and exported twice."""
    root = tmp_path_factory.mktemp("sql")
    ours = abc(root / "ours")
    for month, amount in enumerate((251, 252), 1):
        mutate(ours, amount)
        ours.workspace.why()
        ours.workspace.archive_incidents(root / f"archives/2026/{month}")
        ours.workspace.export(root / f"bundles/{month}", values=True)
        if month == 1:
            shutil.copytree(ours.root, root / "fork")
    (root / "theirs").mkdir()
    theirs = shop(root / "theirs", RECORDING)
    theirs.scan()
    theirs.execute("UPDATE raw SET amount = 5 WHERE id = 4")
    theirs.build()
    theirs.scan()
    theirs.workspace.why()
    theirs.workspace.archive_incidents(root / "archives/theirs", team=TEAM)
    theirs.workspace.export(root / "bundles/theirs", team=TEAM)
    (root / "archives/.partial").mkdir()
    (root / "archives/.partial/manifest.json").write_text("{")
    return root


def test_a_bundle_shows_what_its_workspace_does(root):
    with (
        Workspace(root / "ours").connect() as ours,
        Workspace(root).connect(from_=root / "bundles/2") as bundle,
    ):
        for name in [*BUNDLE_VIEWS, *QUERIES]:
            found = bundle.sql(f"FROM {name}")
            if name == "sketches":
                continue
            own = ours.sql(f"FROM {name}")
            own = own.select(*found.columns) if name == "assertions" else own
            assert (found.columns, found.types) == (own.columns, own.types), name
            if name in ("observations", "fingerprints"):
                own = own.filter("snapshot IN (2, 3)")
                found = found.filter("snapshot IN (2, 3)")
            if name not in ("context", "limitations", "column_history('b.amount')"):
                assert found.to_arrow_table().equals(own.to_arrow_table()), name


def test_an_answer_has_the_folder_s_context_and_limitations(root):
    for folder in ("bundles/theirs", "archives/theirs"):
        manifest = json.loads((root / folder / "manifest.json").read_text())
        result = pipewhy(root, "sql", "FROM incidents", "--from", root / folder, "--format", "json")
        metadata = json.loads(result.stdout)["metadata"]
        assert metadata["context"] == manifest["context"]
        assert metadata["limitations"][: len(manifest["limitations"])] == manifest["limitations"]
        assert [row["dataset"] for row in rows_of(result)] == ["shop.main.raw"]


def limits(answer):
    return [each.message for each in read_metadata(answer.batch.schema).limitations]


def test_findings_keep_the_limitations_of_their_why_in_one_bundle_or_many(root):
    own = limits(Workspace(root / "ours").sql("FROM findings"))
    one, many = (
        limits(Workspace(root).sql("FROM findings", from_=root / at)) for at in ("bundles/2", "bundles")
    )
    assert own
    assert set(own) <= set(one)
    assert {f"ours: {message}" for message in own} <= set(many)
    assert (len(set(one)), len(set(many))) == (len(one), len(many))


def test_ready_queries_keep_imported_incidents_apart_and_say_so(root, tmp_path):
    workspace = Workspace(shutil.copytree(root / "ours", tmp_path / "ours"))
    workspace.import_(root / "archives/theirs")
    (note,) = (message for message in limits(workspace.incidents()) if TEAM in message)
    for name in ("frequent_entry_points", "time_to_resolve"):
        answer = workspace.sql(f"FROM {name}()")
        own = Workspace(root / "ours").sql(f"FROM {name}()").batch.to_pylist()
        found = answer.batch.to_pylist()
        assert answer.batch.schema.names[:2] == ["team", "dataset"]
        assert [row for row in found if not row["team"]] == own
        assert [row["dataset"] for row in found if row["team"] == TEAM] == ["shop.main.raw"]
        assert note in limits(answer)


@pytest.mark.parametrize("folders", [["archives"], ["archives/2026/2", "archives", "bundles"]])
def test_many_folders_count_nothing_twice(root, folders):
    with Workspace(root).connect(from_=[root / folder for folder in folders]) as many:
        for team, folder in (("ours", "ours"), (TEAM, "theirs")):
            with Workspace(root / folder).connect() as one:
                for query in (
                    "SELECT registry_id, episode_id, artifact_id, occurrence_count {} FROM registry_episodes",
                    "SELECT registry_id, observation_index {} FROM registry_events",
                    "SELECT dataset, incidents, occurrences {} FROM frequent_entry_points()",
                    "SELECT dataset, unresolved {} FROM time_to_resolve()",
                ):
                    found = [row[:-1] for row in rows(many, query.format(", team")) if row[-1] == team]
                    assert found == rows(one, query.format("")) != []


def test_many_bundles_keep_each_result_and_each_team_s_ids_apart(root):
    with Workspace(root).connect(from_=root / "bundles") as many:
        assert rows(many, "SELECT team, count(DISTINCT result_id) FROM findings GROUP BY 1 ORDER BY 1") == [
            (TEAM, 1),
            ("ours", 2),
        ]
        assert rows(many, "SELECT team, dataset, depth FROM upstream('c')") == [
            ("ours", "shop.main.b", 1),
            ("ours", "shop.main.a", 2),
        ]
        assert rows(many, "SELECT team, dataset FROM upstream('staged')") == [(TEAM, "shop.main.raw")]
        assert rows(many, "SELECT DISTINCT team, dataset FROM column_history('raw.amount')") == [
            (TEAM, "shop.main.raw")
        ]
        assert rows(many, "SELECT DISTINCT source FROM checks ORDER BY 1") == [
            ("shop.main.a",),
            ("shop.main.b",),
        ]
        assert rows(many, "FROM tables_without_lineage()") == []
    answer = Workspace(root).sql("FROM manifests", from_=root / "bundles")
    assert len(answer.batch) == 3
    assert "LATEST_ONLY" in {each.code for each in answer.limitations}


def test_archives_that_went_different_ways_are_refused(root, tmp_path):
    fork = Workspace(root / "fork")
    fork.resolve_incident(1)
    fork.archive_incidents(tmp_path / "fork")
    with pytest.raises(PipeWhyError, match="different ways"):
        fork.sql("FROM incidents", from_=[root / "archives", tmp_path])


def test_a_bad_folder_is_named(root, tmp_path):
    def refused(folder, name):
        result = pipewhy(root, "sql", "SELECT 1", "--from", folder)
        assert (result.exit_code, name in "".join(result.stderr.split())) == (2, True)

    refused(tmp_path, tmp_path.name)
    refused(tmp_path / "missing", "missing")
    copy = shutil.copytree(root / "archives/theirs", tmp_path / "copy")
    (copy / "incidents.parquet").write_bytes(b"PAR1")
    refused(tmp_path, "incidents.parquet")
    (copy / "manifest.json").unlink()
    refused(tmp_path, "manifest.json")


def test_what_is_imported_has_a_schema_of_its_own(root, tmp_path):
    workspace = Workspace(shutil.copytree(root / "ours", tmp_path / "ours"))
    assert not len(workspace.sql("FROM imported.findings").batch)
    own = [workspace.sql(f"FROM {name}").batch for name in ("findings", "incidents")]
    for folder in ("bundles/theirs", "archives/theirs"):
        workspace.import_(root / folder)
    ours = [workspace.sql(f"FROM {name} WHERE team IS NULL").batch for name in ("findings", "incidents")]
    assert ours == own
    listed = workspace.incidents().batch
    assert listed["team"].null_count < len(listed)
    assert workspace.sql("FROM incidents").batch.to_pylist() == listed.to_pylist()
    answer = workspace.sql("SELECT team, dataset FROM imported.findings WHERE role = 'ENTRY_POINT'")
    assert answer.batch.to_pylist() == [{"team": TEAM, "dataset": "shop.main.raw"}]
    assert any(each.message.startswith(TEAM) for each in answer.limitations)
    with workspace.connect() as connection:
        assert rows(connection.cursor(), "SELECT team, dataset FROM imported.incidents") == [
            (TEAM, "shop.main.raw")
        ]
        assert rows(connection, "SELECT kind FROM imported.manifests ORDER BY 1") == [
            ("archive",),
            ("bundle",),
        ]


def test_exported_views_need_no_pipewhy(root, tmp_path):
    ours = Workspace(root / "ours")
    for format in ("parquet", "duckdb", "arrow"):
        ours.export(tmp_path / f"it's {format}", format=format)
    # Each export moves the ledger's position, which a context names.
    names = {name: name for name in [*BUNDLE_VIEWS, *QUERIES]} | {"context": "(SELECT kind FROM context)"}
    queries = [f"SELECT shown::VARCHAR FROM {name} AS shown" for name in names.values()]
    moved = shutil.move(tmp_path / "it's duckdb/pipewhy.duckdb", tmp_path / "moved.duckdb")
    done = subprocess.run([sys.executable, "-c", STOCK, moved, *queries], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with ours.connect(from_=tmp_path / "it's arrow") as bundle:
        assert json.loads(done.stdout) == [[list(row) for row in rows(bundle, query)] for query in queries]
        for name in BUNDLE_VIEWS:
            table = pq.ParquetFile(tmp_path / f"it's parquet/{name}.parquet").read()
            shown = bundle.sql(f"FROM {name}").to_arrow_table()
            kept = [column for column in shown.column_names if column != "context"]
            assert table.select(kept).equals(shown.select(kept)), name
            assert "NO_VALUES" in {each.code for each in read_metadata(table.schema).limitations}
    with pytest.raises(PipeWhyError, match="Query it with DuckDB"):
        ours.sql("FROM findings", from_=tmp_path / "it's parquet")


def test_an_id_above_int64_can_be_filtered_by():
    top = 2**64 - 1
    with new_database() as connection:
        add_tables(connection, {"t": pa.table({"id": pa.array([1, top], pa.uint64())})})
        for query in (f"FROM t WHERE id IN (1, {top})", "FROM t AS a JOIN t AS b USING (id)"):
            assert sorted(rows(connection, query)) == [(1,), (top,)]
