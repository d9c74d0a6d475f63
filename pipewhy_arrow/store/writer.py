"""Add to the store, within one transaction."""

import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple, replace
from typing import Final

import pyarrow as pa

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.governance.erased_tables import erase_table
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.ledger import TEXTS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.store.erasure import clean_rows, clean_table, is_clean
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.layout import REFERENCED, SKETCH_PREFIX
from pipewhy_arrow.store.reader import (
    ENTRY_COLUMNS,
    IMPORTED,
    INCIDENTS,
    LOST_SCANS,
    RESULT,
    Reader,
    StoredResult,
)
from pipewhy_arrow.store.scan_cache import CHECKSUM_BYTES, LastRead, decode, encode, slot_of

_WITH_TEXT: Final = (RESULT, INCIDENTS, LOST_SCANS, IMPORTED)
"""How the owners start whose tables can hold a name."""


class Writer(Reader):
    """Holds the store's only write lock. What it adds becomes visible together, or not at all.

    Erased text is taken out of all that it adds, so a command that began before a redaction cannot
    bring it back.
    """

    def __init__(self, catalog: sqlite3.Connection, files: Files, staging: Staging) -> None:
        super().__init__(catalog, files)
        self._staging = staging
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
        if ERASURES.kind in added:
            self._erase = draft.eraser
            self.remove_erased()

    def add_snapshot(self, snapshot: Snapshot) -> None:
        tables = snapshot.observations.batch, snapshot.datasets
        digests = [self._put(erase_table(table, self._erase)) for table in tables]
        entry = replace(snapshot.entry, label=snapshot.entry.label and self._erase(snapshot.entry.label))
        self._insert(f"snapshots ({ENTRY_COLUMNS}, observations, datasets)", *astuple(entry), *digests)

    def add_retained(self, content_key: str, staged: Sequence[str]) -> None:
        """Commit staged rows, unless that content is there already."""
        if not self.retained_files(content_key):
            for part, digest in enumerate(staged):
                self._insert("retained_rows", content_key, part, self._publish(digest))
            if self._erase and not content_key.startswith(SKETCH_PREFIX):
                self.released |= self._clean(
                    "retained_rows", "digest", clean_rows, "content_key = ?", content_key
                )

    def join_retained(self, content_key: str, parts: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Commit a content that is made of others, each staged or stored. They share their files."""
        if not self.retained_files(content_key):
            for key, staged in parts:
                self.add_retained(key, staged)
            self.add_retained(content_key, [file for key, _ in parts for file in self.retained_files(key)])

    def keep_last_read(self, read: LastRead) -> None:
        """Replace a dataset's entry in the scan cache. One that holds erased text is not kept."""
        slot, entry = slot_of(read.name), encode(read)
        self.drop_last_reads([slot])
        if is_clean(entry[CHECKSUM_BYTES:], self._erase):
            self._insert("scan_cache", slot, entry)
            for digest in read.files:
                # Another scan may have dropped a file since this one used it.
                if (self._staging.folder / digest).exists() or self.files.path(digest).exists():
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
        result_id = latest.result_id + 1 if latest else 1
        self._insert("results", result_id, before, after)
        return result_id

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
        digests = {name: self._staging.put(table) for name, table in tables.items()}
        self.catalog.execute("DELETE FROM live_tables WHERE owner = ?", [owner])
        for kind, digest in digests.items():
            self._insert(
                "live_tables", owner, kind, digest if digest in old.values() else self._publish(digest)
            )
        self.released |= set(old.values()) - set(digests.values())
        return digests

    def delete_unused(self, digests: Collection[str]) -> None:
        """Delete those of these files that nothing refers to. An earlier commit must have let go of them."""
        used = {digest for (digest,) in self.catalog.execute(REFERENCED)}
        for digest in set(digests) - used:
            self.catalog.execute("DELETE FROM files WHERE digest = ?", [digest])
            self.files.path(digest).unlink(missing_ok=True)

    def keep_parse_cache(self, entries: Mapping[str, bytes]) -> None:
        """Make ``entries`` the whole cache, so that it does not outgrow the project."""
        stored = {key for (key,) in self.catalog.execute("SELECT key FROM parse_cache")}
        self.catalog.executemany(
            "DELETE FROM parse_cache WHERE key = ?", [[key] for key in stored - set(entries)]
        )
        self.catalog.executemany(
            "INSERT INTO parse_cache VALUES (?, ?)",
            [item for item in entries.items() if item[0] not in stored and is_clean(item[1], self._erase)],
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
        old |= self._clean(
            "retained_rows", "digest", clean_rows, "content_key NOT LIKE ?", f"{SKETCH_PREFIX}%"
        )
        labels = [(self._erase(e.label), e.number) for e in self.entries() if e.label]
        self.catalog.executemany("UPDATE snapshots SET label = ? WHERE number = ?", labels)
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
        query = "SELECT kind, max(position), count(*) FROM ledger_segments GROUP BY kind HAVING count(*) > 1"
        split = self.catalog.execute(query).fetchall()
        for kind, position, _ in split:
            whole = pa.concat_batches([self.files.read_batch(digest) for digest in self.segments(kind)])
            self.catalog.execute("DELETE FROM ledger_segments WHERE kind = ?", [kind])
            self._insert("ledger_segments", position, kind, self._put(whole))
        return sum(count - 1 for _, _, count in split)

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
            if (clean := copy(self.files, self._staging, digest, self._erase)) != digest:
                update = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                self.catalog.execute(update, [self._publish(clean), digest])
                old.add(digest)
        return old

    def _put(self, batch: pa.RecordBatch) -> str:
        return self._publish(self._staging.put(batch))

    def _publish(self, digest: str) -> str:
        size = self._staging.publish(digest, self.files)
        self.catalog.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", [digest, size])
        return digest

    def _insert(self, table: str, *values: object) -> None:
        self.catalog.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
