"""Record a payload: the one path by which a scan and ``lineage import`` put a dbt project in the ledger.

``record_payload`` resolves its names and records its table edges, and ``record_owners`` its owners.
``plans_of`` and ``add_column_edges`` give its column edges. The callers differ only
in where they learn a table's columns: a scan from the table, and an import from ``catalog.json``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Final

from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.ledger.assertions import EdgeLists, record
from pipewhy_arrow.ledger.governance.declarations import keep_owners
from pipewhy_arrow.ledger.identity.masters import with_second_ids
from pipewhy_arrow.ledger.identity.resolve import Resolution, Resolver, Scanned
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.logic_versions import Plan, plan_of
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Model, Payload, Reference
from pipewhy_arrow.ledger.pins import Pins
from pipewhy_arrow.logic.script import ColumnLineage, Inputs
from pipewhy_arrow.schema.codes import DependencyMode, NodeKind, ReadState

HOOKED: Final = "is followed by a hook that may change the table"
"""Why a model's SQL does not show its columns. It completes "the SQL ..."."""


@dataclass(frozen=True)
class Recorded:
    """A payload that is in the ledger, and the node that each of its names stands for."""

    payload: Payload
    resolved: Mapping[Reference, Resolution]

    @cached_property
    def models(self) -> list[tuple[int, Model]]:
        """Each model, after its node's ID."""
        return [(self.resolved[model.node].artifact_id, model) for model in self.payload.models]

    @property
    def ambiguities(self) -> list[str]:
        """A sentence for each name that matches several datasets."""
        return [
            f"{ref.name!r} could be {to.candidates}." for ref, to in self.resolved.items() if to.candidates
        ]


def last_scanned(opened: OpenLedger[Draft]) -> list[Scanned]:
    """The datasets of the last scan, for an import to resolve names against."""
    draft, nodes = opened.ledger, Nodes(opened.ledger)
    return [
        Scanned(
            id_,
            nodes.name(id_),
            draft.text(int(nodes.namespace_ids[id_])) or "",
            present=row.state != ReadState.ABSENT,
        )
        for id_, row in opened.scanned.records.items()
        if nodes.scanned[id_] and nodes.kinds[id_] == NodeKind.DATASET
    ]


def record_payload(
    draft: Draft,
    resolver: Resolver,
    payload: Payload,
    at_ns: int,
    prefix: str | None = None,
    pins: Pins | None = None,
) -> Recorded:
    """Resolve the names and record the table edges. ``prefix`` is that of the source whose names it uses."""
    payload = resolver.in_full(payload)
    resolved = resolver.resolve(payload.references(), prefix)
    record(draft, payload, with_second_ids(draft, payload, resolved, at_ns), at_ns, pins)
    return Recorded(payload, resolved)


def record_owners(draft: Draft, recorded: Sequence[Recorded]) -> None:
    """Keep the owners that dbt names, and drop those that it no longer does."""
    models = [pair for item in recorded for pair in item.models]
    owners = {id_: model.owner for id_, model in models if model.owner}
    keep_owners(draft, owners, {id_ for id_, model in models if model.node.master})


def plans_of(recorded: Sequence[Recorded]) -> dict[int, Plan]:
    """The plan of each dataset that has logic. Where several origins have one, the first counts."""
    models = [(item.resolved[model.node], model) for item in recorded for model in item.payload.models]
    return {to.artifact_id: plan_of(m, m.logic, to.namespace) for to, m in reversed(models) if m.logic}


def add_column_edges(
    edges: EdgeLists,
    traced: Sequence[ColumnLineage],
    dataset: int,
    columns: Sequence[int],
    inputs: Sequence[Sequence[int]],
) -> None:
    """Add what the parser found for one dataset. ``inputs`` are the column IDs of each input."""
    numbered = list(chain.from_iterable(inputs))

    def add(made: Inputs, target: int) -> None:
        at = len(made.direct)
        edges.add([numbered[n] for n in made.direct], target, DependencyMode.DIRECT, made.subtypes[:at])
        edges.add([numbered[n] for n in made.indirect], target, DependencyMode.INDIRECT, made.subtypes[at:])

    for at, column in enumerate(columns):
        for made in filter(None, (lineage.columns[at] for lineage in traced)):
            add(made, column)
    for lineage in traced:
        add(lineage.rows, dataset)
