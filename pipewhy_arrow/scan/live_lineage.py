"""Complete the declared lineage with what only the listed sources can tell.

Manifests, SQL files and views are each read alone. Here they meet the databases: the functions that
those store, their partitions and inheritance, and which of the tables that dbt may write are there.

A partition's name means its parent, and a table's inheritors are its inputs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.formats.references import reference
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.payload import Dependency, Logic, Model, Payload, Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.record import sql_logic
from pipewhy_arrow.logic.routines import Definition, Routines
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.scan.declared import VIEWS, Declared
from pipewhy_arrow.schema.codes import CaptureMethod, LogicOrigin, NodeKind
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.text import quote_path


def completed(
    declared: Sequence[Declared], sources: Sequence[ListedSource], root: Path, parser: Parser
) -> list[Declared]:
    """The same lineage, with the edges and logic that the sources add to it."""
    live = _Live(sources, root, parser)
    done = [replace(item, payload=live.with_routines(item.payload)) for item in declared]
    done = [replace(item, payload=live.with_whole_tables(item.payload, item.prefix)) for item in done]
    for step in (live.with_external_models, live.with_heirs, live.with_audits):
        done = step(done)
    return done


class _Live:
    def __init__(self, sources: Sequence[ListedSource], root: Path, parser: Parser) -> None:
        self._sources, self._root, self._parser = sources, root, parser
        self._listed = [(source, dataset) for source in sources for dataset in source.datasets]
        self._parents = {
            _prefixed(source.section.prefix, part): source.name_of(dataset)
            for source, dataset in self._listed
            for part in dataset.partitions
        }
        self._routines: dict[tuple[str, tuple[str, ...]], Routines] = {}

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex([*(source.name_of(dataset) for source, dataset in self._listed), *self._parents])

    def _table(self, node: Reference, prefix: str | None = None) -> str | None:
        """The full name of the one listed table or partition that a reference means."""
        if node.location or node.kind is not NodeKind.DATASET:
            return None
        for name in dict.fromkeys([_prefixed(prefix, node.name), node.name, *node.elsewhere]):
            if found := self._index.matches(name, exact_case=node.exact_case):
                return self._index.names[found[0]] if len(found) == 1 else None
        return None

    def _ends(self, declared: Sequence[Declared], end: Callable[[Dependency], Reference]) -> set[str | None]:
        return {
            self._table(end(edge), item.prefix) for item in declared for edge in item.payload.dependencies
        }

    # Stored functions

    def with_routines(self, payload: Payload) -> Payload:
        own = [source for source in self._sources if VIEWS + source.key == payload.origin]
        models, edges, problems = [], list(payload.dependencies), list(payload.problems)
        for model in payload.models:
            if model.logic and (routines := self._routines_for(model.logic, own or self._sources)):
                logic, called = routines.with_definitions(model.logic)
                edges += [Dependency(read, model.node) for each in called for read in self._reads(each)]
                if model.logic.opaque and not logic.opaque:
                    told = f"The view {model.node.name} uses "
                    hidden = LimitationCode.SQL_INPUTS_HIDDEN
                    problems = [p for p in problems if not (p.code == hidden and p.message.startswith(told))]
                model = replace(model, logic=logic)
            models.append(model)
        return replace(
            payload, models=tuple(models), dependencies=tuple(dict.fromkeys(edges)), problems=tuple(problems)
        )

    def _routines_for(self, logic: Logic, sources: Sequence[ListedSource]) -> Routines | None:
        dialect = logic.dialect
        firsts = {s.key: s.datasets[0] for s in sources if s.datasets and s.datasets[0].namespace == dialect}
        key = dialect, tuple(firsts)
        if firsts and key not in self._routines:
            # DuckDB is slow to list its macros, so it is asked only once SQL calls something unknown.
            if dialect == "duckdb" and logic.sql:
                statements = self._parser.parse(logic.sql, dialect).statements
                if not any(statement.calls for statement in statements):
                    return None
            listed = (routine for each in firsts.values() if each.routines for routine in each.routines())
            self._routines[key] = Routines(dict.fromkeys(listed), dialect, self._parser)
        return self._routines.get(key)

    def _reads(self, called: Definition) -> Iterator[Reference]:
        """A name is looked up beside the function, and then anywhere. A guessed one must be listed."""
        for name in called.reads:
            near = reference(Name((*called.routine.path[: 3 - len(name.parts)], *name.parts)), self._root)
            if name.parts and self._index.matches(near.name):
                yield near
            elif not called.guessed or self._table(reference(name, self._root)):
                yield reference(name, self._root)

    # Partitions and inheritance

    def with_whole_tables(self, payload: Payload, prefix: str | None) -> Payload:
        """A partition is read only through its table, so its name stands for that table."""
        if not self._parents:
            return payload

        def whole(node: Reference) -> Reference:
            parent = self._parents.get(self._table(node, prefix) or "")
            return replace(node, name=parent) if parent else node

        return payload.renamed(whole)

    def with_heirs(self, declared: list[Declared]) -> list[Declared]:
        """A table is read with the rows of those that inherit from it, so they are its inputs."""
        parents = [(source, dataset) for source, dataset in self._listed if dataset.heirs]
        built = self._ends(declared, lambda edge: edge.target) if parents else set()
        by_origin = {item.payload.origin: item for item in declared}
        for source, dataset in parents:
            origin, node = VIEWS + source.key, Reference(dataset.name, exact_case=True)
            empty = Declared(Payload(origin, "views", CaptureMethod.PARSED, (), ()), source.section.prefix)
            by_origin[origin] = _extended(
                by_origin.get(origin, empty),
                [Model(node, source=source.name_of(dataset) not in built)],
                [Dependency(Reference(heir, exact_case=True), node) for heir in dataset.heirs],
            )
        return list(by_origin.values())

    # What dbt writes beside its tables

    def with_external_models(self, declared: list[Declared]) -> list[Declared]:
        """The view of such a model only reads back the file that the model wrote."""
        external = {
            self._table(model.node)
            for item in declared
            for model in item.payload.models
            if model.logic and model.logic.materialization and model.logic.materialization.external
        } - {None}
        return [
            self._reversed(item, external) if external and item.payload.origin.startswith(VIEWS) else item
            for item in declared
        ]

    def _reversed(self, item: Declared, external: set[str | None]) -> Declared:
        """Leave out the views of external models, and make each file that is scanned a copy of its model."""
        payload = item.payload
        views = {model.node for model in payload.models if self._table(model.node, item.prefix) in external}
        places = {dataset.location for _, dataset in self._listed}
        files = [
            (edge.source, edge.target)
            for edge in payload.dependencies
            if edge.target in views
            and (place := edge.source.location)
            and not places.isdisjoint([place, *place.parents])
        ]
        rest = replace(
            payload,
            models=tuple(model for model in payload.models if model.node not in views),
            dependencies=tuple(edge for edge in payload.dependencies if edge.target not in views),
        )
        queries = (f"SELECT * FROM {quote_path(view.name.split('.'))}" for _, view in files)
        copies = [
            Model(
                file, sql_logic(LogicOrigin.VIEW, sql, "duckdb", self._parser, stateful=False, opaque=False)
            )
            for (file, _), sql in zip(files, queries, strict=True)
        ]
        return _extended(
            replace(item, payload=rest), copies, [Dependency(view, file) for file, view in files]
        )

    def with_audits(self, declared: list[Declared]) -> list[Declared]:
        """A table that a hook writes is an audit only if no other lineage reads or builds it."""
        if not any(item.payload.audits for item in declared):
            return declared
        in_use = self._ends(declared, lambda edge: edge.source) | self._ends(
            declared, lambda edge: edge.target
        )
        done = []
        for item in declared:
            found = [
                (Reference(table, exact_case=True), audit.inputs)
                for audit in item.payload.audits
                if (table := self._table(Reference(audit.name))) and (audit.inputs or table not in in_use)
            ]
            edges = [Dependency(source, node) for node, inputs in found for source in inputs]
            done.append(_extended(item, [Model(node, audit=True) for node, _ in found], edges))
        return done


def _prefixed(prefix: str | None, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _extended(item: Declared, models: Sequence[Model], edges: Sequence[Dependency]) -> Declared:
    was = item.payload
    return replace(
        item, payload=replace(was, models=(*was.models, *models), dependencies=(*was.dependencies, *edges))
    )
