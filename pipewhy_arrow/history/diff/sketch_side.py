"""One dataset in one snapshot, as a side of a comparison of sketches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.ranges import RangeSummer
from pipewhy_arrow.capture.sketch import RepeatFinder, Sketch, Sketcher
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.capture.totals import HashedRows
from pipewhy_arrow.capture.types import canonical_type, unique_names
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sources import GIVEN_URI, ListedSource, list_sources
from pipewhy_arrow.config.variables import conceal
from pipewhy_arrow.diff.sketches import RowFinder
from pipewhy_arrow.history.column_types import stored_types
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Level, ReadState
from pipewhy_arrow.schema.errors import NotFoundError, PipeWhyError, ReadError
from pipewhy_arrow.store.sketches import load_sketch
from pipewhy_arrow.store.store import Store


class SketchSide:
    """A dataset that the snapshot read. ``columns`` are the types of those that it hashed, by name."""

    def __init__(
        self, store: Store, ledger: Ledger, snapshot: Snapshot, artifact_id: int, nodes: Nodes | None = None
    ) -> None:
        nodes = nodes or Nodes(ledger)
        kept, observed = snapshot.records[artifact_id], snapshot.observations
        self._store, self._snapshot, self._id = store, snapshot, artifact_id
        self._source = ledger.text(kept.source_id)
        self.name = nodes.name(artifact_id)
        self.key = tuple(map(nodes.name, kept.key_ids))
        self.stored = load_sketch(store, kept.sketch_key) if kept.sketch_key else None
        self.profile = observed.context.profile_id
        seen = observed.columns
        (row,) = observed.rows(np.array([artifact_id], np.uint64))
        self.row_count, self.fingerprint = int(seen["row_count"][row]), int(seen["fingerprint"][row])
        own = (seen["parent_id"] == artifact_id) & (seen["level"] == Level.COLUMN.value)
        own &= seen["state"] == ReadState.COMPLETE.value
        names = nodes.names(seen["artifact_id"][own]).to_pylist()
        self.columns = dict(zip(names, observed.batch["data_type"].filter(own).to_pylist(), strict=True))

    def retained(self) -> TableStream | None:
        """Its rows, if the store has them."""
        sides = retained_sides(self._store, (self._snapshot, self._id))
        return sides[0].stream() if sides else None

    def sketch(self, key: Sequence[str]) -> Sketch | None:
        """Its sketch under this key: the stored one, or else one made from retained rows."""
        if self.stored and sorted(key) == sorted(self.key):
            return self.stored
        if (rows := self.retained()) is None:
            return None
        settings = CaptureSettings(tuple(key), profile=self.profile)
        types = {field.name: canonical_type(field.type) for field in rows.schema}
        sketcher, finder = Sketcher(ranges=RangeSummer(types, settings)), RepeatFinder(self.row_count)
        fingerprint(rows, settings, on_hashed=[sketcher.add, finder.add])
        return sketcher.result(finder.result() if key else None)

    def sketch_again(self, root: Path, key: Sequence[str]) -> Sketch:
        """Its sketch under any key. Raises ``ReadError`` unless the store or the source has this content."""
        sketcher, finder = Sketcher(), RepeatFinder(self.row_count)
        self._hash_again(root, key, [sketcher.add, finder.add])
        return sketcher.result(finder.result() if key else None)

    def find(self, root: Path, key: Sequence[str], tags: Words, times: Indices) -> pa.Table:
        """The rows with these tags. Raises ``ReadError`` unless the store or the source has this content."""
        finder = RowFinder(tags)
        if (rows := finder.rows(times, self._hash_again(root, key, [finder.add]))) is None:
            raise self._changed()
        return rows

    def _hash_again(
        self, root: Path, key: Sequence[str], listeners: Sequence[Callable[[HashedRows], None]]
    ) -> pa.Schema:
        """Show every row to the listeners, and give the schema of the hashed columns."""
        with self._opened(root) as stream:
            names = unique_names(stream.schema.names)
            types = {
                name: t for name, t in zip(names, stream.schema.types, strict=True) if name in self.columns
            }
            if len(types) == len(self.columns):
                ignored = tuple(name for name in names if name not in types)
                settings = CaptureSettings(tuple(key), ignored, profile=self.profile)
                table = fingerprint(TableStream(stream.schema, stream.parts), settings, on_hashed=listeners)
                if (table.row_count, table.fingerprint) == (self.row_count, self.fingerprint):
                    return pa.schema(types)
        raise self._changed()

    def _changed(self) -> ReadError:
        return ReadError(f"{self.name} has changed since scan {self._snapshot.number}.")

    @contextmanager
    def _opened(self, root: Path) -> Iterator[TableStream]:
        if rows := self.retained():
            yield rows
            return
        if self._source == GIVEN_URI:
            raise ReadError(f"{self.name} was given from Python, so it cannot be read again.")
        sections = [s for s in load_config(root).sources if ListedSource(s).key == self._source]
        if not sections:
            raise ReadError(f"The source of {self.name} is no longer in the config.")
        try:
            with list_sources(sections[:1], root, stored_types(self._store)) as (source,):
                dataset = next((d for d in source.datasets if source.name_of(d) == self.name), None)
                if dataset is None:
                    raise NotFoundError(source.error or f"{self.name} is no longer in its source.")
                yield dataset.open()
        except PipeWhyError as error:
            raise ReadError(conceal(error.message, sections[0].uri)) from None
