"""Which retained rows and files each snapshot holds."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pyarrow as pa

from pipewhy_arrow.schema.codes import Retention
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store.reader import Reader


@dataclass(frozen=True)
class Space:
    """``own_bytes`` is what no other snapshot holds. The counts are of datasets with rows or a sketch."""

    own_bytes: int
    retained: int
    dropped: int


def named_keys(datasets: pa.RecordBatch, only: Collection[int] | None = None) -> set[str]:
    """The keys under which the rows and sketches of a snapshot's datasets are, if they are anywhere.

    A dataset that retains only fingerprints names none, so it holds on to no rows of an earlier scan.
    """
    rows = datasets.select(["artifact_id", "retention", "content_key", "sketch_key"]).to_pylist()
    kept = [row for row in rows if row["retention"] != Retention.FINGERPRINT]
    kept = [row for row in kept if only is None or row["artifact_id"] in only]
    return {key for row in kept for key in (row["content_key"], row["sketch_key"]) if key}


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
    return {
        number: Space(sum(sizes.get(d, 0) for d in digests if holders[d] == 1), *counts[number])
        for number, digests in held.items()
    }


def stored_bytes(reader: Reader) -> int:
    """The size of the catalog, and of the files that it lists."""
    (files,) = reader.catalog.execute("SELECT coalesce(sum(bytes), 0) FROM files").fetchone()
    return int(files) + catalog_bytes(reader)


def catalog_bytes(reader: Reader) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(reader.catalog.execute(query).fetchone()[0])


def _retained(datasets: pa.RecordBatch, stored: Mapping[str, object]) -> tuple[int, int]:
    rows = datasets.select(["retention", "content_key", "sketch_key"]).to_pylist()
    there = [
        row["content_key" if row["retention"] == Retention.ROWS else "sketch_key"] in stored
        for row in rows
        if row["retention"] != Retention.FINGERPRINT
    ]
    return sum(there), len(there) - sum(there)
