"""What is at a local path: a database file, or the datasets of a data file, a folder or a glob."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Final

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions
from pipewhy_arrow.sources.files.data_file import SUPPORTED, is_data_file, is_duckdb_file, is_sqlite_file
from pipewhy_arrow.sources.files.folder import list_file, list_folder, split_glob
from pipewhy_arrow.sources.files.union import file_dataset
from pipewhy_arrow.sources.lakes.folders import is_iceberg_metadata, lake_dataset, local_lake_kind

_CHECK_URI: Final = "Check the source's uri; a relative path starts at the folder of pipewhy.toml."


def local_kind(written: Path, root: Path) -> str:
    """``files``, ``sqlite`` or ``duckdb``. A file of no known kind goes to DuckDB, whose error says why."""
    path = root / written
    with _listing():
        if not path.is_file() or is_iceberg_metadata(path.name):
            return "files"
        if is_data_file(path):
            return "duckdb" if is_duckdb_file(path) else "files"
        return "sqlite" if is_sqlite_file(path) else "duckdb"


def open_local(written: str, options: SourceOptions) -> AbstractContextManager[list[SourceDataset]]:
    """Raises ``ReadError`` if the path cannot be listed, or has no data."""
    with _listing():
        return nullcontext(_datasets(*split_glob(options.root, Path(written).parts), options))


@contextmanager
def _listing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(f"The source cannot be listed: {error.strerror}.", _CHECK_URI) from error


def _datasets(path: Path, pattern: tuple[str, ...], options: SourceOptions) -> list[SourceDataset]:
    if not path.exists():
        what = "The folder of the source's glob" if pattern else "The source's path"
        raise ReadError(f"{what} does not exist.", _CHECK_URI)
    if not pattern and (table := _lake_table(path, options)):
        return [table]
    if pattern or path.is_dir():
        groups = list_folder(path, pattern)
        if not groups:
            raise ReadError(
                "The source's glob matches no data file." if pattern else "The source has no data files.",
                f"PipeWhy reads {SUPPORTED}. A DuckDB file needs a [[sources]] entry of its own.",
            )
        return [file_dataset(group, options) for group in groups]
    if not path.is_file():
        raise ReadError("The source is neither a regular file nor a folder.", _CHECK_URI)
    return [file_dataset(group, options) for group in list_file(path)]


def _lake_table(path: Path, options: SourceOptions) -> SourceDataset | None:
    """The table whose folder or Iceberg metadata file this is. It takes its folder's name."""
    if not path.is_dir():
        if not is_iceberg_metadata(path.name):
            return None
        return lake_dataset("iceberg", str(path), path.resolve().parent.parent.name, options)
    kind = local_lake_kind(path)
    name = path.resolve().name if path.name in ("", "..") else path.name
    return lake_dataset(kind, str(path), name, options) if kind else None
