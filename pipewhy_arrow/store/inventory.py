"""Every stored file, what uses it, and the space that each snapshot takes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa

from pipewhy_arrow.capture.snapshot import records_of
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS
from pipewhy_arrow.schema.tables.workspace import StorePart
from pipewhy_arrow.store.artifacts import ROWS, SKETCH, keys_held_by, kind_of
from pipewhy_arrow.store.reader import IMPORTED, REPLAYED, RESULT, Reader
from pipewhy_arrow.store.reserve import reserved_bytes
from pipewhy_arrow.store.scan_cache import SLOT_PREFIX
from pipewhy_arrow.store.statistics import MEASURED, NOMINAL


@dataclass(frozen=True)
class Use:
    """One use of a file.

    ``owner`` is a scan's number, a content key or an owner of live tables. Rows have no ``kind``.
    """

    part: StorePart
    owner: str
    kind: str
    digest: str


def uses(reader: Reader) -> Iterator[Use]:
    for number, (observations, datasets) in reader.snapshot_files().items():
        yield Use(StorePart.SNAPSHOT, str(number), ARTIFACT_OBSERVATIONS.kind, observations)
        yield Use(StorePart.SNAPSHOT, str(number), SNAPSHOT_DATASETS.kind, datasets)
    for kind, digest in reader.catalog.execute("SELECT kind, digest FROM ledger_segments"):
        yield Use(StorePart.LEDGER, "", kind, digest)
    for key, digest in reader.catalog.execute("SELECT content_key, digest FROM retained_rows"):
        yield Use(kind_of(key).part, key, "", digest)
    for owner, kind, digest in reader.catalog.execute("SELECT owner, kind, digest FROM live_tables"):
        yield Use(_part_of(owner), owner, kind, digest)


def _part_of(owner: str) -> StorePart:
    if owner == RESULT:
        return StorePart.RESULT
    if owner in (MEASURED, NOMINAL):
        return StorePart.STATISTICS
    if owner.startswith(IMPORTED):
        return StorePart.IMPORT
    # The rest is what an archive holds: the incidents, the registries and the list of lost scans.
    return StorePart.CACHE if owner.startswith((SLOT_PREFIX, REPLAYED)) else StorePart.INCIDENTS


@dataclass(frozen=True)
class Space:
    """``own_bytes`` is what no other snapshot holds, and ``added_bytes`` what no earlier one does.

    The counts are of datasets with rows or a sketch.
    """

    own_bytes: int
    added_bytes: int
    retained: int
    dropped: int


def named_keys(datasets: pa.RecordBatch, only: Collection[int] | None = None) -> set[str]:
    """The keys of the artifacts that a snapshot holds on to, or that ``only`` some of its datasets do."""
    records = records_of(datasets).values()
    return {key for each in records if only is None or each.artifact_id in only for key in keys_held_by(each)}


def files_by_key(reader: Reader) -> dict[str, set[str]]:
    files: dict[str, set[str]] = {}
    for key, digest in reader.catalog.execute("SELECT content_key, digest FROM retained_rows"):
        files.setdefault(key, set()).add(digest)
    return files


def space_by_snapshot(reader: Reader) -> dict[int, Space]:
    """A snapshot that is damaged is left out."""
    sizes, by_key = dict(reader.catalog.execute("SELECT digest, bytes FROM files")), files_by_key(reader)
    held, counts = {}, {}
    for number, own in reader.snapshot_files().items():
        try:
            datasets = reader.files.read_batch(own[1])
        except StoreError:
            continue
        held[number] = {*own, *(digest for key in named_keys(datasets) for digest in by_key.get(key, ()))}
        counts[number] = _retained(datasets, by_key)
    holders = Counter(digest for digests in held.values() for digest in digests)
    first = {digest: number for number in reversed(held) for digest in held[number]}
    return {
        number: Space(
            sum(sizes.get(digest, 0) for digest in digests if holders[digest] == 1),
            sum(sizes.get(digest, 0) for digest in digests if first[digest] == number),
            *counts[number],
        )
        for number, digests in held.items()
    }


def stored_bytes(reader: Reader) -> int:
    """The size of the catalog, the files that it lists, and the reserve."""
    (files,) = reader.catalog.execute("SELECT coalesce(sum(bytes), 0) FROM files").fetchone()
    return int(files) + catalog_bytes(reader) + reserved_bytes(reader.files.folder.parent)


def catalog_bytes(reader: Reader) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(reader.catalog.execute(query).fetchone()[0])


def _retained(datasets: pa.RecordBatch, stored: Mapping[str, object]) -> tuple[int, int]:
    kept = (kind.key_in(record) for record in records_of(datasets).values() for kind in (ROWS, SKETCH))
    there = [key in stored for key in kept if key]
    return sum(there), len(there) - sum(there)
