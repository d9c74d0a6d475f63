"""Expand a glob, and group the files that it finds into datasets, on a disk or in a bucket."""

import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final

from pipewhy_arrow.ledger.names import has_wildcard
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.sources.files.data_file import DataFile, as_text, split_name, stamp_of
from pipewhy_arrow.sources.lakes.folders import lake_kind

Found = DataFile | ReadError
"""A file, or the reason why a dataset's files are not all known."""

_HUDI: Final = "hudi"


class _LoggedTableError(ReadError):
    """Stands for the files of a table that only its log can make sense of."""

    def __init__(self, label: str, folder: Path, kind: str) -> None:
        super().__init__(
            f"The {kind.title()} table {label} cannot be read as plain files, which may hold deleted rows.",
            "Export it to plain Parquet, or leave it out of the source."
            if kind == _HUDI
            else "Make the table's folder, or the one above it, a source.",
        )
        self.folder, self.kind = folder, kind


@dataclass(frozen=True)
class FileGroup:
    """The files of one dataset, in path order. ``lake`` is set for a Delta or Iceberg table."""

    name: str
    location: Path
    members: tuple[Found, ...]
    lake: str | None = None


@dataclass(frozen=True)
class _Glob:
    """What is left of a glob to match below some folder. ``**`` can leave several tails at once."""

    tails: frozenset[tuple[str, ...]]

    @property
    def matched(self) -> bool:
        return any(set(tail) <= {"**"} for tail in self.tails)

    def below(self, name: str) -> "_Glob":
        if self.matched:
            return self
        tails = set()
        for tail in self.tails:
            while tail[0] == "**":
                tails.add(tail)
                tail = tail[1:]
            if fnmatchcase(name, tail[0]):
                tails.add(tail[1:])
        return _Glob(frozenset(tails))


class Tree:
    """Where folders are listed: the local disk, unless a subclass has another place.

    Every method may raise ``OSError``.
    """

    def names(self, folder: Path) -> list[str]:
        return sorted(entry.name for entry in folder.iterdir())

    def has(self, folder: Path, name: str) -> bool:
        return (folder / name).exists()

    def is_folder(self, path: Path) -> bool:
        return stat.S_ISDIR(path.stat().st_mode)

    def resolve(self, folder: Path) -> Path:
        return folder.resolve()

    def data_file(self, path: Path, parts: tuple[str, ...]) -> Found:
        """``parts`` lead from the source to the file."""
        status, label, split = path.stat(), as_text("/".join(parts)), split_name(path.name)
        if split is None or not stat.S_ISREG(status.st_mode):
            return ReadError(f"Cannot read {label}: it is not a regular file.", "Save its data to a file.")
        return DataFile(path, label, split[1], stamp_of(status), parts[:-1])


_DISK: Final = Tree()


def split_glob(start: Path, parts: tuple[str, ...], tree: Tree = _DISK) -> tuple[Path, tuple[str, ...]]:
    """The fixed start of a path, and its parts from the first wildcard on. A name that exists is no glob."""
    for position, part in enumerate(parts):
        if has_wildcard(part) and not tree.has(start, part):
            return start, parts[position:]
        start /= part
    return start, ()


def list_file(path: Path, tree: Tree = _DISK) -> FileGroup:
    """The dataset of a single data file."""
    return FileGroup(_stem(tree, path), path, (tree.data_file(path, (path.name,)),))


def list_folder(folder: Path, pattern: tuple[str, ...] = (), tree: Tree = _DISK) -> list[FileGroup]:
    """One group per data file and per subfolder with data files, or one for a folder that is a table.

    ``pattern`` holds the parts of a glob below ``folder``. A subfolder that it matches is taken
    whole. Raises ``OSError`` if ``folder`` itself cannot be listed.
    """
    glob, real = _Glob(frozenset({pattern})), tree.resolve(folder)
    own_name = as_text(real.name if folder.name in ("", "..") else folder.name)
    names = tree.names(folder)
    if kind := _table_format(tree, folder, names):
        lake = kind if glob.matched and kind != _HUDI else None
        return [FileGroup(own_name, folder, (_LoggedTableError(own_name, folder, kind),), lake)]
    groups = []
    for name in names:
        path, below = folder / name, glob.below(name)
        if files := tuple(_walk(tree, path, (name,), below, (real,))):
            lake = _lake_at(path, files[0]) if below.matched else None
            groups.append(FileGroup(_stem(tree, path), path, files, lake))
    if any(is_partition(group.location.name) and _is_folder(tree, group.location) for group in groups):
        return [FileGroup(own_name, folder, tuple(file for group in groups for file in group.members))]
    return _named_apart(groups)


def _walk(
    tree: Tree, path: Path, parts: tuple[str, ...], glob: _Glob, above: tuple[Path, ...]
) -> Iterator[Found]:
    if not glob.tails or _is_hidden(path.name):
        return
    label = as_text("/".join(parts))
    try:
        if not tree.is_folder(path):
            if glob.matched and split_name(path.name):
                yield tree.data_file(path, parts)
            return
        real = tree.resolve(path)
        if real in above:  # A link back up, to files that are listed anyway.
            return
        names = tree.names(path)
        found = (
            file
            for name in names
            for file in _walk(tree, path / name, (*parts, name), glob.below(name), (*above, real))
        )
        if not (kind := _table_format(tree, path, names)):
            yield from found
        elif glob.matched or any(found):
            yield _LoggedTableError(label, path, kind)
    except OSError as error:
        yield ReadError(
            f"Cannot list {label}: {error.strerror}.", "Check its permissions or, for a link, its target."
        )


def _is_hidden(name: str) -> bool:
    marker = name.startswith("_") and not is_partition(name)
    return marker or name.startswith((".", "~$")) or name == "lost+found"


def _is_folder(tree: Tree, path: Path) -> bool:
    try:
        return tree.is_folder(path)
    except OSError:
        return False


def _stem(tree: Tree, path: Path) -> str:
    split = split_name(path.name)
    return as_text(split[0] if split and not _is_folder(tree, path) else path.name)


def _table_format(tree: Tree, folder: Path, names: list[str]) -> str | None:
    """The table format, if any, whose log says which of the folder's files are current."""
    if ".hoodie" in names:
        return _HUDI
    if "metadata" in names and _is_folder(tree, folder / "metadata"):
        with suppress(OSError):  # The walk reports a folder that cannot be listed.
            names = names + [f"metadata/{name}" for name in tree.names(folder / "metadata")]
    return lake_kind(names)


def _lake_at(path: Path, first: Found) -> str | None:
    if isinstance(first, _LoggedTableError) and first.folder == path and first.kind != _HUDI:
        return first.kind
    return None


def _named_apart(groups: list[FileGroup]) -> list[FileGroup]:
    """Give entries that share a stem their full names, which may in turn be another's stem."""
    for _ in range(len(groups)):
        counts = Counter(group.name for group in groups)
        if len(counts) == len(groups):
            break
        groups = [replace(g, name=as_text(g.location.name)) if counts[g.name] > 1 else g for g in groups]
    return groups


def is_partition(name: str) -> bool:
    """Whether a folder's name has the form ``key=value``."""
    return name.find("=") > 0
