"""Folders that are one table, because a log says which of their files are current."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NoReturn

from pipewhy_arrow.schema.errors import PipeWhyError, ReadError
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions

_SECRET: Final = re.compile(r"secret|password|token|credential|key|uri|header", re.IGNORECASE)
_NOISE: Final = re.compile(r"\x1b\[[0-9;]*m|\n\s+0: .*", re.DOTALL)  # Colours, and Rust's backtrace.
_LONGEST_CAUSE: Final = 400


@contextmanager
def reading(what: str, options: SourceOptions) -> Iterator[None]:
    """Any failure counts: these libraries pass on the errors of whichever storage or catalog is in use."""
    try:
        yield
    except (PipeWhyError, MemoryError):
        raise
    except Exception as error:
        cause = _NOISE.sub("", str(error)) or type(error).__name__
        secrets = [value for name, value in options.options.items() if value and _SECRET.search(name)]
        for secret in sorted(secrets, key=len, reverse=True):
            cause = cause.replace(secret, "***")
        raise ReadError(
            f"Cannot read {what}: {' '.join(cause.split())[:_LONGEST_CAUSE].rstrip('.')}.",
            "Check the source's uri and options, and that the table's files are all there.",
        ) from None


def unreadable(name: str, kind: str, error: ReadError, location: Path | None = None) -> SourceDataset:
    """A table that is listed but cannot be opened, which spares the others of its source."""

    def fail() -> NoReturn:
        raise error

    return SourceDataset(name, kind, fail, location=location)


def lake_kind(child_names: Iterable[str]) -> str | None:
    """``delta``, ``iceberg`` or None, for a folder with these entries.

    Any folder may have a subfolder called ``metadata``, so give its entries too, as ``metadata/NAME``.

    >>> lake_kind(["data", "metadata", "metadata/v1.metadata.json"]), lake_kind(["data", "metadata"])
    ('iceberg', None)
    """
    names = list(child_names)
    if "_delta_log" in names:
        return "delta"
    if any(name.startswith("metadata/") and is_iceberg_metadata(name) for name in names):
        return "iceberg"
    return None


def local_lake_kind(folder: Path) -> str | None:
    entries = [*folder.iterdir(), *folder.glob("metadata/*")]
    return lake_kind(entry.relative_to(folder).as_posix() for entry in entries)


def is_iceberg_metadata(name: str) -> bool:
    return name.endswith((".metadata.json", ".metadata.json.gz"))


def lake_dataset(kind: str, uri: str, name: str, options: SourceOptions) -> SourceDataset:
    """The table at an absolute path or ``s3://`` URL, pinned at its current version. No row is read yet.

    A table whose log cannot be read gives a dataset whose ``open`` raises the ``ReadError``.
    """
    if kind == "delta":
        from pipewhy_arrow.sources.lakes.delta import delta_dataset

        return delta_dataset(uri, name, options)

    from pipewhy_arrow.sources.lakes.iceberg import iceberg_dataset

    return iceberg_dataset(uri, name, options)
