"""Is the catalog itself sound?"""

from collections.abc import Iterator

from pipewhy_arrow.schema.listing import counted, listing
from pipewhy_arrow.schema.tables.verify import StorePart
from pipewhy_arrow.store.inventory import Use
from pipewhy_arrow.store.reader import DamagedEntry, Reader
from pipewhy_arrow.store.scan_cache import is_intact
from pipewhy_arrow.workspace.damage.fault import Fault


def structure_faults(reader: Reader) -> Iterator[Fault]:
    """What SQLite can tell. If there is any, the catalog's rows cannot be trusted."""
    found = [text for (text,) in reader.catalog.execute("PRAGMA integrity_check") if text != "ok"]
    if found:
        yield Fault(f"It fails SQLite's integrity check: {' '.join(listing(found, 2).split())}.")
    elif broken := reader.catalog.execute("PRAGMA foreign_key_check").fetchall():
        pairs = sorted({f"{table} to {parent}" for table, _, parent, _ in broken})
        yield Fault(f"It has {counted(len(broken), 'broken reference')}: from {listing(pairs)}.")


def row_faults(reader: Reader) -> Iterator[Fault]:
    """Rows that fail their checksum, and contents that lack a part."""
    for entry in reader.entries():
        if isinstance(entry, DamagedEntry):
            use = Use(StorePart.SNAPSHOT, str(entry.number), "", "")
            yield Fault(f"Its entry for scan {entry.number} does not match its checksum.", uses=(use,))
    (parsed,) = reader.catalog.execute("SELECT count(*) FROM parse_cache").fetchone()
    unsound = parsed - len(reader.parse_cache())
    unsound += sum(not is_intact(entry) for entry in reader.scan_cache().values())
    if unsound:
        problem = f"It has {counted(unsound, 'cached result')} with a wrong checksum."
        yield Fault(problem, uses=(Use(StorePart.CACHE, "", "", ""),))
    query = "SELECT content_key FROM retained_rows GROUP BY 1 HAVING min(part) OR max(part) != count(*) - 1"
    if gapped := reader.catalog.execute(query).fetchall():
        yield Fault(f"It lacks a part of the retained rows of {counted(len(gapped), 'table')}.")
