import csv
import gzip
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.reading import captured, failure, rows

CASES = tomllib.loads((Path(__file__).parents[2] / "fixtures/sources/csv.toml").read_text("utf-8"))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("case", CASES["same"])
def test_ways_to_save_one_table(saved, case):
    assert rows(saved(CASES["same"][case])) == [{"id": 1, "name": "Café"}, {"id": 2, "name": "a,b"}]


@pytest.mark.parametrize("case", CASES["refused"])
def test_a_refusal_names_its_cause(saved, case):
    text, cause = CASES["refused"][case]
    assert cause in failure(saved(text))


@pytest.mark.parametrize("case", CASES["types"])
def test_a_type_holds_every_value(saved, case):
    cells, expected = CASES["types"][case]
    table = captured(saved("id,value\n" + "".join(f"1,{cell}\n" for cell in cells)))
    assert (table.row_count, table.columns[1].data_type) == (len(cells), expected)


def test_null_and_empty_text_differ(saved):
    assert [row["b"] for row in rows(saved('a,b\n1,\n2,""\n3,null\n'))] == [None, "", "null"]


def test_the_last_row_of_the_last_file_can_decide_a_type(saved, tmp_path):
    saved("id\n1\n", "t/1.csv")
    saved("id\n" + "2\n" * 70_000 + "x\n", "t/2.csv")
    table = captured(tmp_path)
    assert (table.row_count, table.columns[0].data_type) == (70_002, "text")


def test_blank_and_repeated_names(saved):
    table = captured(saved(",a,a,A\n"))
    assert (table.row_count, [column.name for column in table.columns]) == (0, ["column0", "a", "a#2", "A"])


@pytest.mark.parametrize(("encoding", "before"), [("cp1252", 0), ("cp1252", 50_000)])
def test_other_encodings_are_refused(saved, encoding, before):
    assert "not UTF-8" in failure(saved(("a,b\n" + "1,x\n" * before + "2,Café\n").encode(encoding)))


def test_gzip_is_read_only_when_whole(saved):
    packed = gzip.compress(b"id\n" + b"1\n" * 70_000)
    assert captured(saved(packed, "t.csv.gz")).row_count == 70_000
    for size in (len(packed) // 2, len(packed) - 1):
        assert "truncated" in failure(saved(packed[:size], "t.csv.gz"))


CELLS = st.text(',;|\t"\n\\# é1').map("x{}".format)


@given(st.lists(st.fixed_dictionaries({"a": CELLS, "b": CELLS}), max_size=4), st.sampled_from(",;|\t"))
def test_what_python_writes_is_read_back(tmp_path, written, delimiter):
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["a", "b"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(written)
    assert rows(tmp_path) == written


ENDINGS = st.sampled_from(["\n", "\r\n", "\r", "\n  \n", "\r\n \t\r\n"])
LINES = st.lists(st.tuples(st.text(',"\r\n x').map("x{}".format), ENDINGS), min_size=1, max_size=4)


@given(ENDINGS, LINES)
def test_line_endings_and_lines_of_spaces_change_no_value(tmp_path, first, lines):
    body = "".join('5" pipe,"{}"{}'.format(cell.replace('"', '""'), ending) for cell, ending in lines)
    (tmp_path / "t.csv").write_bytes(f"a,b{first}{body}".encode())
    assert rows(tmp_path) == [{"a": '5" pipe', "b": cell} for cell, _ in lines]
