"""The effects of a proposal that dbt has built somewhere else, such as in a dev schema.

The tables that the manifest names are read, and held against the scan's. Where no edit reaches one, any
difference is in the inputs. Where one does, the old SQL runs on the same inputs as the new.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.types import matching_columns
from pipewhy_arrow.config.sections import Config, SourceSection
from pipewhy_arrow.config.sources import source_options
from pipewhy_arrow.config.values import byte_count
from pipewhy_arrow.config.variables import conceal, expand
from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.preview.effect import Effect, Kind, effect_of
from pipewhy_arrow.preview.effects import Previewer, Versions
from pipewhy_arrow.preview.proposal import DbtTable
from pipewhy_arrow.preview.runs import Run
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotFoundError, NotReplayableError, ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.sources.dataset import ReadAgainError, SourceDataset
from pipewhy_arrow.sources.listing import open_source


@contextmanager
def built_tables(
    root: Path, config: Config, tables: Mapping[int, DbtTable], source: str | None
) -> Iterator[dict[int, SourceDataset]]:
    """Those of the manifest's tables that exist, in ``source`` or else in the config's databases."""
    wanted = {id_: table for id_, table in tables.items() if not table.deferred}
    sections = [SourceSection(source)] if source else list(_databases(root, config, list(wanted.values())))
    found: dict[int, SourceDataset] = {}
    problems = []
    with ExitStack() as stack:
        for section in sections:
            options = source_options(msgspec.structs.replace(section, include=(), exclude=()), lambda _: {})
            try:
                datasets = stack.enter_context(open_source(expand(section.uri), root, options))
            except ReadError as error:
                problems.append(conceal(error.message, section.uri))
                continue
            index = NameIndex([each.name for each in datasets])
            for id_, table in wanted.items():
                if id_ not in found and len(matches := index.matches(table.name)) == 1:
                    found[id_] = datasets[matches[0]]
            if len(found) == len(wanted):
                break
        if not any(wanted[id_].is_model for id_ in found):
            names = listing(sorted(table.name for table in wanted.values() if table.is_model), 2)
            raise NotFoundError(
                " ".join([f"None of the manifest's models was found, such as {names}.", *problems[:1]]),
                "Check that --source is the database of the target that dbt built."
                if source
                else "Run `dbt build`. If it builds into another database, name that with --source.",
            )
        yield found


def _databases(root: Path, config: Config, tables: Sequence[DbtTable]) -> Iterator[SourceSection]:
    """Each database of the config, or the one beside it that has the name which the manifest gives."""
    names = sorted({table.database for table in tables if table.database})
    for section in config.sources:
        uri = expand(section.uri)
        if uri.startswith(("postgresql://", "postgres://")) and not section.driver:
            if (parts := urlsplit(uri)).path[1:] in ("", *names):
                yield section
            others = [name for name in names if parts.path[1:] not in ("", name)]
            yield from (
                msgspec.structs.replace(section, uri=parts._replace(path=f"/{quote(name)}").geturl())
                for name in others
            )
        elif section.driver:
            yield section
        elif "://" not in uri and (path := root / Path(uri).expanduser()).suffix in (
            ".duckdb",
            ".db",
            ".ddb",
        ):
            files = (folder / f"{name}{path.suffix}" for name in names for folder in (path.parent, root))
            yield from (SourceSection(str(file)) for file in dict.fromkeys(files) if file.is_file())


@dataclass(frozen=True, eq=False)
class _Table:
    """A table that was built. It has no ``rows`` if they are more than replay may hold."""

    captured: CapturedTable
    rows: Side | None


class BuiltPreviewer(Previewer):
    """A model that is not among the built ``datasets`` is replayed, if an edit reaches it."""

    def __init__(self, datasets: Mapping[int, SourceDataset], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.datasets = datasets
        self._table: _Table | None = None
        self._inexact: set[int] = set()
        """The datasets that the models below read otherwise than they were built, as after noise."""
        self._unlike: list[str] = []

    def run(self) -> None:
        super().run()
        if self._unlike:
            message = f"Not what its SQL gives, so it was compared as it stands: {listing(self._unlike, 3)}."
            self.notes.append(Limitation(LimitationCode.PREVIEW_OUTDATED, f"{message} Run `dbt build`."))

    def effect(self, id_: int) -> Effect | None:
        try:
            self._table = table = self._read(id_) if id_ in self.datasets else None
        except ReadError as error:
            if self.is_reached(id_) and (effect := super().effect(id_)):
                return effect
            return Effect(Kind.UNKNOWN, f"could not be read: {error.message.rstrip('.')}", replayed=False)
        if table is None:
            self._inexact |= {id_} if self.is_reached(id_) else set()
            return super().effect(id_)
        if self.proposal.tables[id_].seed and (edit := super().effect(id_)) and edit.kind is not Kind.UNKNOWN:
            return edit
        if not self.is_reached(id_):
            return self._unreached(id_, table)
        if (blocked := self.blocked(id_)) and blocked.kind is not Kind.UNKNOWN:
            return blocked
        try:
            effect = blocked or self.replayed(id_)
        except NotReplayableError as error:
            return self._as_it_stands(id_, table, in_words(error))
        if blocked:
            return self._as_it_stands(id_, table, "an input was not previewed")
        if effect.kind is Kind.SAME and self.inputs(id_, [Kind.OTHER_INPUT]):
            return self._unreached(id_, table) or effect
        return effect

    def check(self, id_: int, now: Run) -> None:
        table, reads = self._table, self.proposal.reads.get(id_, ())
        if not (table and table.rows and now.is_plain and self._inexact.isdisjoint(reads)):
            self._inexact.add(id_)
        elif now.model.materialization.hooked:
            raise NotReplayableError(ReplayReason.HOOK)
        elif not self.comparer(id_).agree(now.rows, table.rows, casts=now.model.materialization.casts):
            self._unlike += [] if now.program.translated else [self.short_name(id_)]
            raise NotReplayableError(ReplayReason.NEVER_REPRODUCED)

    def _read(self, id_: int) -> _Table:
        try:
            return self._read_once(id_)
        except ReadAgainError:
            return self._read_once(id_)

    def _read_once(self, id_: int) -> _Table:
        stream, held, size = self.datasets[id_].open(), list[pa.RecordBatch](), 0
        most = byte_count(self._config.replay.memory)

        def keep(batch: pa.RecordBatch) -> None:
            nonlocal size
            size += batch.get_total_buffer_size()
            held.append(batch) if size <= most else held.clear()

        key = self.before.key(id_) if self.before.has(id_) else ()
        key = key if all(matching_columns(stream.schema.names, name) for name in key) else ()
        settings = replace(self.settings(id_).capture, key=key, partitioning=None, profile=self.profile)
        table = fingerprint(stream, settings, keep)
        fields = zip(table.columns, stream.schema, strict=True)
        schema = pa.schema(field.with_name(column.name) for column, field in fields if not column.ignored)
        if size > most:
            return _Table(table, None)
        rows = Side(schema, [each.select for each in held], [each.num_rows for each in held])
        return _Table(table, rows if held else side_of(schema.empty_table()))

    def _is_as_scanned(self, id_: int, table: CapturedTable) -> bool:
        seen = self.before.snapshot.observations
        [row] = seen.rows(np.array([id_], np.uint64))
        return (seen.columns["row_count"][row], seen.columns["fingerprint"][row]) == (
            table.row_count,
            table.fingerprint,
        )

    def _against_scan(self, id_: int, table: _Table, *, described: bool) -> tuple[Effect, Side | None]:
        """How a built table differs from the scan's, and its rows without their noise."""
        if not self.before.has(id_):
            return Effect(Kind.NEW, new=table.captured, replayed=False), table.rows
        if self._is_as_scanned(id_, table.captured):
            return Effect(Kind.SAME, replayed=False), None
        if not ((stored := self.stored(id_)) and table.rows):
            return Effect(Kind.CHANGED, new=table.captured, replayed=False), table.rows
        volatile = map(self.before.name, self.before.snapshot.record(id_).volatile_ids)
        found = self.comparer(id_).rows(stored, table.rows, list(volatile))
        return replace(effect_of(found, described=described), replayed=False), found.new

    def _unreached(self, id_: int, table: _Table) -> Effect | None:
        """No edit is at or above it, so both sides of the models below read it as it was built."""
        effect, rows = self._against_scan(id_, table, described=False)
        if effect.kind is Kind.SAME:
            self._inexact |= set() if rows is None else {id_}
            return None
        model, others = None, self.inputs(id_, [Kind.OTHER_INPUT])
        with suppress(NotReplayableError):
            model = self.before.model(id_)
        noisy = model and (model.program.may_tie or model.program.is_volatile or model.logic.volatile)
        if not others and (noisy or not self._inexact.isdisjoint(self.proposal.reads.get(id_, ()))):
            self._inexact.add(id_)
            return None
        if rows:
            self.versions[id_] = Versions(rows, rows)
        detail = "its inputs differ" if others else "it differs from the scan, and no edit reaches it"
        return replace(effect, kind=Kind.OTHER_INPUT, detail=detail)

    def _as_it_stands(self, id_: int, table: _Table, reason: str) -> Effect:
        """Without replay, the difference from the scan is the proposal's only if no input differs."""
        edited = id_ in self.proposal.edits
        effect, rows = self._against_scan(id_, table, described=edited)
        if effect.kind is Kind.SAME:
            return effect
        if rows and (effect.kind is Kind.NEW or self.stored(id_)):
            self.versions[id_] = Versions(None, rows)
        stateful = any(
            each.stateful for each in self.proposal.after.logic(self.after.snapshot.record(id_).logic_ids)
        )
        mixed = effect.kind is Kind.CHANGED and (stateful or self._below_other_inputs(id_))
        cause = "its own earlier rows" if stateful else "inputs that differ"
        detail = f"{cause} may account for some of this: not replayed, because {reason}" if mixed else None
        return replace(effect, by_edit=edited and effect.kind is Kind.CHANGED, mixed=mixed, detail=detail)

    def _below_other_inputs(self, id_: int) -> bool:
        pending, seen = [id_], {id_}
        while pending:
            fresh = set(self.proposal.reads.get(pending.pop(), ())) - seen
            seen |= fresh
            pending += fresh
        return any(self.effects[each].kind is Kind.OTHER_INPUT for each in seen & self.effects.keys())
