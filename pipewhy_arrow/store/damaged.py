"""Find the damaged files of a store, while writers go on."""

import os
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.schema.tables.workspace import StorePart
from pipewhy_arrow.store.artifacts import PARTS
from pipewhy_arrow.store.files import Files, is_sound
from pipewhy_arrow.store.inventory import uses
from pipewhy_arrow.store.reader import DamagedEntry, Reader
from pipewhy_arrow.store.scan_cache import is_intact
from pipewhy_arrow.store.store import Store


@dataclass(frozen=True)
class Damaged:
    """What is damaged, and can be dropped without harm to the rest.

    ``contents`` are keys of rows and sketches, ``owners`` the latest result and imports, and ``slots``
    entries of the scan cache.
    """

    snapshots: set[int]
    contents: set[str]
    owners: set[str]
    slots: set[str]
    statistics: set[tuple[str, str]]
    """The owner and the name of each table."""


def suspect_files(store: Store) -> set[str]:
    """The long part, which checks every file in use and needs no lock."""
    with store.read_at_length() as reader:
        return damaged_files(store.files, (use.digest for use in uses(reader)))


def find_damaged(reader: Reader, suspects: Collection[str]) -> Damaged:
    """What is damaged still. Since the suspects were found, a command may have repaired or replaced some."""
    used = [use for use in uses(reader) if use.digest in suspects]
    entries = {entry.number for entry in reader.entries() if isinstance(entry, DamagedEntry)}
    slots = {slot for slot, entry in reader.scan_cache().items() if not is_intact(entry)}
    damaged = damaged_files(reader.files, (use.digest for use in used))
    for path in map(reader.files.path, damaged):
        if os.path.lexists(path) and not os.access(path, os.R_OK):
            raise StoreError(f"There is no right to read {path}.", "It may be sound, so nothing was deleted.")

    def owners(*parts: StorePart) -> set[str]:
        return {use.owner for use in used if use.part in parts and use.digest in damaged}

    return Damaged(
        entries | set(map(int, owners(StorePart.SNAPSHOT))),
        owners(*PARTS),
        owners(StorePart.RESULT, StorePart.IMPORT),
        slots | owners(StorePart.CACHE),
        {(use.owner, use.kind) for use in used if use.part is StorePart.STATISTICS and use.digest in damaged},
    )


def damaged_files(files: Files, digests: Iterable[str]) -> set[str]:
    """Those that are missing or changed. The caller has the store ``in_use``, so that none is deleted."""
    distinct = set(digests)
    pool = ThreadPoolExecutor(pa.cpu_count(), "pipewhy-verify")
    try:
        checked = zip(distinct, pool.map(partial(is_sound, files), distinct), strict=True)
        return {digest for digest, sound in checked if not sound}
    finally:
        pool.shutdown(cancel_futures=True)
