"""Store OpenLineage events, from files or the server, and assert what they say of datasets and columns.

Each run asserts its dataset edges, and each job asserts its column edges once, so a thousand runs are one
edge. When another event changes what is known of a run, its earlier assertions expire and new ones are
made.
"""

import gc
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.formats.openlineage.events import REASONS, Event, EventReader, Mention
from pipewhy_arrow.formats.openlineage.files import split_events
from pipewhy_arrow.formats.openlineage.mappings import ColumnInput, Name
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.ledger.governance.declarations import keep_owners
from pipewhy_arrow.ledger.identity.lookup import Identities, unjudged
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.identity.stitching import canonical_ids, stitch
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.ledger.run_merge import about_runs, merge_runs, method_of, newest_owners
from pipewhy_arrow.ledger.shared_rows import content_of, number, plain_type, share
from pipewhy_arrow.ledger.statements import Taken, assert_statements
from pipewhy_arrow.ledger.states import active, from_origin, transition
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState
from pipewhy_arrow.schema.declare import TEXT, TableSpec
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.ledger_codes import MatchRule, Weakness
from pipewhy_arrow.schema.limits import BAD_EVENTS
from pipewhy_arrow.schema.tables.ledger import BINDINGS, NODES
from pipewhy_arrow.schema.tables.ledger_assertions import EVENT_DATASETS, EVENTS, FACETS

ORIGIN: Final = "openlineage"
"""All events have one origin, since those of one run may come by any file or through the server."""

_Columns = dict[str, pa.Array]
_PARTS: Final = ("namespace", "name", "column")

_Events = Iterable[tuple[str, bytes]]


@dataclass
class Recorded:
    """By event: how many assertions it added, and how many of its statements each reason kept out."""

    added: Positions
    refused: dict[str, Positions] = field(default_factory=dict)

    def count(self, taken: Taken, events: Positions) -> None:
        self.added += np.bincount(events[taken.added], minlength=len(self.added))
        reasons = taken.refusals.columns()["reason"]
        for reason in reasons.drop_null().unique().to_pylist():
            own = pc.equal(reasons, reason).fill_null(False).to_numpy(zero_copy_only=False)
            np.add.at(self.refused.setdefault(reason, np.zeros_like(self.added)), events[own], 1)


def record_events(draft: Draft, reader: EventReader, at_ns: int) -> Recorded:
    """Add the events that are new, and restate the runs that they belong to.

    A dependency of datasets is asserted once for each run. One of columns is asserted once for each
    job, however often that runs.
    """
    recorded = Recorded(np.zeros(len(reader.events), np.int64))
    if not reader.events:
        return recorded
    first_new = draft.table(EVENTS).num_rows
    events, mentions = (
        _columns(EVENTS, Event, reader.events),
        _columns(EVENT_DATASETS, Mention, reader.mentions),
    )
    event_ids = _store(draft, reader, events, mentions)

    merged = merge_runs(draft, first_new) if draft.table(EVENTS).num_rows > first_new else None
    of_datasets = merged.columns if merged else {}
    of_columns, stated_by = _column_statements(reader, events)
    _resolve(draft, reader, mentions, [found for found in (of_datasets, of_columns) if found], at_ns)
    if merged:
        earlier = about_runs(draft, first_new)
        earlier = earlier[active(draft).take(earlier) & from_origin(draft, ORIGIN, earlier)]
        taken = assert_statements(draft, pa.record_batch(of_datasets), ORIGIN, at_ns)
        outdated = np.setdiff1d(earlier.astype(np.uint64), taken.assertion_ids)
        transition(draft, outdated, AssertionState.EXPIRED, None, "Another event of its run has arrived.")
        distinct, first = np.unique(event_ids, return_index=True)
        recorded.count(taken, first.take(np.searchsorted(distinct.astype(np.int64), merged.event_ids)))
        if len(mentions["owners"].values):
            described = {(one.namespace, one.name) for one in reader.mentions if one.owners}
            _keep_owners(draft, event_ids, described, at_ns)
    if of_columns:
        recorded.count(assert_statements(draft, pa.record_batch(of_columns), ORIGIN, at_ns), stated_by)
    return recorded


def _columns(spec: TableSpec, row: type[Event | Mention], rows: Sequence[Event | Mention]) -> _Columns:
    content = content_of(spec)
    return {
        name: pa.array(list(map(attrgetter(name), rows)), plain_type(content[name]))
        for name in row.__match_args__
    }


def _store(draft: Draft, reader: EventReader, events: _Columns, mentions: _Columns) -> Ids:
    kept = reader.facets.kept
    facets = {name: pa.array([one[at] for one in kept], TEXT) for at, name in enumerate(("name", "content"))}
    facet_ids = share(draft, FACETS, facets, len(kept))
    # The reader also keeps each dataset without its row counts. Drop those copies that no event uses.
    used = np.unique(events["mention_ids"].flatten().to_numpy())
    rows = {name: values.take(used) for name, values in mentions.items()}
    rows["facet_ids"] = _renumbered(rows["facet_ids"], facet_ids)
    mention_ids = np.full(len(reader.mentions), NULL_ID, np.uint64)
    mention_ids[used] = share(draft, EVENT_DATASETS, rows, len(used))
    lists = {
        name: _renumbered(events[name], ids)
        for name, ids in (("facet_ids", facet_ids), ("mention_ids", mention_ids))
    }
    return share(draft, EVENTS, events | lists, len(reader.events))


def _renumbered(lists: pa.Array, ids: Ids) -> pa.Array:
    return pa.ListArray.from_arrays(lists.offsets, pa.array(ids).take(lists.values), lists.type)


def _column_statements(reader: EventReader, events: _Columns) -> tuple[_Columns, Positions]:
    """The statements of each column mapping, and the event behind each."""
    if not reader.mappings:
        return {}, np.zeros(0, np.int64)
    targets, mappings, firsts = zip(*reader.mappings.values(), strict=True)
    owners = np.repeat(np.arange(len(mappings)), [len(uses) for uses in mappings])
    uses = [use for mapping in mappings for use in mapping]
    columns: dict[str, pa.Array] = {
        name: pa.array([getattr(use, name) for use in uses], TEXT) for name in ColumnInput.__match_args__[1:]
    }
    for at, part in enumerate(_PARTS[:2]):
        columns[f"source_{part}"] = pa.array([use.source[at] for use in uses], TEXT)
        columns[f"target_{part}"] = pa.array([target[at] for target in targets], TEXT).take(owners)
    stated_by = np.array(firsts).take(owners)
    columns |= {name: events[name].take(stated_by) for name in ("producer", "activity")}
    columns["observed_at"] = events["event_at"].take(stated_by)
    columns["method"] = method_of(events["kind"]).take(stated_by)
    return columns, stated_by


def _resolve(
    draft: Draft, reader: EventReader, mentions: _Columns, statements: Sequence[_Columns], at_ns: int
) -> None:
    """Give every dataset a node, join the names of one dataset, and add their ends' IDs to the statements."""
    ends = [(columns, end) for columns in statements for end in ("source", "target")]
    named = [mentions, *({part: found.get(f"{end}_{part}") for part in _PARTS} for found, end in ends)]
    parts = [pa.concat_arrays([_or_nulls(one, part) for one in named]) for part in _PARTS]
    numbers, first = number(parts, len(parts[0]))
    references = [
        Reference(name, namespace=namespace, column=column)
        for namespace, name, column in zip(*(part.take(first).to_pylist() for part in parts), strict=True)
    ]
    renamed = [Reference(name, namespace=namespace) for pair in reader.renames for namespace, name in pair]
    # Resolve symlinks last, so that each name has its own node and a link is a reversible stitch.
    resolved = resolve_references(draft, [*renamed, *references, *_linked(draft, reader.symlinks)], at_ns)
    ids = np.array([found.artifact_id for found in resolved], np.uint64)

    by_part = np.split(ids[len(renamed) :].take(numbers), np.cumsum([len(one["name"]) for one in named]))
    for (columns, end), found in zip(ends, by_part[1:], strict=False):
        columns[f"{end}_id"] = pa.array(found)
    if renamed:
        pairs = [(old, new) for old, new in ids[: len(renamed)].reshape(-1, 2).tolist()]
        stitch(draft, unjudged(draft, Identities(draft), pairs), MatchRule.RENAME, at_ns)


def _keep_owners(draft: Draft, event_ids: Ids, described: set[Name], at_ns: int) -> None:
    owners = {name: owner for name, owner in newest_owners(draft, event_ids).items() if name in described}
    resolved = resolve_references(draft, [Reference(name, namespace=space) for space, name in owners], at_ns)
    ids = canonical_ids(draft).take([found.artifact_id for found in resolved]).tolist()
    keep_owners(draft, dict(zip(ids, owners.values(), strict=True)))


def _or_nulls(columns: Mapping[str, Any], part: str) -> pa.Array:
    return pa.nulls(len(columns["name"]), TEXT) if columns.get(part) is None else columns[part]


def _linked(draft: Draft, symlinks: Collection[tuple[Name, Name, bool]]) -> list[Reference]:
    """A location that several tables claim is a folder above them, and joins nothing."""
    claims = Counter(other for _, other, is_location in symlinks if is_location)
    claimed = _Claims(draft) if claims else None
    aliases = defaultdict(list)
    for name, (namespace, other), is_location in symlinks:
        shared = (
            is_location
            and claimed
            and (claims[namespace, other] > 1 or claimed.by_another(name, (namespace, other)))
        )
        if namespace and not shared:
            aliases[name].append((namespace, other))
    return [
        Reference(name, namespace=space, aliases=tuple(found)) for (space, name), found in aliases.items()
    ]


class _Claims:
    """Which names the ledger already gives to each dataset."""

    def __init__(self, draft: Draft) -> None:
        rows = np.flatnonzero(
            draft.column(NODES, "parent_id").take(draft.column(BINDINGS, "artifact_id")) == NULL_ID
        )
        bound = draft.read(BINDINGS, rows)
        ids = canonical_ids(draft).take(bound["artifact_id"].to_numpy()).tolist()
        names = list(zip(bound["namespace"].to_pylist(), bound["name"].to_pylist(), strict=True))
        self._ids: dict[Name, int] = dict(zip(names, ids, strict=True))
        self._namespaces = {(id_, namespace) for id_, (namespace, _) in zip(ids, names, strict=True)}

    def by_another(self, table: Name, location: Name) -> bool:
        """Whether an earlier event gave this location to another table of the same catalog."""
        holder = self._ids.get(location)
        return (
            table[0] != location[0]
            and holder != self._ids.get(table)
            and (holder, table[0]) in self._namespaces
        )


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """Take the events of these files. One that the ledger has already adds nothing.

    Each file gets a TAKEN line, a WEAK line for each kind of weakness, placed at its first event, and
    a REJECTED line for each bad event and where the file cannot be read any further.
    """
    return _take(opened, [(path, split_events(path)) for path in paths])


def take_events(opened: OpenLedger[Draft], events: Sequence[bytes], origin_label: str) -> list[Imported]:
    """As ``take``, for events that came one by one. The report has ``origin_label`` as their file.

    Positions are ``event 1``, ``event 2`` and so on. Runs merge with those of every other import.
    """
    return _take(opened, [(Path(origin_label), ((f"event {at}", one) for at, one in enumerate(events, 1)))])


def check_event(data: bytes) -> None:
    """Raise ``FormatError`` if ``take_events`` would reject this event. No store is needed."""
    EventReader().add(data)


@contextmanager
def _without_cycle_search() -> Iterator[None]:
    """An import keeps many small objects that form no cycles, which Python would search repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_cycle_search()
def _take(opened: OpenLedger[Draft], files: Sequence[tuple[Path, _Events]]) -> list[Imported]:
    reader, starts, notes = EventReader(), [0], []
    for path, events in files:
        notes.append(_read(reader, path, events))
        starts.append(len(reader.events))
    recorded = record_events(opened.ledger, reader, opened.now_ns)

    report = []
    for (path, _), start, end, lines in zip(files, starts, starts[1:], notes, strict=False):
        if end == start and not lines:
            report.append(Imported(path, "TAKEN", 0, reason="It holds no events."))
        elif end > start:
            report.append(Imported(path, "TAKEN", end - start, int(recorded.added[start:end].sum())))
        for reason, by_event in recorded.refused.items():
            if count := int(np.count_nonzero(by_event[start:end])):
                report.append(Imported(path, "WEAK", count, reason=f"A dependency was left out. {reason}"))
        report += lines
    return report


def _read(reader: EventReader, path: Path, events: _Events) -> list[Imported]:
    """Add a file's events to ``reader``, and return the lines about those that are weak or bad."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    rejected = []
    try:
        for position, data in events:
            try:
                weaknesses = reader.add(data).weaknesses
            except FormatError as error:
                rejected.append(Imported(path, "REJECTED", 1, position=position, reason=str(error)))
                BAD_EVENTS.check(len(rejected), "The file")
                continue
            for code in weaknesses:
                counts[code] += 1
                first.setdefault(code, position)
    except FormatError as error:
        rejected.append(Imported(path, "REJECTED", 1, reason=str(error)))
    weak = [
        Imported(path, "WEAK", counts[code], 0, at, REASONS[Weakness(code)]) for code, at in first.items()
    ]
    return weak + rejected
