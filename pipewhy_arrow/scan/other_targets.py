"""Keep a dbt target that the scans do not follow, such as dev, apart from the one that they do.

Its tables would make short names ambiguous, and change with no lineage to say why. Its manifest, which
dbt writes to the same file, would take the lineage away from production's tables.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.history.dbt_homes import dbt_masters
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.logic_versions import read_logic
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Dependency, MasterId, Model, Payload, Reference
from pipewhy_arrow.ledger.states import from_origin, holding
from pipewhy_arrow.ledger.table_edges import datasets_at
from pipewhy_arrow.scan.declared import DBT, Declared
from pipewhy_arrow.schema.codes import Level, LogicOrigin, NodeKind
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import listing


class OtherTargets:
    """Call ``lineage``, and then ``sources`` with its result. Both add to the ``notes``."""

    def __init__(self, config: Config, history: History, sources: Sequence[ListedSource]) -> None:
        self._config, self._ledger, self._sources = config, history.ledger, sources
        self._last, self._nodes = history.carried_on(history.ledger), Nodes(history.ledger)
        self._index = NameIndex([source.name_of(each) for source in sources for each in source.datasets])
        self.notes: list[Limitation] = []

    # A manifest of another target

    def lineage(self, declared: Sequence[Declared]) -> list[Declared]:
        """If a manifest moves all its models, and their tables are still there, the last one stands."""
        return [
            replace(item, payload=self._as_last_scanned(item.payload))
            if self._has_moved(item.payload)
            else item
            for item in declared
        ]

    @cached_property
    def _masters(self) -> list[tuple[int, MasterId]]:
        return dbt_masters(self._ledger, self._last)

    def _has_moved(self, payload: Payload) -> bool:
        if not payload.origin.startswith(DBT):
            return False
        masters = (model.node.master for model in payload.models if model.node.kind is NodeKind.DATASET)
        places = {
            each.value: each.environment for each in masters if each and each.value.startswith("model.")
        }
        known = [(id_, master) for id_, master in self._masters if master.value in places]
        if not known or any(master.environment == places[master.value] for _, master in known):
            return False
        old = [self._nodes.name(id_) for id_, _ in known]
        if 2 * len(set(old).intersection(self._index.names)) <= len(old):
            return False
        new, was = (listing(sorted(set(each)), 2) for each in (places.values(), map(_schema, old)))
        message = (
            f"{payload.origin.removeprefix(DBT)} builds into {new}, and earlier scans followed {was}, "
            "so their lineage was kept. If the project has moved, exclude the old tables under [[sources]]."
        )
        self.notes.append(Limitation(LimitationCode.OTHER_TARGET, message))
        return True

    def _as_last_scanned(self, payload: Payload) -> Payload:
        ledger, last = self._ledger, self._last
        own = holding(ledger) & from_origin(ledger, payload.origin)
        own &= ledger.column(ASSERTIONS, "level") == Level.DATASET.value
        edges = list(zip(*(ends.tolist() for ends in datasets_at(ledger, np.flatnonzero(own))), strict=True))
        stated = {model.node.master.value: model for model in payload.models if model.node.master}
        ends = {id_ for edge in edges for id_ in edge}
        masters = {id_: master for id_, master in self._masters if id_ in ends or master.value in stated}

        def node(id_: int) -> Reference:
            return Reference(
                self._nodes.name(id_), NodeKind(self._nodes.kinds[id_]), masters.get(id_), exact_case=True
            )

        models = []
        for id_, master in masters.items():
            record, now = last.record(id_), stated.get(master.value)
            logics = (read_logic(ledger, each) for each in record.logic_ids)
            logic = next((each for each in logics if each.origin == LogicOrigin.DBT), None)
            hooked = bool(logic and logic.materialization and logic.materialization.hooked)
            owner = now.owner if now else None
            models.append(
                Model(node(id_), logic, record.is_source, None, record.rendered_anew, hooked, owner)
            )
        models += [Model(node(id_), audit=True) for id_, record in last.records.items() if record.is_audit]
        dependencies = tuple(Dependency(node(source), node(target)) for source, target in edges)
        return replace(payload, models=tuple(models), dependencies=dependencies, problems=(), audits=())

    # Its schemas

    def sources(self, declared: Sequence[Declared]) -> list[ListedSource]:
        """The sources without those schemas. One that ``include`` names, or that was read before, stays."""
        if not (copies := set(self._copies(declared))):
            return list(self._sources)
        kept = [
            replace(source, datasets=[d for d in source.datasets if _schema(source.name_of(d)) not in copies])
            for source in self._sources
        ]
        message = (
            f"Left out as copies of dbt's models in another target: {listing(sorted(copies), 3)}. "
            "To scan such a schema, give its source an include."
        )
        self.notes.append(Limitation(LimitationCode.OTHER_TARGET, message))
        return kept

    def _copies(self, declared: Sequence[Declared]) -> Iterator[str]:
        """The schemas that nothing names, in which at least half the tables are named as dbt's own are."""
        references = (each for item in declared for each in item.payload.references())
        named = {name for each in references for name in (each.name, *each.elsewhere)}
        named |= {audit.name for item in declared for audit in item.payload.audits}
        used = {_schema(name) for name in map(self._table, [*named, *self._config.datasets]) if name}
        used |= {
            _schema(self._nodes.name(id_)) for id_, record in self._last.records.items() if record.read_in
        }
        built = {
            _without_schema(name)
            for item in declared
            for model in item.payload.models
            if model.node.master and not model.node.master.value.startswith("source.")
            if (name := self._table(model.node.name))
        }
        for source in self._sources:
            schemas: dict[str, list[bool]] = defaultdict(list)
            for each in source.datasets if source.follows_manifest or not source.section.include else ():
                name = source.name_of(each)
                schemas[_schema(name)] += [] if each.location else [_without_schema(name) in built]
            yield from (
                s for s, alike in schemas.items() if s not in used and 0 < len(alike) <= 2 * sum(alike)
            )

    def _table(self, name: str) -> str | None:
        found = self._index.matches(name)
        return self._index.names[found[0]] if len(found) == 1 else None


def _schema(name: str) -> str:
    return name.rpartition(".")[0]


def _without_schema(name: str) -> tuple[str, str]:
    return _schema(_schema(name)), name.rpartition(".")[2].casefold()
