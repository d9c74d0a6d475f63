import tomllib
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.capture.compare import compare
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.observations import ArtifactObservations, observation_rows
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.codes import NULL_ID, Coverage, Level, Mode, ReadState, Reason, Status
from tests.capture.observed import data_context, observed, row
from tests.schema.frozen import assert_table, limitation_codes

TABLES = tomllib.loads((Path(__file__).parents[2] / "fixtures/comparison/tables.toml").read_text("utf-8"))


def capture(columns, options, ids):
    """Observe a real table. ``ids`` gets an ID for each name that is new."""
    chosen = CaptureSettings(
        key=tuple(options.get("key", ())),
        ignore_columns=tuple(options.get("ignore_columns", ())),
        partitioning=Partitioning((options["partition_by"],)) if "partition_by" in options else None,
        mode=Mode(options.get("mode", "unordered")),
        first_position=options.get("first_position", 0),
    )
    table = fingerprint(stream_of(pa.table(columns)), chosen)

    def ids_of(names):
        return [ids.setdefault(name, NULL_ID - 1 - len(ids)) for name in names]

    batch = observation_rows(
        table,
        dataset_id=ids_of(["table"])[0],
        column_ids=ids_of(columns),
        partition_ids=ids_of(table.partitions.names.to_pylist() if table.partitions else []),
        first_observation_id=0,
        observed_at_ns=0,
    )
    return ArtifactObservations(data_context(), batch)


def reasons_of(comparison):
    return {found["artifact_id"]: Reason(found["reason"]) for found in comparison.batch.to_pylist()}


@pytest.mark.parametrize("case", TABLES["cases"].values(), ids=TABLES["cases"])
def test_real_tables(case):
    ids, sides = {}, []
    for side in ("before", "after"):
        columns = {name: values for name, values in (TABLES["base"] | case.get(side, {})).items() if values}
        sides.append(capture(columns, case.get("settings", {}) | case.get(f"settings_{side}", {}), ids))
    comparison = compare(*sides)
    reasons = reasons_of(comparison)
    found = {name: reasons[artifact].name for name, artifact in ids.items()}
    assert found == dict.fromkeys(ids, "EQUAL") | case.get("reasons", {})
    assert comparison.status.name == case["verdict"]
    gaps = limitation_codes(comparison) & {"NOT_COMPARABLE", "NOT_READ"}
    assert bool(gaps) == (case["verdict"] == "INCOMPARABLE")


SETTINGS = st.fixed_dictionaries(
    {"key": st.sampled_from([[], ["id"], ["id", "day"]]), "mode": st.sampled_from(["ordered", "unordered"])},
    optional={
        "ignore_columns": st.sets(st.sampled_from(["a", "b"])),
        "partition_by": st.sampled_from(["id", "day"]),
        "first_position": st.integers(0, 1),
    },
)
COLUMNS = {"id": [1, 2, 3], "day": ["mon", "mon", "tue"], "a": [4, 5, 6], "b": [7, 8, 9], "c": [0, 1, 2]}


@given(SETTINGS, SETTINGS)
def test_no_change_of_settings_is_an_alarm(before, after):
    ids = {}
    comparison = compare(capture(COLUMNS, before, ids), capture(COLUMNS, after, ids))
    assert set(comparison.columns["status"].tolist()) <= {Status.SAME, Status.UNKNOWN, Status.INCOMPARABLE}


@given(SETTINGS, SETTINGS)
def test_no_change_of_settings_hides_an_edit_or_calls_a_swap_the_same(before, after):
    ids = {}
    earlier = capture(COLUMNS, before, ids)
    assert compare(earlier, capture(COLUMNS | {"c": [0, 1, 3]}, after, ids)).status is Status.CHANGED
    assert compare(earlier, capture(COLUMNS | {"c": [2, 1, 0]}, after, ids)).status is not Status.SAME


DATASETS = [0, 2**63, NULL_ID - 4]
STATES = st.just(ReadState.COMPLETE) | st.sampled_from(ReadState)


@st.composite
def inventories(draw):
    """Rows by artifact ID, in any order, and whether they list every dataset."""
    rows = []
    for dataset in draw(st.sets(st.sampled_from(DATASETS))):
        state = draw(STATES)
        rows.append(row(dataset, state=state, fingerprint=draw(st.integers(0, 1))))
        for child in draw(st.sets(st.integers(1, 3))) if state is ReadState.COMPLETE else ():
            fields = {"state": draw(STATES), "fingerprint": draw(st.integers(0, 1))}
            rows.append(row(dataset + child, parent_id=dataset, level=1 + child % 2, **fields))
    return {fields["artifact_id"]: fields for fields in draw(st.permutations(rows))}, draw(st.booleans())


def state_in(inventory, artifact):
    rows, complete = inventory
    if artifact in rows:
        return rows[artifact]["state"]
    if artifact in DATASETS:
        return ReadState.ABSENT if complete else ReadState.NOT_SELECTED
    of_dataset = state_in(inventory, max(dataset for dataset in DATASETS if dataset < artifact))
    return ReadState.ABSENT if of_dataset is ReadState.COMPLETE else of_dataset


def naive_verdict(before, after, artifact):
    states = state_in(before, artifact), state_in(after, artifact)
    if ReadState.ERROR in states:
        return Status.UNKNOWN, Reason.READ_ERROR
    if ReadState.PARTIAL in states:
        return Status.UNKNOWN, Reason.PARTIAL_READ
    if ReadState.NOT_SELECTED in states:
        return Status.UNKNOWN, Reason.SELECTION_UNAVAILABLE
    if states[0] is ReadState.ABSENT:
        return Status.ADDED, Reason.ONLY_AFTER
    if states[1] is ReadState.ABSENT:
        return Status.REMOVED, Reason.ONLY_BEFORE
    if before[0][artifact]["fingerprint"] == after[0][artifact]["fingerprint"]:
        return Status.SAME, Reason.EQUAL
    return Status.CHANGED, Reason.VALUE_CHANGED


@settings(max_examples=3 * settings.default.max_examples)
@given(inventories(), inventories())
def test_presence_and_links_agree_with_dicts(before, after):
    sides = {"before": (before, 100), "after": (after, 200)}
    present = {
        artifact: fields
        for rows, _ in (before, after)
        for artifact, fields in rows.items()
        if fields["state"] is not ReadState.ABSENT
    }
    expected = []
    for artifact, fields in sorted(present.items()):
        wanted = {name: fields[name] for name in ("artifact_id", "parent_id", "level")}
        wanted["status"], wanted["reason"] = naive_verdict(before, after, artifact)
        for side, ((rows, _), first_id) in sides.items():
            wanted[f"{side}_index"] = wanted[f"{side}_observation_id"] = NULL_ID
            if artifact in rows:
                wanted[f"{side}_index"] = list(rows).index(artifact)
                wanted[f"{side}_observation_id"] = first_id + list(rows).index(artifact)
        expected.append(wanted)
    captures = [
        observed(*rows.values(), first_id=first_id, coverage=Coverage(not complete))
        for (rows, complete), first_id in sides.values()
    ]
    assert compare(*captures).batch.to_pylist() == expected


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (row(3, parent_id=2), Reason.PARENT_MOVED),
        (row(3, parent_id=2, fingerprint=1), Reason.VALUE_CHANGED),
        (row(3, parent_id=1, level=Level.PARTITION), Reason.LEVEL_CHANGED),
        (row(3), Reason.LEVEL_CHANGED),
    ],
)
def test_a_column_that_takes_another_place(after, reason):
    comparison = compare(observed(row(1), row(2), row(3, parent_id=1)), observed(row(1), row(2), after))
    assert reasons_of(comparison) == {1: Reason.EQUAL, 2: Reason.EQUAL, 3: reason}
    assert comparison.columns["parent_id"][2] == after["parent_id"]


FAILED, IGNORED = {"state": ReadState.ERROR}, row(9, parent_id=1, state=ReadState.NOT_SELECTED)


@pytest.mark.parametrize(
    ("before", "after", "verdict", "gaps"),
    [
        (observed(), observed(), "SAME EQUAL", ""),
        (observed(), observed(mode="ordered"), "INCOMPARABLE POLICY_MISMATCH", "NOT_COMPARABLE"),
        (observed(row(1)), observed(row(2), scope="eu"), "INCOMPARABLE CONTEXT_MISMATCH", "NOT_COMPARABLE"),
        (
            observed(row(1)),
            observed(row(1), coverage=1),
            "UNKNOWN SELECTION_UNAVAILABLE",
            "CAPTURE_INCOMPLETE",
        ),
        (
            observed(row(1)),
            observed(row(1, **FAILED), failures=["locked"]),
            "UNKNOWN READ_ERROR",
            "NOT_READ CAPTURE_FAILURES",
        ),
        (
            observed(row(1), row(2)),
            observed(row(1, **FAILED), row(2, row_count=1)),
            "CHANGED VALUE_CHANGED",
            "NOT_READ",
        ),
        (
            observed(row(1), IGNORED),
            observed(row(1), row(9, parent_id=1, **FAILED)),
            "UNKNOWN READ_ERROR",
            "NOT_READ",
        ),
        (observed(), observed(row(1), IGNORED), "CHANGED ONLY_AFTER", ""),
        (observed(row(1), IGNORED), observed(), "CHANGED ONLY_BEFORE", ""),
    ],
)
def test_the_verdict_on_the_whole_keeps_its_gaps(before, after, verdict, gaps):
    comparison = compare(before, after)
    assert f"{comparison.status.name} {comparison.reason.name}" == verdict
    assert limitation_codes(comparison) == {"FINGERPRINTS_PROBABILISTIC", *gaps.split()}


def test_nothing_is_added_or_removed_between_captures_that_cannot_be_compared():
    comparison = compare(observed(row(1), row(2)), observed(row(2), row(3), profile_id="logical"))
    assert reasons_of(comparison) == dict.fromkeys([1, 2, 3], Reason.POLICY_MISMATCH)


def test_the_table_has_its_columns():
    links = ["before_index", "after_index", "before_observation_id", "after_observation_id"]
    types = {"artifact_id": "uint64", "parent_id": "uint64", "level": "uint8"} | dict.fromkeys(
        links, "uint64"
    )
    assert_table(compare(observed(row(1)), observed(row(2))), **types, status="uint8", reason="uint8")


def test_partitions_come_and_go_with_their_dataset():
    partitioned = capture(COLUMNS, {"partition_by": "day"}, {})
    assert set(reasons_of(compare(observed(), partitioned)).values()) == {Reason.ONLY_AFTER}
    assert set(reasons_of(compare(partitioned, observed())).values()) == {Reason.ONLY_BEFORE}


def test_one_unread_column_keeps_the_others_from_vouching_for_their_dataset():
    keyed = row(2, parent_id=1, key_digest=1, keyed_fingerprint=1)
    before = observed(row(1), keyed, row(3, parent_id=1))
    after = observed(row(1, type_digest=1, ignored_digest=1), keyed, row(3, parent_id=1, **FAILED))
    assert reasons_of(compare(before, after))[1] is Reason.SETTINGS_CHANGED
