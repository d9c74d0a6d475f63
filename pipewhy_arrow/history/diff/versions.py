"""Rows that a scan did not keep, read again from a table format that still has that version."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import pyarrow as pa

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import SourceSection
from pipewhy_arrow.config.sources import ListedSource, list_sources
from pipewhy_arrow.config.variables import conceal
from pipewhy_arrow.diff.side import Read, Side
from pipewhy_arrow.history.column_types import stored_types
from pipewhy_arrow.history.diff.sketch_side import SketchSide
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.errors import PipeWhyError, ReadError
from pipewhy_arrow.store.store import Store


def versioned_sides(
    root: Path, store: Store, ledger: Ledger, *datasets: tuple[Snapshot, int]
) -> list[Side] | None:
    """The rows of each dataset in its snapshot, or None if one has neither retained rows nor a version.

    Raises ``ReadError`` if a version is gone, or is not what the scan saw.
    """
    facts = [snapshot.records[id_] for snapshot, id_ in datasets]
    # Only a format that can go back writes a # in its versions.
    versions = [row.version if "#" in (row.version or "") else None for row in facts]
    if not any(versions):
        return None
    kept = [retained_sides(store, dataset) for dataset in datasets]
    if not all(rows or version for rows, version in zip(kept, versions, strict=True)):
        return None
    keys = {ledger.text(row.source_id) for row in facts}
    sections = [section for section in load_config(root).sources if ListedSource(section).key in keys]
    sides = []
    for (snapshot, id_), rows, version in zip(datasets, kept, versions, strict=True):
        if rows:
            sides += rows
        elif version:
            seen = SketchSide(store, ledger, snapshot, id_)
            try:
                sides.append(_read(root, sections, seen, version, snapshot.renamed.get(id_, {})))
            except PipeWhyError as error:
                cause = error.message
                for section in sections:
                    cause = conceal(cause, section.uri)
                number = version.partition("#")[0]
                raise ReadError(f"Version {number} of {seen.name} was not read again. {cause}") from None
    return sides


def _read(
    root: Path, sections: Sequence[SourceSection], seen: SketchSide, version: str, renamed: Mapping[str, str]
) -> Side:
    if not sections:
        raise ReadError("Its source is no longer in the config.")
    with list_sources(sections, root, stored_types(Store(root))) as sources:
        found = next((d for s in sources for d in s.datasets if s.name_of(d) == seen.name), None)
        if found is None or found.open_version is None:
            raise ReadError("Its source does not give that table now.")
        stream = found.open_version(version)
        names = [name for name in stream.schema.names if renamed.get(name, name) in seen.columns]
        if names and len(names) == len(seen.columns):
            side = _spooled(stream, names)
            table = fingerprint(side.stream(), CaptureSettings())
            if (table.row_count, table.fingerprint) == (seen.row_count, seen.fingerprint):
                return side.renamed(renamed) if renamed else side
    raise ReadError("It does not hold the rows that were scanned.")


def _spooled(stream: TableStream, names: Sequence[str]) -> Side:
    """A diff reads its sides more than once, and they may not fit in memory."""
    schema = pa.schema(map(stream.schema.field, names))
    try:
        # On every platform, this file goes when its last descriptor is closed.
        with TemporaryFile(prefix="pipewhy-") as spool:
            with pa.OSFile(os.dup(spool.fileno()), "wb") as file, pa.ipc.new_file(file, schema) as writer:
                for part in stream.parts:
                    for batch in part():
                        writer.write_batch(batch.select(names))
                if not writer.stats.num_record_batches:
                    writer.write_batch(pa.RecordBatch.from_pylist([], schema))
            return _streamed(pa.OSFile(os.dup(spool.fileno())))
    except OSError as error:
        raise ReadError(f"Its rows cannot be written to the temporary folder: {error}.") from error


def _streamed(file: pa.NativeFile) -> Side:
    """An Arrow IPC file with at least one batch. It stays open, so it can be read even once it is deleted."""
    reader = pa.ipc.open_file(file)
    schema = reader.schema

    def read(number: int, names: Sequence[str]) -> pa.RecordBatch:
        fields = [schema.get_field_index(name) for name in names]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        return pa.ipc.open_file(file, options=options).get_batch(number)

    reads: list[Read] = [partial(read, number) for number in range(reader.num_record_batches)]
    narrowest = min(schema, key=lambda field: field.type.num_buffers + field.type.num_fields).name
    return Side(schema, reads, [each([narrowest]).num_rows for each in reads])
