"""The catalog's tables as format 1 had them, and the steps that lead from there to today's format."""

import sqlite3
from pathlib import Path
from typing import Final

from pipewhy_arrow.schema.errors import DamageError, StoreError

FORMAT_VERSION: Final = 2

MIGRATIONS: Final[dict[int, tuple[str, ...]]] = {
    2: (
        # How far each kind of ``why`` has got through the scans.
        """CREATE TABLE examined (
            node INTEGER NOT NULL, recording INTEGER NOT NULL, since INTEGER NOT NULL,
            through INTEGER NOT NULL, PRIMARY KEY (node, recording))""",
        # The secret behind the one-way digests of an export.
        "CREATE TABLE digest_key (key BLOB NOT NULL)",
        "INSERT INTO digest_key VALUES (randomblob(32))",
    )
}
"""The SQL that makes a catalog of each format out of one of the format before. A new catalog gets it too."""

# An index is a second copy, against which SQLite's own check notices damage to a row.
_TABLES: Final = (
    "workspace (namespace TEXT NOT NULL UNIQUE)",
    "files (digest TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID",
    """snapshots (
        number INTEGER PRIMARY KEY, label TEXT, started_at_ns INTEGER NOT NULL,
        finished_at_ns INTEGER NOT NULL, datasets_read INTEGER NOT NULL, datasets_unread INTEGER NOT NULL,
        ledger_position INTEGER NOT NULL,
        observations TEXT NOT NULL REFERENCES files, datasets TEXT NOT NULL REFERENCES files,
        checksum INTEGER NOT NULL)""",
    """ledger_segments (
        position INTEGER NOT NULL, kind TEXT NOT NULL, digest TEXT NOT NULL REFERENCES files,
        PRIMARY KEY (position, kind))""",
    """retained_rows (
        content_key TEXT NOT NULL, part INTEGER NOT NULL, digest TEXT NOT NULL REFERENCES files,
        PRIMARY KEY (content_key, part))""",
    """results (
        result_id INTEGER PRIMARY KEY, before_snapshot INTEGER REFERENCES snapshots,
        after_snapshot INTEGER NOT NULL REFERENCES snapshots,
        UNIQUE (result_id, before_snapshot, after_snapshot))""",
    "registries (registry_id TEXT PRIMARY KEY, policy TEXT NOT NULL UNIQUE)",
    # Tables that a new version replaces. The owner is 'result', 'incidents', 'lost scans', a registry's
    # ID, an import or a slot of the scan cache. A registry's tables come in pages.
    """live_tables (
        owner TEXT NOT NULL, kind TEXT NOT NULL, digest TEXT NOT NULL REFERENCES files,
        PRIMARY KEY (owner, kind))""",
    "parse_cache (key TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL)",
    "scan_cache (slot TEXT PRIMARY KEY, entry BLOB NOT NULL)",
    # What gc took away on purpose. A removed snapshot is among the 'lost scans' as well.
    "removed_snapshots (number INTEGER PRIMARY KEY, finished_at_ns INTEGER NOT NULL)",
    "dropped_rows (content_key TEXT PRIMARY KEY) WITHOUT ROWID",
)
# Without these, each file that is deleted would cost a pass over every table that can name it.
_BY_DIGEST: Final = ("ledger_segments", "retained_rows", "live_tables")

REFERENCED: Final = """
    SELECT observations FROM snapshots UNION ALL SELECT datasets FROM snapshots
    UNION ALL SELECT digest FROM ledger_segments UNION ALL SELECT digest FROM retained_rows
    UNION ALL SELECT digest FROM live_tables"""
"""A query for the digest of every file in use."""


def stored_format(catalog: sqlite3.Connection, path: Path) -> int:
    """The catalog's format, or 0 if it is empty. Raises ``StoreError`` for one that is newer than ours."""
    (version,) = catalog.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The store {path.parent} has format {version}, and this PipeWhy reads up to {FORMAT_VERSION}.",
            "Upgrade PipeWhy.",
        )
    if version < 0 or (version == 0 and catalog.execute("SELECT 1 FROM sqlite_master").fetchone()):
        raise DamageError(f"The catalog {path} is damaged: it has lost its format version.")
    return int(version)


def migration(version: int) -> list[str]:
    """The SQL that gives a catalog of this format today's tables."""
    steps = []
    if version == 0:
        steps += [f"CREATE TABLE {table}" for table in _TABLES]
        steps += [f"CREATE INDEX {table}_by_digest ON {table} (digest)" for table in _BY_DIGEST]
    return steps + [step for to, own in sorted(MIGRATIONS.items()) if to > version for step in own]


def migrate(catalog: sqlite3.Connection, version: int) -> None:
    """Bring a catalog from this format to today's, within the caller's transaction."""
    if version < FORMAT_VERSION:
        for step in migration(version):
            catalog.execute(step)
        catalog.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
