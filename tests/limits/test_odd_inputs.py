"""Inputs within the limits that once ended in a traceback, or took for ever."""

import json

import pyarrow as pa
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.formats.dbt.artifacts import load_manifest
from pipewhy_arrow.formats.dbt.profile import read_project
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.words import words
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.secrets import mask_name, mask_sql, mask_text, mask_uri
from tests.limits.capped import capped
from tests.limits.readers import batch_at, encoded, manifest_of, saved, with_its_digest, workspace


def with_cells(batch, name, value):
    """``value`` wherever the column is not null. ``parent_id`` gets it on every node."""
    filled = batch["artifact_id" if name == "parent_id" else name]
    cells = pa.array([None if cell is None else value for cell in filled.to_pylist()], batch[name].type)
    return batch.set_column(batch.schema.get_field_index(name), name, cells)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda batch: batch.drop_columns("source_id"), "column source_id"),
        (lambda batch: batch.drop_columns("holds").append_column("holds", batch["name"]), "column holds"),
        (lambda batch: batch.slice(1), "a node that it lacks"),
        (lambda batch: with_cells(batch, "source_id", None), "a node that it lacks"),
        (lambda batch: with_cells(batch, "artifact_id", 0), "repeated"),
        (lambda batch: with_cells(batch, "kind", "OTHER"), "unknown kind"),
        (lambda batch: with_cells(batch, "parent_id", 0), "has parts"),
    ],
)
def test_an_unsound_export_is_rejected_although_its_digest_matches(samples, tmp_path, change, words):
    data = encoded(with_its_digest(change(batch_at(samples / "lineage.arrow"))))
    (line,) = workspace(tmp_path).lineage_import(saved(tmp_path / "theirs", data)).batch.to_pylist()
    assert (line["outcome"], words in line["reason"]) == ("REJECTED", True), line


def test_half_a_surrogate_pair_in_a_manifest_is_replaced(tmp_path):
    path = saved(tmp_path / "m.json", json.dumps(manifest_of(t="'\ud800 \U0001f600 \\ud800 \udc00'")))
    assert load_manifest(path, "m").nodes["model.p.t"].compiled == "'\ufffd \U0001f600 \\ud800 \ufffd'"


@pytest.mark.parametrize(
    "line",
    [
        "a: !!bool maybe",
        "a: !!timestamp x",
        "a: !!int ''",
        'target-path: "a\\0"',
        "target-path: '{{" + "(" * 2000 + "}}'",
    ],
)
def test_odd_yaml_is_refused(tmp_path, line):
    saved(tmp_path / "dbt_project.yml", line)
    with pytest.raises(FormatError):
        read_project(tmp_path)


def test_conditions_and_work_on_text_are_still_rendered(tmp_path):
    text = "{{ 'A-b'.lower() | replace('-', '_') ~ 'c/d'.split('/')[-1] }}"
    path = "{% if var('a', 'x') in ['x'] %}" + text + "{% endif %}"
    saved(tmp_path / "dbt_project.yml", f'target-path: "{path}"')
    assert read_project(tmp_path).manifest.parent.name == "a_bd"


def repetitions():
    tables = [f"t{number}" for number in range(1000)]
    return [
        "".join(words("/* " * 40_000, "duckdb")).count("*") == 40_000,
        mask_uri("://a:" * 50_000 + " b://c:d@e").endswith("b://c:***@e"),
        mask_name("@ " + ":thin:a/" * 20_000).startswith("@"),
        len(Parser({}).parse(f"DROP TABLE {', '.join(tables)}", "duckdb").statements) == len(tables),
        len(Parser({}).parse(" UNION ".join(f"FROM {name}" for name in tables), "duckdb").inputs)
        == len(tables),
    ]


def test_repetition_does_not_multiply_the_work():
    assert all(capped(repetitions, seconds=5))


def deep_values(folder):
    nested = json.loads("[" * 200 + "]" * 200)
    event = saved(
        folder / "event",
        json.dumps({"eventType": "START", "job": {"name": "j", "facets": {"a": {"token_": nested}}}}),
    )
    sql = saved(folder / "t.sql", "SELECT " + "(" * 30 + "x" + ")" * 30 + " FROM a")
    lines = workspace(folder).lineage_import(event, sql).batch.to_pylist()
    saved(folder / "t.jsonl", '{"a": ' + "[" * 200_000 + "]" * 200_000 + "}")
    saved(folder / "pipewhy.toml", '[[sources]]\nuri = "t.jsonl"')
    return {line["outcome"] for line in lines}, Workspace(folder).scan().exit_code


def test_the_nesting_that_is_promised_is_read(tmp_path):
    assert capped(deep_values, tmp_path) == ({"TAKEN", "WEAK"}, 0)


@pytest.mark.parametrize(
    "name", ["password", "passwd", "api_key", "AccountKey", "private_key", "sig", "my_token"]
)
def test_the_config_sql_and_events_agree_on_what_is_secret(name):
    uri = f"https://host/a?x=1&{name}=hunter2"
    shown = [mask_uri(uri), mask_sql(f"FROM '{uri}'", "duckdb"), mask_name(uri), mask_text(uri)]
    assert all(f"x=1&{name}=***" in each for each in shown), shown
