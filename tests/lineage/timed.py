"""Scans in which every artifact changed, each within a window of its own."""

from hypothesis import strategies as st

from pipewhy_arrow.lineage.candidates import divergence_candidates
from pipewhy_arrow.lineage.copy_check import check_copy
from pipewhy_arrow.lineage.ranking import ObservationWindows, rank_earliest
from pipewhy_arrow.schema.codes import NULL_ID
from tests.capture.observed import observed, row
from tests.lineage.graphs import index_of

LAST = 2**64 - 1
BEFORE_ID, AFTER_ID = 0, NULL_ID - 50
MISSING, UNTIMED = "no row", "a row with no time"

TIMES = st.integers(0, 12) | st.integers(LAST - 3, LAST)


@st.composite
def intervals(draw, times=TIMES):
    start = draw(times)
    return start, min(start + draw(st.integers(0, 3) | st.sampled_from([0, 5, LAST])), LAST)


def timings(clocks):
    """A window as (start, finish, clock), or one of the two ways to have none."""
    known = st.builds(lambda ends, clock: (*ends, clock), intervals(), st.sampled_from(clocks))
    return st.one_of(known, known.map(tuple), known.map(tuple), st.sampled_from([MISSING, UNTIMED]))


def window_columns(rows):
    names = ("observation_id", "started_at_ns", "finished_at_ns", "clock_id", "time_valid")
    return {name: [values[place] for values in rows] for place, name in enumerate(names)}


def changed(seen, snapshots=("1", "2"), edges=(), checked=(), version="v1", **context):
    """The candidates for ``{artifact: timing}``, with checks of the edges in these rows."""
    ends = {end for edge in edges for end in edge[:2]}
    shared = {name: context[name] for name in ("namespace", "scope") if name in context}
    index = index_of(sorted({*seen, *ends}), edges, source_version=version, **shared)
    before = observed(*map(row, seen), first_id=BEFORE_ID, snapshot_id=snapshots[0], **context)
    rows = [
        row(artifact, fingerprint=1, observed_at_ns=timing[0] if isinstance(timing, tuple) else 7)
        for artifact, timing in seen.items()
    ]
    after = observed(*rows, first_id=AFTER_ID, snapshot_id=snapshots[1], **context)
    checks = [check_copy(index.graph, after, NULL_ID - 1 - place) for place in checked]
    return divergence_candidates(index, before, after, checks)


def ranked(seen, snapshots=("1", "2"), clocks=("other", "utc"), **options):
    """The ranking of ``changed``. The windows are in the opposite order to the observations."""
    rows = []
    for place, timing in enumerate(seen.values()):
        if timing == UNTIMED:
            rows.append((AFTER_ID + place, 0, 0, NULL_ID, 0))
        elif timing != MISSING:
            start, finish, clock = timing
            rows.append((AFTER_ID + place, start, finish, clocks.index(clock) if clock else NULL_ID, 1))
    windows = ObservationWindows(snapshots[1], window_columns(rows[::-1]), clocks)
    return rank_earliest(changed(seen, snapshots, **options), windows)
