import doctest
import re
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.metadata import Limitation, with_metadata
from pipewhy_arrow.schema.result import Answer, ArrowResult


def answer(columns, names, *messages, kind="things"):
    limitations = [Limitation("A", message) for message in messages]
    return Answer(with_metadata(pa.record_batch(columns, names), kind, {}, limitations), Outcome.FOUND)


def shown(result, tag):
    """The text of each such element, as a parser that forgives nothing reads it."""
    return ["".join(each.itertext()) for each in ElementTree.fromstring(result._repr_html_()).iter(tag)]


def test_the_first_rows_are_shown_with_the_count_of_the_rest_and_the_limitations():
    result = answer([pa.array(range(1500))], ["n"], "One.", "Two.")
    assert shown(result, "td") == [str(n) for n in range(20)]
    assert shown(result, "p")[1].startswith("1,480 more rows not shown.")
    assert shown(result, "li") == ["One.", "Two."]
    assert repr(result) == "<Answer: things, 1,500 rows, 1 column, exit_code=FOUND, 2 limitations>"


@pytest.mark.parametrize("rows", [0, 20])
def test_a_table_that_fits_is_not_said_to_be_cut(rows):
    result = answer([pa.array(range(rows), pa.int8())] * 2, ["n", "n"], "One.")
    assert (shown(result, "th"), len(shown(result, "td"))) == (["n", "n"], 2 * rows)
    assert (shown(result, "p")[1:], shown(result, "li")) == (["Limits"], ["One."])


def test_text_stays_text():
    text, visible = '<b a="1">&amp;\x1b\u202e\n', '<b a="1">&amp;\\x1b\\u202e\\n'
    result = answer([pa.array([text]), pa.array([{text: [text]}])], [text, "b"], text, kind=text)
    assert shown(result, "td") == [visible, f"{{{visible}: [{visible}]}}"]
    assert (shown(result, "th")[0], *shown(result, "li"), *shown(result, "b")) == (visible, visible, "Limits")
    assert visible in repr(result)


CASES = [
    (pa.uint64(), 2**64 - 1, "18446744073709551615"),
    (pa.float32(), 0.1, "0.1"),
    (pa.decimal128(12, 2), Decimal("2.50"), "2.50"),
    (pa.bool_(), True, "true"),
    (pa.string_view(), "", ""),
    (pa.large_string(), "a" * 301, "a" * 300 + "…"),
    (pa.binary(2), b"\x00\xff", "0x00ff"),
    (pa.uuid(), UUID(int=1).bytes, str(UUID(int=1))),
    (pa.date32(), 3_000_000, "10183-09-21"),
    (pa.timestamp("ns", "No/Zone"), 1, "1970-01-01T00:00:00.000000001Z"),
    (pa.list_(pa.timestamp("s")), [2**40, None], "[36812-02-20T00:36:16, NULL]"),
    (pa.list_(pa.int8()), [1] * 12, "[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, … 2 more]"),
    (pa.struct([("a", pa.int8()), ("a", pa.int8())]), (1, 2), "{a: 1, a: 2}"),
    (pa.map_(pa.int8(), pa.string()), [(1, "a")], "[{key: 1, value: a}]"),
    (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
    (pa.run_end_encoded(pa.int32(), pa.int8()), 1, "1"),
]


@pytest.mark.parametrize(("kind", "value", "expected"), CASES, ids=[str(case[0]) for case in CASES])
def test_a_value_and_a_null(kind, value, expected):
    result = answer([pa.array([None, value, None], kind).slice(1)], ["a"])
    assert (shown(result, "td"), shown(result, "i")) == ([expected, "NULL"], ["NULL"])


def test_every_arrow_type_is_shown(corpus):
    files = sorted((corpus / "arrow/cpp-21.0.0").glob("*.arrow_file"))
    assert files
    for file in files:
        for batch in pa.ipc.open_file(file).read_all().to_batches():
            cells = shown(Answer(with_metadata(batch, "things", {}, [])), "td")
            assert len(cells) == min(batch.num_rows, 20) * batch.num_columns, file.name


def test_every_result_of_the_python_page_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    names = {}
    exec(doctest.script_from_examples("\n".join(re.findall(r"```pycon\n(.*?)```", page, re.DOTALL))), names)
    results = {type(each): each for each in names.values() if isinstance(each, ArrowResult)}
    assert len(results) > 10
    for result in results.values():
        assert shown(result, "th") == result.batch.schema.names
        assert len(shown(result, "li")) == len(result.limitations)
        assert len(repr(result)) < 200
    assert "status=FAIL, reason=DIFFERENT" in repr(names["copy"])
