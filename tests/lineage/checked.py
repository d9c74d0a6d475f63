"""One edge from artifact 1 to artifact 2, with what a check of it needs."""

from decimal import Decimal

import pyarrow as pa

from pipewhy_arrow.capture.observe import observe
from pipewhy_arrow.lineage.checks import TransformRule
from pipewhy_arrow.lineage.evidence import Evidence
from pipewhy_arrow.lineage.transform_check import check_transform
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.contract_codes import EvidenceKind
from tests.capture.observed import data_context
from tests.lineage.graphs import EVIDENCE, TRANSFORM, index_of

EDGE = NULL_ID - 1
RULE = TransformRule(TRANSFORM, "v1")
CENTS = pa.table({"id": [1, 2], "amount": [250, -7]})
DOLLARS = pa.table({"id": [2, 1], "amount": [Decimal("-0.07"), Decimal("2.50")]})
INCOMPLETE = {"complete": False, "diagnostics": ("the log was cut",)}


def evidence(**fields):
    usual = {"evidence_id": EVIDENCE, "kind": EvidenceKind.DECLARED, "producer": "dbt"}
    return Evidence(**usual | {"source_version": "v1", "complete": True} | fields)


def one_edge(relation, **context):
    return index_of([1, 2], [(1, 2, relation)], **context).graph


def transformed(cents=CENTS, dollars=DOLLARS, /, mode="unordered", **arguments):
    seen = observe(data_context(mode=mode), {1: cents, 2: dollars}, retain=True)
    usual = {"graph": one_edge(1), "observations": seen.observations, "edge_id": EDGE, "rule": RULE}
    usual |= {"source": seen.records[1], "target": seen.records[2], "evidence": evidence()}
    return check_transform(**usual | arguments)


def decimals(coefficients, data_type):
    """Built from bytes, because pyarrow converts no Decimal to a scale far from the precision."""
    data = b"".join(
        (each or 0).to_bytes(data_type.byte_width, "little", signed=True) for each in coefficients
    )
    valid = pa.array([each is not None for each in coefficients], pa.bool_()).buffers()[1]
    return pa.Array.from_buffers(data_type, len(coefficients), [valid, pa.py_buffer(data)])


def verdict(result):
    return f"{result.status.name} {result.reason.name}"
