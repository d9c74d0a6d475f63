"""The first half of a scan: list every source, and hold what is read of each dataset."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Final

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.edge_capture import kept_for_edges
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.schema.codes import ReadState, Retention
from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import SourceDataset
from pipewhy_arrow.sources.listing import is_wanted, open_source
from pipewhy_arrow.store.scan_cache import FileState, LastRead
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME, SourceSection
from pipewhy_arrow.workspace.config.source_options import StoredTypes, source_options
from pipewhy_arrow.workspace.config.variables import conceal, expand, public_uri
from pipewhy_arrow.workspace.scan.given_tables import GIVEN_URI
from pipewhy_arrow.workspace.scan.keys import Key

NOTHING_KEPT: Final[dict[str, Any]] = {
    "retention": Retention.FINGERPRINT,
    "content_key": None,
    "key_ids": [],
    "key_origin": None,
    "sketch_key": None,
}


@dataclass(frozen=True)
class ListedSource:
    """A source's datasets, or why they could not be listed."""

    section: SourceSection
    datasets: Sequence[SourceDataset] = ()
    error: str | None = None

    @property
    def uri(self) -> str:
        """As the config has it, and safe to store."""
        return public_uri(self.section.uri)

    @cached_property
    def key(self) -> str:
        """Identifies the source from scan to scan. Under another prefix it is another source."""
        uri = self.uri if "://" in self.uri else PurePath(self.uri).as_posix()
        return f"{uri} as {self.section.prefix}" if self.section.prefix else uri

    def leaves_out(self, name: str) -> bool:
        """Whether ``include`` or ``exclude`` keeps a dataset of this full name from being listed."""
        section = self.section
        own = name.removeprefix(f"{section.prefix}.") if section.prefix else name
        return not is_wanted(own, section.include, section.exclude)

    def name_of(self, dataset: SourceDataset) -> str:
        return f"{self.section.prefix}.{dataset.name}" if self.section.prefix else dataset.name


@dataclass(frozen=True)
class Reading:
    """One dataset's fingerprints and staged rows, or why there are none."""

    name: str
    source: ListedSource
    dataset: SourceDataset
    table: CapturedTable | None = None
    error: str | None = None
    content_key: str | None = None
    staged_rows: Sequence[str] | None = None
    """None if its rows are not retained, and empty if the store has them already."""
    notes: Sequence[Limitation] = ()
    key: Key | None = None
    sketch_key: str | None = None
    staged_sketch: str | None = None
    """None if it has no sketch, or the store has that already."""
    selected: bool = True
    row_parts: Sequence[tuple[str, Sequence[str]]] = ()
    """If its rows are those of other contents together: the key and the staged files of each."""
    states: tuple[FileState, ...] = ()
    for_next_scan: LastRead | None = None

    @property
    def state(self) -> ReadState:
        if not self.selected:
            return ReadState.NOT_SELECTED
        return ReadState.COMPLETE if self.table else ReadState.ERROR

    def kept(self, column_ids: Ids | None) -> dict[str, Any]:
        """Its columns of ``snapshot_datasets``. ``column_ids`` are in the order of the table's columns."""
        if self.table is None or column_ids is None:
            return NOTHING_KEPT
        names = [column.name for column in self.table.columns]
        without_rows = Retention.SKETCH if self.sketch_key else Retention.FINGERPRINT
        return {
            "retention": without_rows if self.staged_rows is None else Retention.ROWS,
            "key_origin": self.key.origin if self.key else None,
            "sketch_key": self.sketch_key,
            "content_key": self.content_key,
            **kept_for_edges(self.table),
            "key_ids": [int(column_ids[names.index(name)]) for name in self.table.settings.key],
        }


@dataclass(frozen=True)
class ScanProgress:
    """A scan has read ``rows`` of the dataset at ``position``, of about ``row_hint``."""

    dataset: str
    position: int
    dataset_count: int
    rows: int
    row_hint: int | None


@contextmanager
def list_sources(
    sections: Sequence[SourceSection], root: Path, given: Sequence[SourceDataset] = ()
) -> Iterator[list[ListedSource]]:
    """Open all sources together, so that a clash of names is found before anything is read.

    The ``given`` datasets, if there are any, are a last source.
    """
    if not sections and not given:
        raise ConfigError(
            f"{CONFIG_NAME} has no sources.", 'Add one: [[sources]], then uri = "warehouse.duckdb".'
        )
    uris = [expand(section.uri) for section in sections]
    last_types = StoredTypes(Store(root))
    with ExitStack() as stack:
        sources = []
        for section, uri in zip(sections, uris, strict=True):
            try:
                sources.append(
                    ListedSource(
                        section,
                        stack.enter_context(open_source(uri, root, source_options(section, last_types))),
                    )
                )
            except ReadError as error:
                sources.append(ListedSource(section, error=conceal(str(error), section.uri)))
        if given:
            sources.append(ListedSource(SourceSection(GIVEN_URI), given))
        _refuse_clashes(sources)
        yield sources


def _refuse_clashes(sources: Sequence[ListedSource]) -> None:
    seen: dict[str, ListedSource] = {}
    for source in sources:
        for name in map(source.name_of, source.datasets):
            if name in seen:
                raise ConfigError(
                    f"Two datasets are named {name!r}, in the sources {seen[name].uri!r} and {source.uri!r}.",
                    'Give one source a prefix, such as prefix = "prod".',
                )
            seen[name] = source
