import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.lineage.ranking import ObservationWindows, rank_earliest
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.contract_codes import RankingStatus, TimingReason
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.lineage.graphs import IDS
from tests.lineage.timed import AFTER_ID, LAST, MISSING, UNTIMED, changed, ranked, timings, window_columns
from tests.schema.frozen import assert_frozen, assert_table, limitation_codes


def reason_by_all_pairs(timing, others):
    if timing in (MISSING, UNTIMED):
        return "UNKNOWN_TIME"
    if timing[2] is None:
        return "UNKNOWN_CLOCK"
    known = [other for other in others if isinstance(other, tuple)]
    preceded = any(clock == timing[2] and finish < timing[0] for _, finish, clock in known)
    return "DEFINITELY_LATER" if preceded else "EARLIEST_WITHIN_CLOCK"


@given(st.dictionaries(IDS, timings(["utc", "utc", "other", None]), max_size=7))
def test_agrees_with_all_pairs(seen):
    result = ranked(seen)
    in_order = [seen[artifact] for artifact in sorted(seen)]
    reasons = [reason_by_all_pairs(timing, in_order) for timing in in_order]
    assert [TimingReason(code).name for code in result.columns["reason"]] == reasons
    earliest = [place for place, reason in enumerate(reasons) if reason != "DEFINITELY_LATER"]
    assert result.earliest_candidate_indices.tolist() == earliest
    for place, (found, timing) in enumerate(zip(result.batch.to_pylist(), in_order, strict=True)):
        assert (found["candidate_index"], found["earliest"]) == (place, place in earliest)
        assert (found["window_index"] == NULL_ID) == (timing == MISSING)
        known = isinstance(timing, tuple)
        clock = None if found["clock_id"] == NULL_ID else result.clock_domains[found["clock_id"]]
        assert (found["started_at_ns"], found["finished_at_ns"], clock) == (timing if known else (0, 0, None))
        assert found["time_valid"] == known


@pytest.mark.parametrize(
    ("windows", "status", "reasons"),
    [
        ([], 0, []),
        ([(LAST, LAST, "utc")], 1, [2]),
        ([(LAST, LAST, "utc"), (0, 0, "utc")], 1, [3, 2]),
        ([(0, 5, "utc"), (5, 9, "utc"), (6, 6, "utc")], 2, [2, 2, 3]),
        ([(0, 0, "utc"), (9, 9, "other")], 3, [2, 2]),
        ([(0, 0, None), (9, 9, None)], 3, [1, 1]),
        ([(0, 0, "utc"), (1, 1, "utc"), UNTIMED, MISSING], 3, [2, 3, 0, 0]),
    ],
)
def test_status_and_codes(windows, status, reasons):
    result = ranked(dict(enumerate(windows)))
    assert (result.status, result.columns["reason"].tolist()) == (status, reasons)
    assert result.status.name == ["EMPTY", "UNIQUE_EARLIEST", "AMBIGUOUS", "UNKNOWN"][status]
    assert ("ORDER_TIED" in limitation_codes(result)) == (status == 2)
    assert ("ORDER_UNKNOWN" in limitation_codes(result)) == (status == 3)


def test_no_time_is_taken_from_the_observations():
    result = rank_earliest(changed({1: (0, 0, "utc"), 2: (9, 9, "utc")}))
    assert (result.status, result.windows) == (RankingStatus.UNKNOWN, None)
    assert result.columns["window_index"].tolist() == [NULL_ID] * 2
    assert result.earliest_candidate_indices.tolist() == [0, 1]


def test_windows_of_other_observations_take_no_part():
    columns = window_columns([(1, 0, 0, 0, 1), (2, 0, 0, 1, 1), (AFTER_ID, 5, 9, 0, 1)])
    result = rank_earliest(changed({1: MISSING}), ObservationWindows("2", columns, ["utc", "other"]))
    assert (result.status, result.columns["window_index"].tolist()) == (RankingStatus.UNIQUE_EARLIEST, [2])


@pytest.mark.parametrize(
    ("snapshot", "ends", "says"),
    [
        ("1", (7, 7), "snapshot_id is '1'"),
        ("2", (8, 9), "row 0 is from 8"),
        ("2", (0, 6), "observed_at_ns 7"),
    ],
)
def test_windows_must_fit_the_observations(snapshot, ends, says):
    windows = ObservationWindows(snapshot, window_columns([(AFTER_ID, *ends, NULL_ID, 1)]))
    with pytest.raises(InvalidInputError, match=says):
        rank_earliest(changed({1: MISSING}), windows)


def test_the_table_keeps_the_context_of_the_candidates():
    result = ranked({1: (0, 0, "utc"), 2: (1, 1, "utc")}, edges=[(1, 2, 0)], checked=[0])
    names = "candidate_index window_index started_at_ns finished_at_ns clock_id time_valid earliest"
    assert_table(result, **dict.fromkeys(names.split(), "uint64"), reason="uint8")
    assert_frozen(result.earliest_candidate_indices)
    assert result.metadata.kind == "timing"
    assert result.metadata.context == result.divergence.metadata.context | {
        "windows": {"snapshot_id": "2", "clock_domains": ["other", "utc"]},
        "ranking": {"status": "UNIQUE_EARLIEST", "candidate_count": "2", "earliest_count": "1"},
    }
    assert limitation_codes(result) > limitation_codes(result.divergence)
