"""Read a table once, and fingerprint it, its columns and its partitions."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Final

import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings, Partitioning
from pipewhy_arrow.capture.partitions import check_partitioning
from pipewhy_arrow.capture.profiles import PROFILES, STRICT
from pipewhy_arrow.capture.stream import BATCH_ROWS, Part, TableStream
from pipewhy_arrow.capture.totals import HashedRows, Totals
from pipewhy_arrow.capture.types import canonical_type, find_column, matching_columns, unique_names
from pipewhy_arrow.capture.workers import Feed, consume
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import InvalidInputError

ALGORITHM_ID: Final = "pipewhy-sum64-v1"
"""Names the hash. What it gives for a table never changes."""

PROFILE_ID: Final = STRICT
"""Names which values count as equal, unless the settings say otherwise."""

SCHEMA_ID: Final = "arrow-values-v1"
"""Names how a value becomes the words that are hashed."""


def fingerprint(
    stream: TableStream,
    settings: CaptureSettings = CaptureSettings(),  # noqa: B008 (it is frozen)
    on_batch: Callable[[pa.RecordBatch], None] | None = None,
    on_hashed: Sequence[Callable[[HashedRows], None]] = (),
    sum_values: bool = False,
) -> CapturedTable:
    """Read a whole table and sum its hashes, on all cores, holding about one batch per thread.

    ``on_batch`` gets every batch, with unique names and without the ignored columns. Calls come
    from any thread, but one at a time, and in row order in ordered mode. Each of ``on_hashed``
    gets the same rows with their hashes, from several threads at once. ``sum_values`` gives each
    column its ``Sums``.

    Settings that do not fit the table raise ``NotFoundError`` or ``InvalidInputError`` before any
    read. Too many partitions raise ``InvalidInputError``, and a failed read ``ReadError``.

    >>> from pipewhy_arrow.capture.stream import stream_of
    >>> one, other = (fingerprint(stream_of(pa.table({"id": ids}))) for ids in ([1, 2], [2, 1]))
    >>> one.row_count, one.fingerprint == other.fingerprint
    (2, True)
    """
    types = dict(zip(unique_names(stream.schema.names), stream.schema.types, strict=True))
    canonical = {name: canonical_type(t) for name, t in types.items()}
    settings = _effective(settings, types, stream.partition_columns)
    picked = {name: i for i, name in enumerate(types) if name not in settings.ignore_columns}
    names, indices = list(picked), list(picked.values())
    reporting = threading.Lock()

    def feed(number: int, parts: Sequence[Part]) -> Feed[tuple[pa.RecordBatch, int, int]]:
        position = settings.first_position
        with closing(_batches(parts)) as batches:
            for batch in batches:
                if settings.ignore_columns:
                    batch = batch.select(indices)
                if batch.schema.names != names:
                    batch = batch.rename_columns(names)
                if on_batch:
                    with reporting:
                        on_batch(batch)
                for piece in _pieces(batch):
                    yield piece, position, number
                    position += piece.num_rows

    # A row's position is known only once all the rows before it have been read.
    groups = [stream.parts] if settings.mode == Mode.ORDERED else [[part] for part in stream.parts]
    totals = Totals(names, settings, sum_values)
    # Under the logical profile 7 equals 7.0, so a sketch holds an integer key's hash, not the integer.
    is_integer = settings.profile == STRICT and [canonical[name] for name in settings.key] == ["integer"]
    integer_key = settings.key[0] if is_integer else None

    def work(item: tuple[pa.RecordBatch, int, int]) -> None:
        batch, position, number = item
        hashed = HashedRows(batch, *totals.add(batch, position), integer_key, (number, position))
        for listener in on_hashed:
            listener(hashed)

    consume(
        [feed(number, parts) for number, parts in enumerate(groups)],
        work=work,
        # A long value is as much work as a cell for each of its words.
        cell_count=lambda item: max(item[0].num_rows * len(names), item[0].get_total_buffer_size() // 16),
    )
    return totals.result(canonical)


def _effective(
    settings: CaptureSettings, types: Mapping[str, pa.DataType], source_partitions: Sequence[str]
) -> CaptureSettings:
    """Check the settings against a table, and spell their names as it does."""
    names = list(types)
    ignored = {find_column(names, name) for name in settings.ignore_columns if matching_columns(names, name)}

    def hashed(wanted: Sequence[str], purpose: str) -> tuple[str, ...]:
        found = tuple(dict.fromkeys(find_column(names, name) for name in wanted))
        for name in found:
            if name in ignored:
                raise InvalidInputError(
                    f"The {purpose} column {name!r} is also ignored.",
                    f"Take it out of ignore_columns, or choose another {purpose} column.",
                )
        return found

    for profile in (settings.profile, settings.edge_profile or STRICT):
        if profile not in PROFILES:
            raise InvalidInputError(f"There is no profile {profile!r}.", "Use strict or logical.")
    if not 0 <= settings.first_position < 2**64:
        raise InvalidInputError(f"The first position is {settings.first_position}.", "Use 0 to 2**64 - 1.")
    partitioning = settings.partitioning
    if partitioning is None and (own := tuple(name for name in source_partitions if name not in ignored)):
        partitioning = Partitioning(own)
    if partitioning is not None:
        partitioning = replace(partitioning, columns=hashed(partitioning.columns, "partition"))
        check_partitioning(partitioning, types)
    return replace(
        settings,
        key=hashed(settings.key, "key"),
        ignore_columns=tuple(sorted(ignored)),
        partitioning=partitioning,
    )


def _batches(parts: Sequence[Part]) -> Feed[pa.RecordBatch]:
    for part in parts:
        yield from part()  # Closing this generator closes the part's.


def _pieces(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    for start in range(0, batch.num_rows, BATCH_ROWS):
        yield batch.slice(start, BATCH_ROWS)
