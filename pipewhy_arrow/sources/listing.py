"""From a source's ``uri`` to its datasets: choose the reader, and apply ``include`` and ``exclude``."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions, is_wanted
from pipewhy_arrow.sources.files.local import local_kind

Reader = Callable[[str, SourceOptions], AbstractContextManager[list[SourceDataset]]]

_READERS: Final = {
    "postgresql://": "databases.postgres:open_postgres",
    "postgres://": "databases.postgres:open_postgres",
    "s3://": "files.s3:open_s3",
    "iceberg://": "lakes.iceberg:open_catalog",
    "driver": "databases.adbc:open_adbc",
    "duckdb": "databases.duckdb:open_duckdb",
    "sqlite": "databases.sqlite:open_sqlite",
    "files": "files.local:open_local",
}
"""The ``Reader`` of each kind of source. Its module is imported only when a source needs it."""

# One letter before the colon is a Windows drive.
_SCHEME: Final = re.compile(r"([a-z][a-z0-9+.-]+)(?::[a-z0-9]+)*://|(md|motherduck|jdbc):", re.IGNORECASE)


@contextmanager
def open_source(uri: str, root: Path, options: SourceOptions | None = None) -> Iterator[list[SourceDataset]]:
    """List every dataset of a source, sorted by name. They can be read until the context ends.

    ``uri`` is a URL, or a database file, data file, folder or glob, absolute or relative to ``root``.
    Entering raises ``ReadError`` if the list would not be complete, and ``ConfigError`` for a
    kind of URL that cannot be read. No message repeats ``uri``, which may hold a secret.
    What stands for an ``unlisted`` namespace is listed whatever the patterns say.
    """
    options = replace(options or SourceOptions(), root=root.absolute())
    kind, place = _kind_of(uri, options)
    module, function = _READERS[kind].split(":")
    reader: Reader = getattr(import_module(f"{__package__}.{module}"), function)
    with reader(place, options) as datasets:
        chosen = [
            dataset
            for dataset in datasets
            if dataset.unlisted or is_wanted(dataset.name, options.include, options.exclude)
        ]
        if datasets and not chosen:
            raise ReadError(
                "The source's include and exclude patterns leave no dataset.",
                f"They are globs over names such as {datasets[0].name!r}.",
            )
        yield sorted(chosen, key=lambda dataset: dataset.name)


def _kind_of(uri: str, options: SourceOptions) -> tuple[str, str]:
    """A key of ``_READERS``, and the URL or path to give that reader."""
    if options.driver:
        return "driver", uri
    if "://" in uri and (scheme := f"{uri.partition('://')[0].lower()}://") in _READERS:
        return scheme, uri
    path = local_path(uri)
    return local_kind(path, options.root), str(path)


def local_path(uri: str) -> Path:
    """Raises ``ConfigError`` if the uri is no path on this machine."""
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
