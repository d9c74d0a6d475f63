"""Step one of a scan: decide what to read, and how.

The plan is made from the config, the store and a listing of each source. No row is read, and
nothing is written, so a bad config or a broken manifest stops a scan before it has cost anything.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pipewhy_arrow.capture.snapshot import DatasetRecord
from pipewhy_arrow.config.dataset_settings import DatasetSettings, check_sections, settings_for
from pipewhy_arrow.config.sections import CONFIG_NAME, Config
from pipewhy_arrow.config.sources import ListedSource, list_sources
from pipewhy_arrow.history.column_types import StoredTypes
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.scan.keys import Key, KeyPlan, pinned_keys
from pipewhy_arrow.scan.known_lineage import KnownLineage
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.records import COMMITS
from pipewhy_arrow.sources.dataset import SourceDataset
from pipewhy_arrow.store.files import SoundContents
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store


@dataclass(frozen=True, eq=False)
class Base:
    """All of the store that the next snapshot is built on, so that building it needs no lock."""

    history: History
    next_scan: int
    version: object
    """Differs once another command has added to the ledger, or added or removed a scan."""


def read_base(reader: Reader, known: Base | None = None) -> Base:
    """``known`` is given back if it still stands."""
    version = reader.namespace, reader.next_scan(), reader.segments(COMMITS.kind), reader.snapshot_files()
    return known if known and known.version == version else Base(History(reader), version[1], version)


@dataclass(frozen=True)
class Task:
    """One listed dataset. With no ``settings``, it was not selected, and is not read."""

    name: str
    source: ListedSource
    dataset: SourceDataset
    settings: DatasetSettings | None = None
    keys: Sequence[Key] = ()
    """Its possible keys, best first."""
    last: DatasetRecord | None = None
    """Its record when it was last read, which says what there is to build on."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What one scan is to do."""

    config: Config
    base: Base
    started_at_ns: int
    sources: Sequence[ListedSource]
    """Those of the config. Tables given from Python are no full listing, so they are not among them."""
    tasks: Sequence[Task]
    lineage: KnownLineage
    stored: SoundContents
    """The keys of the artifacts that the store has, which need not be staged again."""
    cached: Mapping[str, bytes]
    """The scan cache, by slot."""
    notes: Sequence[Limitation]

    @property
    def listed_all(self) -> bool:
        return not any(source.error for source in self.sources)


@contextmanager
def plan_scan(
    store: Store, config: Config, select: Sequence[str], given: Sequence[SourceDataset]
) -> Iterator[Plan]:
    """The sources stay open for the block, so that a database is read as of one moment."""
    root = store.folder.parent
    with store.read() as reader:
        base, parsed = read_base(reader), reader.parse_cache()
        stored, cached = reader.sound_contents(), reader.scan_cache()
    history = base.history
    lineage, started_at_ns = KnownLineage(config, root, history.ledger, parsed), time.time_ns()
    with list_sources(config.sources, root, StoredTypes(history), given) as opened:
        sources, left_out = lineage.without_other_targets(opened, history)
        listed = [(source.name_of(each), source, each) for source in sources for each in source.datasets]
        names, complete = NameIndex([name for name, _, _ in listed]), not any(s.error for s in sources)
        unused = check_sections(config, names.names)
        lineage.add_sources(sources)
        selected = lineage.select(select, complete=complete) if select else set(names.names)
        keys = KeyPlan(config, names, lineage.dbt_keys(), _pinned(history, names.names))
        last = _last_records(history)
        tasks = [
            Task(
                name,
                source,
                each,
                settings_for(config, name, names),
                list(keys.candidates(name, each.keys)),
                last.get(history.ledger.eraser(name)),
            )
            if name in selected
            else Task(name, source, each)
            for name, source, each in listed
        ]
        notes = [_unused(title, names) for title in unused] if complete else []
        notes += left_out
        own = sources[: len(config.sources)]
        yield Plan(config, base, started_at_ns, own, tasks, lineage, stored, cached, notes)


def _pinned(history: History, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    pinned, erase = pinned_keys(history, Nodes(history.ledger)), history.ledger.eraser
    return {name: pinned[erase(name)] for name in names if erase(name) in pinned}


def _last_records(history: History) -> dict[str, DatasetRecord]:
    read = {id_: record.read_in for id_, record in history.carried_on().records.items() if record.content_key}
    names = Nodes(history.ledger).names(list(read)).to_pylist()
    records = [history.as_scanned(number).record(id_) if number else None for id_, number in read.items()]
    return {
        name: record for name, record in zip(names, records, strict=True) if record and record.content_key
    }


def _unused(title: str, names: NameIndex) -> Limitation:
    message = f'In {CONFIG_NAME}, [datasets."{title}"] selects no dataset. {names.suggestion(title)}'
    return Limitation(LimitationCode.UNUSED_SECTION, message)
