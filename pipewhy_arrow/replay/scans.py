"""One scan's tables and models, as the sandbox takes them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache, partial
from typing import Final

import numpy as np

from pipewhy_arrow.findings.state import State
from pipewhy_arrow.formats.dbt.materialization import incremental_sql
from pipewhy_arrow.formats.references import reference
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.ledger.payload import Logic, Materialization
from pipewhy_arrow.logic.compare import governing
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.program import Program, program_of
from pipewhy_arrow.logic.script import Name, digest
from pipewhy_arrow.replay.rows import FLOAT_TOLERANCE, RowSets
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.replay.stateful import OWN_ROWS
from pipewhy_arrow.replay.trial import Target
from pipewhy_arrow.schema.codes import Level, LogicOrigin, ReadState, ReplayReason
from pipewhy_arrow.schema.errors import DamageError, NotReplayableError
from pipewhy_arrow.store.store import Store

_ZONES: Final = timedelta(hours=14)
"""How far a warehouse's own time zone may be from UTC."""
_MOST_DAYS: Final = 8
_OPEN_TABLES: Final = 64


@dataclass(frozen=True, eq=False)
class Model:
    """One version of what builds a dataset."""

    artifact_id: int
    logic_ids: tuple[int, ...]
    logic: Logic
    """The record that decides the data."""
    program: Program
    full: Program | None = None
    """An incremental model's program on a full refresh, if that is known."""
    incremental: Program | None = None
    """Its program on any other run, if that is known."""

    @property
    def materialization(self) -> Materialization:
        return self.logic.materialization or Materialization()

    @property
    def stateful(self) -> bool:
        return self.logic.stateful

    @cached_property
    def version(self) -> str:
        """The same for all renderings of one code."""
        return digest(self.logic.code, self.logic.code_digest, self.logic.dialect)


@dataclass
class _Columns:
    names: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


class Scan:
    """``reads`` gives the datasets that the lineage says one reads, and ``tolerance`` its own for floats."""

    def __init__(
        self,
        store: Store,
        state: State,
        parser: Parser,
        reads: Callable[[int], Sequence[int]],
        tolerance: Callable[[int], float | None],
    ) -> None:
        self.state, self.snapshot, self.number = state, state.snapshot, state.snapshot.number
        self._store, self._parser, self.reads, self.tolerance = store, parser, reads, tolerance
        self.time = self.snapshot.entry.started_at
        self.input, self.model = lru_cache(_OPEN_TABLES)(self._input), lru_cache(_OPEN_TABLES)(self._model)

    def name(self, artifact_id: int) -> str:
        return self.state.nodes.name(artifact_id)

    def has(self, artifact_id: int) -> bool:
        return self.snapshot.record(artifact_id).state == ReadState.COMPLETE

    def content(self, artifact_id: int) -> str | None:
        return self.snapshot.record(artifact_id).content_key if self.has(artifact_id) else None

    # Models

    def _model(self, artifact_id: int, logic_ids: tuple[int, ...] | None = None) -> Model:
        """Its model at this scan, or another version. Raises ``NotReplayableError`` if it has no SQL."""
        ids = self.snapshot.record(artifact_id).logic_ids if logic_ids is None else logic_ids
        deciding = governing(self.state.logic(ids))
        if len({(each.sql, each.dialect) for each in deciding}) > 1:
            raise NotReplayableError(ReplayReason.SEVERAL_BUILDS)
        how = deciding[0].materialization if deciding else None
        if not deciding or not (sql := deciding[0].sql or (how and how.full_sql)):
            raise NotReplayableError(ReplayReason.NO_SQL)
        logic, name = deciding[0], self.name(artifact_id)
        if logic_ids and search_paths(deciding) != self._search_paths(artifact_id):
            # Its names stood for other tables than they do in this lineage.
            raise NotReplayableError(ReplayReason.INPUT_NOT_IN_LINEAGE)
        needs_names = not logic.sql_digest or logic.dialect == "bigquery"
        inputs = [self.name(id_) for id_ in self.reads(artifact_id)] if needs_names else []
        if logic.sql_digest:
            # A shard that was dropped is still in the lineage, and no longer in its wildcard table.
            inputs = [name for name in inputs if name not in self._dropped]
        program = program_of(sql, logic.dialect, name, self._parser, inputs)
        if not (how and how.kind == "incremental"):
            return Model(artifact_id, ids, logic, program)
        parsed = partial(program_of, dialect=logic.dialect, name=name, parser=self._parser, inputs=inputs)
        model = Model(artifact_id, ids, logic, program, parsed(how.full_sql) if how.full_sql else None)
        if sql != how.full_sql:
            return replace(model, incremental=program)
        with suppress(NotReplayableError):
            if logic.sql and (text := incremental_sql(logic.code, sql, OWN_ROWS.dotted)):
                return replace(model, incremental=parsed(text))
        return model

    def resolve(self, name: Name, reader: int) -> int | None:
        """The dataset that a name in the SQL of ``reader`` means."""
        if name.parts == OWN_ROWS.parts:
            return reader
        text = (reference(name, self._store.folder.parent).name if name.path else name.dotted).casefold()
        found = [
            (id_, own)
            for id_, own in self._by_last_part.get(text.rpartition(".")[2], ())
            if f".{own}".endswith(f".{text}") or f".{text}".endswith(f".{own}")
        ]
        if len(found) == 1 and self.has(found[0][0]):
            return found[0][0]
        declared, home = [*self.reads(reader), reader], self.name(reader).casefold()
        if not any(self.has(id_) for id_, _ in found):
            # A file, or a source that stands for one, is scanned under a name of its own.
            strangers = [id_ for id_ in declared[:-1] if self.has(id_)]
            found += [(strangers[0], "")] if name.path and len(strangers) == 1 else []
        # A bare name on a search path is not the table that the same SQL names more fully.
        others = self.model(reader).program.tables if found[1:] and self._search_paths(reader) else ()
        fuller = tuple(f".{each.dotted.casefold()}" for each in others if len(each.parts) > len(name.parts))
        ranked = sorted(
            found,
            key=lambda each: (
                self.has(each[0]),
                each[0] in declared[:-1],
                not f".{each[1]}".endswith(fuller),
                self.name(each[0]).endswith(name.dotted),
                sum(a == b for a, b in zip(each[1].split("."), home.split("."), strict=False)),
            ),
        )
        return ranked[-1][0] if ranked else None

    def _search_paths(self, artifact_id: int) -> set[str]:
        return search_paths(governing(self.state.logic(self.snapshot.record(artifact_id).logic_ids)))

    @cached_property
    def _dropped(self) -> set[str]:
        return set(map(self.name, self.snapshot.in_state(ReadState.ABSENT)))

    @cached_property
    def _by_last_part(self) -> dict[str, list[tuple[int, str]]]:
        ids = list(self.snapshot.records)
        found = defaultdict(list)
        for id_, name in zip(ids, self.state.nodes.names(ids).to_pylist(), strict=True):
            found[(name or "").casefold().rpartition(".")[2]].append((id_, (name or "").casefold()))
        return found

    # Rows

    def _input(self, artifact_id: int) -> Input:
        name = self.name(artifact_id)
        if not self.has(artifact_id):
            raise NotReplayableError(ReplayReason.INPUT_NOT_READ, name)
        try:
            sides = retained_sides(self._store, (self.snapshot, artifact_id))
        except DamageError:
            sides = None
        if sides is None:
            raise NotReplayableError(ReplayReason.ROWS_NOT_RETAINED, name)
        return Input(sides[0], self._columns[artifact_id].names)

    def key(self, artifact_id: int) -> tuple[str, ...]:
        return tuple(map(self.name, self.snapshot.record(artifact_id).key_ids))

    def sets(self, artifact_id: int) -> RowSets:
        return RowSets(max(self.tolerance(artifact_id) or 0, FLOAT_TOLERANCE))

    def ignored(self, artifact_id: int) -> Sequence[str]:
        return self._columns[artifact_id].ignored

    def target(self, model: Model, earliest: datetime | None) -> Target:
        """A model's stored table. It was built after ``earliest``, if that is known."""
        id_, observed = model.artifact_id, self.snapshot.observations
        record, columns, row = self.snapshot.record(id_), self._columns[id_], self._rows[id_]
        names = self.state.nodes.name
        known = record.columns_resolved and not record.unresolved_ids and model.logic_ids == record.logic_ids
        return Target(
            [name for name in columns.names if name not in columns.ignored],
            int(observed.columns["row_count"][row]),
            int(observed.columns["fingerprint"][row]),
            observed.context.profile_id,
            lambda: self.input(id_).side,
            _build_times(earliest or self.time - timedelta(1), self.time),
            self.sets(id_),
            self.key(id_),
            columns.ignored,
            model.materialization.casts,
            model.program.is_volatile,
            frozenset(map(names, record.volatile_ids)) if known else None,
        )

    @cached_property
    def _rows(self) -> dict[int, int]:
        seen = self.snapshot.observations.columns
        rows = np.flatnonzero(seen["level"] == Level.DATASET.value)
        return dict(zip(seen["artifact_id"].take(rows).tolist(), rows.tolist(), strict=True))

    @cached_property
    def _columns(self) -> dict[int, _Columns]:
        seen = self.snapshot.observations.columns
        rows = np.flatnonzero(seen["level"] == Level.COLUMN.value)
        rows = rows.take(np.argsort(seen["observation_id"].take(rows)))
        names = self.state.nodes.names(seen["artifact_id"].take(rows)).to_pylist()
        ignored = (seen["state"].take(rows) != ReadState.COMPLETE.value).tolist()
        found: dict[int, _Columns] = defaultdict(_Columns)
        for parent, name, is_ignored in zip(
            seen["parent_id"].take(rows).tolist(), names, ignored, strict=True
        ):
            found[parent].names.append(name)
            found[parent].ignored += [name] if is_ignored else []
        return found


def _build_times(first: datetime, last: datetime) -> list[datetime]:
    """The time of the scan, then the two ends of the span in which the build fell, and the days between."""
    days = [last - timedelta(back) for back in range(1, min((last - first).days + 1, _MOST_DAYS))]
    return [last, first - _ZONES, last + _ZONES, first, *days]


def search_paths(logics: Sequence[Logic]) -> set[str]:
    """A digest of each search path that a SQL file sets for this logic."""
    return {each.config_digest for each in logics if each.origin == LogicOrigin.SQL_FILE} - {""}
