"""What a proposal does to each dataset, from upstream down.

A model runs if it is edited, or if an input would change in the columns that it reads. Its old SQL runs
too, so a table that is stale, was written to, or is incremental shows no change but the proposal's.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Final

from pipewhy_arrow.config.dataset_settings import DatasetSettings, settings_for
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.diff.row_diff import hash_rows
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.compare import retyped_columns
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.preview.case import needs_case
from pipewhy_arrow.preview.effect import Effect, Kind, captured, effect_of, same_columns
from pipewhy_arrow.preview.patch import Base
from pipewhy_arrow.preview.proposal import Proposal
from pipewhy_arrow.preview.rendered import at_the_old_run
from pipewhy_arrow.preview.runs import Compared, Comparer, Run
from pipewhy_arrow.preview.seeds import seed_rows
from pipewhy_arrow.replay.checks import Checker
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.rows import shared
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.replay.scans import Model, Scan, search_paths
from pipewhy_arrow.replay.session import ReplaySession
from pipewhy_arrow.schema.codes import NodeKind, ReplayReason, ReplayStatus
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.store import Store

_NO_SUCH_COLUMN: Final = re.compile(
    r"Referenced (column|table)|does not have a column|must appear in the GROUP BY|Ambiguous reference"
    r"|does not exist on (left|right) side"
)
_NO_SUCH_FUNCTION: Final = re.compile(r"(Function|Type|Collation) with name")
_HAS_OTHER_ROWS: Final = (Kind.CHANGED, Kind.WIDENED, Kind.NEW, Kind.OTHER_INPUT)
_LARGE_ROWS: Final = 100_000
"""A result is held against its stored table if that has at least this many rows."""


class WouldFailError(Exception):
    """The new SQL fails, and the engine is not the cause."""


@dataclass(frozen=True, eq=False)
class Versions:
    """A dataset's rows without the proposal and with it. None stands for the scan's own."""

    old: Side | None
    new: Side | None
    differing: tuple[Side, Side] | None = None
    """As in ``Compared``."""

    def are_alike_in(self, read: Collection[str], effect: Effect) -> bool:
        """Whether SQL that reads only columns of these names gets the same from both."""
        old, new = self.old, self.new
        if not (old and new and self.differing and effect.old and effect.new):
            return old is new
        names = [name for name in new.schema.names if name in read]
        # A star gives columns by their places, so only a new one at the end goes unnoticed.
        return (
            old.row_count == new.row_count
            and old.schema.names == new.schema.names[: len(old.schema)]
            and same_columns(effect.old, effect.new).issuperset(names)
            and all(old.schema.field(name).type == new.schema.field(name).type for name in names)
            and len({hash_rows(side, names, ())[0].sum() for side in self.differing}) == 1
        )


class Previewer:
    """Works out the ``effects`` of one proposal, by artifact ID. What it does not reach has none."""

    def __init__(
        self,
        store: Store,
        config: Config,
        scanned: State,
        proposal: Proposal,
        parser: Parser,
        replay: ReplaySession,
    ) -> None:
        self.proposal, self._parser, self._replay, self._config = proposal, parser, replay, config
        self.effects: dict[int, Effect] = {}
        self.notes: list[Limitation] = []
        self.full_refreshes: list[int] = []
        self.versions: dict[int, Versions] = {}
        self.profile = scanned.snapshot.observations.context.profile_id
        self.settings = cache(self._settings)
        self.before, self.after = (
            Scan(
                store,
                state,
                parser,
                lambda id_: proposal.reads.get(id_, ()),
                lambda id_: self.settings(id_).float_tolerance,
            )
            for state in (State(scanned.snapshot, proposal.draft), proposal.after)
        )
        self._checker = cache(lambda: Checker(replay.sandbox, parser, replay.outcomes, lambda _: None))
        self._base = lru_cache(1)(self._large_table)
        self._gone: dict[int, Run] = {}
        self._as_stored: set[int] = set()
        self._cycles: set[int] = set()

    def run(self) -> None:
        reads, order = self.proposal.reads, list(self._in_order())
        waiting = Counter(each for id_ in order for each in reads.get(id_, ()))
        for id_ in order:
            if id_ not in self.effects and (effect := self.effect(id_)):
                self.effects[id_] = effect
            waiting.subtract(reads.get(id_, ()))
            # An edited model's old SQL may read what its new SQL does not.
            if all(each in self.effects for each in self.proposal.edits):
                self.versions = {each: rows for each, rows in self.versions.items() if waiting[each]}

    def effect(self, id_: int) -> Effect | None:
        if id_ in self.proposal.deleted:
            return self._deleted(id_)
        if id_ in self.proposal.unparsed:
            return Effect(Kind.UNKNOWN, "its SQL is gone, or could not be parsed", replayed=False)
        if (table := self.proposal.tables.get(id_)) and table.seed and table.seed.is_file():
            return self._seed(id_, table.seed)
        if not self.is_reached(id_):
            return None
        if not (self.before.has(id_) or self.after.snapshot.record(id_).logic_ids):
            return Effect(Kind.EXPOSED, replayed=False)
        try:
            return self.blocked(id_) or self.replayed(id_)
        except NotReplayableError as error:
            return Effect(Kind.UNKNOWN, f"not previewed, because {in_words(error)}", replayed=False)

    def is_reached(self, id_: int) -> bool:
        return id_ in self.proposal.edits or bool(self.inputs(id_, set(Kind) - {Kind.SAME, Kind.OTHER_INPUT}))

    def inputs(self, id_: int, kinds: Collection[Kind]) -> list[int]:
        found = ((each, self.effects.get(each)) for each in self.proposal.reads.get(id_, ()))
        return [each for each, effect in found if effect and effect.kind in kinds]

    def blocked(self, id_: int) -> Effect | None:
        """The effect, if an input decides it."""
        for kinds, kind, words in (
            ([Kind.DELETED], Kind.FAILS, "it reads {}, which is deleted"),
            ([Kind.FAILS, Kind.SKIPPED], Kind.SKIPPED, "{} would not be built"),
            ([Kind.UNKNOWN, Kind.EXPOSED], Kind.UNKNOWN, "not previewed, because {} was not"),
        ):
            if found := self.inputs(id_, kinds):
                return Effect(kind, words.format(self.short_name(found[0])), replayed=False)
        return None

    def short_name(self, id_: int) -> str:
        return self.after.name(id_).rpartition(".")[2]

    def comparer(self, id_: int) -> Comparer:
        known = self.before.has(id_)
        ignored = self.before.ignored(id_) if known else self.settings(id_).capture.ignore_columns
        return Comparer(self.before.sets(id_), self.profile, self.before.key(id_) if known else (), ignored)

    def stored(self, id_: int) -> Side | None:
        with suppress(NotReplayableError):
            return self.before.input(id_).side
        return None

    # One model

    def replayed(self, id_: int) -> Effect:
        """Raises ``NotReplayableError`` if it cannot be told."""
        if not self._config.replay.enabled:
            raise NotReplayableError(ReplayReason.DISABLED)
        edited, old = id_ in self.proposal.edits, self._old_model(id_)
        new = self.after.model(id_) if edited or old is None else old
        new = self._at_the_same_run(new, old) if edited and old else new
        self._require_replayable(new)
        if old and search_paths([old.logic]) != search_paths([new.logic]):
            return Effect(Kind.UNKNOWN, "not previewed, because its search path changed", replayed=False)
        if name := self._lost_name(new):
            return Effect(Kind.UNKNOWN, f"it may fail, because it names {name}", replayed=False)
        was = self._run(self.before, old, "old") if old else None
        now = self._run(self.after, new, "new")
        if was and not edited and self._reads_no_change(now):
            self.check(id_, now)
            self.full_refreshes += [id_] if new.full else []
            return Effect(Kind.SAME)
        try:
            self._require_runs(was, now)
        except WouldFailError as error:
            return Effect(Kind.FAILS, str(error))
        self.check(id_, now)
        if was is None and not self.before.has(id_):
            return self._new(id_, now)

        found = self.comparer(id_).runs(self._baseline(id_, was, now), now)
        effect = effect_of(found, described=edited)
        if id_ in self.proposal.recased:
            effect = replace(effect, kind=Kind.CHANGED)
        self.full_refreshes += [id_] if new.full else []
        other_hooks = old is not None and _hooks_differ(old.logic, new.logic)
        if other_hooks or (new.materialization.hooked and effect.kind is not Kind.SAME):
            raise NotReplayableError(ReplayReason.HOOK)
        if effect.kind is Kind.SAME:
            unseen = old and _beyond_sql(old, new)
            return (
                Effect(Kind.UNKNOWN, f"not previewed, because {unseen}", replayed=False) if unseen else effect
            )
        if new.materialization.kind == "snapshot":
            return replace(
                effect, by_edit=edited, detail="these are the rows of its query, not of its history"
            )
        rows = found.new.renamed(found.recased) if found.recased else found.new
        self.versions[id_] = Versions(found.old, rows, found.differing)
        return replace(effect, by_edit=edited and found.harms and self._edit_matters(id_, old, now))

    def check(self, id_: int, now: Run) -> None:
        """A place to hold the new SQL's rows against a table that was really built."""

    def _old_model(self, id_: int) -> Model | None:
        """A view's live definition stands in where the scan has no other SQL."""
        record, failure = self.proposal.before.snapshot.record(id_), None
        live = self.before.snapshot.record(id_).logic_ids
        for logic_ids in filter(None, dict.fromkeys((record.settled_logic_ids, record.logic_ids, live))):
            try:
                return self.before.model(id_, logic_ids)
            except NotReplayableError as error:
                failure = error
        if failure:
            raise failure
        return None

    def as_then(self, id_: int, new: Logic, old: Logic) -> Callable[[str], str]:
        """What gives a model's new SQL the time and the ID of the run that wrote the old."""
        if id_ not in self.proposal.rendered_anew:
            return str
        return at_the_old_run(new, old, datetime.now(UTC) - self.before.time)

    def _at_the_same_run(self, new: Model, old: Model) -> Model:
        program = (new.full or new.program).edited(self.as_then(new.artifact_id, new.logic, old.logic))
        return replace(new, program=program, full=program if new.full else None)

    def _require_replayable(self, model: Model) -> None:
        id_, how = model.artifact_id, model.materialization
        if id_ in self._cycles:
            raise NotReplayableError(ReplayReason.CYCLE)
        if model.logic.masked:
            raise NotReplayableError(ReplayReason.MASKED)
        if model.stateful and how.kind != "snapshot" and not (model.full or model.program.target):
            raise NotReplayableError(ReplayReason.NO_FULL_REFRESH)
        own = self.comparer(id_).ignored
        for each in self.proposal.reads.get(id_, ()):
            effect, ignored = (
                self.effects.get(each),
                self.comparer(each).ignored if self.before.has(each) else (),
            )
            if effect and effect.kind in _HAS_OTHER_ROWS and each not in self.versions:
                raise NotReplayableError(
                    ReplayReason.ROWS_NOT_RETAINED, f"{self.short_name(each)} as it would be"
                )
            if any(model.program.may_read(name) and name not in own for name in ignored):
                raise NotReplayableError(ReplayReason.IGNORED_COLUMN, self.short_name(each))

    def _lost_name(self, model: Model) -> str | None:
        """A column whose new case would hide it from the model's own engine, though not from DuckDB."""
        query, dialect = (model.full or model.program).query, model.logic.dialect
        for each in self.inputs(model.artifact_id, [Kind.CHANGED]):
            for was, now in self.effects[each].recased.items():
                if needs_case(query, dialect, was) and not needs_case(query, dialect, now):
                    return f"{self.short_name(each)}.{was}, which would be {now}"
        return None

    def _reads_no_change(self, run: Run) -> bool:
        if (read := run.columns_read()) is None:
            return False
        inputs = self._checker().reads(run.scan, replace(run.model, program=run.program)) & set(self.versions)
        return all(self.versions[each].are_alike_in(read, self.effects[each]) for each in inputs)

    def _require_runs(self, was: Run | None, now: Run) -> None:
        try:
            _ = now.rows
        except NotReplayableError as error:
            if error.reason is not ReplayReason.FAILED or _NO_SUCH_FUNCTION.search(error.detail):
                raise
            if now.program.translated and not _NO_SUCH_COLUMN.search(error.detail):
                raise
            _ = was and was.rows
            raise WouldFailError(error.detail or "its SQL fails on the data") from None

    def _run(self, scan: Scan, model: Model, side: str) -> Run:
        bound = {
            id_: Input(
                rows, [*rows.schema.names, *(self.before.ignored(id_) if self.before.has(id_) else ())]
            )
            for id_, versions in self.versions.items()
            if (rows := getattr(versions, side)) and id_ != model.artifact_id
        }
        own = self.stored(model.artifact_id), self._base(model.artifact_id)
        return Run(self._replay.sandbox, self._checker(), self._parser, scan, model, bound, *own)

    def _large_table(self, id_: int) -> Base | None:
        stored = self.stored(id_)
        return Base(stored, self.before.key(id_)) if stored and stored.row_count >= _LARGE_ROWS else None

    def _baseline(self, id_: int, was: Run | None, now: Run) -> Run | Side:
        """The stored rows save a run, where ``why`` has found them to be what the old SQL gives."""
        if was is None:
            return self.before.input(id_).side
        known, stored = self._replay.outcomes.get(self.before.number, id_), was.stored
        if not (
            known
            and stored
            and known.status is ReplayStatus.REPRODUCED
            and known.version == was.model.version
        ):
            return was
        native = not (was.program.translated or was.model.materialization.casts)
        rebound = any(
            (versions := self.versions.get(each)) and versions.old and (each not in self._as_stored)
            for each in self._checker().reads(self.before, was.model)
        )
        same_types = all(stored.type_of(name) == now.rows.type_of(name) for name in shared(stored, now.rows))
        if native and was.is_plain and same_types and not rebound:
            self._as_stored.add(id_)
            return stored
        return was

    def _edit_matters(self, id_: int, old: Model | None, now: Run) -> bool:
        """Below another edit, the old SQL runs on the new inputs, to tell the two edits apart."""
        if old is None or not self.inputs(id_, [Kind.CHANGED]):
            return True
        with suppress(NotReplayableError):
            return self.comparer(id_).runs(self._run(self.before, old, "new"), now).harms
        return True

    def _seed(self, id_: int, file: Path) -> Effect | None:
        known, stored = self.before.has(id_), self.stored(id_)
        if (rows := seed_rows(file, stored)) is None or (known and stored is None):
            if known and file.stat().st_mtime_ns < self.before.snapshot.entry.started_at_ns:
                return None
            return Effect(Kind.UNKNOWN, "its file could not be compared with its table", replayed=False)
        if stored is None:
            self.versions[id_] = Versions(None, rows)
            return Effect(Kind.NEW, new=captured(replace(rows, profile=self.profile)), replayed=False)
        found = self.comparer(id_).rows(stored, rows)
        if not (found.harms or found.added):
            return None
        self.versions[id_] = Versions(None, found.new)
        return replace(effect_of(found, described=True), replayed=False)

    # Models that come and go

    def _deleted(self, id_: int) -> Effect:
        """Its readers' old SQL needs rows that were made like those of what takes its place."""
        with suppress(NotReplayableError):
            if (
                self._config.replay.enabled
                and (old := self._old_model(id_))
                and old.materialization.kind != "snapshot"
            ):
                self._require_replayable(old)
                run = self._run(self.before, old, "old")
                self.versions[id_] = Versions(run.rows, None)
                self._gone[id_] = run
        return Effect(Kind.DELETED, by_edit=True)

    def _new(self, id_: int, now: Run) -> Effect:
        rows, comparer = now.rows, self.comparer(id_)
        for former, was in list(self._gone.items()):
            if found := self._as_renamed(former, was, now):
                rows = found.new
                detail = "with other rows" if found.harms else "with the same rows"
                self.effects[former] = replace(self.effects[former], renamed_to=id_, detail=detail)
                del self._gone[former]
                break
        if now.model.materialization.kind != "snapshot" and not now.model.materialization.hooked:
            self.versions[id_] = Versions(None, rows)
        return Effect(Kind.NEW, new=captured(replace(rows.without(comparer.ignored), profile=self.profile)))

    def _as_renamed(self, former: int, was: Run, now: Run) -> Compared | None:
        """A new model is a deleted one if it has its code, or its rows."""
        same_code = was.model.logic.code_digest == now.model.logic.code_digest
        if same_code or (was.rows.row_count and was.rows.schema.names == now.rows.schema.names):
            with suppress(NotReplayableError):
                found = self.comparer(former).runs(
                    was, replace(now, model=self._at_the_same_run(now.model, was.model))
                )
                return found if same_code or not found.harms else None
        return None

    # The whole

    def _settings(self, id_: int) -> DatasetSettings:
        return settings_for(self._config, self.proposal.after.nodes.name(id_))

    def _in_order(self) -> Iterator[int]:
        """Deleted models come first. One in a cycle is not run."""
        proposal = self.proposal
        yield from proposal.deleted
        ids = sorted({*proposal.reads, *proposal.edits, *proposal.tables})
        reads: dict[int, list[int]] = {id_: list(proposal.reads.get(id_, ())) for id_ in ids}
        while True:
            try:
                order = list(TopologicalSorter(reads).static_order())
                break
            except CycleError as error:
                self._cycles.update(error.args[1])
                reads[error.args[1][1]].remove(error.args[1][0])
        kinds = proposal.after.nodes.kinds
        yield from (id_ for id_ in order if kinds[id_] == NodeKind.DATASET and id_ not in proposal.deleted)


def _beyond_sql(old: Model, new: Model) -> str | None:
    """A part of an edit that may change data, and that running the SQL does not show."""
    if retyped_columns([old.logic], [new.logic]):
        return "its contract gives a column another type"
    if new.program.functions and old.logic.config_digest != new.logic.config_digest:
        return "a function that it calls may have been edited"
    return None


def _hooks_differ(old: Logic, new: Logic) -> bool:
    hooked = any(each.materialization and each.materialization.hooked for each in (old, new))
    return hooked and old.config_digest != new.config_digest
