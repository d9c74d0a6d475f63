"""Read what the catalog has committed, and what ``gc`` removed on purpose."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.capture.snapshot import Snapshot, SnapshotEntry
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import Coverage
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EPISODES, INCIDENT_EVENTS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS
from pipewhy_arrow.store.artifacts import keys_held_by
from pipewhy_arrow.store.catalog import transaction
from pipewhy_arrow.store.files import Files, SoundContents, checksum, is_sound

ENTRY_COLUMNS: Final = ", ".join(field.name for field in fields(SnapshotEntry))
RESULT: Final = "result"
INCIDENTS: Final = "incidents"
LOST_SCANS: Final = "lost scans"
REPLAYED: Final = "replays"
"""The owner of what replay found. Each scan has a table, named by its number."""
IMPORTED: Final = "imported "
"""Starts the owner of each imported bundle's or archive's tables."""


def page_name(kind: str, first_row: int) -> str:
    """The name of a page among its owner's ``live_tables``. A table that is stored whole is one page."""
    return f"{kind} {first_row}" if first_row else kind


def pages_of(files: Mapping[str, str], kind: str) -> dict[int, str]:
    """The digests of one table among an owner's files, by ascending first row."""
    names = ((name.partition(" "), digest) for name, digest in files.items())
    return dict(sorted((int(row or 0), digest) for (own, _, row), digest in names if own == kind))


def join_pages(tables: Mapping[str, pa.RecordBatch]) -> dict[str, pa.RecordBatch]:
    """An owner's tables, each of them whole. The metadata is that of its last page."""
    pages: dict[str, dict[int, pa.RecordBatch]] = {}
    for name, table in tables.items():
        kind, _, row = name.partition(" ")
        pages.setdefault(kind, {})[int(row or 0)] = table
    return {kind: _joined([own[row] for row in sorted(own)]) for kind, own in pages.items()}


def _joined(pages: list[pa.RecordBatch]) -> pa.RecordBatch:
    if len(pages) == 1:
        return pages[0]
    return pa.concat_batches(pages).replace_schema_metadata(pages[-1].schema.metadata)


@dataclass(frozen=True)
class StoredResult:
    """The tables of one ``why``: the digest of each, by kind."""

    result_id: int
    before_snapshot: int | None
    after_snapshot: int
    digests: dict[str, str]


class DamagedEntry(SnapshotEntry):
    """Stands for an entry that fails its checksum. Only its number means anything."""


def _entry(stored: int, *values: Any) -> SnapshotEntry:
    return SnapshotEntry(*values) if checksum(*values) == stored else DamagedEntry(values[0], None, *[0] * 5)


def read_snapshot(
    files: Files, number: int, entry: SnapshotEntry | None, digests: tuple[str, str] | None
) -> Snapshot:
    """Read the files that the catalog lists for a scan. Raises ``DamageError`` unless all is as written."""
    if entry is None or digests is None:
        raise _damaged(files, f"it lacks scan {number}")
    if isinstance(entry, DamagedEntry):
        raise _damaged(files, f"its entry for scan {number} does not match its checksum")
    observations, datasets = map(files.read_batch, digests)
    stored = read_metadata(observations.schema).context["data"]
    context = ObservationContext(**stored | {"coverage": Coverage[stored["coverage"]]})
    return Snapshot(entry, ArtifactObservations(context, observations), datasets)


def _damaged(files: Files, how: str) -> DamageError:
    return DamageError(f"The catalog {files.folder.with_name('catalog.sqlite')} is damaged: {how}.")


class Reader:
    """The store as of one transaction."""

    def __init__(self, catalog: sqlite3.Connection, files: Files) -> None:
        self.catalog = catalog
        self.files = files
        self._checked: set[str] = set()

    def _select(self, columns: str, table: str, rest: str = "", *values: object) -> sqlite3.Cursor:
        """Query a small table, once SQLite has compared it with its indexes. A lost row would go unseen."""
        if table not in self._checked:
            if self.catalog.execute(f"PRAGMA integrity_check({table})").fetchone() != ("ok",):
                raise _damaged(self.files, f"its table {table} fails SQLite's check")
            self._checked.add(table)
        return self.catalog.execute(f"SELECT {columns} FROM {table} {rest}", values)

    @property
    def namespace(self) -> str:
        """The workspace's UUID, within which its artifact IDs mean something."""
        (namespace,) = self._select("namespace", "workspace").fetchone() or ["none"]
        return str(namespace)

    def digest_key(self) -> bytes:
        """The secret behind the digests that an export gives for columns and partitions."""
        found = self.catalog.execute("SELECT CAST(key AS BLOB) FROM digest_key").fetchone()
        if not (found and found[0]):
            raise _damaged(self.files, "it has lost its key for exports")
        return bytes(found[0])

    def entries(self) -> list[SnapshotEntry]:
        """Every snapshot, oldest first."""
        return [_entry(*row) for row in self._select(f"checksum, {ENTRY_COLUMNS}", "snapshots", "ORDER BY 2")]

    def snapshot_files(self) -> dict[int, tuple[str, str]]:
        """The digests of each snapshot's observations and datasets."""
        rows = self._select("number, observations, datasets", "snapshots", "ORDER BY number")
        return {number: (observations, datasets) for number, observations, datasets in rows}

    def lost_scans(self) -> pa.RecordBatch:
        """The ``snapshots`` rows of the scans that only a restored archive tells of."""
        return self.live_tables(LOST_SCANS).get(SNAPSHOTS.kind, SNAPSHOTS.empty())

    def next_scan(self) -> int:
        """A number is never given twice, even if its scan is lost."""
        (last,) = self._select("coalesce(max(number), 0)", "snapshots").fetchone()
        return int(self.lost_scans()["snapshot"].to_numpy().max(initial=last)) + 1

    def ledger(self) -> Ledger:
        segments: dict[str, list[pa.RecordBatch]] = {}
        position = 0
        rows = self._select("position, kind, digest", "ledger_segments", "ORDER BY position").fetchall()
        for position, kind, digest in rows:  # noqa: B007 (the last one counts)
            segments.setdefault(kind, []).append(self.files.read_batch(digest))
        return Ledger(position, {kind: pa.concat_batches(batches) for kind, batches in segments.items()})

    def ledger_files(self) -> tuple[str, ...]:
        return tuple(
            digest for (digest,) in self._select("digest", "ledger_segments", "ORDER BY position, kind")
        )

    def segments(self, kind: str) -> list[str]:
        """The files of one of the ledger's tables, in order."""
        rows = self._select("digest", "ledger_segments", "WHERE kind = ? ORDER BY position", kind)
        return [digest for (digest,) in rows]

    def eraser(self) -> Eraser:
        """The ledger's, without reading the rest of it."""
        parts = [self.files.read_batch(digest) for digest in self.segments(ERASURES.kind)]
        return Eraser.from_table(pa.concat_batches(parts)) if parts else Eraser()

    def content_keys(self) -> set[str]:
        """The keys of the retained rows, and of the sketches."""
        return {key for (key,) in self.catalog.execute("SELECT DISTINCT content_key FROM retained_rows")}

    def sound_contents(self) -> SoundContents:
        """Those keys whose files are undamaged. It can be asked after the reader has closed."""

        def list_files(key: str) -> list[str]:
            with transaction(self.files.folder.with_name("catalog.sqlite"), write=False) as catalog:
                return Reader(catalog, self.files).retained_files(key)

        query = "SELECT content_key, digest FROM retained_rows WHERE part < 2 ORDER BY 1, part"
        return SoundContents(self.files, self.catalog.execute(query), list_files)

    def has_sound(self, content_key: str) -> bool:
        digests = self.retained_files(content_key)
        return bool(digests) and all(is_sound(self.files, digest) for digest in digests)

    def retained_files(self, content_key: str) -> list[str]:
        query = "SELECT digest FROM retained_rows WHERE content_key = ? ORDER BY part"
        return [digest for (digest,) in self.catalog.execute(query, [content_key])]

    def require_dropped(self, content_key: str) -> None:
        """For a content that a snapshot kept and that has no files. It is damage, unless it was meant."""
        if not self.catalog.execute(
            "SELECT 1 FROM dropped_rows WHERE content_key = ?", [content_key]
        ).fetchone():
            raise _damaged(self.files, "it does not list what a scan retained")

    def latest_result(self) -> StoredResult | None:
        """None also once ``gc`` has dropped it."""
        columns = "result_id, before_snapshot, after_snapshot"
        row = self._select(columns, "results", "ORDER BY result_id DESC LIMIT 1").fetchone()
        digests = self.live_files(RESULT)
        return StoredResult(row[0], row[1], row[2], digests) if row and digests else None

    def result_table(self, result: StoredResult, spec: TableSpec) -> pa.RecordBatch:
        """It is empty if that ``why`` did not write it."""
        digest = result.digests.get(spec.kind)
        return self.files.read_batch(digest) if digest else spec.empty()

    def registries(self) -> dict[str, str]:
        """Each registry's ID, by the text of its policy, oldest first."""
        return dict(self._select("policy, registry_id", "registries", "ORDER BY rowid"))

    def live_files(self, owner: str) -> dict[str, str]:
        """The digest of each of an owner's tables, by kind."""
        return dict(self._select("kind, digest", "live_tables", "WHERE owner = ?", owner))

    def imported(self) -> list[str]:
        """The owners of imported tables, in order."""
        rows = self._select("DISTINCT owner", "live_tables", "WHERE owner GLOB ? ORDER BY 1", f"{IMPORTED}*")
        return [owner for (owner,) in rows]

    def live_tables(self, owner: str) -> dict[str, pa.RecordBatch]:
        files = self.live_files(owner)
        return join_pages({kind: self.files.read_batch(digest) for kind, digest in files.items()})

    def incident_log(self) -> IncidentLog:
        tables = self.live_tables(INCIDENTS)
        return (
            IncidentLog(tables[INCIDENT_EVENTS.kind], tables[INCIDENT_EPISODES.kind])
            if tables
            else IncidentLog()
        )

    def scan_cache(self) -> dict[str, bytes]:
        """The entries by slot. Each has a checksum of its own."""
        return dict(self.catalog.execute("SELECT slot, CAST(entry AS BLOB) FROM scan_cache"))

    def parse_cache(self) -> dict[str, bytes]:
        """The entries that match their checksum."""
        rows = self.catalog.execute("SELECT key, CAST(value AS BLOB), checksum FROM parse_cache")
        return {key: value for key, value, stored in rows if checksum(key, value) == stored}


def scan_rows(entries: Sequence[SnapshotEntry]) -> pa.RecordBatch:
    """The ``snapshots`` rows of these entries, which is all that stays of a deleted snapshot."""
    rows = [
        {
            "snapshot": entry.number,
            "label": entry.label,
            "started_at": entry.started_at_ns // 1000,
            "finished_at": entry.finished_at_ns // 1000,
            "datasets": entry.datasets_read,
            "unread": entry.datasets_unread,
            "ledger_position": entry.ledger_position,
        }
        for entry in entries
    ]
    return SNAPSHOTS.from_rows(rows)


def removed_snapshots(reader: Reader) -> dict[int, int]:
    """When each deleted snapshot's scan had finished, in nanoseconds, by ascending number."""
    return dict(reader.catalog.execute("SELECT number, finished_at_ns FROM removed_snapshots ORDER BY 1"))


def dropped_keys(reader: Reader) -> set[str]:
    """The keys of the rows and sketches that were dropped, and have not been retained again."""
    return {key for (key,) in reader.catalog.execute("SELECT content_key FROM dropped_rows")}


def was_dropped(reader: Reader, snapshot: Snapshot, artifact_id: int) -> bool:
    """Whether a scan kept rows or a sketch of a dataset that are gone now."""
    query, keys = (
        "SELECT 1 FROM dropped_rows WHERE content_key = ?",
        keys_held_by(snapshot.record(artifact_id)),
    )
    return any(reader.catalog.execute(query, [key]).fetchone() for key in keys)
