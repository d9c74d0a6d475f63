import gzip
import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.sources.dataset import SourceOptions, TextOptions
from pipewhy_arrow.sources.listing import open_source
from tests.pipelines import Pipeline
from tests.sources.reading import failure_of, rows, rows_of

CASES = tomllib.loads((Path(__file__).parents[2] / "fixtures/sources/text_options.toml").read_text("utf-8"))


def opened(path, last=None, **options):
    pins = {"t": {"v": last} if last else {}}
    return open_source(str(path), Path(), SourceOptions(text=TextOptions(**options), last_types=pins.get))


@pytest.mark.parametrize("name", CASES)
def test_options_and_kept_types(tmp_path, name):
    case = CASES[name]
    extension = "csv" if "csv" in case else "jsonl"
    (tmp_path / f"t.{extension}").write_bytes(case[extension].encode())
    with opened(tmp_path, case.get("last"), **case.get("options", {})) as [dataset]:
        if "error" in case:
            assert case["error"] in failure_of(dataset)
        else:
            kind = canonical_type(dataset.open().schema.field("v").type)
            assert [kind, *(str(row["v"]) for row in rows_of(dataset))] == case["read"]


@pytest.mark.parametrize(("name", "text"), [("t.csv.gz", "v\n5 €\n"), ("t.ndjson.gz", '{"v": "5 €"}\n')])
@pytest.mark.parametrize(
    ("saved", "option"), [("cp1252", "cp1252"), ("utf-16", None), ("utf-8-sig", "cp1252")]
)
def test_encodings(tmp_path, name, text, saved, option):
    (tmp_path / name).write_bytes(gzip.compress(text.encode(saved)))
    with opened(tmp_path, encoding=option) as [dataset]:
        assert rows_of(dataset) == [{"v": "5 €"}]


def test_skipped_lines_are_counted(tmp_path):
    (tmp_path / "t.csv").write_bytes(b'Report\r\n\r\nk,v\r\n1,"a\r\n\r\nb"\r\n\r\n,\r\n2,c\r\n,\r\n\r\n')
    with opened(tmp_path) as [dataset]:
        assert [row["k"] for row in rows_of(dataset)] == [1, 2]
        assert [note.message for note in dataset.notes] == [
            "Skipped in t.csv: title lines: 1, blank lines: 3, rows of bare delimiters: 2."
        ]


@pytest.mark.parametrize("text", ["k\n1\n", "k,\n1,\n", "k,,\n1,,\n"])
def test_an_empty_column_that_the_last_scan_recorded_stays(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    options = SourceOptions(last_types=lambda name: {"k": "integer", "column1": "null"})
    with open_source("t.csv", tmp_path, options) as [dataset]:
        assert rows_of(dataset) == [{"k": 1, "column1": None}]


def test_a_folder_may_mix_formats_and_hold_an_empty_part(tmp_path):
    (tmp_path / "t").mkdir()
    for name, text in {"1.csv": "v\n1\n", "2.jsonl": "", "3.jsonl": '{"v": 1.5}'}.items():
        (tmp_path / "t" / name).write_text(text)
    assert rows(tmp_path) == [{"v": 1.0}, {"v": 1.5}]


TEXTS = st.text('"\\1-e.,:{[\n é').map("x{}".format)
OBJECTS = st.fixed_dictionaries({"a": TEXTS, "1": st.integers(-(10**37), 10**37), "'\"": TEXTS})


@settings(max_examples=20)
@given(st.lists(OBJECTS, min_size=1, max_size=4))
def test_what_python_dumps_is_read_back(tmp_path, written):
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, written)))
    assert rows(tmp_path) == written


def test_a_type_outlives_a_failed_scan_until_the_config_changes_it(tmp_path):
    (tmp_path / "t.csv").write_text("k,v\n1,5\n2,6\n")
    pipeline = Pipeline(tmp_path, '[[sources]]\nuri = "t.csv"\n')
    pipeline.scan()
    (tmp_path / "t.csv").write_text("k,v\n1,5\n2,n/a\n")
    for _ in range(2):
        assert "on line 3, the value of 'v'" in " ".join(pipeline.run("scan").output.split())
    config = tmp_path / "pipewhy.toml"
    config.write_text(config.read_text().replace('"t.csv"', '"t.csv"\ntypes = { v = "VARCHAR" }'))
    assert "Cannot read" not in pipeline.run("scan").output
    assert pipeline.query("SELECT count(*) FROM observations WHERE data_type = 'text'") == [(1,)]
