import json
from pathlib import Path

import pytest

from pipewhy_arrow.formats.openlineage.facets import FacetReader
from pipewhy_arrow.schema.ledger_codes import Weakness

CASES = json.loads((Path(__file__).parents[2] / "fixtures/openlineage/secrets.json").read_text())


def kept(facet):
    reader = FacetReader()
    weak = reader.read("run", json.dumps({"custom": facet}).encode()).weak
    ((_, content),) = reader.kept
    return content, Weakness.SECRET_DROPPED in weak


@pytest.mark.parametrize("facet", CASES["hidden"], ids=str)
def test_a_secret_is_dropped_and_that_is_said(facet):
    content, said = kept(facet)
    assert "hunter2" not in content
    assert said
    assert json.loads(content).keys() == facet.keys()


@pytest.mark.parametrize("facet", CASES["unchanged"], ids=str)
def test_what_only_sounds_secret_is_kept(facet):
    content, said = kept(facet)
    assert (json.loads(content), said) == (facet, False)
