"""``lineage validate FILE``, which needs no workspace."""

import json

import pytest
from click.testing import CliRunner

from pipewhy_arrow.cli.lineage_governance import validate
from pipewhy_arrow.formats.prov.records import FAMILIES
from pipewhy_arrow.schema.errors import FormatError, NotFoundError
from pipewhy_arrow.workspace.workspace import Workspace
from tests.importers.test_import_prov import EX, FIXTURES, provn

CASES = [line.split(" | ") for line in (FIXTURES / "constraints.txt").read_text().splitlines()[1:]]
TURTLE = "@prefix prov: <http://www.w3.org/ns/prov#> . @prefix : <https://example.org/> .\n"


def broken(path):
    answer = Workspace().lineage_validate(path)
    assert answer.exit_code == bool(answer.batch.num_rows)
    return set(answer.batch["rule"].to_pylist())


@pytest.mark.parametrize(("rules", "statements"), CASES)
def test_a_document_breaks_exactly_its_rules(rules, statements, tmp_path):
    assert broken(provn(tmp_path, statements)) == set(rules.split()) - {"valid"}


def test_every_rule_has_a_case():
    assert {rule for rules, _ in CASES for rule in rules.split()} == {"valid", *FAMILIES}


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (":a a prov:Entity, prov:Activity .", {"entity-activity-disjoint"}),
        (":x prov:qualifiedUsage :u . :u prov:entity :a, :b .", {"key-properties"}),
        (":g a prov:Generation ; prov:activity :x .", {"required-argument"}),
        (
            ":a prov:wasDerivedFrom [ a prov:Entity ] ; prov:qualifiedInfluence [ prov:agent :analyst ] .",
            set(),
        ),
        (":one { :a a prov:Entity } :two { :a a prov:Activity }", set()),
    ],
)
def test_turtle(text, rules, tmp_path):
    (tmp_path / "a.ttl").write_text(TURTLE + text)
    assert broken(tmp_path / "a.ttl") == rules


def test_the_corpus_gets_its_verdicts(corpus):
    expected = json.loads((corpus / "expected.json").read_text(encoding="utf-8"))
    cases = {key: case for key, case in expected.items() if case.get("valid") is not None}
    wrong = [key for key, case in cases.items() if bool(broken(corpus / key)) == case["valid"]]
    assert len(wrong) < 0.05 * len(cases)
    assert not [key for key in wrong if cases[key].get("w3c_case")]


def test_the_command_names_the_rule_and_the_bundle_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = provn(tmp_path, "bundle one entity(a) activity(a) endBundle")
    result = CliRunner().invoke(validate, [path.name, "--format", "csv"])
    assert result.exit_code == 1
    assert all(part in result.stdout for part in ("entity-activity-disjoint", f"{EX}a", f"{EX}one"))
    assert CliRunner().invoke(validate, [str(FIXTURES / "report.json")]).exit_code == 0
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x00\xff\x00",
        b"document entity(",
        b"document entity(ex:undeclared) endDocument",
        b'{"entity": {"a": 7}}',
        b'{"entity": {"a": ' + b"[" * 100_000,
        TURTLE.encode() + b":a :b",
        TURTLE.encode() + b":a :b :c .",
        TURTLE.encode() + b":a :b " + b"[ :b " * 100_000,
        TURTLE.encode() + b':a prov:generatedAtTime "Monday" .',
    ],
    ids=lambda content: repr(content[-20:]),
)
def test_an_unreadable_file_is_an_error_and_no_verdict(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(FormatError):
        broken(tmp_path / "file")


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(NotFoundError):
        broken(tmp_path / "absent.provn")


def test_events_are_judged_by_the_ledgers_rules(tmp_path):
    def event(made: str) -> str:
        source, target = (
            {"namespace": "db", "name": "t", "facets": {"version": {"datasetVersion": version}}}
            for version in ("1", made)
        )
        run = {"runId": "0190a1b2-0000-7000-8000-000000000001"}
        when = {
            "eventType": "COMPLETE",
            "eventTime": "2026-01-01T00:00:00Z",
            "producer": "https://example.org",
        }
        job = {"namespace": "jobs", "name": "load"}
        return json.dumps({**when, "run": run, "job": job, "inputs": [source], "outputs": [target]})

    path = tmp_path / "events.jsonl"
    for text, rules in (
        (event("2"), set()),
        (event("1"), {"version-cycle"}),
        (event("2") + '\n{"eventType": ', {"rejected-record"}),
    ):
        path.write_text(text)
        assert broken(path) == rules
