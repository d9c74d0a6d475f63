"""Free what the store no longer needs. It is safe beside a scan."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from pipewhy_arrow.store.catalog import vacuum
from pipewhy_arrow.store.files import writing
from pipewhy_arrow.store.layout import REFERENCED
from pipewhy_arrow.store.leases import is_abandoned
from pipewhy_arrow.store.store import STAGING_PREFIX, Store


@dataclass
class Collected:
    """What was done. ``file_bytes`` is net of the files that were written in place of others."""

    rewritten: int = 0
    segments: int = 0
    files: int = 0
    file_bytes: int = 0
    folders: int = 0
    folder_bytes: int = 0
    folders_in_use: int = 0
    catalog_bytes: int = 0


def collect(store: Store) -> Collected:
    """Each step is whole by itself, so one that is cut short only leaves more for the next time."""
    done = Collected()
    if not store.files.folder.exists():
        return done
    with store.staging() as staging:
        with store.write(staging) as writer:
            before = _size(store.files.folder)
            done.rewritten = writer.remove_erased()
            done.segments = writer.compact_ledger()
            done.file_bytes = before - _size(store.files.folder)
        # Files go only after a commit has let go of them, and under the lock by which others add theirs.
        with store.write(staging) as writer:
            writer.catalog.execute(f"DELETE FROM files WHERE digest NOT IN ({REFERENCED})")
            used = {store.files.path(digest) for (digest,) in writer.catalog.execute(REFERENCED)}
            for path in set(store.files.folder.glob("*.arrow")) - used:
                done.files += 1
                done.file_bytes += path.stat().st_size
                path.unlink()
    with writing(store.folder):
        for folder in store.folder.glob(f"{STAGING_PREFIX}*"):
            if is_abandoned(folder):
                done.folders += 1
                done.folder_bytes += _size(folder)
                shutil.rmtree(folder, ignore_errors=True)
            else:
                done.folders_in_use += 1
        done.catalog_bytes = vacuum(store.catalog_path)
    return done


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*"))
