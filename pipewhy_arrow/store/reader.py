"""Read what the catalog has committed."""

import sqlite3
from dataclasses import dataclass, fields, replace
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.capture.snapshot import Snapshot, SnapshotEntry
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import Coverage
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EPISODES, INCIDENT_EVENTS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS
from pipewhy_arrow.store.files import Files
from pipewhy_arrow.store.pages import join_pages
from pipewhy_arrow.store.soundness import SoundContents, checksum, is_sound

ENTRY_COLUMNS: Final = ", ".join(field.name for field in fields(SnapshotEntry))
RESULT: Final = "result"
INCIDENTS: Final = "incidents"
LOST_SCANS: Final = "lost scans"
IMPORTED: Final = "imported "
"""Starts the owner of each imported bundle's or archive's tables."""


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
                raise self._damaged(f"its table {table} fails SQLite's check")
            self._checked.add(table)
        return self.catalog.execute(f"SELECT {columns} FROM {table} {rest}", values)

    def _damaged(self, how: str) -> DamageError:
        return DamageError(f"The catalog {self.files.folder.with_name('catalog.sqlite')} is damaged: {how}.")

    @property
    def namespace(self) -> str:
        """The workspace's UUID, within which its artifact IDs mean something."""
        (namespace,) = self._select("namespace", "workspace").fetchone() or ["none"]
        return str(namespace)

    def entries(self) -> list[SnapshotEntry]:
        """Every snapshot, oldest first."""
        return [_entry(*row) for row in self._select(f"checksum, {ENTRY_COLUMNS}", "snapshots", "ORDER BY 2")]

    def snapshot_files(self) -> dict[int, tuple[str, str]]:
        """The digests of each snapshot's observations and datasets."""
        rows = self._select("number, observations, datasets", "snapshots", "ORDER BY number")
        return {number: (observations, datasets) for number, observations, datasets in rows}

    def snapshot(self, number: int) -> Snapshot:
        """Raises ``DamageError`` unless all of it is as it was written."""
        columns = f"observations, datasets, checksum, {ENTRY_COLUMNS}"
        if (row := self._select(columns, "snapshots", "WHERE number = ?", number).fetchone()) is None:
            raise self._damaged(f"it lacks scan {number}")
        observations, datasets, entry = row[0], row[1], _entry(*row[2:])
        if isinstance(entry, DamagedEntry):
            raise self._damaged(f"its entry for scan {number} does not match its checksum")
        batch = self.files.read_batch(observations)
        stored = read_metadata(batch.schema).context["data"]
        context = ObservationContext(**stored | {"coverage": Coverage[stored["coverage"]]})
        return Snapshot(entry, ArtifactObservations(context, batch), self.files.read_batch(datasets))

    def latest_snapshot(self) -> Snapshot | None:
        (number,) = self._select("max(number)", "snapshots").fetchone()
        return None if number is None else self.snapshot(number)

    def last_sound_snapshot(self) -> Snapshot | None:
        """What a scan carries on from, so that damage never stops one.

        A dataset whose last read is in a damaged snapshot counts as never read.
        """
        entries = reversed(self.entries())
        last = next(filter(None, (self._unless_damaged(entry.number) for entry in entries)), None)
        if last is None:
            return None
        read_in = last.datasets["read_in"].to_numpy()
        lost = [n for n in set(read_in.tolist()) - {0, last.number} if not self._unless_damaged(n)]
        if not lost:
            return last
        place = last.datasets.schema.get_field_index("read_in")
        known = pa.array(np.where(np.isin(read_in, lost), 0, read_in))
        return replace(last, datasets=last.datasets.set_column(place, last.datasets.field(place), known))

    def _unless_damaged(self, number: int) -> Snapshot | None:
        try:
            return self.snapshot(number)
        except DamageError:
            return None

    def passed_over(self, sound: Snapshot | None) -> list[Limitation]:
        """A note for each snapshot after the last sound one."""
        query = "SELECT number FROM snapshots WHERE number > ? ORDER BY number"
        return [
            Limitation("SNAPSHOT_DAMAGED", f"Scan {n} is damaged, and was passed over. Run `pipewhy verify`.")
            for (n,) in self.catalog.execute(query, [sound.number if sound else 0])
        ]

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
        return SoundContents(
            self.files, self.catalog.execute("SELECT content_key, digest FROM retained_rows")
        )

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
            raise self._damaged("it does not list what a scan retained")

    def latest_result(self) -> StoredResult | None:
        """None also once ``gc`` has dropped it."""
        columns = "result_id, before_snapshot, after_snapshot"
        row = self._select(columns, "results", "ORDER BY result_id DESC LIMIT 1").fetchone()
        digests = self.live_files(RESULT)
        return StoredResult(row[0], row[1], row[2], digests) if row and digests else None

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
