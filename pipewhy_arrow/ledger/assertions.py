"""Record what an origin states now, as a difference from what it stated before."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, distinct
from pipewhy_arrow.kernels.rows import find_rows, first_equal
from pipewhy_arrow.ledger.exchange.documents import PRODUCER
from pipewhy_arrow.ledger.identity.resolve import Resolution
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.logic_versions import Plan, plan_columns, plan_of
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Payload, Reference
from pipewhy_arrow.ledger.pins import Pins
from pipewhy_arrow.ledger.shared_rows import Columns
from pipewhy_arrow.ledger.statements import (
    CORRECTED,
    DEPENDENCY,
    STANDING,
    among,
    append_statements,
    edge_columns,
)
from pipewhy_arrow.ledger.states import from_origin, origin_ids, states
from pipewhy_arrow.schema.codes import (
    NULL_ID,
    AssertionState,
    CaptureMethod,
    DependencyMode,
    Relation,
)
from pipewhy_arrow.schema.declare import TEXT, TIME, U64
from pipewhy_arrow.schema.ledger_codes import Subtype
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS, TRANSITIONS
from pipewhy_arrow.schema.tables.ledger_assertions import DERIVATIONS
from pipewhy_arrow.schema.text import code_names

_SUBTYPES: Final = {Relation.COPY: Subtype.IDENTITY, Relation.TRANSFORM: Subtype.TRANSFORMATION}


@dataclass(frozen=True)
class ColumnEdges:
    """Parallel arrays. A source is a column. A target is a column, or a dataset whose rows it decides."""

    source_ids: Ids
    target_ids: Ids
    modes: npt.NDArray[np.uint8]
    subtypes: pa.StringArray | None = None


def active_origins(ledger: Ledger) -> list[str]:
    """The origins that have an assertion which stands."""
    standing = np.isin(states(ledger), STANDING)
    return list(ledger.texts(distinct(origin_ids(ledger)[standing])).drop_null().to_pylist())


def record(
    draft: Draft,
    payload: Payload,
    resolved: Mapping[Reference, Resolution],
    at_ns: int,
    pins: Pins | None = None,
) -> None:
    """Assert what is new in ``payload``, and expire what it no longer has. Unchanged, it adds nothing.

    What a person has corrected for this origin, or disposed of, is not asserted again.
    """
    edges = payload.dependencies
    texts: dict[str, list[str | None]] = {
        "relation": [edge.relation.name for edge in edges],
        "subtype": [_SUBTYPES.get(edge.relation) for edge in edges],
    }
    for name in ("rule", "key", "amount"):
        texts[name] = [getattr(edge.transform, name) if edge.transform else None for edge in edges]
    given = {}
    for end in ("source", "target"):
        references = [getattr(edge, end) for edge in edges]
        given[f"{end}_id"] = pa.array([resolved[ref].artifact_id for ref in references], U64)
        texts[f"{end}_namespace"] = [resolved[ref].namespace for ref in references]
        texts[f"{end}_name"] = [ref.name for ref in references]
    given |= {name: pa.array(values, TEXT) for name, values in texts.items()}

    def describe(new: Positions) -> Columns:
        built = [(resolved[model.node], model) for model in payload.models]
        plans = {
            to.artifact_id: plan_of(model, model.logic, to.namespace) for to, model in built if model.logic
        }
        return plan_columns(plans, given["target_id"].take(new))

    _restate(draft, payload, given, describe, None, at_ns, pins)


def record_columns(
    draft: Draft,
    origin: str,
    method: CaptureMethod,
    edges: ColumnEdges,
    kept: Sequence[int],
    at_ns: int,
    plans: Mapping[int, Plan] | None = None,
    pins: Pins | None = None,
) -> None:
    """As ``record``, for columns. What the origin has stated about the ``kept`` datasets stays."""
    if not len(edges.modes) and origin not in active_origins(draft):
        return
    parents = Nodes(draft).parent_ids
    owners = np.where(parents != NULL_ID, parents, np.arange(len(parents), dtype=np.uint64))
    given = {
        "source_id": pa.array(edges.source_ids),
        "target_id": pa.array(edges.target_ids),
        "mode": code_names(DependencyMode, edges.modes),
        **({} if edges.subtypes is None else {"subtype": edges.subtypes}),
    }

    def describe(new: Positions) -> Columns:
        return plan_columns(plans or {}, pa.array(owners.take(edges.target_ids.take(new))))

    spared = np.isin(owners.take(draft.column(ASSERTIONS, "target_id")), np.array(kept, np.uint64))
    _restate(draft, Payload(origin, PRODUCER, method, (), ()), given, describe, spared, at_ns, pins)


def withdraw(draft: Draft, origin: str, at_ns: int) -> None:
    """Expire all that an origin states, because the config no longer names it."""
    record(draft, Payload(origin, PRODUCER, CaptureMethod.DECLARED, (), ()), {}, at_ns)


def withdraw_scanned_columns(draft: Draft, origin: str, at_ns: int) -> None:
    """Expire what an origin says of the columns of scanned tables, which a scan now derives itself."""
    none = np.zeros(0, np.uint64)
    kept = np.flatnonzero(~Nodes(draft).scanned).tolist() if origin in active_origins(draft) else []
    record_columns(
        draft, origin, CaptureMethod.PARSED, ColumnEdges(none, none, none.astype(np.uint8)), kept, at_ns
    )


def _restate(
    draft: Draft,
    payload: Payload,
    given: Columns,
    describe: Callable[[Positions], Columns],
    spared: Mask | None,
    at_ns: int,
    pins: Pins | None,
) -> None:
    """An assertion keeps the plan, run and pins of when it was first made: a new run states nothing new."""
    stated, state = edge_columns(draft, given), states(draft)
    own = from_origin(draft, payload.origin)
    stands = own & np.isin(state, STANDING)
    held = np.flatnonzero(stands if spared is None else stands & ~spared)
    before, now = [draft.column(ASSERTIONS, name).take(held) for name in stated], list(stated.values())
    if spared is not None and "subtype" in given:
        # A column that is now summed, and was copied, has another derivation.
        known = pa.array(list(Subtype), TEXT)
        of_derivations = pc.index_in(draft.table(DERIVATIONS)["subtype"], known).to_numpy()
        before.append(of_derivations.take(draft.column(ASSERTIONS, "derivation_id").take(held)))
        now.append(pc.index_in(given["subtype"], known).to_numpy())
    barred = (own & np.isin(state, CORRECTED)) | (state == AssertionState.TOMBSTONED.value)
    is_new = (find_rows(before, now) < 0) & (first_equal(now) == np.arange(len(now[0])))
    new = np.flatnonzero(is_new & ~among(draft, barred, {name: stated[name] for name in DEPENDENCY}))
    gone = held[find_rows(now, before) < 0]

    if len(new):
        common = {
            "producer": pa.scalar(payload.producer),
            "producer_schema": pa.scalar(payload.schema, TEXT),
            "method": pa.scalar(payload.method.name),
            "observed_at": pa.scalar(at_ns // 1000, TIME),
        }
        columns = {name: values.take(new) for name, values in given.items()} | dict(describe(new))
        columns |= pins.columns(draft, columns) if pins else {}
        columns |= {name: pa.repeat(value, len(new)) for name, value in common.items()}
        append_statements(draft, columns, payload.origin, at_ns)
    elif len(gone):
        origin_id, producer_id = draft.intern([payload.origin, payload.producer])
        draft.append(
            IMPORTS,
            1,
            origin_id=origin_id,
            producer_id=producer_id,
            method=payload.method,
            recorded_at_ns=at_ns,
        )
    if len(gone):
        import_id = draft.table(IMPORTS).num_rows - 1
        draft.append(
            TRANSITIONS, len(gone), assertion_id=gone, state=AssertionState.EXPIRED, import_id=import_id
        )


@dataclass
class EdgeLists:
    """The inputs of each target, gathered as lists so that they become arrays at once."""

    sources: list[Sequence[int]] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    modes: list[DependencyMode] = field(default_factory=list)
    subtypes: list[Subtype] = field(default_factory=list)

    def add(
        self, sources: Sequence[int], target: int, mode: DependencyMode, subtypes: Sequence[Subtype]
    ) -> None:
        if sources:
            self.sources.append(sources)
            self.targets.append(target)
            self.modes.append(mode)
            self.subtypes += subtypes

    def arrays(self) -> ColumnEdges:
        counts = np.fromiter(map(len, self.sources), np.int64)
        return ColumnEdges(
            np.fromiter(chain.from_iterable(self.sources), np.uint64),
            np.repeat(np.array(self.targets, np.uint64), counts),
            np.repeat(np.array(self.modes, np.uint8), counts),
            pa.array(self.subtypes, TEXT),
        )
