"""A scan's only way to lineage. Each kind is imported only by a workspace that has it."""

from collections.abc import MutableMapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Final

from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.scan.keys import Columns
from pipewhy_arrow.scan.linker import Linker
from pipewhy_arrow.schema.codes import BindingScheme
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import BINDINGS, NODES, TEXTS
from pipewhy_arrow.schema.tables.ledger_identity import PLACES
from pipewhy_arrow.schema.tables.records import COMMITS
from pipewhy_arrow.store.store import Store

if TYPE_CHECKING:
    from pipewhy_arrow.logic.parser import Parser
    from pipewhy_arrow.scan.declared import Declared, Outline

_OF_ANY_SCAN: Final = frozenset({TEXTS, NODES, BINDINGS, PLACES, COMMITS})


class KnownLineage:
    """Reads the files that the config names, and raises if one is missing or broken."""

    def __init__(
        self, config: Config, root: Path, ledger: Ledger, parsed: MutableMapping[str, bytes]
    ) -> None:
        self._config, self._root, self._parsed = config, root, parsed
        self._declared: list[Declared] = []
        self._events: dict[Path, str] = {}
        self._sources: Sequence[ListedSource] = ()
        if config.lineage.dbt or config.lineage.sql or config.edges:
            from pipewhy_arrow.scan.declared import read_declared

            self._declared += read_declared(config, root, self._parser)
        if config.lineage.openlineage:
            from pipewhy_arrow.scan.events import new_event_files

            self._events = new_event_files(config, root, ledger)

    def without_other_targets(
        self, sources: list[ListedSource], history: History
    ) -> tuple[list[ListedSource], list[Limitation]]:
        """The sources less the schemas of dbt's other targets, and what there is to say of those."""
        if not self._config.lineage.dbt:
            return sources, []
        from pipewhy_arrow.scan.other_targets import OtherTargets

        others = OtherTargets(self._config, history, sources)
        self._declared = others.lineage(self._declared)
        return others.sources(self._declared), others.notes

    def add_sources(self, sources: Sequence[ListedSource]) -> None:
        """Read the definitions of their views. The methods below need this first."""
        self._sources = sources
        if any(dataset.definition for source in sources for dataset in source.datasets):
            from pipewhy_arrow.scan.declared import read_view_definitions

            self._declared += read_view_definitions(sources, self._root, self._parser)
        if self._declared or any(dataset.heirs for source in sources for dataset in source.datasets):
            from pipewhy_arrow.scan.live_lineage import completed

            self._declared = completed(self._declared, sources, self._root, self._parser)

    def select(self, selectors: Sequence[str], *, complete: bool) -> set[str]:
        return self._outline.select(selectors, complete=complete)

    def dbt_keys(self) -> dict[str, list[Columns]]:
        """The keys that manifests declare, by dataset name."""
        keys: dict[str, list[Columns]] = {}
        if self._config.lineage.dbt:
            from pipewhy_arrow.scan.declared import read_keys

            for origin, declared in read_keys(self._config, self._root):
                for unique_id, name in self._outline.by_dataset(origin, declared).items():
                    keys.setdefault(name, []).extend(declared[unique_id])
        return keys

    def take_events(self, store: Store, draft: Draft, history: History, at_ns: int) -> list[Limitation]:
        if not self._events:
            return []
        from pipewhy_arrow.scan.events import take_event_files

        return take_event_files(store, self._config, draft, history, self._events, self._root, at_ns)

    def linker(self, draft: Draft, history: History, at_ns: int) -> Linker:
        has_ids = any(dataset.master_id for source in self._sources for dataset in source.datasets)
        if not self._declared and not has_ids and _only_scanned(draft):
            return Linker()
        from pipewhy_arrow.scan.ledger_linker import LedgerLinker

        return LedgerLinker(draft, history, self._declared, self._parser, at_ns)

    def parse_cache(self) -> dict[str, bytes]:
        """The entries that this scan used. Only what is declared has SQL."""
        return {key: self._parsed[key] for key in self._parser.used} if self._declared else {}

    @cached_property
    def _parser(self) -> "Parser":
        from pipewhy_arrow.logic.parser import Parser

        return Parser(self._parsed)

    @cached_property
    def _outline(self) -> "Outline":
        from pipewhy_arrow.scan.declared import Outline

        return Outline(self._sources, self._declared)


def _only_scanned(ledger: Ledger) -> bool:
    """Whether it holds nothing but the names and places of what scans have listed."""
    schemes = ledger.column(BINDINGS, "scheme")
    return _OF_ANY_SCAN.issuperset(ledger.filled()) and bool((schemes == BindingScheme.SCANNED.value).all())
