"""Capture a dataset of several files from the sums of each, reading only the files that need it.

More than the new and changed files is read in these cases.

- Every file, if a column, the key or a setting changed, or the mode is ``ordered``.
- A file's whole group, if it arrived with more than 16 files at once. Those form 16 groups.
- Earlier files, when a folder gets its second, or ``retain = "auto"`` turns from rows to a sketch.
- A file that had skipped lines, and every file if the search for a key met it.
- The first rows of a table with no key, to look for one.

To find keys that repeat across files, the store keeps eight bytes for each row: the key if it is one
integer, or else its hash. ``retain = "fingerprint"`` keeps only the lowest and highest of each file, and
reads again the files whose ranges overlap. That suits rising integers, and costs other keys a full read.
"""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings, merge_tables
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.profiles import STRICT
from pipewhy_arrow.capture.ranges import from_words, merge_ranges, to_words
from pipewhy_arrow.capture.sketch import CHECKED_ROWS, LISTED_REPEATS, Repeats, Sketch, Sketcher, key_words
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.capture.totals import HashedRows
from pipewhy_arrow.config.sections import Retain
from pipewhy_arrow.kernels import iblt
from pipewhy_arrow.kernels.mix import Words
from pipewhy_arrow.kernels.multisets import repeats
from pipewhy_arrow.schema.errors import PipeWhyError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.artifacts import Staged
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.retained import EarlierRows, RowKeeper, content_key
from pipewhy_arrow.store.scan_cache import FileState, load_words, stage_words

NEW_STATES: Final = 16
"""Each state costs a few synced files, so more new files than this share their states."""


def joined(streams: Sequence[TableStream]) -> TableStream:
    """Streams of one schema, one after another."""
    hints = [stream.row_hint for stream in streams if stream.row_hint is not None]
    parts = [part for stream in streams for part in stream.parts]
    return replace(streams[0], parts=parts, row_hint=sum(hints) if len(hints) == len(streams) else None)


@dataclass(frozen=True)
class Summed:
    """A whole dataset, added up from its files."""

    table: CapturedTable
    repeats: Repeats | None
    sketch: Sketch | None
    rows: Staged | None
    states: tuple[FileState, ...]


@dataclass
class _Group:
    """The files at ``places``. With a ``state``, they were not read in this scan."""

    places: Sequence[int]
    table: CapturedTable
    state: FileState | None = None
    rows: Staged | None = None
    sketcher: Sketcher | None = None
    sketch: Sketch | None = None
    keys: Words | None = None


@dataclass
class FileSummer:
    """Sums ``streams``, one for each file. ``digests`` waits for theirs, and ``auto_rows`` is auto's limit.

    ``last_rows`` are the stored files of the dataset's last content.

    A file whose read adds to ``notes`` leaves no state: a note names its file, which a digest does not.
    """

    staging: Staging
    files: Files
    stored: Container[str]
    last_rows: Sequence[str]
    streams: Sequence[TableStream]
    digests: Callable[[], Sequence[str]]
    settings: CaptureSettings
    retain: Retain
    auto_rows: int
    sketcher: Callable[[int], Sketcher | None]
    on_rows: Callable[[int], None]
    notes: Sequence[Limitation]
    _noted: set[int] = field(default_factory=set)
    _groups: list[_Group] = field(default_factory=list)
    _earlier: EarlierRows = field(init=False)

    def sum(self, states: Sequence[FileState]) -> Summed:
        """What one read of all the files would give. ``states`` must be of the same settings."""
        unread = self._match(states)
        # Files that were only added hold new rows, so the old ones are not worth looking through.
        only_added = 0 < len(states) == len(self._groups)
        parts = max(min(len(unread), NEW_STATES), 1)
        self._earlier = EarlierRows(
            self.files, () if only_added else self.last_rows, self.settings.profile, parts
        )
        expected = self._count() + sum(self.streams[place].row_hint or 0 for place in unread)
        for places in np.array_split(unread, parts) if unread else ():
            before = self._count()
            self._groups.append(self._read(places.tolist(), before, max(expected, before), self.on_rows))
        # Only now is it known what has to be kept, and so whether each group has that.
        total = self._count()
        for index, group in enumerate(self._groups):
            if not self._complete(group, total):
                self._groups[index] = self._read(group.places, 0, total, lambda rows: None)
        for index in self._overlapping() if self._checks_keys(total) else ():
            self._groups[index] = self._read(self._groups[index].places, 0, total, lambda rows: None)
        return self._result(total)

    def _count(self) -> int:
        return sum(group.table.row_count for group in self._groups)

    def _keeps_rows(self, total: int) -> bool:
        return self.retain == "rows" or (self.retain == "auto" and total <= self.auto_rows)

    def _keeps_sketch(self, total: int) -> bool:
        return self.retain != "fingerprint" and not self._keeps_rows(total)

    def _checks_keys(self, total: int) -> bool:
        return bool(self.settings.key) and total <= CHECKED_ROWS

    def _match(self, states: Sequence[FileState]) -> list[int]:
        """Take each state whose files are all still there, and return the places of the other files."""
        if not states:
            return list(range(len(self.streams)))
        free: dict[str, list[int]] = {}
        for place, digest in enumerate(self.digests()):
            free.setdefault(digest, []).append(place)
        for state in states:
            if all(len(free.get(digest, ())) >= count for digest, count in Counter(state.digests).items()):
                self._groups.append(_Group([free[d].pop() for d in state.digests], state.table, state))
                self.on_rows(state.table.row_count)
        return sorted(place for places in free.values() for place in places)

    def _read(
        self, places: Sequence[int], before: int, expected: int, on_rows: Callable[[int], None]
    ) -> _Group:
        """Read files that follow ``before`` rows, in a dataset of about ``expected``."""
        stream, keep = joined([self.streams[place] for place in places]), self._keeps_rows(expected)
        room = self.auto_rows - before if keep else 0
        keeper = RowKeeper(
            self.staging, self.settings, self._earlier, room if self.retain == "auto" else None
        )
        sketcher = self.sketcher(room)
        keys, count = [np.zeros(0, np.uint64)], before
        note_count = len(self.notes)

        def on_batch(batch: pa.RecordBatch) -> None:
            nonlocal count
            count += batch.num_rows
            on_rows(batch.num_rows)

        def on_hashed(hashed: HashedRows) -> None:
            if keep:
                keeper.add(hashed)
            if sketcher:
                sketcher.add(hashed)
            if hashed.keys is not None and self._checks_keys(max(expected, count)):
                keys.append(key_words(hashed) if hashed.integer_key else hashed.keys)

        try:
            table = fingerprint(stream, self.settings, on_batch, [on_hashed], bool(sketcher) and not keep)
        except PipeWhyError:
            keeper.discard()
            raise
        if len(self.notes) > note_count:
            self._noted.update(places)
        group = _Group(places, table, sketcher=sketcher)
        if self._checks_keys(max(expected, count)):
            group.keys = np.concatenate(keys)
        if keep and keeper.whole:
            group.rows = keeper.finish(table, stream.schema, self.stored)
        return group

    def _complete(self, group: _Group, total: int) -> bool:
        """Load what a dataset of this size needs of a group, and say whether all of it is there."""
        state = group.state
        if self._keeps_rows(total) and group.rows is None and content_key(group.table) not in self.stored:
            return False
        if state and self._keeps_sketch(total):
            if (cells := load_words(self.files, state.cells)) is None:
                return False
            cells, ranges = np.split(cells, [np.prod(iblt.SHAPE)])
            group.sketch = Sketch(cells.reshape(iblt.SHAPE), None, state.unsigned, tuple(from_words(ranges)))
        if state and self._checks_keys(total):
            group.keys = load_words(self.files, state.keys)
            return group.keys is not None or state.key_range is not None
        return group.keys is not None or not self._checks_keys(total)

    def _overlapping(self) -> list[int]:
        """The groups whose keys were not kept, and may be in another group too."""
        if all(group.keys is not None for group in self._groups):
            return []
        filled = [index for index, group in enumerate(self._groups) if group.table.row_count]
        ranges = [_key_range(self._groups[index])[:2] for index in filled]
        lows, highs = np.array(ranges, np.uint64).reshape(-1, 2).T
        met = np.searchsorted(np.sort(lows), highs, "right") - np.searchsorted(np.sort(highs), lows)
        return [i for i, count in zip(filled, met, strict=True) if count > 1 and self._groups[i].keys is None]

    def _result(self, total: int) -> Summed:
        groups = self._groups
        table = merge_tables([group.table for group in groups])
        repeated = self._repeats(table) if self._checks_keys(total) else None
        sketch = rows = None
        if self._keeps_sketch(total):
            for group in groups:
                group.sketch = group.sketcher.result() if group.sketcher else group.sketch
            parts = [group.sketch for group in groups if group.sketch]
            cells = sum((part.cells for part in parts), iblt.empty())
            ranges = merge_ranges([g.sketch.ranges if g.sketch else () for g in groups if g.table.row_count])
            sketch = Sketch(cells, repeated, any(part.unsigned for part in parts), ranges)
        if self._keeps_rows(total):
            filled = [group for group in groups if group.table.row_count] or groups[:1]
            rows = Staged(content_key(table), parts=[g.rows or Staged(content_key(g.table)) for g in filled])
        states = tuple(self._state(group, total) for group in groups if self._noted.isdisjoint(group.places))
        return Summed(table, repeated, sketch, rows, states)

    def _repeats(self, table: CapturedTable) -> Repeats:
        held = [group.keys for group in self._groups if group.keys is not None]
        words = repeats(np.concatenate([np.zeros(0, np.uint64), *held]), overwrite=True).values
        apart = sum(_key_range(group)[2] for group in self._groups if group.keys is None)
        types = [column.data_type for column in table.columns if column.name in table.settings.key]
        shift = np.uint64(0 if types == ["integer"] and self.settings.profile == STRICT else iblt.SPARE_BITS)
        return Repeats(len(words) + apart, words[:LISTED_REPEATS] >> shift)

    def _state(self, group: _Group, total: int) -> FileState:
        if group.state:
            return group.state
        cells = keys = key_range = None
        if group.sketch:
            cells = stage_words(self.staging, np.append(group.sketch.cells, to_words(group.sketch.ranges)))
        if group.keys is not None and self._checks_keys(total):
            # Someone who retains only fingerprints does not want every key in the store.
            if self.retain == "fingerprint":
                key_range = _key_range(group)
            else:
                keys = stage_words(self.staging, group.keys)
        digests = self.digests()
        own = tuple(digests[place] for place in group.places)
        return FileState(
            own, group.table, cells, bool(group.sketch and group.sketch.unsigned), keys, key_range
        )


def _key_range(group: _Group) -> tuple[int, int, int]:
    if group.state and group.state.key_range:
        return group.state.key_range
    if group.keys is None or not len(group.keys):
        return 0, 0, 0
    return int(group.keys.min()), int(group.keys.max()), len(repeats(group.keys).values)
