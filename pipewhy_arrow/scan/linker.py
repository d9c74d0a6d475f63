"""The steps at which a snapshot meets its lineage, and what they find."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.schema.metadata import Limitation

if TYPE_CHECKING:
    from pipewhy_arrow.ledger.logic_versions import Plan
    from pipewhy_arrow.ledger.payload import Logic
    from pipewhy_arrow.ledger.pins import Pins
    from pipewhy_arrow.scan.read import Reading


@dataclass(frozen=True)
class Seen:
    """What became of one dataset in this scan."""

    state: ReadState
    source: str | None = None
    error: str | None = None
    reading: "Reading | None" = None


@dataclass
class ScanLineage:
    """What a scan's lineage says of each dataset, by artifact ID. It is filled in as the scan goes.

    ``mentioned`` are the datasets that any lineage names. Most other fields gather those of
    ``ledger.payload.Model``. ``failures`` say what could not be understood.
    """

    mentioned: set[int] = field(default_factory=set)
    sources: set[int] = field(default_factory=set)
    audits: set[int] = field(default_factory=set)
    logic_ids: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    logics: dict[int, list["Logic"]] = field(default_factory=lambda: defaultdict(list))
    rendered_anew: set[int] = field(default_factory=set)
    hooked: set[int] = field(default_factory=set)
    builds: dict[int, str] = field(default_factory=dict)
    unbuilt: dict[int, str] = field(default_factory=dict)
    plans: dict[int, "Plan"] = field(default_factory=dict)
    pins: "Pins | None" = None
    failures: list[Limitation] = field(default_factory=list)
    notes: list[Limitation] = field(default_factory=list)


@dataclass(frozen=True)
class ColumnFacts:
    """What a dataset's SQL says beyond its edges. The fields are columns of ``snapshot_datasets``."""

    columns_resolved: bool = False
    unresolved_ids: tuple[int, ...] = ()
    volatile_ids: tuple[int, ...] = ()
    rows_volatile: bool = False
    rendered_anew: bool = False


class Linker:
    """The steps, in order. Here they find nothing, which is right for a workspace without lineage."""

    def link_names(self, listed: Mapping[int, Seen]) -> None:
        """Join names that were given earlier to the datasets that are now listed."""

    def link_tables(
        self, seen: Mapping[int, Seen], unlisted: Sequence[ListedSource], number: int
    ) -> ScanLineage:
        """Follow renamed tables, and record the edges between tables. ``number`` is the scan's."""
        return ScanLineage()

    def link_columns(
        self, seen: Mapping[int, Seen], columns: Mapping[int, Ids], lineage: ScanLineage
    ) -> dict[int, ColumnFacts]:
        """The same for the columns that were read. Adds to the notes of ``lineage``."""
        return {}
