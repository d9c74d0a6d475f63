import csv
import io
import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipewhy_arrow.report.formats import write
from pipewhy_arrow.report.names import FORMATS
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError
from pipewhy_arrow.schema.metadata import Limitation, with_metadata

BIG = 2**64 - 1


def result(columns, *messages):
    return with_metadata(
        pa.record_batch(columns), "things", {"scan": 2}, [Limitation("L", m) for m in messages]
    )


def written(batch, format, **options):
    out = io.BytesIO()
    write(batch, format, out, **options)
    return out.getvalue()


BATCH = result({"id": pa.array([BIG, 1, 2], pa.uint64()), "name": ["日本", "", None]}, "Not all.")


@pytest.mark.parametrize("batch", [BATCH, BATCH.slice(0, 0)], ids=["rows", "empty"])
def test_arrow_and_parquet_round_trip_with_metadata(batch):
    expected = pa.table(batch)
    assert pa.ipc.open_file(written(batch, "arrow")).read_all().equals(expected, check_metadata=True)
    table = pq.ParquetFile(io.BytesIO(written(batch, "parquet"))).read()
    assert table.equals(expected)
    assert table.schema.metadata == batch.schema.metadata


def test_json_has_one_shape_and_uint64_as_text():
    metadata = {
        "kind": "things",
        "schema_version": "1.0",
        "context": {"scan": 2},
        "limitations": [{"code": "L", "message": "Not all."}],
    }
    rows = [{"id": str(BIG), "name": "日本"}, {"id": "1", "name": ""}, {"id": "2", "name": None}]
    assert json.loads(written(BATCH, "json")) == {"metadata": metadata, "rows": rows}
    assert json.loads(written(BATCH.slice(0, 0), "json")) == {"metadata": metadata, "rows": []}


def test_duckdb_reads_csv_back_with_null_apart_from_empty_text(tmp_path):
    (tmp_path / "out.csv").write_bytes(written(BATCH, "csv"))
    with duckdb.connect() as connection:
        table = connection.read_csv(tmp_path / "out.csv", dtype={"id": "UBIGINT"}, allow_quoted_nulls=False)
        assert table.fetchall() == [(BIG, "日本"), (1, ""), (2, None)]


@given(st.lists(st.text('a,;"\r\n\t é').map("x".__add__), min_size=1))
def test_csv_keeps_any_text(values):
    text = written(result({values[0]: values}), "csv").decode()
    assert list(csv.reader(io.StringIO(text, newline=""))) == [[value] for value in [values[0], *values]]


def test_csv_disarms_formulas_and_not_numbers():
    assert written(result({"=a": ["@b"], "n": [-1]}), "csv") == b"'=a,n\r\n'@b,-1\r\n"


def test_long_results_lose_no_row():
    batch = result({"n": range(40_000)})
    assert [row["n"] for row in json.loads(written(batch, "json"))["rows"]] == list(range(40_000))
    assert written(batch, "csv").decode().split() == ["n", *map(str, range(40_000))]


def test_a_table_lines_up():
    assert written(BATCH, "table").decode().splitlines() == [
        "                  id  name",
        "--------------------  ----",
        "18446744073709551615  日本",
        "                   1",
        "                   2  NULL",
        "",
        "Limits:",
        "- Not all.",
    ]
    assert b"(no rows)" in written(BATCH.slice(0, 0), "table")
    assert b"\x1b[1m" in written(BATCH, "table", colour=True)


@pytest.mark.parametrize("width", [0, 10, 60])
def test_a_narrow_terminal_cuts_nothing(width):
    words = [f"word{number}" for number in range(20)]
    text = written(result({"name": ["n" * 30], "note": [" ".join(words)]}), "table", width=width).decode()
    assert text.split()[4:] == ["n" * 30, *words]
    assert (max(map(len, text.splitlines())) <= width) == (width == 60)


def test_users_text_stays_text_in_names_values_and_limitations():
    text = "\x1b[2J[red]|<b>*a*\nb"
    shown = "\\x1b[2J[red]|<b>*a*\\nb"
    batch = result({text: [text]}, text)
    assert written(batch, "table").decode().count(shown) == 3
    html = MarkdownIt("commonmark").enable("table").render(written(batch, "markdown").decode())
    for tag in ("th", "td", "li"):
        assert f"<{tag}>{shown.replace('<b>', '&lt;b&gt;')}</{tag}>" in html


def test_repeated_column_names_lose_no_column():
    batch = with_metadata(pa.record_batch([[1], [2]], names=["a", "a"]), "sql", {}, [])
    assert json.loads(written(batch, "json"))["rows"] == [{"a": 1, "a_1": 2}]
    assert pq.ParquetFile(io.BytesIO(written(batch, "parquet"))).read().to_pylist() == [{"a": 1, "a_1": 2}]


def test_parquet_names_the_column_that_it_cannot_hold():
    out = io.BytesIO()
    batch = result({"n": [1], "gap": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})
    with pytest.raises(InvalidTypeError, match=r"'gap'.*--format arrow"):
        write(batch, "parquet", out)
    assert not out.getvalue()


def test_an_unknown_format_lists_the_known():
    with pytest.raises(InvalidInputError, match="table, json"):
        written(BATCH, "xml")


def check_every_format(batch):
    batch = with_metadata(batch, "sql", {}, [])
    for format in set(FORMATS) - {"parquet"}:
        assert written(batch, format)
    rows, sliced = (json.loads(written(part, "json"))["rows"] for part in (batch, batch.slice(1)))
    assert len(rows) == batch.num_rows
    assert sliced == rows[1:]


def test_every_duckdb_type_can_be_printed():
    with duckdb.connect() as connection:
        check_every_format(connection.sql("FROM test_all_types()").to_arrow_reader().read_next_batch())


def test_every_arrow_type_can_be_printed(corpus):
    paths = sorted(corpus.glob("arrow/cpp-*/*.arrow_file"))
    assert paths
    for path in paths:
        for batch in pa.ipc.open_file(path).read_all().to_batches():
            if batch.num_rows:
                check_every_format(batch)
