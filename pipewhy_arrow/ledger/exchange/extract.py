"""The part of the ledger that an export may show. Every profile writes from this, and from nothing else."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.edges import owners, related
from pipewhy_arrow.ledger.exchange.facets import Facet, newest_facets
from pipewhy_arrow.ledger.governance.disposition import own_names
from pipewhy_arrow.ledger.governance.in_force import perimeter_status, redaction_rules
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import holding, states
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, BindingScheme, Direction
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.ledger_codes import Classification, Disclosive, Withheld
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS, IMPORTS
from pipewhy_arrow.schema.tables.ledger_assertions import ACTIVITIES, CIRCUMSTANCES, DERIVATIONS, PLANS, RUNS

DESCRIBING: Final = (IMPORTS, DERIVATIONS, CIRCUMSTANCES, ACTIVITIES, RUNS, PLANS)
"""The tables whose columns an extract's assertions have, beside their own."""

_FREE_TEXTS: Final = [c.plain_name for spec in DESCRIBING for c in spec.columns if c.plain_name]
_LOGIC: Final = ("logic", "partitions", *(c.plain_name for c in PLANS.columns if c.plain_name))
_AGENTS: Final = (
    "agents",
    "attributed_to",
    "attribution_basis",
    "on_behalf_of",
    "graded_by",
    "producer",
    "origin",
)
_NAMED_AFTER: Final = ("activity", "run", "parent_run", "plan")
_INTERNAL: Final = ["import_id", "transform_id", *(spec.columns[0].name for spec in DESCRIBING[1:])]


@dataclass(frozen=True)
class Extract:
    """Nodes and assertions, each by ascending ID.

    Assertions are there in every state, so that a reader can see corrections; ``holds`` picks the graph.
    Both ends of each are among the nodes, though perhaps not ``in_scope``. What may not be shown is
    null, and the row's ``withheld`` says why.
    """

    nodes: pa.RecordBatch
    assertions: pa.RecordBatch
    position: int
    facets: Sequence[Facet] = ()
    """Only the ``openlineage`` profile has a place for them, and the digest does not cover them."""

    @property
    def withheld_count(self) -> int:
        lengths = (pc.list_value_length(rows["withheld"]) for rows in (self.nodes, self.assertions))
        return sum(int(np.count_nonzero(each.to_numpy())) for each in lengths)


def extract(
    now: Ledger,
    scope: Sequence[int],
    as_of: int | None,
    level: Classification,
    prefixes: Collection[str],
    with_facets: Mask | None = None,
    sent: Sequence[int] = (),
) -> Extract:
    """The datasets of ``scope`` with all above and below them, or with no scope everything.

    Today's classifications and tombstones apply, whichever moment ``as_of`` (in microseconds) names.
    ``with_facets`` says, by artifact ID, whose OpenLineage facets may go too. ``sent`` are the nodes
    of earlier payloads: what no longer holds between them goes too, even if they have left the scope.
    """
    ledger = now if as_of is None else now.as_of(now.position_at(as_of))
    holds, owner = holding(ledger, as_of), owners(ledger)
    inside = np.ones(len(owner), bool)
    if scope:
        starts = owner.take([id_ for id_ in scope if id_ < len(owner)]).astype(np.int64)
        up, down = (related(ledger, holds, starts, way) for way in Direction)
        inside = (up | down).take(owner)
    sources, targets = (ledger.column(ASSERTIONS, end) for end in ("source_id", "target_id"))
    taken_back = ~holds & np.isin(sources, sent) & np.isin(targets, sent)
    ids = np.flatnonzero(inside.take(sources) | inside.take(targets) | taken_back)
    shown = inside.copy()
    shown[sources.take(ids)] = shown[targets.take(ids)] = True
    parents = Nodes(ledger).parent_ids[shown]
    shown[parents[parents != NULL_ID]] = True
    shown[canonical_ids(ledger)[shown]] = True

    hidden = _hidden(now, level)
    is_part = Nodes(now).parent_ids != NULL_ID
    secret = _Mentions(
        own_names(now, np.where(is_part, hidden[Withheld.COLUMNS], hidden[Withheld.NAMES]), prefixes)
    )
    buried = states(now).take(ids) == AssertionState.TOMBSTONED.value
    rows = details(ledger, ids).drop_columns(_INTERNAL).append_column("holds", pa.array(holds.take(ids)))
    facets: list[Facet] = []
    if with_facets is not None:
        disposed = owner.take(np.concatenate([sources.take(ids[buried]), targets.take(ids[buried])]))
        cleared = with_facets[: len(owner)] & inside & ~np.isin(owner, disposed)
        facets = newest_facets(ledger, cleared, secret)
    return Extract(
        _nodes(ledger, np.flatnonzero(shown), inside, hidden),
        _assertions(rows, hidden, buried, secret),
        ledger.position,
        facets,
    )


class _Mentions:
    """Finds the cells whose text has one of these names in it."""

    def __init__(self, names: Collection[str]) -> None:
        self._pattern = names and re.compile(rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")

    def __call__(self, cells: pa.Array) -> Mask:
        found = np.zeros(len(cells), bool)
        if isinstance(self._pattern, re.Pattern):
            is_list = pa.types.is_list(cells.type)
            texts = cells.flatten() if is_list else cells
            rows = pc.list_parent_indices(cells).to_numpy() if is_list else np.arange(len(cells))
            telling = list(filter(self._pattern.search, pc.unique(texts).drop_null().to_pylist()))
            found[rows[np.asarray(pc.is_in(texts, pa.array(telling, TEXT)))]] = True
        return found


def _hidden(ledger: Ledger, level: Classification) -> dict[Withheld, Mask]:
    """A rule about one of two stitched datasets is about both."""
    owner, rules = owners(ledger), redaction_rules(ledger, level)
    return {Withheld(part.value): np.isin(owner, owner[rules[part]]) for part in Disclosive}


def _nodes(ledger: Ledger, ids: Positions, inside: Mask, hidden: Mapping[Withheld, Mask]) -> pa.RecordBatch:
    nodes = Nodes(ledger)
    parents = nodes.parent_ids.take(ids)
    masters = np.full(len(inside), NULL_ID, np.uint64)
    is_master = ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    masters[ledger.column(BINDINGS, "artifact_id")[is_master]] = ledger.column(BINDINGS, "name_id")[is_master]
    unnamed = hidden[Withheld.NAMES].take(ids)
    marks = {
        Withheld.NAMES: unnamed,
        Withheld.COLUMNS: hidden[Withheld.COLUMNS].take(ids) & (parents != NULL_ID),
    }
    own = np.where(parents == NULL_ID, unnamed, marks[Withheld.COLUMNS])
    return pa.record_batch(
        {
            "artifact_id": ids.astype(np.uint64),
            "kind": nodes.kind_names(ids.astype(np.uint64)),
            "namespace": without(ledger.texts(nodes.namespace_ids.take(ids)), unnamed),
            "name": without(nodes.names(ids), own),
            "qualified": nodes.qualified.take(ids),
            "master_id": without(ledger.texts(masters.take(ids)), own | unnamed),
            "parent_id": pa.array(parents, mask=parents == NULL_ID),
            "canonical_id": canonical_ids(ledger).take(ids),
            "perimeter": pa.array(perimeter_status(ledger).take(ids), TEXT),
            "in_scope": inside.take(ids),
            "withheld": _marks(marks),
        }
    )


def _assertions(
    rows: pa.RecordBatch, hidden: Mapping[Withheld, Mask], buried: Mask, secret: _Mentions
) -> pa.RecordBatch:
    columns = dict(zip(rows.schema.names, rows.columns, strict=True))
    ends = {end: rows[f"{end}_id"].to_numpy() for end in ("source", "target")}
    marks = {part: mask.take(ends["source"]) | mask.take(ends["target"]) for part, mask in hidden.items()}
    named_parts = {"namespace": Withheld.NAMES, "name": Withheld.NAMES, "column": Withheld.COLUMNS}
    for end, ids in ends.items():
        for name, part in named_parts.items():
            columns[f"{end}_{name}"] = without(rows[f"{end}_{name}"], hidden[part].take(ids) | buried)
    # A job is often named after its table, in a spelling that no search for the name would find.
    unnamed = marks[Withheld.NAMES].copy()
    for name in _FREE_TEXTS:
        telling = secret(rows[name]) | (unnamed & (name in _NAMED_AFTER))
        marks[Withheld.NAMES] |= telling
        gone = buried | telling
        for part, names in ((Withheld.LOGIC, _LOGIC), (Withheld.AGENTS, _AGENTS)):
            gone |= marks[part] & (name in names)
        columns[name] = without(rows[name], gone)
    return pa.record_batch(columns | {"withheld": _marks(marks | {Withheld.TOMBSTONED: buried})})


def _marks(marks: Mapping[Withheld, Mask]) -> pa.ListArray:
    grid = np.stack(list(marks.values()), axis=1)
    offsets = np.append(0, np.cumsum(grid.sum(axis=1))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(list(marks), TEXT).take(np.nonzero(grid)[1]))


def without(values: pa.Array, gone: Mask) -> pa.Array:
    """Null where ``gone``. A ``take`` copies only what stays, so nothing lies under those nulls."""
    return values.take(pa.array(np.arange(len(values)), mask=gone))
