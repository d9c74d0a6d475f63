from dataclasses import replace

import pyarrow as pa
import pytest

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.observations import ArtifactObservations, observation_rows
from pipewhy_arrow.capture.observe import observe
from pipewhy_arrow.capture.snapshot import RetainedRecords, SnapshotMetadata
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.lineage.retained import check_retained_records
from pipewhy_arrow.schema.codes import Mode, ReadState, Retention
from pipewhy_arrow.schema.errors import PipeWhyError
from tests.capture.observed import data_context, observed, row
from tests.lineage.checked import CENTS, decimals, verdict

SEEN = observe(data_context(), {1: CENTS}, retain=True, first_observation_id=100)
KEPT = SEEN.records[1]
OTHER_CONTENT = "INCOMPARABLE FINGERPRINT_MISMATCH"
OTHER_CONTEXT = "INCOMPARABLE CONTEXT_MISMATCH"


def metadata(retention=Retention.ROWS, **context):
    return {"metadata": SnapshotMetadata(data_context(**context), retention)}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "PASS MATCH"),
        ({"records": CENTS.select([1, 0]).take([1, 0]).to_batches()[0]}, "PASS MATCH"),
        (metadata(failures=["another table is locked"]), "PASS MATCH"),
        ({"records": CENTS[:1]}, OTHER_CONTENT),
        ({"records": CENTS.select([0])}, OTHER_CONTENT),
        ({"records": pa.table({"id": [1, 2], "amount": [-7, 250]})}, OTHER_CONTENT),
        ({"records": CENTS.set_column(1, "amount", decimals([250, -7], pa.decimal64(9, 2)))}, OTHER_CONTENT),
        ({"artifact_id": 2}, OTHER_CONTEXT),
        ({"observation_id": 0}, OTHER_CONTEXT),
        (metadata(mode="ordered"), OTHER_CONTEXT),
        *((metadata(**{name: "x"}), OTHER_CONTEXT) for name in vars(data_context()) if name.endswith("_id")),
        *((metadata(**{name: "x"}), OTHER_CONTEXT) for name in ("namespace", "source_version", "scope")),
        (metadata(Retention.SKETCH), "UNKNOWN UNAVAILABLE"),
        (metadata(Retention.FINGERPRINT), "UNKNOWN UNAVAILABLE"),
    ],
)
def test_only_the_observed_rows_pass(changes, expected):
    details = replace(KEPT, **changes)
    check = check_retained_records(details, SEEN.observations, 1)
    assert verdict(check) == expected
    assert check.records is (details.records if expected == "PASS MATCH" else None)
    assert check.metadata.context["retained"]["snapshot"] == details.metadata.to_json()
    assert check.batch["observation_id"].to_pylist() == [100]


@pytest.mark.parametrize(
    ("details", "observations", "expected"),
    [
        (None, SEEN.observations, "UNKNOWN UNAVAILABLE"),
        (KEPT, observed(row(2)), "UNKNOWN OBSERVATION_UNAVAILABLE"),
        (KEPT, observed(row(1, state=ReadState.NOT_SELECTED)), "UNKNOWN OBSERVATION_UNAVAILABLE"),
        (KEPT, observed(row(1, state=ReadState.ABSENT)), "UNKNOWN OBSERVATION_UNAVAILABLE"),
        (KEPT, observed(row(1, state=ReadState.ERROR)), "UNKNOWN READ_ERROR"),
        (KEPT, observed(row(1, state=ReadState.PARTIAL)), "UNKNOWN PARTIAL_READ"),
        (KEPT, observed(row(1, parent_id=2), row(2)), OTHER_CONTEXT),
        (
            replace(KEPT, **metadata(schema_id="x")),
            observed(row(1), schema_id="x"),
            "INCOMPARABLE UNSUPPORTED_POLICY",
        ),
    ],
)
def test_rows_need_a_full_read_to_be_checked_against(details, observations, expected):
    assert verdict(check_retained_records(details, observations, 1)) == expected


def test_a_keyed_ordered_dataset_with_an_ignored_column_keeps_its_positions():
    settings = CaptureSettings(("id",), ("loaded",), mode=Mode.ORDERED, first_position=5)
    table = fingerprint(stream_of(CENTS.append_column("loaded", [["a", "b"]])), settings)
    ids = {"dataset_id": 1, "column_ids": [2, 3, 4], "partition_ids": [], "first_observation_id": 100}
    observations = ArtifactObservations(data_context(), observation_rows(table, observed_at_ns=0, **ids))
    assert verdict(check_retained_records(KEPT, observations, 1)) == "PASS MATCH"
    assert (
        verdict(check_retained_records(replace(KEPT, records=CENTS.take([1, 0])), observations, 1))
        == OTHER_CONTENT
    )


def test_rows_of_any_layout_can_be_checked():
    columns = {
        "view": pa.array(["a" * 40, None], pa.string_view()),
        "lists": pa.array([[1], []], pa.list_view(pa.int8())),
        "runs": pa.RunEndEncodedArray.from_arrays([2], [1.5]),
        "union": pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]),
    }
    seen = observe(data_context(), {1: pa.table(columns)[1:]}, retain=True)
    assert verdict(check_retained_records(seen.records[1], seen.observations, 1, 1)) == "PASS MATCH"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"record_limit": 1}, "2 rows, and record_limit is 1"),
        ({"details": replace(KEPT, records=pa.table({"id": pa.nulls(65_537)}))}, "record_limit is 65,536"),
        ({"record_limit": -1}, "record_limit"),
        ({"word_limit": 1}, "word_limit"),
        ({"word_limit": None}, "word_limit"),
        ({"details": CENTS}, "details"),
        ({"observations": None}, "observations"),
        ({"artifact_id": -1}, "artifact_id"),
        (
            {"details": replace(KEPT, records=pa.table({"fee": decimals([100], pa.decimal128(2, 0))}))},
            "'fee'",
        ),
    ],
)
def test_a_bad_argument_is_named(arguments, named):
    with pytest.raises(PipeWhyError, match=named):
        check_retained_records(
            **{"details": KEPT, "observations": SEEN.observations, "artifact_id": 1} | arguments
        )


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"metadata": data_context()}, "metadata"),
        ({"observation_id": 2**64 - 1}, "observation_id"),
        ({"records": [1]}, "records"),
        ({"fields": "id"}, "fields"),
        ({"fields": ["id"]}, "fields"),
        ({"fields": ["id", "ID"]}, "fields"),
        ({"fields": [0, 1]}, r"fields\[0\]"),
        ({"fields": ["id", "amonut"]}, "Did you mean 'amount'"),
    ],
)
def test_bad_records_are_named(fields, named):
    with pytest.raises(PipeWhyError, match=named):
        RetainedRecords(**vars(KEPT) | fields)
