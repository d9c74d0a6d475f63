"""Register in a stored registry at a cost that does not grow with its past.

Its three tables are kept in pages, beside two derived ones that hold all that can bear on a later
observation. Nothing here is replayed, so the pages must be as they were written.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.incidents.allocation import LANDMARK, Allocation, count_events, opened_episodes
from pipewhy_arrow.incidents.dictionary import KeyDictionary
from pipewhy_arrow.incidents.identities import IncidentObservations
from pipewhy_arrow.incidents.registry import IncidentRegistry, all_flags, assign, registry_table
from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.schema.declare import U64, Column, TableSpec
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.result import Columns, integer_columns
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS

PAGE_ROWS: Final = 4096
"""A page takes new rows until it has this many."""

INDEX: Final = TableSpec("registry_index", "A registry's group and timing keys.", *REGISTRY_KEYS.columns)
LANDMARKS: Final = TableSpec(
    "registry_landmarks",
    "The events of a registry that a later one is measured against.",
    *(Column(name, U64, "As in the event's observation.") for name in LANDMARK),
)

Changed = dict[tuple[str, int], pa.RecordBatch]
"""Pages to write, by their table's kind and their first row."""


class Pages(Protocol):
    def starts(self, kind: str) -> Sequence[int]:
        """The first row of each page of a table, ascending."""

    def read(self, kind: str, start: int, /) -> pa.RecordBatch: ...


@dataclass(frozen=True, eq=False)
class _SomeKeys:
    """Those of a registry's ``count`` keys that a registration can meet, with their ascending IDs."""

    texts: KeyDictionary
    ids: Ids
    count: int

    def __len__(self) -> int:
        return self.count

    def intern(self, other: KeyDictionary, uses: Positions) -> tuple["_SomeKeys", Ids]:
        texts, rows = self.texts.intern(other, uses)
        count = self.count + len(texts) - len(self.texts)
        ids = np.concatenate([self.ids, np.arange(self.count, count, dtype=np.uint64)])
        return _SomeKeys(texts, ids, count), ids.take(rows.view(np.int64))

    def resolve(self, key_id: int) -> str:
        return self.texts.resolve(int(np.searchsorted(self.ids, key_id)))

    def rows(self, ids: Ids) -> dict[str, pa.Array | Ids]:
        return {"key_id": ids, "key": self.texts.texts.take(np.searchsorted(self.ids, ids))}


def derived_tables(registry: IncidentRegistry) -> Changed:
    """The index and the landmarks that go with a whole registry."""
    events = registry.event_columns
    ids = np.union1d(registry.episode_columns["group_key_id"], events["timing_key_id"])
    return {
        (INDEX.kind, 0): INDEX.batch({"key_id": ids, "key": registry.keys["key"].take(ids)}),
        (LANDMARKS.kind, 0): _landmarks(registry.landmarks, all_flags(events)),
    }


def register_paged(
    pages: Pages, identity: Mapping[str, str], observations: IncidentObservations
) -> tuple[Columns, Changed]:
    """As ``IncidentRegistry.register``: the assignments, and the pages that they change.

    An observation must always come with the same timing, as it does when both are a scan's.
    """
    index, landmarks = pages.read(INDEX.kind, 0), pages.read(LANDMARKS.kind, 0)
    recent, repeatable = _since_first_use(pages, index, observations)
    met = pa.Table.from_batches([_bare(index), *map(_bare, repeatable)]).sort_by("key_id")
    key_count, event_count, episode_count = (
        _length(pages, spec) for spec in (REGISTRY_KEYS, REGISTRY_EVENTS, REGISTRY_EPISODES)
    )
    known = _SomeKeys(KeyDictionary.of(met["key"].combine_chunks()), met["key_id"].to_numpy(), key_count)
    before = Allocation(recent, integer_columns(landmarks), event_count, episode_count)
    keys, after, assigned = assign(known, before, observations)
    if after is before:
        return assigned, {}

    events = after.chunks[-1]
    flags = read_metadata(landmarks.schema).context["flags"] | all_flags(events)
    indexed = np.union1d(index["key_id"].to_numpy(), [events["group_key_id"], events["timing_key_id"]])
    changed: Changed = {
        (INDEX.kind, 0): INDEX.batch(keys.rows(indexed)),
        (LANDMARKS.kind, 0): _landmarks(after.landmarks, flags),
    }
    for spec, new in (
        (REGISTRY_KEYS, keys.rows(keys.ids[len(known.ids) :])),
        (REGISTRY_EVENTS, {name: events[name] for name in REGISTRY_EVENTS.schema.names}),
        (REGISTRY_EPISODES, opened_episodes(events)),
    ):
        written = _appended(pages, spec, spec.batch(new))
        if spec is REGISTRY_EPISODES:
            written = _recounted(pages, written, events)
        for start, page in written.items():
            columns = dict(zip(page.schema.names, page.columns, strict=True))
            changed[spec.kind, start] = registry_table(spec, columns, identity, flags)
    return assigned, changed


def _since_first_use(
    pages: Pages, index: pa.RecordBatch, observations: IncidentObservations
) -> tuple[tuple[Columns, ...], list[pa.RecordBatch]]:
    """The events since these timings were first used, and the keys of those that have one of them."""
    timings = observations.keys.texts.take(np.unique(observations.columns["timing_key_id"]))
    used = index["key_id"].filter(pc.is_in(index["key"], timings)).to_numpy()
    if not len(used):
        return (), []
    # Keys are numbered by first use, and an event uses its observation's key before its timing's.
    chunks: list[Columns] = []
    for start in reversed(pages.starts(REGISTRY_EVENTS.kind)):
        chunks.insert(0, integer_columns(pages.read(REGISTRY_EVENTS.kind, start)))
        if chunks[0]["observation_key_id"][0] < used.min():
            break
    ids = np.concatenate([c["observation_key_id"][np.isin(c["timing_key_id"], used)] for c in chunks])
    keys = [pages.read(REGISTRY_KEYS.kind, start) for start in _holding(pages, REGISTRY_KEYS, ids)]
    return tuple(chunks), [page.filter(np.isin(page["key_id"].to_numpy(), ids)) for page in keys]


def _appended(pages: Pages, spec: TableSpec, rows: pa.RecordBatch) -> dict[int, pa.RecordBatch]:
    """The last page, with these rows. It is written even with none, since it has the table's metadata."""
    start = pages.starts(spec.kind)[-1]
    last = pages.read(spec.kind, start)
    if len(last) >= PAGE_ROWS:
        return {start + len(last): rows}
    return {start: pa.concat_batches([last, rows])}


def _recounted(pages: Pages, last: dict[int, pa.RecordBatch], events: Columns) -> dict[int, pa.RecordBatch]:
    """The last page of episodes and any other that these events join, with the events counted."""
    joined = events["incident_id"][events["incident_id"] < min(last)]
    older = {at: pages.read(REGISTRY_EPISODES.kind, at) for at in _holding(pages, REGISTRY_EPISODES, joined)}
    return {
        start: REGISTRY_EPISODES.batch(count_events(integer_columns(page), start, events))
        for start, page in (older | last).items()
    }


def _holding(pages: Pages, spec: TableSpec, rows: Ids) -> list[int]:
    starts = np.array(pages.starts(spec.kind), np.uint64)
    return list(starts.take(np.unique(np.searchsorted(starts, rows, "right") - 1)).tolist())


def _length(pages: Pages, spec: TableSpec) -> int:
    start = pages.starts(spec.kind)[-1]
    return start + len(pages.read(spec.kind, start))


def _landmarks(columns: Columns, flags: int) -> pa.RecordBatch:
    """By group, so that equal registries have equal tables. ``flags`` are those of all the events."""
    order = np.argsort(columns["group_key_id"], kind="stable")
    return LANDMARKS.batch({name: columns[name].take(order) for name in LANDMARK}, {"flags": flags})


def _bare(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.replace_schema_metadata(None)
