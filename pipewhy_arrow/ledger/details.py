"""All that the ledger knows of assertions, as one flat batch."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.declare import TIME, TableSpec
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS
from pipewhy_arrow.schema.tables.ledger_assertions import ACTIVITIES, CIRCUMSTANCES, DERIVATIONS, PLANS, RUNS
from pipewhy_arrow.schema.text import code_names


def details(ledger: Ledger, assertion_ids: Ids | Positions | Sequence[int] | None = None) -> pa.RecordBatch:
    """A row for each ID, in the order given; by default, for every assertion.

    It has ``state``, ``recorded_at``, and the plain columns of the assertion, its import, derivation,
    circumstances, activity, run and plan. Codes are names. An unknown text or time is null.
    """
    count = ledger.table(ASSERTIONS).num_rows
    ids = np.arange(count) if assertion_ids is None else np.asarray(assertion_ids, np.int64)
    own = ledger.read(ASSERTIONS, ids)
    columns = dict(zip(own.schema.names, own.columns, strict=True))
    columns["state"] = code_names(AssertionState, states(ledger).take(ids))
    for spec in (IMPORTS, DERIVATIONS, CIRCUMSTANCES, ACTIVITIES, RUNS, PLANS):
        columns |= _joined(ledger, spec, columns[spec.columns[0].name])
    recorded = columns.pop("recorded_at_ns").to_numpy() // 1000
    return pa.record_batch(columns | {"recorded_at": pa.array(recorded.astype(np.int64), TIME)})


def _joined(ledger: Ledger, spec: TableSpec, row_ids: pa.Array) -> dict[str, pa.Array]:
    rows = ledger.read(spec, row_ids.to_numpy())
    return {name: rows[name] for name in rows.schema.names[1:-1]}
