"""Take cell values out of a bundle: samples, patterns, partition values, and text that may quote them."""

import re
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.editing import (
    WITHHELD,
    Tables,
    column,
    replaced,
    reworded,
    with_columns,
    with_items,
)
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.exchange.extract import without
from pipewhy_arrow.schema.codes import NodeKind, Unbuilt
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation

NO_VALUES: Final = Limitation(
    LimitationCode.NO_VALUES,
    "Cell values are left out: sample rows, patterns, partition values, "
    "and the text of read errors and incident notes.",
)

_UNREAD: Final = "it could not be read; the error is left out, as it may quote values"
_QUOTING: Final[dict[str, str]] = {
    LimitationCode.LINES_SKIPPED: "Some lines of a file were skipped.",
    LimitationCode.EVENTS_REJECTED: "Some lineage events were rejected.",
}
"""The limitations that quote a file or its path, each with what it says without that."""


def without_values(tables: Tables, bare: Mask, owners: Positions) -> Tables:
    """Without the values of the ``bare`` artifacts. Both arrays are by artifact ID.

    A partition is named by its number among the workspace's, which later exports keep.
    """
    nodes, seen, events = tables["nodes"], tables["observations"], tables["incident_events"]
    is_partition = np.asarray(pc.equal(nodes["kind"], NodeKind.PARTITION.name.lower()))
    numbers = pc.binary_join_element_wise("partition", pa.array(np.cumsum(is_partition)).cast(TEXT), " ")
    ids = column(seen, "artifact_id")
    changed = {
        "findings": _findings(tables["findings"], nodes, bare, owners, numbers),
        "nodes": with_columns(nodes, name=replaced(nodes["name"], is_partition & bare, numbers)),
        "observations": with_columns(
            seen,
            partition=replaced(seen["partition"], bare.take(ids), numbers.take(ids)),
            error=replaced(seen["error"], bare.take(ids), _UNREAD),
        ),
        "incident_events": with_columns(
            events, note=without(events["note"], bare.take(column(events, "artifact_id")))
        ),
    }
    return {name: reworded(batch, limitation=_unquoted) for name, batch in (tables | changed).items()}


def renamed_parts(
    findings: pa.RecordBatch,
    name: str,
    nodes: pa.RecordBatch,
    kind: NodeKind,
    owners: Positions,
    gone: Mask,
    stand_ins: pa.Array,
) -> pa.ListArray:
    """A column that lists parts by name, with each part's stand-in in the rows that are ``gone``."""
    lists = findings[name]
    rows, items = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
    parts = np.flatnonzero(np.asarray(pc.equal(nodes["kind"], kind.name.lower())))
    known = _full(owners.take(parts), nodes["name"].take(parts))
    found = pc.index_in(_full(owners.take(column(findings, "artifact_id").take(rows)), items), known)
    others = stand_ins.take(parts).take(found).fill_null(WITHHELD)
    return with_items(lists, replaced(items, gone.take(rows), others))


def _full(owners: Positions, names: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(pa.array(owners).cast(TEXT), names, " ")


def _findings(
    findings: pa.RecordBatch, nodes: pa.RecordBatch, bare: Mask, owners: Positions, numbers: pa.Array
) -> pa.RecordBatch:
    gone, detail = bare.take(column(findings, "artifact_id")), findings["detail"]
    # A change is told in PipeWhy's own words. Any other detail is a read error, what dbt did, or both.
    phrases = "|".join(re.escape(unbuilt.phrase) for unbuilt in Unbuilt)
    own = pc.or_(findings["first_seen_snapshot"].is_valid(), _matches(detail, f"^(?:{phrases})$"))
    of_dbt = pc.struct_field(pc.extract_regex(detail, f"; (?P<phrase>{phrases})$"), "phrase")
    unread = pc.binary_join_element_wise(_UNREAD, of_dbt, "; ", null_handling="skip")
    return with_columns(
        findings,
        samples=replaced(findings["samples"], gone, []),
        pattern=without(findings["pattern"], gone),
        partitions=renamed_parts(findings, "partitions", nodes, NodeKind.PARTITION, owners, gone, numbers),
        detail=replaced(detail, gone & ~np.asarray(own), unread),
    )


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern).fill_null(False)


def _unquoted(limitation: Limitation) -> Limitation:
    return Limitation(limitation.code, _QUOTING.get(limitation.code, limitation.message))
