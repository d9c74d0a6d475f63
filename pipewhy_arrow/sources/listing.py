"""From a source's ``uri`` to its datasets."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions
from pipewhy_arrow.sources.files.data_file import SUPPORTED, is_data_file, is_duckdb_file
from pipewhy_arrow.sources.files.folder import list_file, list_folder
from pipewhy_arrow.sources.files.union import file_dataset
from pipewhy_arrow.sources.lakes.folders import is_iceberg_metadata, lake_dataset, local_lake_kind

_Opened = AbstractContextManager[list[SourceDataset]]

# One letter before the colon is a Windows drive.
_SCHEME: Final = re.compile(r"([a-z][a-z0-9+.-]+)(?::[a-z0-9]+)*://|(md|motherduck|jdbc):", re.IGNORECASE)
_WILDCARD: Final = re.compile(r"[*?[]")
_CHECK_URI: Final = "Check the source's uri; a relative path starts at the folder of pipewhy.toml."


@contextmanager
def open_source(uri: str, root: Path, options: SourceOptions | None = None) -> Iterator[list[SourceDataset]]:
    """List every dataset of a source, sorted by name. They can be read until the context ends.

    ``uri`` is a URL, or a database file, data file, folder or glob, absolute or relative to ``root``.
    Entering raises ``ReadError`` if the list would not be complete, and ``ConfigError`` for a
    kind of URL that cannot be read. No message repeats ``uri``, which may hold a secret.
    """
    options = options or SourceOptions()
    with _dispatch(uri, root, options) as datasets:
        chosen = [
            dataset for dataset in datasets if is_wanted(dataset.name, options.include, options.exclude)
        ]
        if datasets and not chosen:
            raise ReadError(
                "The source's include and exclude patterns leave no dataset.",
                f"They are globs over names such as {datasets[0].name!r}.",
            )
        yield sorted(chosen, key=lambda dataset: dataset.name)


def is_wanted(name: str, include: Sequence[str], exclude: Sequence[str]) -> bool:
    """A pattern may leave out a table's catalog, or its catalog and schema."""
    parts = name.split(".")
    names = [".".join(parts[start:]) for start in range(len(parts))]

    def matches(patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(ending, pattern) for ending in names for pattern in patterns)

    return (not include or matches(include)) and not matches(exclude)


def _dispatch(uri: str, root: Path, options: SourceOptions) -> _Opened:
    scheme = uri.partition("://")[0].lower() if "://" in uri else None
    if options.driver:
        from pipewhy_arrow.sources.databases.adbc import open_adbc

        return open_adbc(uri, options)
    if scheme in ("postgresql", "postgres"):
        from pipewhy_arrow.sources.databases.postgres import open_postgres

        return open_postgres(uri, options)
    if scheme == "s3":
        from pipewhy_arrow.sources.files.s3 import open_s3

        return open_s3(uri, options)
    if scheme == "iceberg":
        from pipewhy_arrow.sources.lakes.iceberg import catalog_datasets

        return nullcontext(
            catalog_datasets(
                uri.partition("://")[2],
                options,
                lambda dataset: is_wanted(dataset.name, options.include, options.exclude),
            )
        )
    try:
        return _choose(_local_path(uri), root.absolute(), options)
    except OSError as error:
        raise ReadError(f"The source cannot be listed: {error.strerror}.", _CHECK_URI) from error


def _local_path(uri: str) -> Path:
    if not uri.strip() or "\0" in uri:
        raise ConfigError(
            "A source's uri is not a path.", "Set it to a DuckDB file, a data file or a folder."
        )
    if match := _SCHEME.match(uri):
        scheme = (match[1] or match[2]).lower()
        if not uri.lower().startswith("file:///"):
            raise ConfigError(
                f"A source has the URL scheme '{scheme}', which PipeWhy does not read.",
                "Give a local path or a postgresql://, s3:// or iceberg:// URL, or name an ADBC driver.",
            )
        from urllib.request import url2pathname

        return Path(url2pathname(urlsplit(uri, allow_fragments=False).path))
    try:
        return Path(uri).expanduser()
    except RuntimeError:  # No such user, so the tilde is part of a name.
        return Path(uri)


def _choose(written: Path, root: Path, options: SourceOptions) -> _Opened:
    path, pattern = _split_glob(written, root)
    if not path.exists():
        what = "The folder of the source's glob" if pattern else "The source's path"
        raise ReadError(f"{what} does not exist.", _CHECK_URI)
    if not pattern and (table := _lake_table(path, options)):
        return nullcontext([table])
    if pattern or path.is_dir():
        groups = list_folder(path, pattern)
        if not groups:
            raise ReadError(
                "The source's glob matches no data file." if pattern else "The source has no data files.",
                f"PipeWhy reads {SUPPORTED}. A DuckDB file needs a [[sources]] entry of its own.",
            )
        return nullcontext([file_dataset(group, options) for group in groups])
    if not path.is_file():
        raise ReadError("The source is neither a regular file nor a folder.", _CHECK_URI)
    if is_data_file(path) and not is_duckdb_file(path):
        return nullcontext([file_dataset(list_file(path), options)])

    if not is_duckdb_file(path):
        from pipewhy_arrow.sources.databases.sqlite import is_sqlite_file, open_sqlite

        if is_sqlite_file(path):
            return open_sqlite(path, options)

    from pipewhy_arrow.sources.databases.duckdb import open_duckdb

    return open_duckdb(path, root)


def _lake_table(path: Path, options: SourceOptions) -> SourceDataset | None:
    """The table whose folder or Iceberg metadata file this is. It takes its folder's name."""
    if not path.is_dir():
        if not is_iceberg_metadata(path.name):
            return None
        return lake_dataset("iceberg", str(path), path.resolve().parent.parent.name, options)
    kind = local_lake_kind(path)
    name = path.resolve().name if path.name in ("", "..") else path.name
    return lake_dataset(kind, str(path), name, options) if kind else None


def _split_glob(written: Path, root: Path) -> tuple[Path, tuple[str, ...]]:
    """The fixed start of a path, and its parts from the first wildcard on. What exists is literal."""
    path = root
    for position, part in enumerate(written.parts):
        if _WILDCARD.search(part) and not (path / part).exists():
            return path, written.parts[position:]
        path /= part
    return path, ()
