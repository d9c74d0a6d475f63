from datetime import UTC, datetime

import pytest

from pipewhy_arrow import PipeWhyError
from pipewhy_arrow.capture.snapshot import SnapshotEntry
from pipewhy_arrow.history.scans import Entries, check_label, select

HOUR = 3600 * 10**9
SCANS = [
    SnapshotEntry(number, label, number * HOUR - 1, number * HOUR, 1, 0, 1)
    for number, label in enumerate(["nightly", "release", "nightly", None], 1)
]
ENTRIES = Entries(SCANS, {})


@pytest.mark.parametrize(
    ("selector", "number"),
    [
        (2, 2),
        ("4", 4),
        ("release", 2),
        ("nightly", 3),
        ("1970-01-01T02:00Z", 2),
        ("1970-01-01T03:59+01:00", 2),
        (datetime(2000, 1, 1, tzinfo=UTC), 4),
    ],
)
def test_select(selector, number):
    assert select(ENTRIES, selector).number == number


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (9, "the last is 4"),
        ("0", "no scan 0"),
        ("relaese", "Did you mean 'release'"),
        ("1970-01-01T02:00", "no zone"),
        ("1970-01-01T00:30Z", "No scan had finished"),
    ],
)
def test_a_selector_that_selects_nothing(selector, message):
    with pytest.raises(PipeWhyError, match=message):
        select(ENTRIES, selector)


@pytest.mark.parametrize("label", ["", " ", "12", "a\nb", "x" * 201])
def test_a_label_that_could_not_be_selected(label):
    with pytest.raises(PipeWhyError):
        check_label(label)
