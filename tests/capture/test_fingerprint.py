import json
import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.layout import without_dictionaries
from pipewhy_arrow.capture.stream import BATCH_ROWS, TableStream, stream_of
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from tests.capture import strategies, twin
from tests.capture.layouts import scattered
from tests.capture.sums import sums_of

KEYED = CaptureSettings(key=("id",))
ORDERED = replace(KEYED, mode=Mode.ORDERED)


def capture(kinds, rows, rng, settings=KEYED):
    return sums_of(fingerprint(scattered(kinds, rows, rng), settings))


def of_table(table, **settings):
    return fingerprint(stream_of(pa.table(table)), CaptureSettings(**settings))


@given(strategies.tables(), strategies.layouts, st.sampled_from([0, 4094, 2**64 - 2]), st.data())
def test_every_sum_agrees_with_the_twin(table, rng, first, data):
    kinds, rows = table
    key = tuple(data.draw(st.lists(st.sampled_from(list(kinds)), unique=True)))
    settings = CaptureSettings(key=key, mode=Mode.ORDERED, first_position=first)
    assert capture(kinds, rows, rng, settings) == twin.table(kinds, rows, key, first)


@given(strategies.tables(), strategies.layouts)
def test_layout_order_and_splitting_never_matter(table, rng):
    kinds, rows = table
    assert capture(kinds, rows, rng) == capture(kinds, rng.sample(rows, len(rows)), rng)


@given(strategies.tables(min_rows=1), strategies.layouts, st.data())
def test_an_edit_changes_the_table_and_its_own_column_only(table, rng, data):
    kinds, rows = table
    name, at = rng.choice(list(kinds)[1:]), rng.randrange(len(rows))
    value = data.draw(strategies.values(kinds[name]))
    assume(repr(value) != repr(rows[at][name]))
    edited = [*rows[:at], {**rows[at], name: value}, *rows[at + 1 :]]
    before, after = (capture(kinds, version, rng, ORDERED) for version in (rows, edited))
    assert before["plain"] != after["plain"] and before["ordered"] != after["ordered"]
    for column in kinds:
        for which, total in before["columns"][column].items():
            assert (total != after["columns"][column][which]) == (column == name)


@given(strategies.tables(min_rows=1), strategies.layouts)
def test_rows_count_as_often_as_they_occur(table, rng):
    kinds, rows = table
    versions = [rows, rows[1:], rows + rows[:1] * 2, rows * 4]
    assert len({capture(kinds, version, rng)["plain"] for version in versions}) == len(versions)


@given(strategies.tables(min_rows=2), strategies.layouts)
def test_only_ordered_sums_see_rows_change_places(table, rng):
    kinds, rows = table
    before, after = (capture(kinds, version, rng, ORDERED) for version in (rows, rows[1:] + rows[:1]))
    assert before["plain"] == after["plain"] == capture(kinds, rows, rng)["plain"]
    assert before["ordered"] != after["ordered"]


@given(strategies.tables(min_rows=2), strategies.layouts)
def test_key_bound_sums_see_values_move_between_rows(table, rng):
    kinds, (first, second, *rest) = table
    name = rng.choice(list(kinds)[1:])
    assume(repr(first[name]) != repr(second[name]))
    before = capture(kinds, [first, second, *rest], rng)
    after = capture(kinds, [{**first, name: second[name]}, {**second, name: first[name]}, *rest], rng)
    assert before["plain"] != after["plain"]
    assert before["columns"][name]["plain"] == after["columns"][name]["plain"]
    assert before["columns"][name]["keyed"] != after["columns"][name]["keyed"]


@given(strategies.tables(), strategies.layouts)
def test_parts_captured_apart_add_up(table, rng):
    kinds, rows = table
    cut = rng.randint(0, len(rows))
    whole, head = capture(kinds, rows, rng, ORDERED), capture(kinds, rows[:cut], rng, ORDERED)
    tail = capture(kinds, rows[cut:], rng, replace(ORDERED, first_position=cut))
    for which in ("count", "plain", "ordered"):
        assert whole[which] == (head[which] + tail[which]) % 2**64
    for name, sums in whole["columns"].items():
        for which, total in sums.items():
            assert total == (head["columns"][name][which] + tail["columns"][name][which]) % 2**64


def test_rows_bind_values_to_column_names():
    tables = [{"a": [1], "b": [2]}, {"a": [2], "b": [1]}, {"a": [1], "c": [2]}, {"a": [1], "B": [2]}]
    assert len({of_table(table).fingerprint for table in tables}) == len(tables)


@pytest.mark.parametrize("mode", Mode)
def test_threads_give_the_same_bits(mode):
    count = 5 * BATCH_ROWS + 17
    numbers = np.arange(count)
    table = pa.table({"id": numbers, "part": numbers % 7, "text": pa.array(numbers % 999).cast(pa.string())})
    settings = CaptureSettings(key=("id",), partitioning=Partitioning(("part",)), mode=mode)
    parts = [table.slice(start, 9_999).to_batches().__iter__ for start in range(0, count, 9_999)]
    cores, seen = pa.cpu_count(), []
    try:
        pa.set_cpu_count(1)
        alone = fingerprint(stream_of(table), settings)
        pa.set_cpu_count(4)
        together = fingerprint(TableStream(table.schema, parts), settings, seen.append)
    finally:
        pa.set_cpu_count(cores)
    assert sums_of(alone) == sums_of(together)
    assert alone.partitions.fingerprints.tolist() == together.partitions.fingerprints.tolist()
    reported = pa.Table.from_batches(seen)
    assert (reported if mode == Mode.ORDERED else reported.sort_by("id")).equals(table)


def test_a_batch_of_the_null_type_counts_as_nulls_of_the_column():
    batches = [pa.record_batch({"a": [1]}), pa.record_batch({"a": pa.nulls(2)})]
    assert fingerprint(TableStream(batches[0].schema, [batches.__iter__])) == of_table({"a": [1, None, None]})


def test_an_ignored_column_is_listed_but_not_hashed_or_reported():
    seen = []
    settings = CaptureSettings(ignore_columns=("LOADED", "absent"))
    captured = fingerprint(stream_of(pa.table({"loaded": [5], "a": [1]})), settings, seen.append)
    assert captured.fingerprint == of_table({"a": [1]}).fingerprint
    assert captured.settings.ignore_columns == ("loaded",)
    assert [(column.name, column.ignored) for column in captured.columns] == [("loaded", True), ("a", False)]
    assert [batch.schema.names for batch in seen] == [["a"]]


def test_rows_are_counted_when_every_column_is_ignored():
    captured = of_table({"a": [1, 2, 3]}, ignore_columns=("a",))
    assert (captured.row_count, captured.fingerprint) == (3, twin.table({}, [{}] * 3)["plain"])


def test_an_ignored_name_covers_only_its_exact_match_if_there_is_one():
    assert of_table({"a": [1], "A": [2]}, ignore_columns=("A",)).settings.ignore_columns == ("A",)


def test_repeated_column_names_are_numbered():
    assert of_table(pa.table([[1], [2]], ["a", "a"])) == of_table({"a": [1], "a#2": [2]})


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        (CaptureSettings(key=("amont",)), NotFoundError, "no column 'amont'"),
        (CaptureSettings(key=("Id",)), NotFoundError, "'id', 'ID'"),
        (CaptureSettings(key=("id",), ignore_columns=("id",)), InvalidInputError, "also ignored"),
        (CaptureSettings(partitioning=Partitioning(("day",))), NotFoundError, "no column 'day'"),
        (CaptureSettings(first_position=-1), InvalidInputError, "first position"),
        (CaptureSettings(first_position=2**64), InvalidInputError, "first position"),
    ],
)
def test_settings_that_do_not_fit_fail_before_any_read(settings, error, message):
    schema = pa.schema({"id": pa.int8(), "ID": pa.int8(), "amount": pa.int8()})
    with pytest.raises(error, match=message):
        fingerprint(TableStream(schema, [lambda: pytest.fail("the table was read")]), settings)


def read_whole(path):
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).read()
    return (pa.ipc.open_stream if path.suffix == ".stream" else pa.ipc.open_file)(path).read_all()


def test_every_public_file_that_pyarrow_reads(corpus):
    expected = json.loads((corpus / "expected.json").read_text(encoding="utf-8"))
    paths = sorted(
        path for folder in ("parquet", "arrow") for path in (corpus / folder).rglob("*.*") if path.is_file()
    )
    assert paths
    rng = random.Random(0)
    for path in paths:
        facts = expected[path.relative_to(corpus).as_posix()]
        if facts["rows"] is None:
            continue
        table = read_whole(path)
        captured = fingerprint(stream_of(table))
        assert (captured.row_count, len(captured.columns)) == (facts["rows"], facts["columns"]), path
        cut = rng.randint(0, len(table))
        turned = [*table.slice(cut).to_batches(), *table.slice(0, cut).to_batches()]
        assert fingerprint(TableStream(table.schema, [turned.__iter__])) == captured, path
        plain = [without_dictionaries(batch) for batch in turned]
        assert fingerprint(TableStream(table.schema, [plain.__iter__])) == captured, path
        if len(table):
            assert fingerprint(stream_of(table.slice(1))).fingerprint != captured.fingerprint, path
