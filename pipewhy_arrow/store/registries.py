"""A registry of episodes as the store keeps it: in pages, with tables derived from them."""

from functools import cache

import pyarrow as pa

from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.paged import INDEX, Changed, derived_tables
from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS
from pipewhy_arrow.store.reader import Reader, page_name, pages_of
from pipewhy_arrow.store.writer import Writer

REGISTRY_TABLES = (REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS)


def load_registry(reader: Reader, registry_id: str) -> IncidentRegistry:
    tables = reader.live_tables(registry_id)
    return IncidentRegistry.from_tables(*(tables[spec.kind] for spec in REGISTRY_TABLES))


def policy_name(policy: IncidentPolicy) -> str:
    """The text under which the catalog lists a policy's registry."""
    return f"{policy.recurrence_window_ns} {policy.clock_domain}"


def index_agrees(reader: Reader, registry: IncidentRegistry) -> bool:
    """Whether the derived tables that are stored follow from a registry that has been replayed."""
    files = reader.live_files(registry.registry_id)
    return INDEX.kind not in files or all(
        kind in files and reader.files.read_batch(files[kind]).equals(table, check_metadata=True)
        for (kind, _), table in derived_tables(registry).items()
    )


def write_pages(writer: Writer, registry_id: str, pages: Changed) -> None:
    writer.update_named(registry_id, {page_name(*place): page for place, page in pages.items()})


class StoredPages:
    """A registry's pages, each read once and only if it is asked for."""

    def __init__(self, reader: Reader, registry_id: str) -> None:
        self._files, self._digests = reader.files, reader.live_files(registry_id)
        self.read = cache(self._read)

    def starts(self, kind: str) -> list[int]:
        return list(pages_of(self._digests, kind))

    def _read(self, kind: str, start: int) -> pa.RecordBatch:
        return self._files.read_batch(self._digests[page_name(kind, start)])
