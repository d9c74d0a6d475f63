"""Assertions in normal form, as plain arrays: canonical ends, and a number for each pinned version."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.pins import without_scan_pins
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.declare import I64, TableSpec
from pipewhy_arrow.schema.ledger_codes import Confidence
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS, NODES
from pipewhy_arrow.schema.tables.ledger_assertions import CIRCUMSTANCES, RUNS

NO_ID: Final = -1
NO_NUMBER: Final = np.iinfo(np.int64).min
"""Stands for an unknown time or sequence number, for which -1 is a value."""
GRADES: Final = tuple(grade.value for grade in Confidence)

Codes = npt.NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class End:
    """``dataset`` is the node or, for a column, its dataset. ``state`` numbers that with its ``version``."""

    node: Positions
    kind: Codes
    dataset: Positions
    version: Positions
    state: Positions
    sequence: Positions
    digest: Positions

    @property
    def pinned(self) -> Mask:
        return np.asarray(self.state != NO_ID)


@dataclass(frozen=True, eq=False)
class Claims:
    """Parallel arrays. Texts are their IDs, times are microseconds, and ``grade`` indexes ``GRADES``."""

    assertion_ids: Positions
    source: End
    target: End
    level: Codes
    relation: Codes
    method: Codes
    grade: Positions
    run: Positions
    event_at: Positions
    observed_at: Positions
    valid_from: Positions
    valid_to: Positions
    state_count: int
    unresolved_ids: Positions

    def valid_at(self, moment: int) -> Mask:
        """Whose window includes the moment, whatever their state."""
        return np.asarray(
            (self.valid_from <= moment) & ((self.valid_to == NO_NUMBER) | (moment < self.valid_to))
        )


def claims_of(ledger: Ledger, assertion_ids: Positions, missing_ids: Positions | None = None) -> Claims:
    """``unresolved_ids`` are those of the ``missing_ids`` that an end names."""

    def own(name: str) -> npt.NDArray[np.generic]:
        return np.asarray(ledger.column(ASSERTIONS, name).take(assertion_ids))

    circumstances, imports = own("circumstance_id").astype(np.int64), own("import_id").astype(np.int64)

    def about(name: str) -> Positions:
        return _integers(ledger, CIRCUMSTANCES, name).take(circumstances)

    canonical, kinds = canonical_ids(ledger).astype(np.int64), ledger.column(NODES, "kind")
    owners = np.where(kinds == NodeKind.COLUMN.value, _integers(ledger, NODES, "parent_id"), canonical)
    nodes = canonical.take(np.stack([own("source_id"), own("target_id")]).astype(np.int64))
    datasets = canonical.take(owners).take(nodes)
    pins = (_integers(ledger, CIRCUMSTANCES, f"{end}_version_id") for end in ("source", "target"))
    versions = np.stack([without_scan_pins(ledger, ids).take(circumstances) for ids in pins])
    pinned, states = versions != NO_ID, np.full(versions.shape, NO_ID)
    states[pinned] = first_equal([datasets[pinned], versions[pinned]])
    source, target = (
        End(
            nodes[side],
            kinds.take(nodes[side]),
            datasets[side],
            versions[side],
            states[side],
            about(f"{end}_sequence"),
            about(f"{end}_digest_id"),
        )
        for side, end in enumerate(("source", "target"))
    )
    grades = pc.index_in(ledger.table(CIRCUMSTANCES)["confidence"], pa.array(GRADES)).to_numpy()
    return Claims(
        assertion_ids,
        source,
        target,
        own("level").astype(np.uint8),
        own("relation").astype(np.uint8),
        ledger.column(IMPORTS, "method").take(imports),
        grades.take(circumstances).astype(np.int64),
        _integers(ledger, RUNS, "run_id").take(about("run_row_id")),
        about("event_at"),
        _integers(ledger, ASSERTIONS, "observed_at").take(assertion_ids),
        about("valid_from"),
        about("valid_to"),
        int(np.count_nonzero(pinned)),
        assertion_ids[:0] if missing_ids is None else missing_ids[np.isin(missing_ids, datasets)],
    )


def _integers(ledger: Ledger, spec: TableSpec, name: str) -> Positions:
    values = ledger.table(spec)[name]
    # As int64, NULL_ID is NO_ID.
    return np.asarray(values.view(I64).fill_null(NO_ID if values.type == pa.uint64() else NO_NUMBER))
