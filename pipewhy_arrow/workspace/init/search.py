"""What ``init`` finds: dbt projects first, and failing their databases, files and folders.

For a DuckDB target, ``init`` adds the DuckDB and SQLite files that it attaches, each under its alias, and
the files of each source's ``external_location``.
"""

import glob
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal
from urllib.parse import quote

from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.diff.cell_text import distinct_names
from pipewhy_arrow.formats.dbt.inventory import external_paths
from pipewhy_arrow.formats.dbt.profile import DbtProject, DbtTarget, DuckdbFile, read_project, read_target
from pipewhy_arrow.formats.references import reference
from pipewhy_arrow.ledger.names import has_wildcard
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.schema.errors import ConfigError, FormatError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.files.data_file import is_data_file, split_name
from pipewhy_arrow.workspace.init.events import postgres_schemas
from pipewhy_arrow.workspace.init.folders import (
    MAX_DEPTH,
    MAX_ENTRIES,
    Folder,
    data_sources,
    database_kind,
    dataset_name,
    is_searched,
    read_folders,
    sql_folders,
)

NOT_BUILT: Final = "not there yet: run dbt before you scan"
TO_COMPLETE: Final = "install its ADBC driver, and set"

_DRIVERS: Final = {
    "snowflake": "adbc_driver_snowflake",
    "bigquery": "adbc_driver_bigquery",
    "sqlserver": "mssql",
    "synapse": "mssql",
    "fabric": "mssql",
    "mariadb": "mysql",
}
"""The ADBC driver of each dbt adapter whose name is not the driver's."""


@dataclass
class Item:
    """A source or a piece of lineage. ``names`` are a source's datasets, or its catalog.

    With ``parts``, the uri is a glob that makes one dataset of a folder's files. ``settings`` are a
    source's other keys.
    """

    kind: Literal["duckdb", "sqlite", "postgres", "adbc", "folder", "file", "dbt", "sql", "openlineage"]
    uri: str
    note: str = ""
    names: tuple[str, ...] = ()
    prefix: str | None = None
    parts: bool = False
    settings: dict[str, str] = field(default_factory=dict)
    include: tuple[str, ...] = ()


@dataclass
class Found:
    items: list[Item] = field(default_factory=list)
    problems: list[Limitation] = field(default_factory=list)

    @property
    def sources(self) -> list[Item]:
        return [item for item in self.items if item.kind not in ("dbt", "sql", "openlineage")]


def search(root: Path, path: Path) -> Found:
    """Look at a folder or one file. Uris are relative to ``root``, which is a resolved path."""
    if path.name == "dbt_project.yml" and path.is_file():
        path = path.parent
    found = Found()
    if path.is_dir():
        top = path.resolve()
        projects = _add_dbt(found, root, top)
        if not found.sources:
            _add_folders(found, root, top, projects)
        for project in projects:
            _add_external(found, root, project)
    elif path.is_file():
        found.items.append(_file(root, path.parent.resolve() / path.name))
    elif path != root:
        raise ConfigError(f"There is no file or folder {path}.", "Name a dbt project, a DuckDB file or data.")
    _add_prefixes(found.sources)
    return found


def _uri(root: Path, path: Path) -> str:
    """Relative if the two are close enough to be moved together."""
    path = Path(os.path.normpath(path))
    near = path.is_relative_to(root) or (path.is_relative_to(root.parent) and len(root.parts) > 2)
    uri = Path(os.path.relpath(path, root) if near else path).as_posix()
    if not uri.isprintable() or "${" in uri:
        raise ConfigError(f"The path {uri!r} cannot be written in a config.", "Rename it.")
    return uri


def _file(root: Path, path: Path) -> Item:
    uri = _uri(root, path)
    if kind := database_kind(path):
        return Item(kind, uri, names=(path.stem,))
    if is_data_file(path):
        return Item("file", uri, names=(dataset_name(path),))
    if path.suffix.lower() == ".sql":
        return Item("sql", glob.escape(uri))
    if path.match("*manifest*.json"):
        return Item("dbt", uri)
    raise ConfigError(
        f"{path} is not a kind of file that PipeWhy reads.",
        "Name a folder, a DuckDB, SQLite, Parquet, Arrow, CSV or SQL file, or a dbt manifest.json.",
    )


def _add_dbt(found: Found, root: Path, top: Path) -> list[DbtProject]:
    nested = (file.parent for file in top.glob("*/dbt_project.yml") if is_searched(file.parent))
    projects = []
    for folder in [top] if (top / "dbt_project.yml").is_file() else sorted(nested):
        try:
            project = read_project(folder)
            projects.append(project)
            note = "" if project.manifest.is_file() else NOT_BUILT
            found.items.append(Item("dbt", _uri(root, project.manifest), note))
            target = read_target(project)
        except FormatError as error:
            found.problems.append(Limitation(LimitationCode.DBT_DATABASE_UNKNOWN, str(error)))
            continue
        found.problems += [
            Limitation(LimitationCode.DBT_DATABASE_UNKNOWN, problem) for problem in target.problems
        ]
        items = [_dbt_database(root, folder, target, file) for file in target.files]
        if target.adapter == "sqlite":
            continue  # The search of its folders finds the files.
        for item in items if target.adapter == "duckdb" else [_dbt_server(root, project, target)]:
            if all(source.uri != item.uri for source in found.sources):
                found.items.append(item)
            elif "dbt_project" in item.settings:
                message = (
                    f"The dbt project in {_uri(root, folder)} shares its database with another. "
                    "To read its tables too, list the schemas of both under that source's include."
                )
                found.problems.append(Limitation(LimitationCode.DBT_DATABASE_UNKNOWN, message))
    return projects


def _dbt_server(root: Path, project: DbtProject, target: DbtTarget) -> Item:
    """Nothing of the login is written. What the profile takes from variables is left to it too."""
    settings, note = {"dbt_project": _uri(root, project.folder)}, f"from the dbt target {target.name!r}"
    if target.adapter != "postgres":
        word = re.sub(r"[^a-z0-9]+", "_", target.adapter.lower())
        variable, driver = f"{word.upper()}_URI", _DRIVERS.get(word, word)
        note = f"{note}: {TO_COMPLETE} {variable}"
        return Item("adbc", f"${{{variable}}}", note, settings={"driver": driver, **settings})
    host, port, database = (target.server.get(name, "") for name in ("host", "port", "dbname"))
    server = f"{host}{f':{port}' if port.isdecimal() else ''}" if re.fullmatch(r"[\w.-]+", host) else ""
    uri = f"postgresql://{server}/{quote(database, safe='', errors='replace')}"
    return Item("postgres", uri, note, settings=settings | {"dbt_target": target.name})


def _add_external(found: Found, root: Path, project: DbtProject) -> None:
    """The files that a dbt-duckdb project's sources stand for, unless a source has them already."""
    for written in external_paths(project):
        if "://" in written and not written.startswith("s3://"):
            message = f"A dbt source is at a {written.partition(':')[0]}:// URL, which PipeWhy does not read."
            found.problems.append(Limitation(LimitationCode.DBT_DATABASE_UNKNOWN, message))
            continue
        name = reference(Name(path=written), project.folder)
        uri = _uri(root, name.location) if name.location else name.name
        if _is_unread_format(uri, name.location):
            message = f"The dbt source at {uri} is in a format that PipeWhy does not read."
            found.problems.append(Limitation(LimitationCode.DBT_DATABASE_UNKNOWN, message))
            continue
        places = {_uri(root, place) for place in name.location.parents[:-1]} if name.location else set()
        if not any(re.sub(r"\[(\w)]", r"\1", source.uri) in (uri, *places) for source in found.sources):
            kind: Literal["folder", "file"] = "folder" if has_wildcard(uri) else "file"
            found.items.append(Item(kind, uri, "the external_location of a dbt source", (name.name,)))


def _is_unread_format(uri: str, location: Path | None) -> bool:
    if location and (os.path.isdir(location) or is_data_file(location)):  # noqa: PTH112 (never raises)
        return False
    return bool(re.search(r"\.[A-Za-z]\w*$", uri)) and not split_name(uri)


def _dbt_database(root: Path, project: Path, target: DbtTarget, file: DuckdbFile) -> Item:
    if file.template is None:
        uri = _uri(root, file.path)
    elif (
        project == root or expand(file.template).startswith("~") or Path(expand(file.template)).is_absolute()
    ):
        uri = file.template
    else:
        uri = f"{_uri(root, project)}/{file.template}"
    notes = [f"from the dbt target {target.name!r}", *([] if file.path.is_file() else [NOT_BUILT])]
    # DuckDB names a catalog after what comes before the first dot.
    catalog = file.alias or file.path.name.lstrip(".").partition(".")[0]
    settings = {"catalog": catalog} if file.alias or len(target.files) > 1 else {}
    return Item(
        "sqlite" if file.is_sqlite else "duckdb", uri, "; ".join(notes), (catalog,), settings=settings
    )


def _add_folders(found: Found, root: Path, top: Path, projects: list[DbtProject]) -> None:
    skip = {path for project in projects for path in (*project.seeds, project.manifest.parent)}
    tree, cut_short = read_folders(top, skip)
    for folder in tree.walk():
        found.items += [_file(root, path) for path in folder.databases]
    for path, names, parts in data_sources(tree):
        uri = _as_glob(_uri(root, path)) if parts else _uri(root, path)
        note = f"{len(names):,} datasets" if len(names) > 1 else ""
        found.items.append(Item("folder" if path.is_dir() else "file", uri, note, tuple(names), parts=parts))
    for path, nested in sql_folders(tree):
        # A dbt project's SQL is Jinja, and its manifest has the lineage.
        if not any(path.is_relative_to(project.folder) for project in projects):
            pattern = f"{glob.escape(_uri(root, path))}/{'**/' if nested else ''}*.sql"
            found.items.append(Item("sql", pattern.removeprefix("./")))
    _add_events(found, root, tree)
    if cut_short:
        message = (
            f"The search stops at {MAX_DEPTH} levels or {MAX_ENTRIES:,} files, and left some folders out. "
            "Add any missing [[sources]] by hand."
        )
        found.problems.append(Limitation(LimitationCode.SEARCH_CUT_SHORT, message))


def _add_events(found: Found, root: Path, tree: Folder) -> None:
    """OpenLineage files and, if no database was found, the PostgreSQL databases that they name."""
    for folder in (each for each in tree.walk() if each.events):
        place = glob.escape(_uri(root, folder.path))
        # A client may write a file for each event, with the time in its name.
        names = {re.sub(r"\d([\d._-]*\d)?", "*", glob.escape(file.name)) for file in folder.events}
        is_whole = folder is not tree and not folder.has_data
        patterns = [place] if is_whole else [f"{place}/{name}".removeprefix("./") for name in sorted(names)]
        found.items += [Item("openlineage", pattern) for pattern in patterns]
    if all(source.kind in ("file", "folder") for source in found.sources):
        files = (file for folder in tree.walk() for file in folder.events)
        for uri, schemas in sorted(postgres_schemas(files).items()):
            note = "named by OpenLineage events: check it, and set PGUSER and PGPASSWORD"
            include = tuple(f"{glob.escape(schema)}.*" for schema in sorted(schemas))
            found.items.append(Item("postgres", uri, note, (uri.rpartition("/")[2],), include=include))


def _as_glob(uri: str) -> str:
    """A glob that matches only this folder.

    >>> _as_glob("lake/orders")
    'lake/[o]rders'
    """
    parent, slash, name = uri.rpartition("/")
    return parent + slash + re.sub(r"^\w|[*?[]", r"[\g<0>]", name)


def _add_prefixes(sources: list[Item]) -> None:
    """Give a prefix to each source that shares a name with another, as raw/ and clean/ may."""
    uses = Counter((source.kind == "duckdb", name) for source in sources for name in set(source.names))
    clashing = [
        source for source in sources if any(uses[source.kind == "duckdb", name] > 1 for name in source.names)
    ]
    words = [re.findall(r"[^\W_]+", re.sub(r"[][]", "", source.uri)) or ["here"] for source in clashing]
    while words and all(len(own) > 1 and own[0] == words[0][0] for own in words):
        words = [own[1:] for own in words]
    prefixes = distinct_names(["_".join(own) for own in words])
    for source, prefix in zip(clashing, prefixes, strict=True):
        source.prefix = prefix
