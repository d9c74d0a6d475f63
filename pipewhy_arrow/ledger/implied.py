"""A producer may name a column's source and leave its table out of the run's inputs.

Without a table edge, ``why`` would blame the reader for that table's changes.
"""

from typing import Final

import numpy as np

from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger.assertions import ColumnEdges, record_columns
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import from_origin, holding
from pipewhy_arrow.ledger.table_edges import datasets_at, table_pairs
from pipewhy_arrow.schema.codes import BindingScheme, CaptureMethod, DependencyMode, Level
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS

_ORIGIN: Final = "columns:implied"


def restate_implied(draft: Draft, at_ns: int) -> None:
    """Assert each edge between scanned tables that only columns state, and expire those no longer needed."""
    schemes = set(np.unique(draft.column(BINDINGS, "scheme")).tolist())
    if not {BindingScheme.QUALIFIED, BindingScheme.SCANNED} <= schemes:
        return
    held = holding(draft) & ~from_origin(draft, _ORIGIN)
    # A scan's own column edges follow its table edges, and must not keep an expired one alive.
    held_columns = held & (draft.column(ASSERTIONS, "level") == Level.COLUMN.value)
    rows, nodes = np.flatnonzero(held_columns), Nodes(draft)
    rows = rows[nodes.qualified.take(nodes.parent_ids.take(draft.column(ASSERTIONS, "source_id").take(rows)))]
    sources, targets = datasets_at(draft, rows)
    scanned = nodes.scanned
    lacking = scanned.take(sources) & scanned.take(targets) & (sources != targets)
    lacking &= find_rows(table_pairs(draft, held), [sources, targets]) < 0
    modes = np.full(np.count_nonzero(lacking), DependencyMode.DIRECT, np.uint8)
    edges = ColumnEdges(sources[lacking].astype(np.uint64), targets[lacking].astype(np.uint64), modes)
    record_columns(draft, _ORIGIN, CaptureMethod.INFERRED, edges, (), at_ns)
