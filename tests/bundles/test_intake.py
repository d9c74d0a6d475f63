"""Archive, lose or copy the store, and import."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from pipewhy_arrow import Workspace
from pipewhy_arrow.bundles.crossing.against import open_bundle
from pipewhy_arrow.formats.package.manifest import encode_manifest
from pipewhy_arrow.formats.package.read import read_manifest, read_package
from pipewhy_arrow.formats.package.write import table_parts, write_package
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.store.store import Store
from tests.pipelines import RECORDING, Pipeline, shop

CONFIG = RECORDING + '[datasets.raw]\nkey = ["id"]\npartition_by = "region"\n'


def rows(answer):
    return answer.batch.drop_columns([n for n in answer.batch.schema.names if n.endswith("at")]).to_pylist()


def done(answer):
    return read_metadata(answer.batch.schema).context["done"]


def states(workspace):
    return [(r["incident_id"], r["state"], r["occurrence_count"]) for r in rows(workspace.incidents())]


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def change(pipeline, sql="UPDATE raw SET amount = amount + 1 WHERE id = 1"):
    pipeline.execute(sql)
    pipeline.build()
    pipeline.scan()
    return pipeline.workspace.why()


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """A store as of scans 1 and 2, and at the end: incident 1 at raw, and 2 at a table that came later."""
    base = tmp_path_factory.mktemp("past")
    (base / "shop").mkdir()
    pipeline = shop(base / "shop", CONFIG)
    pipeline.execute("ALTER TABLE raw ADD region TEXT DEFAULT 'hinterland'")
    pipeline.scan()
    shutil.copytree(pipeline.root / ".pipewhy", base / "scan1")
    pipeline.execute("UPDATE raw SET amount = 7 WHERE id = 1; CREATE TABLE added AS SELECT 1 AS id, 1 AS n")
    pipeline.build()
    pipeline.scan()
    shutil.copytree(pipeline.root / ".pipewhy", base / "scan2")
    pipeline.workspace.why()
    pipeline.workspace.archive_incidents(base / "early", team="billing")
    pipeline.workspace.export(base / "old_bundle", team="billing")
    change(pipeline, "UPDATE added SET n = 2")
    pipeline.workspace.resolve_incident(2, note="a planned change")
    pipeline.workspace.archive_incidents(base / "archive", team="billing")
    pipeline.workspace.export(base / "bundle", team="billing")
    return pipeline


@pytest.fixture
def folder(past):
    return past.root.parent.joinpath


@pytest.fixture
def copy(past, folder, tmp_path):
    """The workspace at its end, with that copy of its store, or with none."""

    def make(store=None):
        root = shutil.copytree(past.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".pipewhy"))
        if store:
            shutil.copytree(folder(store), root / ".pipewhy")
        pipeline = Pipeline.__new__(Pipeline)
        vars(pipeline).update(vars(past), root=root, workspace=Workspace(root))
        return pipeline

    return make


def test_an_archive_holds_no_partition_value(past, folder):
    assert past.query("SELECT 1 FROM nodes WHERE name LIKE '%hinterland%'")
    for path in folder("archive").glob("*.parquet"):
        table = pq.read_table(path)
        texts = [column.to_pylist() for column in table.columns if not pa.types.is_timestamp(column.type)]
        assert "hinterland" not in f"{texts}{table.schema.metadata}"


def test_old_evidence_keeps_its_ids_in_a_copy_from_before_why(past, folder, copy):
    pipeline = copy("scan2")
    pipeline.workspace.import_(folder("archive"))
    assert 1 in {row["incident_id"] for row in rows(pipeline.workspace.why())}
    assert pipeline.workspace.incidents().batch.equals(past.workspace.incidents().batch)
    for query in ("SELECT episode_id, occurrence_count FROM registry_episodes", "FROM incident_episodes"):
        assert pipeline.query(query) == past.query(query)


@pytest.mark.parametrize("store", [None, "scan1", "scan2"])
def test_work_goes_on_after_a_restore(past, folder, copy, store, tmp_path):
    pipeline = copy(store)
    workspace = pipeline.workspace
    assert done(workspace.import_(folder("archive"))) == "Restored the archive, with 2 incidents."
    assert workspace.incidents().batch.equals(past.workspace.incidents().batch)
    assert workspace.show_incident(2).batch.equals(past.workspace.show_incident(2).batch)
    assert pipeline.query("SELECT count(*) FROM incidents") == [(2,)]
    workspace.ack_incident(1)
    assert read_metadata(pipeline.scan().batch.schema).context["snapshot"] == 4
    workspace.why(record=False)
    ids = "SELECT artifact_id, name FROM nodes WHERE kind <> 'partition' ORDER BY 1"
    assert pipeline.query(ids) == past.query(ids)
    change(pipeline, "UPDATE raw SET amount = 8 WHERE id = 1; UPDATE added SET n = 3")
    assert states(workspace) == [(1, "ACKNOWLEDGED", 2), (2, "RESOLVED", 1), (3, "OPEN", 1)]
    # Only a store that kept scan 1 can tell that this is the data from before the incident.
    change(pipeline, "UPDATE raw SET amount = 10 WHERE id = 1")
    assert rows(workspace.show_incident(1))[-1]["action"] == ("RESTORED" if store else "SEEN")
    if store:
        workspace.why(before=1)
    assert "already has" in done(workspace.import_(folder("archive")))
    again = shutil.copytree(folder("archive"), tmp_path / "again")
    workspace.archive_incidents(again)
    assert read_package(again).tables["snapshots"]["snapshot"].to_pylist() == [1, 2, 3, 4, 5, 6]


def test_a_later_archive_extends_an_earlier_and_a_repeat_adds_nothing(past, folder, copy):
    pipeline = copy()
    pipeline.workspace.import_(folder("early"))
    assert states(pipeline.workspace) == [(1, "OPEN", 1)]
    pipeline.workspace.import_(folder("archive"))
    assert states(pipeline.workspace) == states(past.workspace)
    before = contents(pipeline.root)
    for name in ("archive", "early"):
        pipeline.workspace.import_(folder(name))
    assert contents(pipeline.root) == before


@pytest.mark.parametrize(("step", "part"), [("why", "episodes"), ("scan", "scans")])
def test_diverged_histories_are_refused(folder, copy, step, part, tmp_path):
    pipeline = copy("scan2")
    getattr(pipeline.workspace, step)()
    target = shutil.copytree(folder("archive"), tmp_path / "target")
    before = contents(tmp_path)
    with pytest.raises(InvalidInputError, match=f"differ in their .*{part}"):
        pipeline.workspace.import_(target)
    with pytest.raises(InvalidInputError, match="this workspace lacks"):
        pipeline.workspace.archive_incidents(target)
    assert contents(tmp_path) == before


def test_a_store_that_is_behind_or_empty_does_not_archive(folder, copy, tmp_path):
    target = shutil.copytree(folder("archive"), tmp_path / "target")
    with pytest.raises(InvalidInputError, match="Restore it first"):
        copy("scan1").workspace.archive_incidents(target)
    with pytest.raises(NotFoundError, match="nothing to archive"):
        Pipeline(tmp_path).workspace.archive_incidents(tmp_path / "none")


def test_a_redacted_name_stays_redacted(folder, copy, tmp_path):
    pipeline = copy("shop/.pipewhy")
    pipeline.workspace.lineage_dispose("added", mode="redact", reason="A request", role="steward")
    pipeline.workspace.archive_incidents(shutil.copytree(folder("archive"), tmp_path / "new"))
    names = pipeline.query("SELECT artifact_id, name FROM nodes WHERE kind = 'dataset' ORDER BY 1")
    assert "redacted_" in str(names)
    for store in (None, "scan2"):
        shutil.rmtree(pipeline.root)
        pipeline = copy(store)
        pipeline.workspace.import_(tmp_path / "new")
        pipeline.scan()
        assert (
            pipeline.query("SELECT artifact_id, name FROM nodes WHERE kind = 'dataset' ORDER BY 1") == names
        )


def test_another_workspace_keeps_imports_apart(folder, tmp_path):
    pipeline = shop(tmp_path, RECORDING)
    workspace = pipeline.workspace
    pipeline.scan()
    workspace.archive_incidents(tmp_path / "ours")
    assert "already has" in done(workspace.import_(tmp_path / "ours"))
    change(pipeline)
    nodes = pipeline.query("FROM nodes")
    assert done(workspace.import_(folder("old_bundle"))) == "Imported the bundle of billing."
    assert "in place of" in done(workspace.import_(folder("bundle")))
    assert "newer" in done(workspace.import_(folder("old_bundle")))
    assert "already" in done(workspace.import_(folder("bundle")))
    assert states(workspace) == [(1, "OPEN", 1)]
    answer = workspace.import_(folder("archive"))
    assert read_metadata(answer.batch.schema).limitations[0].code == "KEPT_APART"
    workspace.gc()
    workspace.ack_incident(1)
    listed = [(row["team"], row["incident_id"], row["state"]) for row in rows(workspace.incidents())]
    assert listed == [(None, 1, "ACKNOWLEDGED"), ("billing", 1, "OPEN"), ("billing", 2, "RESOLVED")]
    with pytest.raises(NotFoundError):
        workspace.show_incident(2)
    assert pipeline.query("FROM nodes") == nodes
    assert done(workspace.archive_incidents(tmp_path / "ours")) == "Archived 1 incident."
    with pytest.raises(InvalidInputError, match="another workspace"):
        workspace.archive_incidents(shutil.copytree(folder("archive"), tmp_path / "theirs"))

    sent, kept = read_package(folder("bundle")), open_bundle(tmp_path, Path("billing"))
    assert replace(sent.manifest, files=()) == kept.manifest
    assert all(kept.tables[name].equals(table, check_metadata=True) for name, table in sent.tables.items())
    workspace.export(tmp_path / "namesake", team="billing")
    workspace.import_(tmp_path / "namesake")
    with pytest.raises(InvalidInputError, match=sent.manifest.namespace):
        open_bundle(tmp_path, Path("billing"))
    assert open_bundle(tmp_path, Path(sent.manifest.namespace)).manifest == kept.manifest
    with pytest.raises(NotFoundError, match="billing"):
        open_bundle(tmp_path, Path("biling"))


def test_a_failed_write_restores_nothing(folder, copy, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    pipeline = copy()
    monkeypatch.setattr("pipewhy_arrow.store.writer.Writer.keep_incident_log", full)
    assert pipeline.run("import", folder("archive")).exit_code == 2
    with Store(pipeline.root).read() as reader:
        assert (reader.registries(), reader.ledger().position, reader.next_scan()) == ({}, 0, 1)
    monkeypatch.undo()
    pipeline.workspace.import_(folder("archive"))
    assert len(states(pipeline.workspace)) == 2


@pytest.mark.parametrize(
    ("kind", "name", "column", "value"),
    [
        ("archive", "registry_episodes", "occurrence_count", 9),
        ("archive", "registry_events", "flags", 2),
        ("archive", "registry_keys", "registry_id", "0" * 32),
        ("archive", "incidents", "state", "RESOLVED"),
        ("archive", "incidents", "dataset", "other"),
        ("archive", "incident_events", "action", "ACKNOWLEDGED"),
        ("archive", "incident_events", "role", "CAUSE"),
        ("archive", "incident_events", "snapshot", 99),
        ("archive", "incident_events", "incident_id", 2),
        ("archive", "incident_events", "at", 2**62),
        ("archive", "incident_episodes", "episode_id", 999),
        ("archive", "incident_episodes", "artifact_id", 999),
        ("archive", "nodes", "name", "other"),
        ("archive", "nodes", "kind", "TABLE"),
        ("archive", "bindings", "artifact_id", 999),
        ("archive", "bindings", "artifact_id", 2**64 - 1),
        ("archive", "snapshots", "snapshot", -1),
        ("archive", "context", "context", "{"),
        ("bundle", "edges", "source_id", 999),
        ("bundle", "csr_offsets", "forward_offset", 1),
        ("bundle", "csr_edges", "reverse_edge_index", 999),
        ("bundle", "candidates", "comparison_index", 999),
        ("bundle", "findings", "artifact_id", 999),
    ],
)
def test_tables_that_disagree_are_refused_by_name(folder, tmp_path, kind, name, column, value):
    package, suffix = read_package(folder(kind)), {"archive": "parquet", "bundle": "arrow"}[kind]
    table = package.tables[name]
    values = pa.concat_arrays([pa.array([value], table[column].type), table[column][1:]])
    edited = table.set_column(table.schema.get_field_index(column), table.field(column), values)
    write_package(
        tmp_path / "edited", package.manifest, table_parts({**package.tables, name: edited}, suffix)
    )
    with pytest.raises(FormatError, match=rf"edited.{name}\.{suffix}"):
        Pipeline(tmp_path).workspace.import_(tmp_path / "edited")
    assert not (tmp_path / ".pipewhy").exists()


@pytest.mark.parametrize("kind", ["archive", "bundle"])
@pytest.mark.parametrize("lost", [{"context": {}}, {"limitations": ()}])
def test_a_manifest_that_lost_what_it_said_is_refused(folder, tmp_path, kind, lost):
    edited = shutil.copytree(folder(kind), tmp_path / "edited")
    (edited / "manifest.json").write_bytes(encode_manifest(replace(read_manifest(edited), **lost)))
    with pytest.raises(FormatError, match=rf"manifest\.json is damaged: .* {next(iter(lost))}\."):
        Pipeline(tmp_path).workspace.import_(edited)
    assert not (tmp_path / ".pipewhy").exists()
