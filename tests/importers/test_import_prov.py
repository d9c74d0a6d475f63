"""PROV documents, from a file to the ``assertions`` view."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.importers.prov import take
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.workspace.workspace import Workspace

FIXTURES = Path(__file__).parents[2] / "fixtures" / "prov"
EX = "https://example.org/"


def provn(folder: Path, statements: str) -> Path:
    path = folder / "document.provn"
    path.write_text(f"document\ndefault <{EX}>\n{statements}\nendDocument\n", encoding="utf-8")
    return path


def imported(root: Path, *paths: Path):
    root.mkdir(exist_ok=True)
    (root / "pipewhy.toml").touch()
    with edit_ledger(root) as opened:
        return take(opened, paths)


def rows(root: Path, columns: str = "DISTINCT source_name, target_name"):
    found = Workspace(root).sql(f"SELECT {columns} FROM assertions ORDER BY ALL").batch.to_pylist()
    return [list(row.values()) for row in found]


def test_every_document_of_the_corpus_gives_its_edges(corpus, tmp_path):
    expected = json.loads((corpus / "expected.json").read_text(encoding="utf-8"))
    cases = {key: case for key, case in expected.items() if key.startswith("prov/") and "edges" in case}
    assert cases
    for key, case in cases.items():
        for path in sorted((corpus / key).iterdir()):
            root = tmp_path / path.name
            lines = imported(root, path)
            assert "REJECTED" not in {line.outcome for line in lines}, lines
            assert (rows(root) if lines[0].added else []) == case["edges"], path


@pytest.mark.parametrize("name", ["report.provn", "report.json", "report.ttl"])
def test_a_derivation_keeps_its_activity_agents_and_time_however_the_file_is_saved(name, tmp_path):
    (first,) = imported(tmp_path, FIXTURES / name)
    assert (first.outcome, first.added) == ("TAKEN", 2)
    ledger = read_ledger(tmp_path).ledger
    draft, report = sorted(details(ledger, np.arange(2)).to_pylist(), key=lambda row: not row["activity"])
    assert (draft["activity"], draft["plan"], draft["method"]) == (f"{EX}write", f"{EX}script", "DECLARED")
    assert (draft["agents"], draft["on_behalf_of"]) == ([f"{EX}analyst"], [f"{EX}finance"])
    assert draft["event_at"] == datetime(2026, 3, 1, 9, tzinfo=UTC)
    assert (report["attributed_to"], report["event_at"]) == ([f"{EX}finance"], None)

    text = (FIXTURES / name).read_text(encoding="utf-8")
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
        assert [(line.outcome, line.added) for line in imported(tmp_path, tmp_path / name)] == [("TAKEN", 0)]
    assert rows(tmp_path) == [[f"{EX}données", f"{EX}draft"], [f"{EX}draft", f"{EX}report"]]


def test_import_takes_what_it_can_and_judges_no_constraint(tmp_path):
    statements = """entity(a) activity(a) wasDerivedFrom(a, a) wasGeneratedBy(a, -, 2026-01-01T00:00:00)
        wasDerivedFrom(b a)
        wasDerivedFrom(c, -) used(x, d, -) wasGeneratedBy(e, x, -) hadMember(c, -)"""
    (tmp_path / "cut.json").write_text('{"entity": {')
    cut, *lines = imported(tmp_path, tmp_path / "cut.json", provn(tmp_path, statements))
    assert cut.outcome == "REJECTED"
    assert [line.position for line in lines if line.outcome == "REJECTED"] == ["line 4"]
    weak = " ".join(line.reason for line in lines if line.outcome == "WEAK")
    assert all(part in weak for part in ("lacks an end", "no derivation", "no zone offset", "hadMember"))
    assert rows(tmp_path) == [[f"{EX}a", f"{EX}a"]]
    assert details(read_ledger(tmp_path).ledger, np.arange(1))["event_at"].to_pylist() == [None]


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "prov", None)
    with pytest.raises(ConfigError, match=r"pip install .*\[prov\]"):
        imported(tmp_path, FIXTURES / "report.provn")
