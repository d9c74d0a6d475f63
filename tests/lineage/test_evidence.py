import pytest

from pipewhy_arrow.lineage.evidence import evidence_batch
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.tables.lineage import EVIDENCE
from tests.lineage.checked import INCOMPLETE, evidence
from tests.schema.frozen import limitation_codes

WINDOW = {"started_at_ns": 0, "finished_at_ns": 2**64 - 1}


def test_columns_tell_a_time_of_zero_from_none():
    items = [
        evidence(evidence_id=9, kind=1, clock_domain="utc", **WINDOW),
        evidence(evidence_id=0, **WINDOW),
        evidence(kind=2, producer=None, source_version=None, **INCOMPLETE),
    ]
    batch = evidence_batch(items)
    EVIDENCE.validate(batch)
    assert batch.to_pydict() == {
        "evidence_id": [9, 0, 70],
        "kind": [1, 0, 2],
        "producer": ["dbt", "dbt", None],
        "source_version": ["v1", "v1", None],
        "complete": [True, True, False],
        "diagnostics": [[], [], ["the log was cut"]],
        "started_at_ns": [0, 0, None],
        "finished_at_ns": [2**64 - 1, 2**64 - 1, None],
        "clock_domain": ["utc", None, None],
        "timing_known": [True, False, False],
    }
    assert [item.kind.name for item in items] == ["OBSERVED", "DECLARED", "UNKNOWN"]
    assert items[0].batch == evidence_batch(items[0]) == batch[:1]
    assert items[0].to_json()["finished_at_ns"] == "18446744073709551615"
    assert [limitation_codes(item) for item in items] == [
        {"EVIDENCE_REPORTED"},
        {"EVIDENCE_DECLARED", "EVIDENCE_TIME_UNKNOWN"},
        {"EVIDENCE_INCOMPLETE", "EVIDENCE_TIME_UNKNOWN"},
    ]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"evidence_id": 2**64 - 1}, "evidence_id"),
        ({"kind": 3}, "kind"),
        ({"kind": 2}, "kind is UNKNOWN"),
        ({"producer": None}, "producer is None"),
        ({"producer": ""}, "producer is empty"),
        ({"source_version": None}, "source_version is None"),
        ({"complete": 1}, "complete must"),
        ({"complete": False}, "diagnostics is empty"),
        ({"diagnostics": ["late"]}, "there are diagnostics"),
        ({"complete": False, "diagnostics": "late"}, "diagnostics must"),
        ({"started_at_ns": 0}, "Only one"),
        ({"finished_at_ns": 0}, "Only one"),
        ({"started_at_ns": 2, "finished_at_ns": 1}, "after finished_at_ns"),
        ({"started_at_ns": -1, "finished_at_ns": 1}, "started_at_ns is out"),
        ({"started_at_ns": 0, "finished_at_ns": 2**64}, "finished_at_ns is out"),
        ({"started_at_ns": 0, "finished_at_ns": 1.0}, "finished_at_ns must"),
        ({"clock_domain": "utc"}, "clock_domain"),
    ],
)
def test_a_bad_field_is_named(fields, named):
    with pytest.raises(InvalidInputError, match=named):
        evidence(**fields)


@pytest.mark.parametrize(("second", "named"), [(evidence(), "rows 0 and 1"), (None, r"evidence\[1\]")])
def test_a_bad_row_is_named(second, named):
    with pytest.raises(InvalidInputError, match=named):
        evidence_batch([evidence(), second])
