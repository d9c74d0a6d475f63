"""Formats are told apart by content."""

import gzip
import os

import pyarrow as pa
import pytest

from pipewhy_arrow.formats.sniff import sniff

EVENT = '{"eventTime": "2024-01-01T00:00:00Z", "job": {"namespace": "n", "name": "j"}}'
VERSION = '"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/%s/v5.json"}'
CASES = [
    ("openlineage", EVENT),
    ("openlineage", f"[\r\n{EVENT}]"),
    ("openlineage", f"oops\n{EVENT}\n"),
    ("openlineage", EVENT[:30]),
    ("dbt", "{%s}" % (VERSION % "run-results")),
    ("dbt", '{"child_map": {"' + "x" * 2**20 + '": []}, ' + VERSION % "manifest" + "}"),
    ("prov", '{"prefix": {"ex": "http://example.org/"}, "entity": {"ex:a": {"eventTime": 1}}}'),
    ("prov", "// note\ndocument\n  entity(a)\nendDocument"),
    ("prov", "# note\n@prefix prov: <http://www.w3.org/ns/prov#> ."),
    ("sql", "/* a */ -- b\n(select 1)"),
    (None, "{%s}" % (VERSION % "sources")),
    (None, '{"type": "object", "properties": {"eventTime": {}}}'),
    (None, "from pathlib import Path"),
    (None, "id,name\n1,select"),
    (None, ""),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("expected", "text"), CASES, ids=range(len(CASES)))
def test_texts(tmp_path, expected, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert sniff(tmp_path / "file") == expected


def test_an_arrow_file_whose_name_is_not_utf_8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    with path.open("wb") as file, pa.ipc.new_file(file, pa.schema([], {"pipewhy.kind": "lineage_payload"})):
        pass
    assert sniff(path) == "arrow"


def test_a_gzip_that_is_cut_short_is_still_events(tmp_path):
    (tmp_path / "file").write_bytes(gzip.compress(f"{EVENT}\n".encode() * 99)[:-12])
    assert sniff(tmp_path / "file") == "openlineage"


@pytest.mark.parametrize("format", ["openlineage", "prov"])
def test_the_corpus(corpus, format):
    files = [
        path for path in (corpus / format).rglob("*") if path.suffix in (".json", ".jsonl", ".provn", ".ttl")
    ]
    assert files
    assert [str(path) for path in files if sniff(path) != format] == []
