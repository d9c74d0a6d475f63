import codecs
import gzip
import itertools
import json
import random
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.importers.openlineage import check_event, take, take_events
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, TEXTS
from pipewhy_arrow.schema.tables.ledger_governance import OWNERS

LINES = (Path(__file__).parents[2] / "fixtures/openlineage/orders.jsonl").read_bytes()
ARRAY = json.dumps([json.loads(line) for line in LINES.splitlines()], indent=2, ensure_ascii=False)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "pipewhy.toml").touch()
    return tmp_path


def signed(facets):
    return {name: {"_producer": "p", "_schemaURL": "s", **facet} for name, facet in facets.items()}


def table(name, **facets):
    return {"namespace": "db", "name": name, "facets": signed(facets)}


def source(name, field=None, *steps, **more):
    steps = [dict(zip(("type", "subtype"), step.split(), strict=True)) for step in steps]
    return {"namespace": "db", "name": name, "field": field, "transformations": steps, **more}


def event(inputs=(), outputs=(), kind="COMPLETE", run=1, minute=0, of_run=None, of_job=None, **more):
    return {
        "eventType": kind,
        "eventTime": f"2026-03-01T02:{minute:02}:00Z",
        "producer": "https://example.org/loader",
        "schemaURL": "https://example.org/schema",
        "run": {"runId": str(uuid.UUID(int=run)), "facets": signed(of_run or {})},
        "job": {"namespace": "nightly", "name": "load", "facets": signed(of_job or {})},
        "inputs": [table(one) if isinstance(one, str) else one for one in inputs],
        "outputs": [table(one) if isinstance(one, str) else one for one in outputs],
        **more,
    }


def send(root, *events):
    with edit_ledger(root) as opened:
        return take_events(opened, [json.dumps(one).encode() for one in events], "test")


def load(root, data):
    (root / "events").write_bytes(data)
    with edit_ledger(root) as opened:
        return take(opened, [root / "events"])


def query(root, text):
    return [tuple(row.values()) for row in Workspace(root).sql(text).batch.to_pylist()]


def standing(root, columns="source_name, target_name"):
    return query(root, f"SELECT {columns} FROM assertions WHERE state = 'ASSERTED' ORDER BY ALL")


def test_a_run_is_merged_across_imports_and_is_incomplete_until_it_ends(root):
    assert send(root, event("a", kind="START"))[0].added == 0
    assert send(root, event((), "b", "RUNNING", minute=1))[0].added == 1
    assert send(root, event((), "b", "RUNNING", minute=2))[0].added == 0
    assert standing(root, "source_name, target_name, incomplete") == [("a", "b", True)]
    send(root, event(kind="FAIL", minute=3))
    assert standing(root, "outcome, incomplete, edge_id") == [("FAIL", False, 0)]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_any_split_give_inputs_times_outputs(root, seed):
    rng, events, expected = random.Random(seed), [], []
    for run in range(20):
        kinds = rng.sample(["START", "RUNNING", "COMPLETE"], rng.randint(1, 3))
        ends = [[rng.sample("abcdef", rng.randint(0, 2)) for _ in kinds] for _ in "io"]
        events += [event(i, o, kind, run, rng.randrange(60)) for i, o, kind in zip(*ends, kinds, strict=True)]
        pairs = itertools.product(*({name for names in end for name in names} for end in ends))
        expected += [(*pair, str(uuid.UUID(int=run)), "COMPLETE" not in kinds) for pair in pairs]
    rng.shuffle(events)
    for part in (events[::3], events[1::3], events):
        send(root, *part)
    assert standing(root, "source_name, target_name, run, incomplete") == sorted(expected)


def test_a_thousand_runs_of_one_mapping_are_one_edge(root):
    made = table("b", columnLineage={"fields": {"y": {"inputFields": [source("a", "x")]}}})
    for half in (range(500), range(500, 1000)):
        send(root, *(event("a", [made], run=run) for run in half))
    counts = "SELECT level, count(DISTINCT edge_id), count(*) FROM assertions GROUP BY ALL ORDER BY 1"
    assert query(root, counts) == [("column", 1, 1), ("dataset", 1, 1000)]


@pytest.mark.parametrize(("width", "repeated"), [(500, False), (60, True)])
def test_a_wide_deduplicating_copy_grows_with_its_width(root, width, repeated):
    names = [f"c{at}" for at in range(width)]
    keys = [source("a", name, "INDIRECT GROUP_BY") for name in names]
    fields = {
        name: {"inputFields": [source("a", name, "DIRECT IDENTITY"), *keys * repeated]} for name in names
    }
    send(
        root, event("a", [table("b", columnLineage={"fields": fields, "dataset": [] if repeated else keys})])
    )
    counts = "SELECT mode, count(*), count(target_column) FROM assertions WHERE level = 'column' GROUP BY 1"
    assert sorted(query(root, counts)) == [("DIRECT", width, width), ("INDIRECT", width, 0)]


def test_a_column_can_be_both_direct_and_indirect_and_the_older_form_is_read(root):
    fields = {
        "y": {"inputFields": [source("a", "x", "DIRECT AGGREGATION", "INDIRECT FILTER")]},
        "z": {"inputFields": [source("a", "x")], "transformationType": "MASKED"},
    }
    send(root, event((), [table("b", columnLineage={"fields": fields})]))
    assert standing(root, "target_column, mode, subtype, masking") == [
        ("y", "DIRECT", "AGGREGATION", "UNKNOWN"),
        ("y", "INDIRECT", "FILTER", "UNKNOWN"),
        ("z", "DIRECT", "UNKNOWN", "YES"),
    ]


def test_a_jobs_lineage_facet_replaces_the_fallback(root):
    step = {"type": "JOB", "namespace": "nightly", "name": "step"}
    entries = [
        {**table("x"), "type": "DATASET", "inputs": [source("a", type="DATASET")]},
        {**table("y"), "type": "DATASET", "inputs": [step]},
        {**step, "inputs": [source("b", type="DATASET"), step]},
    ]
    send(root, event("ab", "xyz", "START"))
    send(root, event(minute=1, of_job={"lineage": {"entries": entries}}))
    assert standing(root) == [("a", "x"), ("b", "y")]


def test_a_datasets_lineage_facet_speaks_for_that_dataset_alone(root):
    facet = {"inputs": [source("a", "k", type="DATASET")], "fields": {"v": {"inputs": [source("a", "u")]}}}
    alone = {"eventTime": "2026-03-01T02:00:00Z", "dataset": table("w", lineage={"inputs": [source("x")]})}
    send(root, event("ab", [table("x", lineage=facet), table("y", lineage={"inputs": []}), "z"]), alone)
    ends = "concat_ws('.', source_name, source_column) || '>' || concat_ws('.', target_name, target_column)"
    assert {edge for (edge,) in standing(root, ends)} == {"a>x", "a.k>x", "a.u>x.v", "a>z", "b>z", "x>w"}


def test_job_events_stand_alone_and_are_declared(root):
    send(root, *(event(*ends) | {"run": None, "eventType": None} for ends in ("ab", "cd")))
    found = standing(root, "source_name, target_name, method, incomplete")
    assert found == [("a", "b", "DECLARED", False), ("c", "d", "DECLARED", False)]


def test_the_newest_facets_describe_the_dependency(root):
    def owned(owner, version):
        return table("b", ownership={"owners": [{"name": owner}]}, version={"datasetVersion": version})

    of_run = {
        "parent": {"run": {"runId": "p"}},
        "nominalTime": {"nominalStartTime": "2026-03-01T01:00+01:00"},
    }
    read = table("a", version={"datasetVersion": 7})
    send(root, event((), [owned("etl", "2")], minute=5, of_job={"sql": {"query": "SELECT 2"}}))
    send(
        root,
        event([read], [owned("ops", "1")], "START", of_run=of_run, of_job={"sql": {"query": "SELECT 1"}}),
    )
    ledger = read_ledger(root).ledger
    (row,) = details(ledger, [0]).to_pylist()
    expected = {
        "source_version": "7",
        "target_version": "2",
        "logic": "SELECT 2",
        "parent_run": "p",
        "attributed_to": ["etl"],
        "nominal_start": datetime(2026, 3, 1, tzinfo=UTC),
        "event_at": datetime(2026, 3, 1, 2, 5, tzinfo=UTC),
    }
    assert {name: row[name] for name in expected} == expected
    assert ledger.read(OWNERS)["owner"].to_pylist() == ["etl"]


def linked(name, other, kind):
    return table(name, symlinks={"identifiers": [{"namespace": "db", "name": other, "type": kind}]})


@pytest.mark.parametrize(
    ("written", "read", "joined"),
    [
        (linked("/t", "t", "TABLE"), "t", True),
        ("/t", linked("t", "/t", "LOCATION"), True),
        (linked("t", "/all", "LOCATION"), linked("u", "/all", "LOCATION"), False),
        (
            "t",
            table(
                "u", lifecycleStateChange={"lifecycleStateChange": "RENAME", "previousIdentifier": table("t")}
            ),
            True,
        ),
    ],
)
def test_symlinks_and_renames_join_names(root, written, read, joined):
    events = event("a", [written]), event([read], "z", run=2)
    send(root, *events)
    ledger = read_ledger(root).ledger
    middle = ledger.column(ASSERTIONS, "target_id")[0], ledger.column(ASSERTIONS, "source_id")[1]
    assert (len(set(canonical_ids(ledger).take(middle))) == 1) == joined
    send(root, *events)
    assert read_ledger(root).ledger.position == ledger.position


def test_a_sloppy_event_gives_its_edge_and_its_weaknesses(root):
    sloppy = {
        "eventTime": "2026-03-01T02:00:00",
        "run": {"runId": 7, "facets": {"parentRun": {"run": {"runId": "p"}}, "mean": {"of": float("nan")}}},
        "job": {"namespace": "nightly", "name": "load", "facets": {"sql": {"query": ["x"]}}},
        "inputs": [{"name": "a", "facets": None}],
        "outputs": [table("b")],
    }
    report = load(root, json.dumps([sloppy], indent=1).encode())
    ((weaknesses, written),) = query(root, "SELECT weaknesses, written_time FROM events")
    assert " ".join(weaknesses) == (
        "BAD_EVENT_TYPE BAD_FACET BAD_RUN_ID NOT_A_NUMBER NO_NAMESPACE NO_OFFSET NO_PRODUCER NO_SCHEMA_URL "
        "OLD_PARENT UNSIGNED_FACET"
    )
    assert [line.outcome for line in report] == ["TAKEN"] + ["WEAK"] * len(weaknesses)
    assert written == sloppy["eventTime"]
    assert standing(root, "source_name, target_name, event_at, observed_at") == [("a", "b", None, None)]


def test_no_secret_is_stored_and_unknown_facets_are(root):
    made = {"namespace": "postgres://etl:hunter2@db:5432", "name": "b"}
    of_job = {"sql": {"query": "CREATE SECRET (SECRET 'hunter2')"}}
    report = send(root, event("a", [made], of_job=of_job, of_run={"ours": {"token": "hunter2", "n": 3}}))
    assert "secret was dropped" in report[1].reason
    assert "hunter2" not in str(read_ledger(root).ledger.table(TEXTS)["text"].to_pylist())
    assert standing(root, "target_namespace") == [("postgres://db:5432",)]
    assert query(root, "SELECT name, content ->> 'n', content ->> 'token' FROM facets") == [
        ("ours", "3", "***")
    ]


BAD = {
    b'{"job": {"name": "cut': "is not JSON",
    b"[1]": "wrong shape",
    b'{"eventType": "START"}': "neither a job nor a dataset",
    b'{"job": {"name": "j"}, "inputs": [{"namespace": "db"}]}': "input has no name",
    b'{"job": {"name": "j"}, "outputs": 3}': "$.outputs",
    b'{"job": {"name": "\xff"}}': "UTF-8",
    b'{"job": {"name": "j"}, "x": ' + b"[" * 200_000: "nested too deeply",
    json.dumps(event("a" * 1001, "b" * 1000)).encode(): "limit of 1,000,000",
    json.dumps(event([linked("ghost", "g", "TABLE"), table("b", x={"y": "?"})]))
    .encode()
    .replace(b"?", b"\xff"): "UTF-8",
}


def test_each_bad_event_is_rejected_in_its_place_and_the_rest_are_taken(root):
    report = load(root, b"\n".join(BAD) + b"\n\n" + LINES)
    rejected = [line for line in report if line.outcome == "REJECTED"]
    for at, (line, (data, words)) in enumerate(zip(rejected, BAD.items(), strict=True), 1):
        assert (line.position, words in line.reason) == (f"line {at}", True), line
        with pytest.raises(FormatError) as raised:
            check_event(data)
        assert str(raised.value) == line.reason
    assert (report[0].records, report[0].added) == (2, 2)
    assert "ghost" not in str(read_ledger(root).ledger.table(TEXTS)["text"].to_pylist())


def test_every_way_of_saving_gives_the_same_events(root):
    assert load(root, LINES)[0].added == 2
    position = read_ledger(root).ledger.position
    for text in (LINES.decode(), "\n" + LINES.decode(), ARRAY, json.dumps(json.loads(ARRAY))):
        windows = text.replace("\n", "\r\n")
        marked = codecs.BOM_UTF8 + windows.encode()
        for data in (text.encode(), marked, gzip.compress(marked), windows.encode("utf-16")):
            report = load(root, data)
            assert (report[0].records, {line.outcome for line in report}) == (2, {"TAKEN", "WEAK"})
    assert read_ledger(root).ledger.position == position


def test_a_file_that_is_cut_short_is_rejected(root):
    taken, *_, cut = load(root, gzip.compress(LINES)[:-4])
    assert (taken.records, cut.outcome) == (2, "REJECTED")
    assert "line" in load(root, ARRAY.encode()[:-9])[0].reason


def test_a_new_run_does_not_bring_back_a_retracted_edge(root):
    send(root, event("a", "b"))
    Workspace(root).lineage_retract(0, reason="wrong", agent="steward")
    assert "corrected" in send(root, event("a", "b", run=2))[1].reason
    assert standing(root) == []
