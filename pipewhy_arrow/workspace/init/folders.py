"""The databases, data and SQL under a folder, grouped as sources.

The search leaves out names that start with ``.`` or ``_``, PipeWhy's own output, virtual environments, and
folders such as ``target`` and ``node_modules``. Sources whose names would clash get a ``prefix``.
"""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal

from pipewhy_arrow.sources.files.data_file import is_data_file, is_duckdb_file, is_sqlite_file, split_name
from pipewhy_arrow.sources.files.folder import is_hidden, is_partition, own_files
from pipewhy_arrow.sources.files.listed_files import SPARK_LOG, is_own_result
from pipewhy_arrow.sources.lakes.folders import local_lake_kind
from pipewhy_arrow.workspace.init.events import is_event_file

MAX_DEPTH: Final = 6
MAX_ENTRIES: Final = 50_000

_NOT_YOURS: Final = frozenset({"node_modules", "target", "dbt_packages", "dbt_modules", "site-packages"})
# What writers call the files of one table: a number or a UUID, after one of a few words.
_PART: Final = re.compile(
    r"(?:part|data|chunk|batch)?[-_.]?(?:\d+|[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"(?:[-_.].*)?|data",
    re.IGNORECASE,
)


@dataclass
class Folder:
    """What a folder holds. It is ``mixed`` if it also has events or subfolders that must not be scanned."""

    path: Path
    databases: list[Path] = field(default_factory=list)
    data: list[Path] = field(default_factory=list)
    events: list[Path] = field(default_factory=list)
    folders: list["Folder"] = field(default_factory=list)
    has_sql: bool = False
    partitioned: bool = False
    mixed: bool = False

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()

    @property
    def has_data(self) -> bool:
        return any(folder.data or folder.partitioned for folder in self.walk())

    @property
    def is_table(self) -> bool:
        """Whether its files are the parts of one table: ``key=value`` folders, or numbered files."""
        if self.partitioned:
            return True
        if self.mixed or not self.data or any(folder.has_data for folder in self.folders):
            return False
        stems = list(map(dataset_name, self.data))
        unnumbered = {re.sub(r"\d+", "0", stem) for stem in stems}
        return all(map(_PART.fullmatch, stems)) or len(unnumbered) == 1 < len(set(stems))


def read_folders(top: Path, skip: Collection[Path]) -> tuple[Folder, bool]:
    """List ``top``, nearest folders first, and say whether the limits left any out.

    Links to folders are not followed, nor are hidden folders, tools' folders and ``skip``.
    """
    queue = [(Folder(top), 0)]
    entries, cut_short = 0, False
    for folder, depth in queue:
        if depth > MAX_DEPTH or entries > MAX_ENTRIES:
            cut_short = True
            break
        entries += _list(folder, skip)
        queue += [(child, depth + 1) for child in folder.folders]
    return queue[0][0], cut_short


def is_searched(folder: Path) -> bool:
    """Whether a subfolder may hold the user's own pipeline."""
    hidden = folder.name.startswith((".", "__"))
    return not (hidden or folder.name in _NOT_YOURS or os.access(folder / "pyvenv.cfg", os.F_OK))


def database_kind(path: Path) -> Literal["duckdb", "sqlite"] | None:
    return "duckdb" if is_duckdb_file(path) else "sqlite" if is_sqlite_file(path) else None


def dataset_name(file: Path) -> str:
    split = split_name(file.name)
    return split[0] if split else file.name


def data_sources(folder: Folder) -> Iterator[tuple[Path, list[str], bool]]:
    """Yield the fewest files and folders that make each table a dataset.

    Each comes with its datasets' names, and whether it is a folder of parts that is a table only
    when seen from its parent. A source folder makes one dataset of each subfolder, so it serves
    only if each is one table.
    """
    children = [child for child in folder.folders if child.has_data]
    mixed = folder.mixed or any(each.events for each in folder.walk())
    if folder.partitioned:
        yield folder.path, [folder.path.name], False
    elif not mixed and all(child.is_table for child in children):
        if names := [*map(dataset_name, folder.data), *(child.path.name for child in children)]:
            yield folder.path, names, False
    else:
        yield from ((path, [dataset_name(path)], False) for path in folder.data)
        for child in children:
            if child.is_table and not child.partitioned:
                yield child.path, [child.path.name], True
            else:
                yield from data_sources(child)


def sql_folders(folder: Folder) -> Iterator[tuple[Path, bool]]:
    """Yield each folder of SQL files, and whether it stands for all that is below it too."""
    below = list(folder.walk())
    whole = folder.has_sql and not any(each.mixed for each in below)
    if folder.has_sql:
        yield folder.path, whole and any(each.has_sql for each in below[1:])
    if not whole:
        for child in folder.folders:
            yield from sql_folders(child)


def _list(folder: Folder, skip: Collection[Path]) -> int:
    try:
        with os.scandir(folder.path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except PermissionError:
        return 0
    if local_lake_kind(folder.path) or any(entry.name == SPARK_LOG for entry in entries):
        # Like a partitioned folder, it is one table, whatever lies below it.
        folder.partitioned = True
        return len(entries)
    ours = own_files(folder.path)
    for entry in entries:
        path = folder.path / entry.name
        if entry.name in ours or is_hidden(entry.name) or not entry.name.isprintable():
            continue
        if entry.is_dir(follow_symlinks=False):
            if is_partition(entry.name):
                folder.partitioned = True
            elif is_searched(path) and path not in skip:
                folder.folders.append(Folder(path))
            else:
                folder.mixed = True
        elif not os.path.isfile(path):  # noqa: PTH113 (never raises)
            continue
        elif path.suffix.lower() == ".sql":
            folder.has_sql = True
        elif is_event_file(path):
            folder.events.append(path)
            folder.mixed = True
        elif is_data_file(path):
            if not is_own_result(path):
                folder.data.append(path)
        elif database_kind(path):
            folder.databases.append(path)
    return len(entries)
