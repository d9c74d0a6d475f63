from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipewhy_arrow import PipeWhyError
from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning, merge_tables
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.codes import Mode

SCHEMA = pa.schema({"id": pa.int64(), "part": pa.string(), "extra": pa.int64()})
ROWS = st.lists(st.tuples(st.integers(-3, 3), st.sampled_from([None, "a", "é", "NULL", "😀"])), max_size=4)
SETTINGS = st.builds(
    CaptureSettings,
    key=st.sampled_from([(), ("id",)]),
    ignore_columns=st.sampled_from([(), ("extra",)]),
    partitioning=st.sampled_from([None, Partitioning(("part",))]),
    mode=st.sampled_from(Mode),
    profile=st.sampled_from(["strict", "logical"]),
    edge_profile=st.sampled_from([None, "logical"]),
)


def captured(rows, chosen=CaptureSettings()):  # noqa: B008 (it is frozen)
    table = pa.Table.from_pylist([{"id": id_, "part": part, "extra": 1} for id_, part in rows], SCHEMA)
    return fingerprint(stream_of(table), chosen)


def plain(table):
    parts = table.partitions and [None if x is None else x.tolist() for x in vars(table.partitions).values()]
    return replace(table, partitions=None), parts


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(ROWS, min_size=1, max_size=4), SETTINGS)
def test_parts_add_up_to_one_read(parts, chosen):
    tables, rows = [], []
    for part in parts:
        start = len(rows) if chosen.mode == Mode.ORDERED else 0
        tables.append(captured(part, replace(chosen, first_position=start)))
        rows += part
    assert plain(merge_tables(tables)) == plain(captured(rows, chosen))


def test_parts_that_are_not_of_one_table_are_refused():
    one, ordered = captured([(1, "a")]), captured([(1, "a")], CaptureSettings(mode=Mode.ORDERED))
    other = fingerprint(stream_of(pa.table({"id": [1]})))
    for tables, said in [([], "no parts"), ([one, other], "columns"), ([ordered, ordered], "settings")]:
        with pytest.raises(PipeWhyError, match=said):
            merge_tables(tables)
