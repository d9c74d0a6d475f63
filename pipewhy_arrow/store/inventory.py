"""What the catalog uses each file for."""

from collections.abc import Iterator
from typing import NamedTuple

from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.schema.tables.snapshot import SNAPSHOT_DATASETS
from pipewhy_arrow.schema.tables.verify import StorePart
from pipewhy_arrow.store.layout import SKETCH_PREFIX
from pipewhy_arrow.store.reader import IMPORTED, RESULT, Reader
from pipewhy_arrow.store.scan_cache import SLOT_PREFIX


class Use(NamedTuple):
    """``owner`` is a scan's number, a content key or an owner of live tables. Rows have no ``kind``."""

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
        yield Use(StorePart.SKETCH if key.startswith(SKETCH_PREFIX) else StorePart.ROWS, key, "", digest)
    for owner, kind, digest in reader.catalog.execute("SELECT owner, kind, digest FROM live_tables"):
        yield Use(_part_of(owner), owner, kind, digest)


def _part_of(owner: str) -> StorePart:
    if owner == RESULT:
        return StorePart.RESULT
    if owner.startswith(IMPORTED):
        return StorePart.IMPORT
    # The rest is what an archive holds: the incidents, the registries and the list of lost scans.
    return StorePart.CACHE if owner.startswith(SLOT_PREFIX) else StorePart.INCIDENTS
