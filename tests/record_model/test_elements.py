"""Every element, function and artifact of the record model, produced by commands and read from its view."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.cli.main import main
from pipewhy_arrow.history.ledger import read_ledger
from pipewhy_arrow.schema.codes import DocumentKind
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from tests.pipelines import shop
from tests.record_model import assertions, assurance, exchange, governance, identity
from tests.record_model.documents import is_intact

MODEL = Path(__file__).parents[3] / "shared/spec/lineage-record-model.md"
FUNCTIONS = {
    "assert-lineage-edge": "lineage assert",
    "resolve-lineage-node": "lineage resolve",
    "traverse-lineage": "trace",
    "analyse-change-impact": "impact",
    "validate-lineage-instance": "lineage validate",
    "measure-lineage-coverage": "lineage coverage",
    "supersede-lineage-assertion": "lineage supersede",
    "export-lineage-payload": "lineage export",
    "apply-lineage-disposition": "lineage dispose",
}
ELEMENTS = defaultdict(list)
for table in LEDGER_TABLES:
    for column in table.columns:
        for element in column.elements:
            ELEMENTS[element].append((table.kind.removeprefix("ledger_"), column.plain_name or column.name))


def sound_documents(pipeline):
    documents = pipeline.query("SELECT document_id, kind, subject, sequence, name FROM documents")
    ledger = read_ledger(pipeline.root).ledger
    return {
        kind
        for document_id, kind, subject, sequence, name in documents
        if name == f"{kind}:{subject}:{sequence}" and is_intact(ledger, document_id)
    }


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    pipeline = shop(tmp_path_factory.mktemp("elements"))
    pipeline.scan()
    pipeline.sound = set()
    for area in (governance, assertions, identity, assurance, exchange):
        area.produce(pipeline)
        # After each area, since the last one erases text that earlier documents hold.
        pipeline.sound |= sound_documents(pipeline)
    return pipeline


def test_the_counts():
    assert (len(ELEMENTS), len(FUNCTIONS), len(DocumentKind)) == (92, 9, 12)


@pytest.mark.skipif(not MODEL.exists(), reason="the published model is not beside this checkout")
def test_the_names_are_the_published_ones():
    text = MODEL.read_text(encoding="utf-8")
    assert set(ELEMENTS) == set(re.findall(r"^- Element `([^`]+)`", text, re.MULTILINE))
    assert set(DocumentKind) == set(re.findall(r"\*\*Artifact `([^`]+)`", text))
    assert set(FUNCTIONS) == set(re.findall(r"^### ([a-z]+-[a-z-]+)$", text, re.MULTILINE))


@pytest.mark.parametrize("command", FUNCTIONS.values())
def test_a_function_is_a_command_and_a_method(command):
    found = main
    for word in command.split():
        found = found.commands[word]
    assert found.help
    assert callable(getattr(Workspace, command.replace(" ", "_")))


def test_every_element_is_read_back_with_a_value(pipeline):
    known = """SELECT '{}' FROM {} WHERE "{}"::VARCHAR NOT IN ('', '[]', 'UNKNOWN')"""
    queries = [known.format(element, *place) for element, places in ELEMENTS.items() for place in places]
    assert {element for (element,) in pipeline.query(" UNION ".join(queries))} == set(ELEMENTS)


def test_every_artifact_is_issued_with_its_serial_name_and_digest(pipeline):
    assert pipeline.sound == set(DocumentKind)
