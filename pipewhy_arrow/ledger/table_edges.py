"""Keep the edges between tables in step with those between their columns."""

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.influence import Pairs, table_inputs
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.ledger.states import active
from pipewhy_arrow.schema.codes import Level
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assertions import CIRCUMSTANCES

_SHARED = ("producer", "producer_schema", "method", "confidence", "graded_by", "valid_from", "valid_to")


def table_pairs(ledger: Ledger, held: Mask) -> Pairs:
    """The (input, reader) pairs of canonical tables that these assertions state."""
    of_tables = held & (ledger.column(ASSERTIONS, "level") == Level.DATASET.value)
    # Each run asserts its edges again. An edge has the ID of its first assertion, which stands for them all.
    edges = np.zeros(len(held), np.bool_)
    edges[ledger.column(ASSERTIONS, "edge_id").view(np.int64)[of_tables]] = True
    return table_inputs(*datasets_at(ledger, np.flatnonzero(edges)), Nodes(ledger))


def datasets_at(ledger: Ledger, assertion_ids: Ids | Positions) -> Pairs:
    """The canonical datasets at the two ends of each assertion."""
    nodes, canonical = Nodes(ledger), canonical_ids(ledger)
    sources, targets = (
        canonical.take(np.where(nodes.is_column(ids), nodes.parent_ids.take(ids), ids)).astype(np.int64)
        for ids in (ledger.column(ASSERTIONS, end).take(assertion_ids) for end in ("source_id", "target_id"))
    )
    return sources, targets


def stranded(ledger: Ledger, before: Pairs) -> Positions:
    """The standing column assertions between tables that were joined ``before``, and no longer are."""
    stands = active(ledger)
    rows = np.flatnonzero(stands & (ledger.column(ASSERTIONS, "level") == Level.COLUMN.value))
    ends = datasets_at(ledger, rows)
    return rows[(find_rows(before, ends) >= 0) & (find_rows(table_pairs(ledger, stands), ends) < 0)]


def imply_table_edges(draft: Draft, assertion_ids: Ids, origin: str, at_ns: int) -> None:
    """Assert that a table reads another, where only these assertions about their columns say so."""
    ids = assertion_ids[draft.column(ASSERTIONS, "level").take(assertion_ids) == Level.COLUMN.value]
    if not len(ids):
        return
    windows = draft.table(CIRCUMSTANCES)
    unbounded = np.asarray(windows["valid_from"].is_null()) & np.asarray(windows["valid_to"].is_null())
    always = active(draft) & unbounded.take(draft.column(ASSERTIONS, "circumstance_id"))
    sources, targets = datasets_at(draft, ids)
    lacking = (find_rows(table_pairs(draft, always), [sources, targets]) < 0) & (sources != targets)
    stated = details(draft, ids[lacking])
    ends = {"source_id": sources[lacking].astype(np.uint64), "target_id": targets[lacking].astype(np.uint64)}
    implied = pa.record_batch(ends | {name: stated[name] for name in _SHARED})
    assert_statements(draft, implied, origin, at_ns, reinstate=True)
