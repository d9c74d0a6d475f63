"""Expand a glob, and group the files that it finds into datasets, on a disk or in a bucket."""

import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Final

from pipewhy_arrow.ledger.names import has_wildcard
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.sources.files.data_file import (
    HEAD_BYTES,
    DataFile,
    Format,
    as_text,
    format_of,
    is_part_name,
    is_sidecar,
    split_name,
    stamp_of,
)
from pipewhy_arrow.sources.files.listed_files import (
    MANIFEST,
    SPARK_LOG,
    committed_paths,
    is_own_result,
    package_files,
)
from pipewhy_arrow.sources.lakes.folders import lake_kind

Found = DataFile | ReadError
"""A file, or the reason why a dataset's files are not all known."""

_HUDI: Final = "hudi"
_OTHER_DATA: Final = re.compile(
    r"\.(?:orc|avro|xlsx?|(?:csv|tsv|jsonl|ndjson|parquet)\.(?:gz|bz2|zst|xz|lz4|snappy|deflate|zip))$",
    re.IGNORECASE,
)


class _UnknownFileError(ReadError):
    """Stands for a file in no format that is read, which may hold rows of the table around it.

    ``is_part`` says that its name or its folder is that of a table's part. ``is_data`` says that it
    holds rows of some table.
    """

    def __init__(self, parts: tuple[str, ...]) -> None:
        self.label = as_text("/".join(parts))
        self.is_part = is_part_name(parts[-1]) or any(map(is_partition, parts[:-1]))
        self.is_data = self.is_part or _OTHER_DATA.search(parts[-1]) is not None
        super().__init__(
            f"Cannot read {self.label}: it is among a table's files, in no format that PipeWhy reads.",
            "Convert it, or move it away, or give the uri a glob that leaves it out, such as **/*.parquet.",
        )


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
    """The files of one dataset, in path order. ``lake`` is set for a Delta or Iceberg table.

    ``skipped`` names the files among them that are of no known kind.
    """

    name: str
    location: Path
    members: tuple[Found, ...]
    lake: str | None = None
    skipped: tuple[str, ...] = ()

    @property
    def notes(self) -> list[Limitation]:
        """What the dataset's reader starts with."""
        message = (
            f"{self.name} was read without {listing(list(self.skipped), 3)}, of no format that PipeWhy reads."
        )
        return [Limitation(LimitationCode.FILES_SKIPPED, message)] if self.skipped else []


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

    def read(self, path: Path, count: int | None = None) -> bytes:
        """A file's bytes, or its first ``count``. A pipe or a device has none."""
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(count)

    def is_empty(self, path: Path) -> bool:
        return not path.stat().st_size

    def is_own_result(self, path: Path) -> bool:
        return path.is_file() and is_own_result(path)

    def data_file(self, path: Path, parts: tuple[str, ...], kind: Format) -> Found:
        """``parts`` lead from the source to the file."""
        status, label = path.stat(), as_text("/".join(parts))
        if not stat.S_ISREG(status.st_mode):
            return ReadError(f"Cannot read {label}: it is not a regular file.", "Save its data to a file.")
        return DataFile(path, label, kind, stamp_of(status), parts[:-1])


_DISK: Final = Tree()


def split_glob(start: Path, parts: tuple[str, ...], tree: Tree = _DISK) -> tuple[Path, tuple[str, ...]]:
    """The fixed start of a path, and its parts from the first wildcard on. A name that exists is no glob."""
    for position, part in enumerate(parts):
        if has_wildcard(part) and not tree.has(start, part):
            return start, parts[position:]
        start /= part
    return start, ()


def list_file(path: Path, tree: Tree = _DISK) -> list[FileGroup]:
    """The dataset of a single file, if that is data."""
    kind = format_of(path.name, partial(tree.read, path, HEAD_BYTES))
    return [FileGroup(_stem(tree, path), path, (tree.data_file(path, (path.name,), kind),))] if kind else []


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
    entries = {
        name: tuple(_walk(tree, folder / name, (name,), glob.below(name), (real,)))
        for name in _users_entries(tree, folder, names)
    }
    partitioned = any(
        files and is_partition(name) and _is_folder(tree, folder / name) for name, files in entries.items()
    )
    if partitioned or SPARK_LOG in names:
        files = [file for found in entries.values() for file in found]
        if SPARK_LOG in names:
            files = _committed(tree, folder, own_name, 0, files, whole=glob.matched)
        return _grouped(own_name, folder, files)
    groups = []
    for name, found in entries.items():
        path = folder / name
        # Each file here would be a table of its own, so no table is read in part without an unknown one.
        if found and (not isinstance(found[0], _UnknownFileError) or _is_folder(tree, path)):
            lake = _lake_at(path, found[0]) if glob.below(name).matched else None
            groups += _grouped(_stem(tree, path), path, found, lake)
    return _named_apart(groups)


def _grouped(name: str, location: Path, found: Sequence[Found], lake: str | None = None) -> list[FileGroup]:
    """The group of these files, unless nothing shows that they are a table."""
    if all(isinstance(file, _UnknownFileError) and not file.is_part for file in found):
        return []
    skipped = {file: file.label for file in found if isinstance(file, _UnknownFileError) and not file.is_data}
    members = tuple(file for file in found if file not in skipped)
    return [FileGroup(name, location, members, lake, tuple(skipped.values()))]


def _walk(
    tree: Tree, path: Path, parts: tuple[str, ...], glob: _Glob, above: tuple[Path, ...]
) -> Iterator[Found]:
    if not glob.tails or is_hidden(path.name):
        return
    label = as_text("/".join(parts))
    try:
        if not tree.is_folder(path):
            if glob.matched and (file := _file_at(tree, path, parts)):
                yield file
            return
        real = tree.resolve(path)
        if real in above:  # A link back up, to files that are listed anyway.
            return
        names = tree.names(path)
        found = (
            file
            for name in _users_entries(tree, path, names)
            for file in _walk(tree, path / name, (*parts, name), glob.below(name), (*above, real))
        )
        if kind := _table_format(tree, path, names):
            if glob.matched or any(found):
                yield _LoggedTableError(label, path, kind)
        elif SPARK_LOG in names:
            yield from _committed(tree, path, label, len(parts), found, whole=glob.matched)
        else:
            yield from found
    except OSError as error:
        yield ReadError(
            f"Cannot list {label}: {error.strerror}.", "Check its permissions or, for a link, its target."
        )


def _file_at(tree: Tree, path: Path, parts: tuple[str, ...]) -> Found | None:
    """None for a file that is known to hold none of the user's rows."""
    kind = None
    with suppress(OSError):  # It is then of no known format.
        kind = format_of(path.name, partial(tree.read, path, HEAD_BYTES))
    if kind is None:
        return None if is_sidecar(path.name) or tree.is_empty(path) else _UnknownFileError(parts)
    return None if tree.is_own_result(path) else tree.data_file(path, parts, kind)


def _committed(
    tree: Tree, folder: Path, label: str, depth: int, found: Iterable[Found], *, whole: bool
) -> list[Found]:
    """The files that a Spark streaming job's log lists. The others are of failed or running batches.

    The log has absolute paths, and the folder may have moved, so they are matched by their endings.
    ``depth`` counts the folders from the source to this one. If ``whole``, no file may be missing.
    """
    log, hint = folder / SPARK_LOG, f"Restore it or, to read the folder as plain files, remove {SPARK_LOG}."
    try:
        paths = committed_paths(tree.names(log), lambda name: tree.read(log / name))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return [ReadError(f"Cannot follow the {SPARK_LOG} of {label}: {cause}.", hint)]
    endings = {path[start:]: path for path in paths for start in range(len(path))}
    kept: list[Found] = []
    for file in found:
        if isinstance(file, DataFile | _UnknownFileError):
            if (path := endings.get(tuple(file.label.split("/")[depth:]))) is None:
                continue
            paths.discard(path)
        kept.append(ReadError(file.message, file.hint) if isinstance(file, _UnknownFileError) else file)
    if whole and paths:
        kept.append(ReadError(f"{label} lacks {min(paths)[-1]}, which its {SPARK_LOG} lists.", hint))
    return kept


def own_files(folder: Path, tree: Tree = _DISK) -> set[str]:
    """The names of the files in it that are a bundle or an archive of PipeWhy's."""
    try:
        manifest = folder / MANIFEST
        if not tree.has(folder, MANIFEST) or tree.is_folder(manifest):
            return set()
        return package_files(tree.read(manifest, HEAD_BYTES), partial(tree.read, manifest))
    except OSError:
        return set()


def _users_entries(tree: Tree, folder: Path, names: list[str]) -> list[str]:
    ours = own_files(folder, tree) if MANIFEST in names else set()
    return [name for name in names if name not in ours]


def is_hidden(name: str) -> bool:
    """Whether a file or folder is passed over by its name, as ``_SUCCESS`` and ``.git`` are."""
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
