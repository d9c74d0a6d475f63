"""Step two of a scan: read each dataset of the plan, or as little of it as has changed.

Rows and sketches go to a staging folder. Nothing is committed, and no lock is held.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.key_inference import infer_key, sample_rows
from pipewhy_arrow.capture.ranges import RangeSummer
from pipewhy_arrow.capture.sketch import RepeatFinder, Sketch, Sketcher
from pipewhy_arrow.capture.stream import TableStream, sampled
from pipewhy_arrow.capture.types import canonical_type, matching_columns, unique_names
from pipewhy_arrow.config.dataset_settings import DatasetSettings
from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.config.variables import conceal
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.scan.file_states import FileSummer, joined
from pipewhy_arrow.scan.given_tables import GivenDataset, SelfCapturing
from pipewhy_arrow.scan.keys import Key, Origin, choose_key, uniqueness_notes
from pipewhy_arrow.scan.marks import last_marks
from pipewhy_arrow.scan.plan import Plan, Task
from pipewhy_arrow.scan.rescan import digest_of, digesting, pinned_key, settings_digest, stands
from pipewhy_arrow.schema.codes import Mode, NodeKind, ReadState
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError, NotFoundError, PipeWhyError, ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import ReadAgainError
from pipewhy_arrow.store.artifacts import ROWS, SKETCH, ArtifactKind, Staged, kind_of
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.retained import EarlierRows, RowKeeper, content_key
from pipewhy_arrow.store.scan_cache import FileState, LastRead, decode, slot_of
from pipewhy_arrow.store.sketches import sketch_batch, sketch_key


@dataclass(frozen=True)
class ScanProgress:
    """A scan has read ``rows`` of the dataset at ``position``, of about ``row_hint``."""

    dataset: str
    position: int
    dataset_count: int
    rows: int
    row_hint: int | None


@dataclass(frozen=True)
class Reading:
    """What was read of one dataset. With no ``table``, it has an ``error`` or was not selected."""

    task: Task
    table: CapturedTable | None = None
    key: Key | None = None
    artifacts: Mapping[ArtifactKind, Staged] = field(default_factory=dict)
    notes: Sequence[Limitation] = ()
    error: str | None = None
    for_next_scan: LastRead | None = None
    """Its entry for the scan cache."""

    @property
    def state(self) -> ReadState:
        if self.task.settings is None:
            return ReadState.NOT_SELECTED
        return ReadState.COMPLETE if self.table else ReadState.ERROR


def read_datasets(
    plan: Plan, files: Files, staging: Staging, on_progress: Callable[[ScanProgress], None] | None
) -> list[Reading]:
    """A reading for each task. A failed read is part of the result, and settings that cannot fit raise."""
    chosen = [(task, task.settings) for task in plan.tasks if task.settings]
    done = {}
    for position, (task, settings) in enumerate(chosen):
        start = ScanProgress(plan.base.history.ledger.eraser(task.name), position, len(chosen), 0, None)
        done[task.name] = _DatasetReader(
            plan, task, settings, files, staging, _Counter(start, on_progress)
        ).read()
    return [done.get(task.name) or Reading(task) for task in plan.tasks]


class _Counter:
    """Adds up the rows that were read of one dataset, and reports them."""

    def __init__(self, start: ScanProgress, report: Callable[[ScanProgress], None] | None) -> None:
        self._progress, self.report = start, report

    def add(self, rows: int, row_hint: int | None = None) -> None:
        if self.report:
            self._progress = replace(self._progress, rows=self._progress.rows + rows, row_hint=row_hint)
            self.report(self._progress)


class _DatasetReader:
    """Reads one dataset, under the first of its keys that fits or else an inferred one."""

    def __init__(
        self,
        plan: Plan,
        task: Task,
        settings: DatasetSettings,
        files: Files,
        staging: Staging,
        counter: _Counter,
    ) -> None:
        self._plan, self._task, self._settings = plan, task, settings
        self._files, self._staging, self._counter = files, staging, counter
        self._ledger = plan.base.history.ledger
        self._settings_digest = settings_digest(settings, task.keys)
        self._last_rows = plan.stored.listed(task.last.content_key if task.last else None)
        self._marks: Mapping[int, Indices] | None = None

    def read(self) -> Reading:
        task = self._task
        self._counter.add(0)
        try:
            if isinstance(task.dataset, GivenDataset) and task.dataset.capturer:
                return self._captured_elsewhere(task.dataset.capturer, task.keys)
            done = self._read_changes()
        except (ReadError, InvalidInputError, NotFoundError) as error:
            if isinstance(error, ReadError) or self._settings.capture.fits_any_table:
                return Reading(task, error=conceal(str(error), task.source.section.uri))
            raise ConfigError(
                f"{CONFIG_NAME} does not fit {task.name}: {error.message}", error.hint
            ) from None
        return replace(done, notes=list(dict.fromkeys([*done.notes, *task.dataset.notes])))

    # How much has to be read

    def _read_changes(self) -> Reading:
        task, dataset = self._task, self._task.dataset
        last = decode(self._plan.cached.get(slot_of(task.name), b""))
        last = last if last and last.settings == self._settings_digest else None
        if dataset.version is not None:
            content = digest_of(task.source.key, dataset.master_id, dataset.version)
            if last and stands(last, content, task.keys, self._plan.stored):
                return self._repeated(last)
            listed = len(dataset.notes)
            return self._remembered(self._read_whole(dataset.open()), content, dataset.notes[listed:])
        if dataset.pieces is None:
            try:
                return self._read_whole(dataset.open())
            except ReadAgainError:
                self._counter.report = None
                return self._read_whole(dataset.open())

        pieces, states = dataset.pieces(), tuple[FileState, ...]()
        listed = len(dataset.notes)
        # Cached warnings name their file, so reuse them only for single-file datasets.
        lone = dataset.location.name if dataset.location and dataset.location.is_file() else None
        with digesting(pieces) as digests:
            if last and stands(
                last, digest_of(task.source.key, lone, digests()), task.keys, self._plan.stored
            ):
                return self._repeated(last)
            streams = [piece.stream for piece in pieces]
            # A row's position depends on the files before it.
            if len(pieces) == 1 or self._settings.capture.mode == Mode.ORDERED:
                done = self._read_whole(joined(streams))
            else:
                done, states = self._read_by_file(streams, digests, last, listed)
            content, noted = digest_of(task.source.key, lone, digests()), dataset.notes[listed:]
        return self._remembered(done, content if lone or not noted else "", noted, states)

    def _repeated(self, last: LastRead) -> Reading:
        self._counter.add(last.table.row_count, last.table.row_count)
        self._task.dataset.notes.extend(last.source_notes)
        key = Key(last.key[0], cast(Origin, last.key[1]), last.key[2]) if last.key else None
        artifacts = {kind_of(name): Staged(name) for name in last.artifact_keys}
        return Reading(self._task, last.table, key, artifacts, last.notes)

    def _remembered(
        self,
        done: Reading,
        content: str,
        source_notes: Sequence[Limitation],
        states: tuple[FileState, ...] = (),
    ) -> Reading:
        assert done.table is not None
        read = LastRead(
            name=self._task.name,
            settings=self._settings_digest,
            content=content,
            pinned=pinned_key(self._task.keys),
            table=done.table,
            key=(done.key.columns, done.key.origin, done.key.binding) if done.key else None,
            has_rows=ROWS in done.artifacts,
            sketch_key=done.artifacts[SKETCH].key if SKETCH in done.artifacts else None,
            notes=tuple(done.notes),
            source_notes=tuple(source_notes),
            states=states,
        )
        return replace(done, for_next_scan=read)

    # The three ways to read

    def _read_whole(self, stream: TableStream) -> Reading:
        done = self._read_once(stream)
        small = done.table is not None and done.table.row_count <= self._settings.retain_rows
        if self._settings.retain == "auto" and small and ROWS not in done.artifacts:
            # The source overstated its size, as DuckDB does after a large delete.
            self._counter.report = None
            return self._read_once(replace(stream, row_hint=None))
        return done

    def _read_once(self, unkeyed: TableStream) -> Reading:
        """Fingerprint the rows and, in the same pass, stage them or their sketch."""
        retain, most = self._settings.retain, self._settings.retain_rows
        with self._keyed(unkeyed) as (stream, capture, key, notes):
            keep = retain == "rows" or (retain == "auto" and (stream.row_hint or 0) <= most)
            earlier = EarlierRows(self._files, self._last_rows, capture.profile)
            keeper = RowKeeper(self._staging, capture, earlier, most if retain == "auto" else None)
            sketcher = self._sketcher(stream, capture, most if keep else 0)
            finder = RepeatFinder(stream.row_hint) if key else None

            def on_batch(batch: pa.RecordBatch) -> None:
                self._counter.add(batch.num_rows, stream.row_hint)

            listeners = [each.add for each in (keeper if keep else None, sketcher, finder) if each]
            try:
                table = fingerprint(
                    stream, capture, on_batch, listeners, sum_values=bool(sketcher) and not keep
                )
            except PipeWhyError:
                keeper.discard()
                raise
        repeats = finder.result() if finder else None
        notes += uniqueness_notes(self._task.name, key, repeats) if key else []
        if keep and keeper.whole:
            artifacts = {ROWS: keeper.finish(table, stream.schema, self._plan.stored)}
        else:
            artifacts = self._sketched(table, sketcher.result(repeats) if sketcher else None)
        return Reading(self._task, table, key, artifacts, notes)

    def _read_by_file(
        self,
        streams: Sequence[TableStream],
        digests: Callable[[], Sequence[str]],
        last: LastRead | None,
        listed_notes: int,
    ) -> tuple[Reading, tuple[FileState, ...]]:
        """Add up the files' sums, reading only the files that have none yet."""
        source_notes = self._task.dataset.notes
        with self._keyed(joined(streams)) as (stream, capture, key, notes):
            # A read of no rows gives the settings that take effect, which a state must share.
            effective = fingerprint(replace(stream, parts=[]), capture).settings
            states = [state for state in last.states if state.table.settings == effective] if last else []
            # If the search for a key has met a warning, there is no telling which file it is of.
            traceable = len(source_notes) == listed_notes
            summed = FileSummer(
                self._staging,
                self._files,
                self._plan.stored,
                self._last_rows,
                streams,
                digests,
                effective,
                self._settings.retain,
                self._settings.retain_rows,
                partial(self._sketcher, stream, effective),
                partial(self._counter.add, row_hint=stream.row_hint),
                source_notes,
            ).sum(states)
        notes += uniqueness_notes(self._task.name, key, summed.repeats) if key else []
        artifacts = {ROWS: summed.rows} if summed.rows else self._sketched(summed.table, summed.sketch)
        return Reading(self._task, summed.table, key, artifacts, notes), summed.states if traceable else ()

    def _captured_elsewhere(self, capturer: SelfCapturing, keys: Sequence[Key]) -> Reading:
        """Have a table capture itself. No rows come here, so none are kept and no key is inferred."""
        name, retain = self._task.name, self._settings.retain
        key, notes = keys[0] if keys else None, list[Limitation]()
        capture = replace(self._settings.capture, key=key.columns if key else ())
        try:
            table, sketch = capturer.pipewhy_capture(capture, retain != "fingerprint")
        except (NotFoundError, InvalidInputError):
            if key is None or key.binding:
                raise
            # Only a capture shows its columns, and so whether the key was at fault.
            done = self._captured_elsewhere(capturer, keys[1:])
            columns = done.table.columns if done.table else ()
            _, notes = choose_key(name, [key], {c.name: c.data_type for c in columns if not c.ignored})
            return replace(done, notes=[*notes, *done.notes])
        self._counter.add(table.row_count)
        key, repeats = key if table.settings.key else None, sketch.repeats if sketch else None
        if key and repeats is None:
            message = f"{name} was captured elsewhere, so its key {key} was not checked for repeats."
            notes.append(Limitation(LimitationCode.KEY_UNCHECKED, message))
        elif key:
            notes += uniqueness_notes(name, key, repeats)
        if retain == "rows":
            notes.append(
                Limitation(LimitationCode.ROWS_NOT_KEPT, f"{name} was captured elsewhere, without its rows.")
            )
        return Reading(self._task, table, key, self._sketched(table, sketch), notes)

    def _sketcher(self, stream: TableStream, capture: CaptureSettings, room: int) -> Sketcher | None:
        """``room`` is how many rows may come before the sketch is wanted in place of them."""
        if self._settings.retain not in ("auto", "sketch"):
            return None
        if room and stream.row_hint is not None and stream.row_hint < room // 2:
            return Sketcher(room)
        if self._marks is None:
            sketch = self._plan.stored.listed(self._task.last.sketch_key if self._task.last else None)
            self._marks = last_marks(self._files, sketch, () if room else self._last_rows, capture.key)
        return Sketcher(room, RangeSummer(_hashed_types(stream, capture), capture, self._marks))

    def _sketched(self, table: CapturedTable, sketch: Sketch | None) -> dict[ArtifactKind, Staged]:
        if sketch is None:
            return {}
        key = sketch_key(content_key(table), table.settings.key)
        return {
            SKETCH: Staged(key, [] if key in self._plan.stored else [self._staging.put(sketch_batch(sketch))])
        }

    # Its key

    @contextmanager
    def _keyed(
        self, stream: TableStream
    ) -> Iterator[tuple[TableStream, CaptureSettings, Key | None, list[Limitation]]]:
        """The stream to read, and how to capture it. Inferring a key looks at its first rows."""
        types = _hashed_types(stream, self._settings.capture)
        live = {self._ledger.eraser(name): name for name in types}
        keys = [replace(key, columns=tuple(live.get(c, c) for c in key.columns)) for key in self._task.keys]
        key, notes = choose_key(self._task.name, keys, types)
        with ExitStack() as stack:
            if key is None:
                sample = stack.enter_context(sampled(stream, sample_rows(stream)))
                stream, key = sample.stream, Key(infer_key(sample, types), "inferred")
            capture, lost = self._without_lost_columns(
                stream, replace(self._settings.capture, key=key.columns)
            )
            yield stream, capture, key if capture.key else None, [*notes, *lost]

    def _without_lost_columns(
        self, stream: TableStream, settings: CaptureSettings
    ) -> tuple[CaptureSettings, list[Limitation]]:
        """A key or partition column that the pipeline dropped is a change to report, not a bad config."""
        name, columns, notes = self._task.name, unique_names(stream.schema.names), []
        partition_columns = settings.partitioning.columns if settings.partitioning else ()
        for purpose, wanted in (("key", settings.key), ("partition", partition_columns)):
            missing = [column for column in wanted if not matching_columns(columns, column)]
            if missing and all(map(self._had_column, missing)):
                settings = (
                    replace(settings, key=()) if purpose == "key" else replace(settings, partitioning=None)
                )
                message = (
                    f"{name} no longer has its {purpose} column {missing[0]!r}, and was read without it."
                )
                notes.append(Limitation(LimitationCode.COLUMN_GONE, message))
        return settings, notes

    def _had_column(self, column: str) -> bool:
        nodes, erase = Nodes(self._ledger), self._ledger.eraser
        columns = np.flatnonzero(nodes.kinds == NodeKind.COLUMN.value)
        own = np.asarray(nodes.names(nodes.parent_ids.take(columns))) == erase(self._task.name)
        return bool(matching_columns(nodes.names(columns[own]).to_pylist(), erase(column)))


def _hashed_types(stream: TableStream, settings: CaptureSettings) -> dict[str, str]:
    names = unique_names(stream.schema.names)
    ignored = {match for name in settings.ignore_columns for match in matching_columns(names, name)}
    types = zip(names, stream.schema.types, strict=True)
    return {name: canonical_type(data_type) for name, data_type in types if name not in ignored}
