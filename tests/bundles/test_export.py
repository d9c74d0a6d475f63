"""``export`` on a real pipeline, in which every cell value and secret name is a marker to search for."""

import cProfile
import json
import shutil
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.bundles.crossing.against import open_bundle
from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError, PipeWhyError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.bundles import BUNDLE_TABLES, RESULT_VIEWS
from pipewhy_arrow.store.store import Store
from tests.pipelines import RECORDING, Pipeline, shop
from tests.services import need

CONFIG = f"""{RECORDING}
[[sources]]
uri = "drop"
[datasets.payroll]
key = ["code"]
partition_by = "zone"
[[edges]]
source = "cents"
target = "dollars"
relation = "transform"
rule = "cents_to_dollars_v1"
key = "id"
amount = "amount"
[[governance.stewards]]
name = "bursary"
subjects = ["payroll"]
"""
VALUES = ("MARKzone", "MARKkey", "MARKcell", "MARKfile", "MARKnote", "MARKhive", "-> 987654")


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """payroll -> summed -> board, cents -> dollars with a failing check, and files that turn unreadable."""
    pipeline = Pipeline(tmp_path_factory.mktemp("marked"), CONFIG)
    hive = pipeline.root / "drop" / "supply" / "part=MARKhive"
    hive.mkdir(parents=True)
    files = [hive / "rows.csv", pipeline.root / "drop" / "loose.csv"]
    for file in files:
        file.write_text("id,word\n1,x\n")
    pipeline.execute("""
        CREATE TABLE payroll AS SELECT 'MARKkey' || range AS code, 'MARKzone' || range % 2 AS zone,
            'MARKcell' AS remark, range AS salary FROM range(6);
        CREATE TABLE cents AS SELECT range AS id, 100 * range AS amount FROM range(4);
        CREATE TABLE dollars AS SELECT id, (amount / 100)::DECIMAL(12, 2) AS amount FROM cents""")
    pipeline.write(
        summed="SELECT sum(salary) AS total FROM payroll",
        board="SELECT total + 1 AS shown FROM summed",
        tally="SELECT count(salary) AS n FROM payroll",
    )
    pipeline.build()
    pipeline.scan()
    pipeline.execute("""
        UPDATE payroll SET remark = 'MARKcell2', salary = 987654 WHERE salary = 3;
        UPDATE dollars SET amount = 987654 WHERE id = 2""")
    pipeline.write(tally="SELECT count(salary) + 41 AS n FROM payroll")
    pipeline.build()
    for file in files:
        file.write_text('id,word\n1,x\n2,MARKfile,"3\n3,y,z,"w"x\n')
    pipeline.scan("after payroll")
    found = pipeline.workspace.why().batch.to_pylist()
    incident = next(row["incident_id"] for row in found if row["short_name"] == "payroll")
    assert pipeline.run("incidents", "ack", incident, "--note", "saw MARKnote").exit_code == 0
    return pipeline


@pytest.fixture
def copy(marked, tmp_path):
    pipeline = Pipeline.__new__(Pipeline)
    root = shutil.copytree(marked.root, tmp_path / "copy")
    vars(pipeline).update(vars(marked), root=root, workspace=type(marked.workspace)(root))
    return pipeline


def exported(pipeline, folder, **options):
    """Read back with every check that an import makes."""
    pipeline.workspace.export(folder, **options)
    return open_bundle(pipeline.root, folder)


def found_in(folder, *markers):
    """The files are not compressed, so this sees what lies under nulls and beyond slices too."""
    data = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    return {marker for marker in markers if marker.lower().encode() in data}


def by_name(bundle):
    return {row["short_name"]: row for row in bundle.tables["findings"].to_pylist()}


def codes(bundle):
    return [limitation.code for limitation in bundle.manifest.limitations]


def test_a_whole_bundle_equals_the_store(marked, tmp_path):
    bundle = exported(marked, tmp_path, values=True)
    with Store(marked.root).read() as reader:
        stored = reader.live_tables("result")
    for name in RESULT_VIEWS.keys() - {"context", "limitations"}:
        ours, theirs = stored[RESULT_VIEWS[name].kind], bundle.tables[name]
        kept, sent = read_metadata(ours.schema), read_metadata(theirs.schema)
        assert theirs.equals(ours), name
        assert kept.context.items() <= sent.context.items(), name
        assert set(kept.limitations) <= set(sent.limitations), name
    for name in ("nodes", "assertions", "observations"):
        columns = ", ".join(f'"{column}"' for column in bundle.tables[name].schema.names)
        view = marked.workspace.sql(f"SELECT {columns} FROM {name}").batch
        assert bundle.tables[name].to_pylist() == view.to_pylist(), name
    # The reader's error quotes the path, with its partition value, and not the bad line.
    assert found_in(tmp_path, *VALUES) == set(VALUES) - {"MARKfile"}


@pytest.mark.parametrize("options", [{}, {"select": ["summed+"]}, {"sketches": True}])
def test_context_and_limitations_agree_with_each_file(marked, tmp_path, options):
    bundle = exported(marked, tmp_path, **options)
    own = [read_metadata(table.schema) for table in bundle.tables.values()]
    expected = {each.kind: (each.context, each.limitations) for each in own}
    expected["bundle"] = (bundle.manifest.context, bundle.manifest.limitations)
    contexts, limits = (bundle.tables[name].to_pylist() for name in ("context", "limitations"))
    assert {row["kind"]: json.loads(row["context"]) for row in contexts} == {
        kind: context for kind, (context, _) in expected.items()
    }
    assert sorted(tuple(row.values()) for row in limits) == sorted(
        (kind, each.code, each.message) for kind, (_, notes) in expected.items() for each in notes
    )


def test_no_byte_holds_a_value_and_partitions_still_join(marked, tmp_path):
    bundle = exported(marked, tmp_path)
    assert found_in(tmp_path, *VALUES) == set()
    rows, seen = by_name(bundle), bundle.tables["observations"].to_pylist()
    names = {row["artifact_id"]: row["name"] for row in bundle.tables["nodes"].to_pylist()}
    parts = [row for row in seen if row["partition"] and row["dataset"].endswith("payroll")]
    assert all(row["partition"] == names[row["artifact_id"]] for row in parts)
    prints = [
        {row["fingerprint"] for row in parts if row["partition"] == part["partition"]} for part in parts
    ]
    changed = {part["partition"] for part, both in zip(parts, prints, strict=True) if len(both) == 2}
    assert len(changed) == 1
    assert set(rows["payroll"]["partitions"]) == changed
    assert rows["payroll"]["detail"] == "source data changed"
    assert "could not be read" in rows["loose"]["detail"]
    assert "+  COUNT(salary) + ? AS n" in rows["tally"]["logic_diff"]
    assert "NO_VALUES" in codes(bundle)


def test_plain_pyarrow_and_polars_read_every_file(marked, tmp_path):
    need("polars")
    import polars

    marked.workspace.export(tmp_path, sketches=True)
    files = json.loads((tmp_path / "manifest.json").read_text())["files"]
    assert [entry["file"] for entry in files] == [f"{name}.arrow" for name in BUNDLE_TABLES]
    for entry in files:
        path = tmp_path / entry["file"]
        assert len(pa.ipc.open_file(path).read_all()) == len(polars.read_ipc(path)) == entry["rows"]


def resolved(bundle):
    """Each table's rows as text, with every reference to a row replaced by what it leads to."""
    rows = {name: table.to_pylist() for name, table in bundle.tables.items()}
    sides = [[row for row in rows["fingerprints"] if row["snapshot"] == number] for number in (1, 2)]
    targets = {
        "before_index": (sides[0], "observation_id"),
        "after_index": (sides[1], "observation_id"),
        "comparison_index": (rows["comparison"], "artifact_id"),
        "candidate_index": (rows["candidates"], "artifact_id"),
        "check_index": (rows["checks"], "edge_id"),
        "window_index": (rows["observation_windows"], "observation_id"),
    }

    def follow(name, value):
        return targets[name][0][value][targets[name][1]] if name in targets and value != NULL_ID else value

    names = ("comparison", "candidates", "checks", "support", "timing", "impact", "incident_observations")
    return {n: {str([follow(*cell) for cell in row.items()]) for row in rows[n]} for n in names}


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        (["summed+"], {"summed", "board"}),
        (["1+board", "+dollars"], {"summed", "board", "cents", "dollars"}),
        (["pay* dollars"], {"payroll", "dollars"}),
        (["loose"], {"loose"}),
    ],
)
def test_a_selection_is_consistent_and_names_nothing_else(marked, tmp_path, select, expected):
    whole, part = (
        gather(marked.root, Request(), partial(Workspace(marked.root).why, record=False)),
        exported(marked, tmp_path, select=select, values=True),
    )
    assert set(by_name(part)) == expected
    assert found_in(tmp_path, *(set(by_name(whole)) - expected - {"cents", "dollars"})) == set()
    assert "payroll" in expected or not found_in(tmp_path, "MARKzone", "MARKcell", "salary")
    every = resolved(whole)
    assert all(rows <= every[name] for name, rows in resolved(part).items())

    ids = set(part.tables["nodes"]["artifact_id"].to_pylist())
    edges, offsets, slots = (part.tables[name].to_pydict() for name in ("edges", "csr_offsets", "csr_edges"))
    inside = [e for e in whole.tables["edges"].to_pylist() if {e["source_id"], e["target_id"]} <= ids]
    assert part.tables["edges"].to_pylist() == inside
    assert offsets["artifact_id"] == [*sorted(ids), NULL_ID]
    for way, end in (("forward", "source_id"), ("reverse", "target_id")):
        groups = np.split(slots[f"{way}_edge_index"], offsets[f"{way}_offset"][1:-1])
        assert [group.tolist() for group in groups] == [
            [row for row, near in enumerate(edges[end]) if near == id_] for id_ in sorted(ids)
        ]
    incidents = {None, *part.tables["incidents"]["incident_id"].to_pylist()}
    assert set(part.tables["findings"]["incident_id"].to_pylist()) <= incidents


def test_an_entry_point_that_is_left_out_is_still_told_of(marked, tmp_path):
    bundle = exported(marked, tmp_path, select=["summed+"])
    row, metadata = by_name(bundle)["summed"], read_metadata(bundle.tables["findings"].schema)
    assert (row["role"], row["changed_inputs"][0][:9]) == ("DOWNSTREAM", "withheld_")
    assert metadata.context["outcome"] == "FOUND"
    assert metadata.limitations[0].code == codes(bundle)[0] == "ENTRY_POINTS_LEFT_OUT"
    assert bundle.manifest.context["left_out"]["entry_points"] == 3


@pytest.mark.parametrize(
    ("redact", "gone"),
    [
        (["names"], {"payroll", "+ 41"}),
        (["columns"], {"salary", "remark", "+ 41"}),
        (["logic"], {"+ 41"}),
        (["agents"], {"bursary"}),
    ],
)
def test_a_classification_hides_its_parts_and_the_values(copy, tmp_path, redact, gone):
    copy.configure(
        f'{CONFIG}[[governance.classifications]]\nname = "staff"\nlevel = "confidential"\n'
        f'subjects = ["payroll"]\nredact = {json.dumps(redact)}\n'
    )
    markers = {"payroll", "salary", "remark", "+ 41", "bursary", "MARKzone", "MARKcell", "MARKnote"}
    options = {"values": True, "sketches": True}
    bundle = exported(copy, tmp_path / "low", redaction="internal", **options)
    assert markers - found_in(tmp_path / "low", *markers) == gone | {"MARKzone", "MARKcell", "MARKnote"}
    assert "WITHHELD" in codes(bundle)
    cleared = exported(copy, tmp_path / "high", redaction="confidential", **options)
    assert found_in(tmp_path / "high", *markers) == markers
    assert len(cleared.tables["sketches"]) == len(bundle.tables["sketches"]) + 1
    assert codes(cleared)[0] == "SKETCHES_REVEAL_KEYS"


def test_a_tombstone_hides_its_assertions_text_at_any_level(copy, tmp_path):
    done = copy.run("lineage", "dispose", "tally", "--reason", "asked", "--role", "steward")
    assert done.exit_code == 0, done.output
    bundle = exported(copy, tmp_path / "out", redaction="restricted", values=True)
    buried = [row for row in bundle.tables["assertions"].to_pylist() if row["state"] == "TOMBSTONED"]
    assert buried
    assert {row[f"{end}_name"] for row in buried for end in ("source", "target")} == {None}
    assert not found_in(tmp_path / "out", "+ 41")


def test_one_scan_and_no_why_yet(tmp_path):
    pipeline = shop(tmp_path)
    with pytest.raises(NotFoundError):
        pipeline.workspace.export(tmp_path / "out")
    assert not (tmp_path / "out").exists()
    pipeline.scan()
    for select in ([], ["totals"]):
        bundle = exported(pipeline, tmp_path / "out", select=select)
        assert (bundle.manifest.context["before_snapshot"], len(bundle.tables["incidents"])) == (None, 0)
        assert set(bundle.tables["findings"]["status"].to_pylist()) == {"UNKNOWN"}


def test_fingerprints_include_the_scan_that_the_baseline_borrowed_from(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    pipeline.scan()
    pipeline.workspace.scan(select=["raw"])
    pipeline.scan()
    prints = gather(tmp_path, Request(), partial(Workspace(tmp_path).why, record=False)).tables[
        "fingerprints"
    ]
    assert set(prints["snapshot"].to_pylist()) == {2, 3, 4}
    assert list(read_metadata(prints.schema).context["snapshots"]) == ["2", "3", "4"]


@pytest.mark.parametrize(
    "options",
    [
        *({"format": "csv"}, {"select": "board"}, {"select": [1]}, {"select": ["nothing"]}),
        *({"redaction": "secret"}, {"values": "no"}, {"sketches": 1}, {"team": "a\nb"}),
    ],
)
def test_a_bad_argument_writes_nothing(marked, tmp_path, options):
    with pytest.raises(PipeWhyError):
        marked.workspace.export(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_folder_that_is_not_a_bundle_is_refused_before_any_work(tmp_path):
    pipeline = shop(tmp_path)
    with pytest.raises(InvalidInputError, match="is not a bundle"):
        pipeline.workspace.export(tmp_path / "models")


def test_a_disposition_lists_the_exports_that_hold_a_node(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    gather(tmp_path, Request(), partial(Workspace(tmp_path).why, record=False))
    pipeline.workspace.export(tmp_path / "all")
    pipeline.workspace.export(tmp_path / "part", select=["counts"])
    done = pipeline.run(
        "lineage", "dispose", "totals", "--reason", "asked", "--role", "steward", "--format", "csv"
    )
    assert done.stdout.count("HOLDER,PAYLOAD") == 1, done.output


def test_nothing_of_another_team_is_passed_on(tmp_path):
    for name in ("theirs", "ours"):
        (tmp_path / name).mkdir()
    theirs, ours = shop(tmp_path / "theirs"), Pipeline(tmp_path / "ours")
    ours.write(board="SELECT sum(total) + sum(x) AS grand FROM inflow, aside")
    for amount in (1, 2):
        theirs.execute(f"UPDATE raw SET amount = {amount} WHERE id = 4")
        theirs.build()
        theirs.scan()
        rows = ", ".join(map(str, theirs.execute("FROM totals")))
        ours.execute(f"""
            CREATE OR REPLACE TABLE inflow (shop BIGINT, total HUGEINT); INSERT INTO inflow VALUES {rows};
            CREATE OR REPLACE TABLE aside AS SELECT {amount} AS x""")
        ours.build()
        ours.scan()
    theirs.workspace.export(tmp_path / "given", team="MARKteam")
    assert "MARKteam" in ours.workspace.why(against=[tmp_path / "given"]).batch["team"].to_pylist()
    bundle = exported(ours, tmp_path / "out", values=True)
    assert found_in(tmp_path / "out", "MARKteam", "totals", "staged", str(tmp_path / "given")) == set()
    assert by_name(bundle).keys() == {"inflow", "aside", "board"}
    assert "OTHER_TEAMS_LEFT_OUT" in codes(bundle)


def test_python_work_does_not_grow_with_the_models(tmp_path):
    def calls(models):
        pipeline = Pipeline(tmp_path / str(models))
        pipeline.execute("CREATE TABLE m0 AS SELECT 1 AS n")
        pipeline.write(all=";".join(f"CREATE TABLE m{n} AS FROM m{n // 2}" for n in range(1, models)))
        pipeline.scan()
        pipeline.execute("UPDATE m0 SET n = 2")
        pipeline.scan()
        assert (
            len(
                gather(pipeline.root, Request(), partial(Workspace(pipeline.root).why, record=False)).tables[
                    "findings"
                ]
            )
            == models
        )
        with cProfile.Profile() as profile:
            gather(pipeline.root, Request(), partial(Workspace(pipeline.root).why, record=False))
        return sum(entry.callcount for entry in profile.getstats())

    for models in (4, 400):
        (tmp_path / str(models)).mkdir()
    assert calls(400) < calls(4) + 300


def test_a_bundle_tells_of_a_why_about_one_node_and_misses_no_sketch_of_a_dashboard(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.configure(pipeline.config + '[[edges]]\nsource = "totals"\ntarget = "dashboard"\n')
    pipeline.scan()
    for node in ("raw", None):
        pipeline.workspace.why(node)
        notes = exported(pipeline, tmp_path / "out", sketches=True).manifest.limitations
        assert ("ONE_NODE" in [note.code for note in notes]) == bool(node)
        assert not any("dashboard" in note.message for note in notes)
