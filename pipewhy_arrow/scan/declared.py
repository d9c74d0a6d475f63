"""Read the lineage that manifests, SQL files, views and the config declare, and choose datasets by it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np

from pipewhy_arrow.config.sections import CONFIG_NAME, Config, EdgeSection
from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.formats.dbt.keys import read_dbt_keys
from pipewhy_arrow.formats.dbt.manifest import import_origins, read_manifest
from pipewhy_arrow.formats.paths import files_at
from pipewhy_arrow.formats.sql_files import read_sql_files
from pipewhy_arrow.formats.views import read_views
from pipewhy_arrow.ledger.identity.resolve import Resolver, Scanned
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Dependency, Payload, Reference, Transform
from pipewhy_arrow.ledger.selectors import NamedGraph
from pipewhy_arrow.logic.parser import Parser, check_dialect
from pipewhy_arrow.schema.codes import BindingScheme, CaptureMethod, NodeKind, Relation
from pipewhy_arrow.schema.errors import ConfigError

DBT: Final = "dbt:"
VIEWS: Final = "views:"
SQL: Final = "sql:files"
EDGES: Final = "config:edges"


@dataclass(frozen=True)
class Declared:
    """A payload, and the prefix of the source whose names it uses.

    ``imported`` are the origins that its table and column edges have if its file was imported by hand.
    """

    payload: Payload
    prefix: str | None = None
    imported: tuple[str, str] | None = None


def read_declared(config: Config, root: Path, parser: Parser) -> Iterator[Declared]:
    """The lineage of manifests, SQL files and ``[[edges]]``. Raises if a file is missing or broken."""
    for written in dict.fromkeys(config.lineage.dbt):
        path = root / Path(expand(written)).expanduser()
        yield Declared(read_manifest(path, DBT + written, parser, root), imported=import_origins(path, root))
    if config.lineage.sql:
        check_dialect(config.lineage.dialect)
        paths = sorted({path for written in config.lineage.sql for path in _sql_files(written, root)})
        yield Declared(read_sql_files(paths, SQL, config.lineage.dialect, parser, root))
    if config.edges:
        yield Declared(
            Payload(EDGES, "pipewhy", CaptureMethod.DECLARED, (), tuple(map(_dependency, config.edges)))
        )


def read_keys(config: Config, root: Path) -> Iterator[tuple[str, Mapping[str, Sequence[tuple[str, ...]]]]]:
    """The origin of each manifest, and the keys that it declares for each unique_id."""
    for written in dict.fromkeys(config.lineage.dbt):
        yield DBT + written, read_dbt_keys(root / Path(expand(written)).expanduser(), written)


def read_view_definitions(sources: Sequence[ListedSource], root: Path, parser: Parser) -> Iterator[Declared]:
    for source in sources:
        if views := {dataset.name: dataset.definition for dataset in source.datasets if dataset.definition}:
            dialect = next(dataset.dialect for dataset in source.datasets if dataset.dialect)
            tables = [dataset.name for dataset in source.datasets if not dataset.definition]
            payload = read_views(views, VIEWS + source.key, dialect, parser, root, tables)
            yield Declared(payload, source.section.prefix)


def _sql_files(written: str, root: Path) -> list[Path]:
    """A file, the ``.sql`` files below a folder, or what a glob matches."""
    if files := files_at(Path(expand(written)).expanduser(), root, ".sql"):
        return files
    raise ConfigError(
        f"{CONFIG_NAME}, [lineage]: sql = {written!r} matches no file.",
        f"A relative path starts at the folder of {CONFIG_NAME}; models/**/*.sql also looks in subfolders.",
    )


def _dependency(edge: EdgeSection) -> Dependency:
    transform = Transform(edge.rule, edge.key, edge.amount) if edge.rule else None
    return Dependency(
        Reference(edge.source), Reference(edge.target), Relation[edge.relation.upper()], transform
    )


class Outline(NamedGraph):
    """Nodes are numbered from 0: first the listed datasets, then those that only the lineage names."""

    def __init__(self, sources: Sequence[ListedSource], lineage: Sequence[Declared]) -> None:
        listed = [(source.name_of(dataset), dataset) for source in sources for dataset in source.datasets]
        listed_names = [name for name, _ in listed]
        draft = Draft(Ledger())
        namespaces = draft.intern([dataset.namespace for _, dataset in listed])
        bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, draft.intern(listed_names), namespaces)
        scanned = [
            Scanned(at, name, d.namespace, d.location, urls=d.urls) for at, (name, d) in enumerate(listed)
        ]
        resolver = Resolver(draft, scanned)
        self.masters: dict[tuple[str, str], int] = {}
        """The node of each master ID, by its payload's origin and its value."""
        edges = [
            edge for declared in lineage for edge in self._add(resolver, declared.payload, declared.prefix)
        ]
        nodes = Nodes(draft)
        names = nodes.names(np.arange(len(nodes.kinds))).to_pylist()
        master_ids = [(node, value) for (_, value), node in self.masters.items()]
        super().__init__(names, listed_names, master_ids, edges)

    def _add(self, resolver: Resolver, payload: Payload, prefix: str | None) -> list[tuple[int, int]]:
        """Note a payload's master IDs, and return its edges."""
        payload = resolver.in_full(payload)
        ends = [(edge.source, edge.target) for edge in payload.dependencies]
        references = [*(model.node for model in payload.models), *(end for pair in ends for end in pair)]
        ids = {ref: found.artifact_id for ref, found in resolver.resolve(references, prefix).items()}
        self.masters |= {(payload.origin, ref.master.value): id_ for ref, id_ in ids.items() if ref.master}
        return [(ids[source], ids[target]) for source, target in ends]

    def by_dataset(self, origin: str, values: Mapping[str, object]) -> dict[str, str]:
        """Of some master IDs of one origin, those of listed datasets, each with its dataset's name."""
        nodes = {value: self.masters.get((origin, value), len(self.listed)) for value in values}
        return {value: self.listed[node] for value, node in nodes.items() if node < len(self.listed)}
