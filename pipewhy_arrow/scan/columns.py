"""The column lineage that a scan derives from each model's SQL and the live schemas.

One column is unresolved if it uses a name that no scanned table has, such as ``rowid``, or a macro that
reads a table, or if the SQL does not set it. If the SQL only updates or deletes, a column that it does not
set has no inputs. All columns are unresolved if an input was never read or the SQL does not show it, or if
the SQL uses ``COLUMNS(...)``, ``* LIKE``, ``struct.*``, ``COPY ... FROM``, or ``ALTER TABLE`` other than a
rename.

The new columns of a ``PIVOT`` or ``UNPIVOT`` share their inputs. In an incremental model, a dbt snapshot or
an upsert, every column decides which rows there are. A ``copy`` edge with no SQL pairs columns by name.

A dataset that a scan did not read keeps its column lineage. So does a dbt model with no compiled SQL, while
its code is unchanged. SQL is parsed again only when it or the columns of one of its tables change.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from itertools import chain
from typing import Final

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.importers.payload import HOOKED, add_column_edges
from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.ledger.assertions import EdgeLists, record_columns
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.logic_versions import read_logic
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.ledger.table_edges import table_pairs
from pipewhy_arrow.logic.compare import governing, is_opaque, is_volatile
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.scan.linker import ColumnFacts, ScanLineage
from pipewhy_arrow.schema.codes import CaptureMethod, DependencyMode, Level, LogicOrigin, Relation
from pipewhy_arrow.schema.ledger_codes import Subtype
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import listing

_ORIGINS: Final = {CaptureMethod.PARSED: "columns:sql", CaptureMethod.DECLARED: "columns:copies"}


@dataclass(frozen=True)
class Schemas:
    """The columns that this scan ``read``, in their order, and where to find those of the ``unread``."""

    read: Mapping[int, Ids]
    unread: Collection[int]
    previous: Snapshot
    load: Callable[[int], Snapshot]


def record_column_lineage(
    draft: Draft, lineage: ScanLineage, schemas: Schemas, parser: Parser, at_ns: int
) -> dict[int, ColumnFacts]:
    """Bring the ledger's column assertions up to date, after its table edges. Adds to the notes."""
    deriver = _Deriver(draft, lineage, schemas, parser)
    facts = {id_: deriver.facts(id_) for id_ in sorted({*lineage.mentioned, *schemas.unread})}
    for method, origin in _ORIGINS.items():
        record_columns(
            draft,
            origin,
            method,
            deriver.edges[method].arrays(),
            deriver.kept,
            at_ns,
            lineage.plans,
            lineage.pins,
        )
    for problem, names in sorted(deriver.problems.items()):
        message = f"Lineage is by table, not by column, for {listing(sorted(names))}: the SQL {problem}."
        lineage.notes.append(Limitation(LimitationCode.COLUMNS_UNRESOLVED, message))
    return facts


class _Deriver:
    def __init__(self, draft: Draft, lineage: ScanLineage, schemas: Schemas, parser: Parser) -> None:
        self._draft, self._lineage, self._schemas, self._parser = draft, lineage, schemas, parser
        self._nodes = Nodes(draft)
        self._names: list[str] = draft.texts(self._nodes.name_ids).to_pylist()
        for column, name in self._nodes.source_names.items():
            self._names[column] = name
        self._previous = schemas.previous.records
        self._inputs = _inputs(draft)
        self._copied = _inputs(draft, Relation.COPY)
        self._columns_in = cache(lambda number: _columns_of(schemas.load(number)))
        self.edges = {method: EdgeLists() for method in _ORIGINS}
        self.kept: list[int] = []
        self.problems: dict[str, list[str]] = defaultdict(list)

    def facts(self, dataset: int) -> ColumnFacts:
        logics = self._lineage.logics.get(dataset, [])
        unresolved = ColumnFacts(rows_volatile=is_volatile(logics))
        inputs = self._inputs.get(dataset, [])
        if self._keeps(dataset, logics):
            return self._kept(dataset)
        if not all(self._columns(id_) for id_ in (dataset, *inputs)):
            return unresolved
        if any(logic.sql for logic in logics):
            return self._parsed(dataset, logics, inputs) or unresolved
        if inputs and inputs == self._copied.get(dataset):
            facts = self._copy(dataset, inputs)
            return replace(facts, rows_volatile=unresolved.rows_volatile)
        return unresolved

    def _columns(self, dataset: int) -> list[int]:
        if dataset in self._schemas.read:
            return list(self._schemas.read[dataset].tolist())
        return self._earlier_columns(dataset) if dataset in self._schemas.unread else []

    def _earlier_columns(self, dataset: int) -> list[int]:
        number = self._previous[dataset].read_in if dataset in self._previous else 0
        return self._columns_in(number).get(dataset, []) if number else []

    @cached_property
    def _earlier_inputs(self) -> dict[int, list[int]]:
        return _inputs(self._draft.as_of(self._schemas.previous.entry.ledger_position))

    def _keeps(self, dataset: int, logics: Sequence[Logic]) -> bool:
        """Whether what was known still stands, although this scan cannot derive it."""
        was = self._previous.get(dataset)
        if was is None or not was.columns_resolved:
            return False
        is_uncompiled = dataset in self._schemas.read and any(not logic.sql for logic in governing(logics))
        if not is_uncompiled and dataset not in self._schemas.unread:
            return False
        if list(was.logic_ids) != self._lineage.logic_ids.get(dataset, []):
            earlier = [read_logic(self._draft, logic_id) for logic_id in was.logic_ids]
            # A source that cannot be listed shows no views, so less logic than before is no edit.
            if not _code(logics) <= _code(earlier):
                return False
        return self._inputs.get(dataset) == self._earlier_inputs.get(dataset)

    def _kept(self, dataset: int) -> ColumnFacts:
        self.kept.append(dataset)
        facts = ColumnFacts(
            **{item.name: getattr(self._previous[dataset], item.name) for item in fields(ColumnFacts)}
        )
        now = set(self._columns(dataset))
        unresolved = now.difference(self._earlier_columns(dataset)) | now.intersection(facts.unresolved_ids)
        volatile = now.intersection(facts.volatile_ids)
        return replace(facts, unresolved_ids=tuple(sorted(unresolved)), volatile_ids=tuple(sorted(volatile)))

    def _parsed(self, dataset: int, logics: Sequence[Logic], inputs: Sequence[int]) -> ColumnFacts | None:
        names, columns = self._names, self._columns(dataset)
        deciding = governing(logics)
        is_view = deciding[0].origin == LogicOrigin.VIEW
        if is_opaque(logics) or not all(logic.sql for logic in deciding):
            return None
        if dataset in self._lineage.hooked and not is_view:
            self.problems[HOOKED].append(names[dataset])
            return None
        by_input = [self._columns(id_) for id_ in inputs]
        schemas = {names[id_]: [names[c] for c in own] for id_, own in zip(inputs, by_input, strict=True)}
        live = [names[column] for column in columns]
        results = [self._parser.columns(logic, names[dataset], live, schemas) for logic in deciding]
        if problem := next((result.problem for result in results if result.problem), None):
            self.problems[problem].append(names[dataset])
            return None
        if len({table for result in results for table in result.tables}) < len(inputs):
            return None

        add_column_edges(self.edges[CaptureMethod.PARSED], results, dataset, columns, by_input)
        unresolved, volatile = [], []
        for at, column in enumerate(columns):
            made = [found for result in results if (found := result.columns[at])]
            if not made or not all(found.resolved for found in made):
                unresolved.append(column)
            if any(found.volatile for found in made):
                volatile.append(column)
        rendered = dataset in self._lineage.rendered_anew
        # A column that was not followed may be the one that asks for the time.
        unplaced = is_volatile(logics) and bool(unresolved) and not volatile
        rows_volatile = unplaced or any(result.rows.volatile for result in results)
        return ColumnFacts(
            True,
            tuple(unresolved),
            tuple(volatile),
            rows_volatile=rows_volatile,
            rendered_anew=rendered,
        )

    def _copy(self, dataset: int, inputs: Sequence[int]) -> ColumnFacts:
        by_name: dict[str, list[int]] = defaultdict(list)
        for column in chain.from_iterable(map(self._columns, inputs)):
            by_name[self._names[column].casefold()].append(column)
        sources = {column: by_name[self._names[column].casefold()] for column in self._columns(dataset)}
        for column, found in sources.items():
            same = [Subtype.IDENTITY] * len(found)
            self.edges[CaptureMethod.DECLARED].add(found, column, DependencyMode.DIRECT, same)
        return ColumnFacts(True, tuple(column for column, found in sources.items() if not found))


def _code(logics: Sequence[Logic]) -> set[tuple[LogicOrigin, str, str]]:
    return {(logic.origin, logic.code_digest, logic.config_digest) for logic in logics}


def _inputs(ledger: Ledger, relation: Relation | None = None) -> dict[int, list[int]]:
    """The tables that each dataset reads, in ascending order."""
    held = holding(ledger)
    if relation is not None:
        held &= ledger.column(ASSERTIONS, "relation") == relation.value
    sources, targets = table_pairs(ledger, held)
    order = np.argsort(sources[sources != targets])
    return _grouped(targets[sources != targets].take(order), sources[sources != targets].take(order))


def _columns_of(snapshot: Snapshot) -> dict[int, list[int]]:
    observed = snapshot.observations.columns
    rows = np.flatnonzero(observed["level"] == Level.COLUMN.value)
    rows = rows.take(np.argsort(observed["observation_id"].take(rows)))
    return _grouped(observed["parent_id"].take(rows), observed["artifact_id"].take(rows))


def _grouped(keys: Ids | Positions, values: Ids | Positions) -> dict[int, list[int]]:
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys.take(order), return_index=True)
    parts = np.split(values.take(order), starts)[1:]
    return {key: part.tolist() for key, part in zip(distinct.tolist(), parts, strict=True)}
