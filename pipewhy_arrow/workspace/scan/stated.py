"""Read the lineage that manifests, SQL files, views and the config state."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from pipewhy_arrow.formats.dbt import import_origins, read_manifest
from pipewhy_arrow.formats.dbt_keys import read_dbt_keys
from pipewhy_arrow.formats.sql_files import read_sql_files
from pipewhy_arrow.formats.views import read_views
from pipewhy_arrow.ledger.payload import Dependency, Payload, Reference, Transform
from pipewhy_arrow.logic.dialects import check_dialect
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import CaptureMethod, Relation
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME, Config, EdgeSection
from pipewhy_arrow.workspace.config.variables import expand
from pipewhy_arrow.workspace.scan.sources import ListedSource

DBT: Final = "dbt:"
VIEWS: Final = "views:"
SQL: Final = "sql:files"
EDGES: Final = "config:edges"


@dataclass(frozen=True)
class Stated:
    """A payload, and the prefix of the source whose names it uses.

    ``imported`` are the origins that its table and column edges have if its file was imported by hand.
    """

    payload: Payload
    prefix: str | None = None
    imported: tuple[str, str] | None = None


def read_declared(config: Config, root: Path, parser: Parser) -> Iterator[Stated]:
    """The lineage of manifests, SQL files and ``[[edges]]``. Raises if a file is missing or broken."""
    for written in dict.fromkeys(config.lineage.dbt):
        path = root / Path(expand(written)).expanduser()
        yield Stated(read_manifest(path, DBT + written, parser, root), imported=import_origins(path, root))
    if config.lineage.sql:
        check_dialect(config.lineage.dialect)
        paths = sorted({path for written in config.lineage.sql for path in _sql_files(written, root)})
        yield Stated(read_sql_files(paths, SQL, config.lineage.dialect, parser, root))
    if config.edges:
        yield Stated(
            Payload(EDGES, "pipewhy", CaptureMethod.DECLARED, (), tuple(map(_dependency, config.edges)))
        )


def read_keys(config: Config, root: Path) -> Iterator[tuple[str, Mapping[str, Sequence[tuple[str, ...]]]]]:
    """The origin of each manifest, and the keys that it declares for each unique_id."""
    for written in dict.fromkeys(config.lineage.dbt):
        yield DBT + written, read_dbt_keys(root / Path(expand(written)).expanduser(), written)


def read_view_definitions(sources: Sequence[ListedSource], root: Path, parser: Parser) -> Iterator[Stated]:
    for source in sources:
        if views := {dataset.name: dataset.definition for dataset in source.datasets if dataset.definition}:
            dialect = next(dataset.dialect for dataset in source.datasets if dataset.dialect)
            tables = [dataset.name for dataset in source.datasets if not dataset.definition]
            payload = read_views(views, VIEWS + source.key, dialect, parser, root, tables)
            yield Stated(payload, source.section.prefix)


def _sql_files(written: str, root: Path) -> list[Path]:
    """A file, the ``.sql`` files below a folder, or what a glob matches."""
    pattern = Path(expand(written)).expanduser()
    if (root / pattern).exists():
        found = sorted((root / pattern).rglob("*.[sS][qQ][lL]")) or [root / pattern]
    else:
        found = [root / match for match in glob.glob(str(pattern), root_dir=root, recursive=True)]  # noqa: PTH207
    if files := [path for path in found if path.is_file()]:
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
