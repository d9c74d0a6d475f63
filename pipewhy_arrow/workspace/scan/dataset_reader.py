"""Read one dataset of a scan, or as little of it as has changed."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Final, cast

import msgspec
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.key_inference import infer_key, sample_rows
from pipewhy_arrow.capture.sample import sampled
from pipewhy_arrow.capture.settings import CaptureSettings
from pipewhy_arrow.capture.sketch import RepeatFinder, Sketch, Sketcher
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.capture.types import canonical_type, matching_columns, unique_names
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError, NotFoundError, PipeWhyError, ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.retained import RowKeeper, content_key
from pipewhy_arrow.store.scan_cache import LastRead, decode, slot_of
from pipewhy_arrow.store.sketches import sketch_batch, sketch_key
from pipewhy_arrow.workspace.config.dataset_settings import DatasetSettings
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME
from pipewhy_arrow.workspace.config.variables import conceal
from pipewhy_arrow.workspace.scan.file_states import FileSummer, joined
from pipewhy_arrow.workspace.scan.given_tables import GivenDataset, SelfCapturing
from pipewhy_arrow.workspace.scan.keys import Key, Origin, choose_key, uniqueness_notes
from pipewhy_arrow.workspace.scan.rescan import digest_of, digesting, pinned_key, settings_digest, stands
from pipewhy_arrow.workspace.scan.sources import Reading

AUTO_ROWS: Final = 1_000_000
"""``retain = "auto"`` keeps the rows of a table up to this size, and a sketch of a larger one."""

OnRows = Callable[[int, int | None], None]


class DatasetReader(msgspec.Struct, frozen=True):
    """Reads datasets into a staging area.

    ``stored`` are the contents whose rows the store has, and ``cached`` is its scan cache.
    ``had_column`` says whether an earlier scan saw a column in a dataset.
    ``erase`` gives a name as the ledger has it.
    """

    staging: Staging
    files: Files
    stored: Container[str]
    cached: Mapping[str, bytes]
    had_column: Callable[[str, str], bool]
    erase: Callable[[str], str] = str

    def read(
        self,
        reading: Reading,
        settings: DatasetSettings,
        keys: Sequence[Key],
        on_rows: OnRows,
    ) -> Reading:
        """Fill in a reading, under the first of ``keys`` that fits or else an inferred one.

        A failed read is part of the result. Settings that cannot fit raise ``ConfigError``.
        """
        try:
            if isinstance(reading.dataset, GivenDataset) and reading.dataset.capturer:
                done = self._delegate(reading, reading.dataset.capturer, settings, keys)
                on_rows(done.table.row_count if done.table else 0, None)
                return done
            done = self._read_changes(reading, settings, keys, on_rows)
        except (ReadError, InvalidInputError, NotFoundError) as error:
            if isinstance(error, ReadError) or settings.capture.fits_any_table:
                return replace(reading, error=conceal(str(error), reading.source.section.uri))
            raise ConfigError(
                f"{CONFIG_NAME} does not fit {reading.name}: {error.message}", error.hint
            ) from None
        return replace(done, notes=list(dict.fromkeys([*done.notes, *reading.dataset.notes])))

    def _read_changes(
        self, reading: Reading, settings: DatasetSettings, keys: Sequence[Key], on_rows: OnRows
    ) -> Reading:
        dataset, chosen = reading.dataset, settings_digest(settings, keys)
        last = decode(self.cached.get(slot_of(reading.name), b""))
        last = last if last and last.settings == chosen else None
        if dataset.version is not None:
            content = digest_of(reading.source.key, dataset.master_id, dataset.version)
            if last and stands(last, content, keys, self.stored):
                return _repeated(reading, last, on_rows)
            listed = len(dataset.notes)
            done = self._read_whole(reading, dataset.open(), settings, keys, on_rows)
            return _remembered(done, chosen, content, keys, dataset.notes[listed:])
        if dataset.pieces is None:
            return self._read_whole(reading, dataset.open(), settings, keys, on_rows)

        pieces = dataset.pieces()
        listed = len(dataset.notes)
        # A note names its file. Only of a lone file is that name known here, to tell if the note stands.
        lone = dataset.location.name if dataset.location and dataset.location.is_file() else None
        with digesting(pieces) as digests:
            if last and stands(last, digest_of(reading.source.key, lone, digests()), keys, self.stored):
                return _repeated(reading, last, on_rows)
            streams = [piece.stream for piece in pieces]
            # A row's position depends on the files before it.
            if len(pieces) == 1 or settings.capture.mode == Mode.ORDERED:
                done = self._read_whole(reading, joined(streams), settings, keys, on_rows)
            else:
                sum_files = partial(self._sum_files, streams, digests, last, listed)
                done = self._capture(reading, joined(streams), settings, keys, on_rows, sum_files)
            content, noted = digest_of(reading.source.key, lone, digests()), dataset.notes[listed:]
        return _remembered(done, chosen, content if lone or not noted else "", keys, noted)

    def _read_whole(
        self,
        reading: Reading,
        stream: TableStream,
        settings: DatasetSettings,
        keys: Sequence[Key],
        on_rows: OnRows,
    ) -> Reading:
        done = self._capture(reading, stream, settings, keys, on_rows, self._retain)
        small = done.table is not None and done.table.row_count <= AUTO_ROWS
        if settings.retain == "auto" and small and done.staged_rows is None:
            # The source overstated its size, as DuckDB does after a large delete.
            stream = replace(stream, row_hint=None)
            return self._capture(reading, stream, settings, keys, lambda *_: None, self._retain)
        return done

    def _sum_files(
        self,
        streams: Sequence[TableStream],
        digests: Callable[[], Sequence[str]],
        last: LastRead | None,
        listed_notes: int,
        reading: Reading,
        stream: TableStream,
        settings: DatasetSettings,
        on_rows: OnRows,
    ) -> Reading:
        """As ``_retain``, from the state of each file."""
        # A read of no rows gives the settings that take effect, which a state must share.
        effective = fingerprint(replace(stream, parts=[]), settings.capture).settings
        states = [state for state in last.states if state.table.settings == effective] if last else []
        # If the search for a key has met a note, there is no telling which file it is of.
        traceable = len(reading.dataset.notes) == listed_notes
        summed = FileSummer(
            self.staging,
            self.files,
            self.stored,
            streams,
            digests,
            effective,
            settings.retain,
            AUTO_ROWS,
            lambda rows: on_rows(rows, stream.row_hint),
            reading.dataset.notes,
        ).sum(states)
        notes = uniqueness_notes(reading.name, reading.key, summed.repeats) if reading.key else []
        reading = replace(
            reading,
            notes=[*reading.notes, *notes],
            staged_rows=None if summed.rows is None else (),
            row_parts=summed.rows or (),
            states=summed.states if traceable else (),
        )
        return self._with(reading, summed.table, summed.sketch)

    def _with(self, reading: Reading, table: CapturedTable, sketch: Sketch | None) -> Reading:
        content = content_key(table)
        reading = replace(reading, table=table, content_key=content)
        if sketch is None:
            return reading
        name = sketch_key(content, table.settings.key)
        staged = None if name in self.stored else self.staging.put(sketch_batch(sketch))
        return replace(reading, sketch_key=name, staged_sketch=staged)

    def _delegate(
        self, reading: Reading, capturer: SelfCapturing, settings: DatasetSettings, keys: Sequence[Key]
    ) -> Reading:
        """Have a table capture itself. No rows come here, so none are kept and no key is inferred."""
        key, notes = keys[0] if keys else None, list[Limitation]()
        capture = replace(settings.capture, key=key.columns if key else ())
        try:
            table, sketch = capturer.pipewhy_capture(capture, settings.retain != "fingerprint")
        except (NotFoundError, InvalidInputError):
            if key is None or key.binding:
                raise
            # Only a capture shows its columns, and so whether the key was at fault.
            done = self._delegate(reading, capturer, settings, keys[1:])
            columns = done.table.columns if done.table else ()
            _, notes = choose_key(
                reading.name, [key], {c.name: c.data_type for c in columns if not c.ignored}
            )
            return replace(done, notes=[*notes, *done.notes])
        key, repeats = key if table.settings.key else None, sketch.repeats if sketch else None
        if key and repeats is None:
            message = f"{reading.name} was captured elsewhere, so its key {key} was not checked for repeats."
            notes.append(Limitation("KEY_UNCHECKED", message))
        elif key:
            notes += uniqueness_notes(reading.name, key, repeats)
        if settings.retain == "rows":
            notes.append(
                Limitation("ROWS_NOT_KEPT", f"{reading.name} was captured elsewhere, without its rows.")
            )
        return self._with(replace(reading, key=key, notes=notes), table, sketch)

    def _capture(
        self,
        reading: Reading,
        stream: TableStream,
        settings: DatasetSettings,
        keys: Sequence[Key],
        on_rows: OnRows,
        retain: Callable[[Reading, TableStream, DatasetSettings, OnRows], Reading],
    ) -> Reading:
        types = _hashed_types(stream, settings.capture)
        live = {self.erase(name): name for name in types}
        keys = [replace(key, columns=tuple(live.get(c, c) for c in key.columns)) for key in keys]
        key, notes = choose_key(reading.name, keys, types)
        with ExitStack() as stack:
            if key is None:
                sample = stack.enter_context(sampled(stream, sample_rows(stream)))
                stream, key = sample.stream, Key(infer_key(sample, types), "inferred")
            capture, lost = self._without_lost_columns(
                reading.name, stream, replace(settings.capture, key=key.columns)
            )
            reading = replace(reading, notes=[*notes, *lost], key=key if capture.key else None)
            return retain(reading, stream, replace(settings, capture=capture), on_rows)

    def _retain(
        self,
        reading: Reading,
        stream: TableStream,
        settings: DatasetSettings,
        on_rows: OnRows,
    ) -> Reading:
        """Fingerprint the rows and, in the same pass, stage them or their sketch."""
        auto = settings.retain == "auto"
        # An estimate may be off, so it rules out only a table that is far too large.
        keep = settings.retain == "rows" or (auto and (stream.row_hint or 0) <= 2 * AUTO_ROWS)
        keeper = RowKeeper(self.staging, AUTO_ROWS if auto else None)
        sketcher = Sketcher(AUTO_ROWS if keep else 0) if auto or settings.retain == "sketch" else None
        finder = RepeatFinder(stream.row_hint) if reading.key else None

        def on_batch(batch: pa.RecordBatch) -> None:
            if keep:
                keeper.add(batch)
            on_rows(batch.num_rows, stream.row_hint)

        try:
            table = fingerprint(stream, settings.capture, on_batch, [x.add for x in (sketcher, finder) if x])
        except PipeWhyError:
            keeper.discard()
            raise
        content, repeats = content_key(table), finder.result() if finder else None
        notes = uniqueness_notes(reading.name, reading.key, repeats) if reading.key else []
        reading = replace(reading, table=table, content_key=content, notes=[*reading.notes, *notes])
        if keep and keeper.whole:
            fields = zip(stream.schema, table.columns, strict=True)
            schema = pa.schema([field.with_name(c.name) for field, c in fields if not c.ignored])
            return replace(reading, staged_rows=keeper.finish(content, self.stored, schema))
        if sketcher is None:
            return reading
        name = sketch_key(content, table.settings.key)
        staged = None if name in self.stored else self.staging.put(sketch_batch(sketcher.result(repeats)))
        return replace(reading, sketch_key=name, staged_sketch=staged)

    def _without_lost_columns(
        self, name: str, stream: TableStream, settings: CaptureSettings
    ) -> tuple[CaptureSettings, list[Limitation]]:
        """A key or partition column that the pipeline dropped is a change to report, not a bad config."""
        columns = unique_names(stream.schema.names)
        notes = []
        partition_columns = settings.partitioning.columns if settings.partitioning else ()
        for purpose, wanted in (("key", settings.key), ("partition", partition_columns)):
            missing = [column for column in wanted if not matching_columns(columns, column)]
            if missing and all(self.had_column(self.erase(name), self.erase(column)) for column in missing):
                settings = (
                    replace(settings, key=()) if purpose == "key" else replace(settings, partitioning=None)
                )
                message = (
                    f"{name} no longer has its {purpose} column {missing[0]!r}, and was read without it."
                )
                notes.append(Limitation("COLUMN_GONE", message))
        return settings, notes


def _repeated(reading: Reading, last: LastRead, on_rows: OnRows) -> Reading:
    on_rows(last.table.row_count, last.table.row_count)
    reading.dataset.notes.extend(last.source_notes)
    return replace(
        reading,
        table=last.table,
        content_key=content_key(last.table),
        staged_rows=() if last.has_rows else None,
        notes=last.notes,
        key=Key(last.key[0], cast(Origin, last.key[1]), last.key[2]) if last.key else None,
        sketch_key=last.sketch_key,
    )


def _remembered(
    done: Reading, settings: str, content: str, keys: Sequence[Key], source_notes: Sequence[Limitation] = ()
) -> Reading:
    if done.table is None:
        return done
    read = LastRead(
        name=done.name,
        settings=settings,
        content=content,
        pinned=pinned_key(keys),
        table=done.table,
        key=(done.key.columns, done.key.origin, done.key.binding) if done.key else None,
        has_rows=done.staged_rows is not None,
        sketch_key=done.sketch_key,
        notes=tuple(done.notes),
        source_notes=tuple(source_notes),
        states=done.states,
    )
    return replace(done, for_next_scan=read)


def _hashed_types(stream: TableStream, settings: CaptureSettings) -> dict[str, str]:
    names = unique_names(stream.schema.names)
    ignored = {match for name in settings.ignore_columns for match in matching_columns(names, name)}
    types = zip(names, stream.schema.types, strict=True)
    return {name: canonical_type(data_type) for name, data_type in types if name not in ignored}
