import json
import random
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.capture.captured import MAX_PARTITIONS, CaptureSettings, Partitioning
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.capture import strategies, twin
from tests.capture.layouts import scattered
from tests.capture.sums import partition_sums_of

NAMES = json.loads((Path(__file__).parents[2] / "fixtures/fingerprints/partitions.json").read_bytes())
FLAT = st.sampled_from([leaf for leaf in strategies.LEAVES if not leaf.startswith("interval")])
TICKS = {
    "date[day]": timedelta(days=1),
    "date[ms]": timedelta(milliseconds=1),
    "timestamp[s]": timedelta(seconds=1),
    'timestamp[us, "Asia/Kolkata"]': timedelta(microseconds=1),
}


def split(kinds, rows, rng, columns=("p",), grain=None):
    settings = CaptureSettings(partitioning=Partitioning(columns, grain), mode=Mode.ORDERED)
    return partition_sums_of(fingerprint(scattered(kinds, rows, rng), settings))


@pytest.mark.parametrize("case", NAMES, ids=lambda case: case["name"])
def test_names(case):
    for seed in range(12):
        found = split(
            {"p": case["type"]}, [{"p": case["value"]}], random.Random(seed), grain=case.get("grain")
        )
        assert list(found) == [case["name"]]


@given(strategies.columns(FLAT), strategies.layouts)
def test_each_value_is_one_partition_with_one_name(column, rng):
    kind, values = column
    kinds, rows = {"id": "integer", "p": kind}, [{"id": i, "p": value} for i, value in enumerate(values)]
    found = split(kinds, rows, rng)
    assert sorted(found.values()) == sorted(twin.partitions(kinds, rows, lambda row: repr(row["p"])).values())
    assert found == split(kinds, rows, rng)
    assert list(found) == sorted(found)


@given(st.sampled_from(list(TICKS)), st.sampled_from(["year", "month", "day", "hour"]), st.data())
def test_grains_agree_with_the_calendar(kind, grain, data):
    if kind.startswith("date") and grain == "hour":
        grain = "day"
    epoch, tick = datetime(1970, 1, 1), TICKS[kind]
    moments = st.datetimes() | st.datetimes(epoch - timedelta(hours=2), epoch + timedelta(hours=2))
    rows = [{"p": at and (at - epoch) // tick} for at in data.draw(st.lists(moments | st.none(), max_size=8))]

    def label(row):
        width = {"year": 4, "month": 7, "day": 10, "hour": 13}[grain]
        return "p=NULL" if row["p"] is None else f"p={(epoch + row['p'] * tick).isoformat()[:width]}"

    found = split({"p": kind}, rows, data.draw(strategies.layouts), grain=grain)
    assert found == twin.partitions({"p": kind}, rows, label)


def test_several_columns_are_named_in_the_order_given():
    rows = [{"a": 1, "b/=": 2}, {"a": 2, "b/=": 1}, {"a": 1, "b/=": 2}]
    kinds = dict.fromkeys(rows[0], "integer")
    expected = twin.partitions(kinds, rows, lambda row: f"b%2F%3D={row['b/=']}/a={row['a']}")
    assert split(kinds, rows, random.Random(0), ("b/=", "a")) == expected


def test_text_that_is_not_utf8_keeps_its_bytes():
    table = pa.table({"p": pa.array([b"\xff", b"%FF"]).view(pa.string())})
    captured = fingerprint(stream_of(table), CaptureSettings(partitioning=Partitioning(("p",))))
    assert captured.partitions.names.to_pylist() == ["p=%25FF", "p=%FF"]


def test_the_source_partitioning_is_the_default():
    stream = replace(stream_of(pa.table({"a": [1], "b": [2]})), partition_columns=("a",))
    assert fingerprint(stream).partitions.names.to_pylist() == ["a=1"]
    chosen = fingerprint(stream, CaptureSettings(partitioning=Partitioning(("B",))))
    assert chosen.partitions.names.to_pylist() == ["b=2"]
    assert fingerprint(stream, CaptureSettings(ignore_columns=("a",))).partitions is None


@pytest.mark.parametrize(
    ("values", "partitioning", "message"),
    [
        ([[1]], Partitioning(("p",)), "list<integer>"),
        ([{}], Partitioning(("p",)), "struct<>"),
        ([pa.MonthDayNano([1, 1, 1])], Partitioning(("p",)), "interval"),
        (["2024-01-01"], Partitioning(("p",), "month"), "text, by month"),
        ([datetime(2024, 1, 1).date()], Partitioning(("p",), "hour"), "by hour"),
        ([datetime(2024, 1, 1)], Partitioning(("p",), "week"), "'week'"),
        ([1], Partitioning(()), "no column"),
        (np.arange(MAX_PARTITIONS + 1), Partitioning(("p",)), "more than 100,000"),
    ],
)
def test_refusals(values, partitioning, message):
    with pytest.raises(InvalidInputError, match=message):
        fingerprint(stream_of(pa.table({"p": values})), CaptureSettings(partitioning=partitioning))
