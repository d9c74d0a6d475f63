"""Add to the store, within one transaction.

A file and its folder are synced before the commit that names the file. The commit is synced before the
command reports it, or deletes what it replaced.
"""

import os
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple, replace
from typing import Final

import msgspec
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import Snapshot, SnapshotEntry
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.governance.erased_tables import erase_field, erase_json, erase_table
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.ledger import TEXTS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS
from pipewhy_arrow.store.artifacts import KINDS, Staged, kind_of
from pipewhy_arrow.store.files import RESTORE, Files, Staging, checksum, is_sound
from pipewhy_arrow.store.layout import REFERENCED
from pipewhy_arrow.store.reader import (
    ENTRY_COLUMNS,
    IMPORTED,
    INCIDENTS,
    LOST_SCANS,
    REPLAYED,
    RESULT,
    Reader,
    StoredResult,
    scan_rows,
)
from pipewhy_arrow.store.row_files import joined_contents
from pipewhy_arrow.store.scan_cache import CHECKSUM_BYTES, LastRead, decode, encode, slot_of

_WITH_TEXT: Final = (RESULT, INCIDENTS, LOST_SCANS, IMPORTED)
"""How the owners start whose tables can hold a name."""

_MERGE_AT: Final = 4
"""The fewest segments of a ledger table that are worth joining."""
_SMALL_BYTES: Final = 2**16
"""A segment up to this size is quicker to write again than to go on opening."""


def clean_table(files: Files, staging: Staging, digest: str, erase: Eraser) -> str:
    """Stage a clean copy of one of PipeWhy's own tables. Returns ``digest`` if it is clean already."""
    batch = files.read_batch(digest)
    clean = erase_table(batch, erase)
    return digest if clean.equals(batch, check_metadata=True) else staging.put(clean)


def clean_rows(files: Files, staging: Staging, digest: str, erase: Eraser) -> str:
    """The same for retained rows, a batch at a time. Their columns are renamed; their values stay."""
    path = files.path(digest)
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            reader = pa.ipc.open_file(file)
            schema = pa.schema([erase_field(field, erase) for field in reader.schema], reader.schema.metadata)
            if schema.equals(reader.schema, check_metadata=True):
                return digest
            # A copy gets a digest of its own, which would hide any damage.
            files.check(digest)
            copy = staging.open(schema)
            for number in range(reader.num_record_batches):
                columns = zip(reader.get_batch(number).columns, schema.types, strict=True)
                arrays = [values if values.type == to else values.view(to) for values, to in columns]
                copy.write(pa.RecordBatch.from_arrays(arrays, schema=schema))
    except (OSError, pa.ArrowInvalid) as error:
        raise StoreError(f"Cannot read the stored file {path}: {error}.", RESTORE) from error
    return copy.finish()


def is_clean(parsed: bytes, erase: Eraser) -> bool:
    """Whether an entry of the parse cache may be kept."""
    if not erase:
        return True
    value = msgspec.json.decode(parsed)
    return bool(erase_json(value, erase, codes=()) == value)


class Writer(Reader):
    """Holds the store's only write lock. What it adds becomes visible together, or not at all.

    Erased text is taken out of all that it adds, so a command that began before a redaction cannot
    bring it back.
    """

    def __init__(self, catalog: sqlite3.Connection, files: Files, staging: Staging) -> None:
        super().__init__(catalog, files)
        self.staging = staging
        self.released: set[str] = set()
        self._erase = self.eraser()

    def adopt(self, namespace: str) -> None:
        """Take over another store's identity. Only a store with no history of its own may."""
        self.catalog.execute("UPDATE workspace SET namespace = ?", [namespace])

    def add_ledger(self, draft: Draft, at_ns: int) -> None:
        draft.seal(at_ns)
        added = draft.added()
        for kind, rows in added.items():
            self._insert("ledger_segments", draft.position, kind, self._put(rows))
            self._merge_newest(kind)
        for spec in draft.rewritten:
            self.released.update(self.segments(spec.kind))
            self.catalog.execute("DELETE FROM ledger_segments WHERE kind = ?", [spec.kind])
            self._insert("ledger_segments", draft.position, spec.kind, self._put(draft.table(spec)))
        if draft.rewritten:
            # The last result spells the old name. The next `why` makes it again.
            self.replace_tables(RESULT, [])
        if ERASURES.kind in added:
            self._erase = draft.eraser
            self.remove_erased()

    def add_snapshot(self, snapshot: Snapshot) -> None:
        tables = snapshot.observations.batch, snapshot.datasets
        digests = [self._put(erase_table(table, self._erase)) for table in tables]
        entry = replace(snapshot.entry, label=snapshot.entry.label and self._erase(snapshot.entry.label))
        table = f"snapshots ({ENTRY_COLUMNS}, observations, datasets, checksum)"
        self._insert(table, *astuple(entry), *digests, checksum(*astuple(entry)))

    def add_artifact(self, staged: Staged) -> None:
        """Commit an artifact, unless it is there already and undamaged."""
        if not (staged.files or staged.parts) or self.has_sound(staged.key):
            return
        key, digests = staged.key, staged.files
        if staged.parts:
            for part in staged.parts:
                self.add_artifact(part)
            files = [self.retained_files(part.key) for part in staged.parts]
            if not all(files):
                # A gc took a part while the scan was reading. The rest would pass for the whole.
                self.drop_retained([key])
                return
            if self.has_sound(key):
                return
            digests = joined_contents(self.files, self.staging, files)
        elif not all(map(self._is_at_hand, digests)):
            # The same, of a file that it shares with earlier scans.
            self.drop_retained([key])
            return
        self.list_files(key, digests)

    def list_files(self, key: str, digests: Sequence[str]) -> None:
        """Make these the files of an artifact. Each is staged, or in the store already."""
        self.released |= set(self.retained_files(key))
        for table in ("retained_rows", "dropped_rows"):
            self.catalog.execute(f"DELETE FROM {table} WHERE content_key = ?", [key])
        for place, digest in enumerate(digests):
            self._insert("retained_rows", key, place, self._publish(digest))
        if self._erase:
            self.released |= self._clean_artifact(key)

    def _clean_artifact(self, key: str) -> set[str]:
        if not kind_of(key).names_columns:
            return set()
        return self._clean("retained_rows", "digest", clean_rows, "content_key = ?", key)

    def drop_retained(self, keys: Collection[str]) -> None:
        """Let go of these rows and sketches, and record that it was meant."""
        rows = [[key] for key in sorted(keys)]
        self.catalog.executemany("DELETE FROM retained_rows WHERE content_key = ?", rows)
        self.catalog.executemany("INSERT OR IGNORE INTO dropped_rows VALUES (?)", rows)

    def forget_dropped(self, keys: Collection[str]) -> None:
        """Stop recording that these were dropped, once no snapshot names them."""
        self.catalog.executemany(
            "DELETE FROM dropped_rows WHERE content_key = ?", [[k] for k in sorted(keys)]
        )

    def remove_snapshots(self, entries: Sequence[SnapshotEntry]) -> None:
        """Let go of these snapshots, and of every result about them. Their numbers stay taken."""
        if not entries:
            return
        lost = pa.concat_batches([self.lost_scans(), scan_rows(entries)]).sort_by("snapshot")
        self.replace_tables(LOST_SCANS, [SNAPSHOTS.batch({name: lost[name] for name in lost.schema.names})])
        latest = self.latest_result()
        for entry in entries:
            if latest and entry.number in (latest.before_snapshot, latest.after_snapshot):
                self.replace_tables(RESULT, [])
            self.catalog.execute(
                "DELETE FROM results WHERE ? IN (before_snapshot, after_snapshot)", [entry.number]
            )
            self.catalog.execute(
                "DELETE FROM live_tables WHERE owner = ? AND kind = ?", [REPLAYED, str(entry.number)]
            )
            self.catalog.execute("DELETE FROM snapshots WHERE number = ?", [entry.number])
            self._insert("removed_snapshots", entry.number, entry.finished_at_ns)

    def keep_last_read(self, read: LastRead) -> None:
        """Replace a dataset's entry in the scan cache. One that holds erased text is not kept."""
        slot, entry = slot_of(read.name), encode(read)
        self.drop_last_reads([slot])
        if is_clean(entry[CHECKSUM_BYTES:], self._erase):
            self._insert("scan_cache", slot, entry)
            for digest in read.files:
                # Another scan may have dropped a file since this one used it.
                if self._is_at_hand(digest):
                    self._insert("live_tables", slot, digest, self._publish(digest))

    def drop_last_reads(self, slots: Collection[str]) -> None:
        for slot in slots:
            self.released |= set(self.live_files(slot).values())
            self.catalog.execute("DELETE FROM live_tables WHERE owner = ?", [slot])
            self.catalog.execute("DELETE FROM scan_cache WHERE slot = ?", [slot])

    def add_result(self, before: int | None, after: int, tables: Sequence[pa.RecordBatch]) -> int:
        """Make these tables the latest result, and return its ID. A repeat of the latest adds nothing."""
        latest = self.latest_result()
        digests = self.replace_tables(RESULT, tables)
        if latest and latest == StoredResult(latest.result_id, before, after, digests):
            return latest.result_id
        (result_id,) = self.catalog.execute("SELECT coalesce(max(result_id), 0) + 1 FROM results").fetchone()
        self._insert("results", result_id, before, after)
        return int(result_id)

    def add_registry(self, registry_id: str, policy: str) -> None:
        self._insert("registries", registry_id, policy)

    def keep_incident_log(self, log: IncidentLog) -> None:
        self.replace_tables(INCIDENTS, [log.events, log.episodes])

    def replace_tables(self, owner: str, tables: Sequence[pa.RecordBatch]) -> dict[str, str]:
        """Make these all of an owner's tables. Returns their digests, by kind."""
        return self.replace_named(owner, {read_metadata(table.schema).kind: table for table in tables})

    def replace_named(self, owner: str, tables: Mapping[str, pa.RecordBatch]) -> dict[str, str]:
        """The same, under names that need not be their kinds."""
        old = self.live_files(owner)
        if owner.startswith(_WITH_TEXT):
            tables = {name: erase_table(table, self._erase) for name, table in tables.items()}
        digests = {name: self.staging.put(table) for name, table in tables.items()}
        self.catalog.execute("DELETE FROM live_tables WHERE owner = ?", [owner])
        for kind, digest in digests.items():
            stands = digest in old.values() and is_sound(self.files, digest)
            self._insert("live_tables", owner, kind, digest if stands else self._publish(digest))
        self.released |= set(old.values()) - set(digests.values())
        return digests

    def update_named(self, owner: str, tables: Mapping[str, pa.RecordBatch]) -> None:
        """Add or replace some of an owner's tables, which hold no names, and leave its others."""
        old = self.live_files(owner)
        for name, table in tables.items():
            if (digest := self.staging.put(table)) != old.get(name):
                row = [owner, name, self._publish(digest)]
                self.catalog.execute("INSERT OR REPLACE INTO live_tables VALUES (?, ?, ?)", row)
                self.released.update([old[name]] if name in old else [])

    def delete_unused(self, digests: Collection[str]) -> None:
        """Delete those of these files that nothing refers to. An earlier commit must have let go of them."""
        in_use = f"WITH used (digest) AS ({REFERENCED}) SELECT 1 FROM used WHERE digest = ?"
        for digest in digests:
            if not self.catalog.execute(in_use, [digest]).fetchone():
                self.catalog.execute("DELETE FROM files WHERE digest = ?", [digest])
                self.files.path(digest).unlink(missing_ok=True)

    def keep_parse_cache(self, entries: Mapping[str, bytes]) -> None:
        """Make ``entries`` the whole cache, so that it does not outgrow the project."""
        stored = {key for (key,) in self.catalog.execute("SELECT key FROM parse_cache")}
        self.catalog.executemany(
            "DELETE FROM parse_cache WHERE key = ?", [[key] for key in stored - set(entries)]
        )
        sound = self.parse_cache()
        new = [item for item in entries.items() if item[0] not in sound and is_clean(item[1], self._erase)]
        self.catalog.executemany(
            "INSERT OR REPLACE INTO parse_cache VALUES (?, ?, ?)", [(*item, checksum(*item)) for item in new]
        )

    def remove_erased(self) -> int:
        """Point the catalog at clean copies of the files that hold erased text, and count them.

        The old files stay on the disk for any command that is still reading them.
        """
        if not self._erase:
            return 0
        old = self._clean("ledger_segments", "digest", clean_table, "kind = ?", TEXTS.kind)
        old |= self._clean("snapshots", "observations", clean_table)
        old |= self._clean("snapshots", "datasets", clean_table)
        for start in _WITH_TEXT:
            old |= self._clean("live_tables", "digest", clean_table, "owner GLOB ?", f"{start}*")
        # Many contents share a file, which is looked at once.
        others = [f"{kind.prefix}*" for kind in KINDS if not kind.names_columns]
        named = " AND ".join(["content_key NOT GLOB ?"] * len(others))
        old |= self._clean("retained_rows", "digest", clean_rows, named, *others)
        erased = [replace(e, label=self._erase(e.label)) for e in self.entries() if e.label]
        self.catalog.executemany(
            "UPDATE snapshots SET label = ?, checksum = ? WHERE number = ?",
            [(e.label, checksum(*astuple(e)), e.number) for e in erased],
        )
        self.keep_parse_cache({k: v for k, v in self.parse_cache().items() if is_clean(v, self._erase)})
        self.drop_last_reads(
            [
                slot
                for slot, entry in self.scan_cache().items()
                if decode(entry) is None or not is_clean(entry[CHECKSUM_BYTES:], self._erase)
            ]
        )
        return len(old)

    def compact_ledger(self) -> int:
        """Make each of the ledger's tables one file. Returns by how many the segments became fewer."""
        query = "SELECT kind, count(*) FROM ledger_segments GROUP BY kind HAVING count(*) > 1"
        split = self.catalog.execute(query).fetchall()
        for kind, count in split:
            self._merge(kind, count)
        return sum(count - 1 for _, count in split)

    def _merge_newest(self, kind: str) -> None:
        """A large segment is rewritten only when as much again has followed it.

        So a table has few files, and a row is written a number of times that is logarithmic in its size.
        """
        query = "SELECT bytes FROM ledger_segments JOIN files USING (digest) WHERE kind = ? ORDER BY position"
        sizes = [size for (size,) in self.catalog.execute(query, [kind])]
        count, total = 1, sizes.pop()
        while sizes and sizes[-1] <= max(total, _SMALL_BYTES):
            count, total = count + 1, total + sizes.pop()
        if count >= _MERGE_AT:
            self._merge(kind, count)

    def _merge(self, kind: str, count: int) -> None:
        """Join a ledger table's newest segments into one, at the last of their positions."""
        query = "SELECT position, digest FROM ledger_segments WHERE kind = ? ORDER BY position"
        positions, digests = zip(*self.catalog.execute(query, [kind]).fetchall()[-count:], strict=True)
        whole = pa.concat_batches([self.files.read_batch(digest) for digest in digests])
        self.catalog.execute(
            "DELETE FROM ledger_segments WHERE kind = ? AND position >= ?", [kind, positions[0]]
        )
        self._insert("ledger_segments", positions[-1], kind, self._put(whole))
        self.released.update(digests)

    def _clean(
        self,
        table: str,
        column: str,
        copy: Callable[[Files, Staging, str, Eraser], str],
        where: str = "1",
        *values: str,
    ) -> set[str]:
        """Replace the files in one column of the catalog by their clean copies. Returns the old ones."""
        old = set()
        query = f"SELECT DISTINCT {column} FROM {table} WHERE {where}"
        for (digest,) in self.catalog.execute(query, values).fetchall():
            if (clean := copy(self.files, self.staging, digest, self._erase)) != digest:
                update = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                self.catalog.execute(update, [self._publish(clean), digest])
                old.add(digest)
        return old

    def _is_at_hand(self, digest: str) -> bool:
        return (self.staging.folder / digest).exists() or self.files.path(digest).exists()

    def _put(self, batch: pa.RecordBatch) -> str:
        return self._publish(self.staging.put(batch))

    def _publish(self, digest: str) -> str:
        size = self.staging.publish(digest, self.files)
        self.catalog.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", [digest, size])
        return digest

    def _insert(self, table: str, *values: object) -> None:
        self.catalog.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
