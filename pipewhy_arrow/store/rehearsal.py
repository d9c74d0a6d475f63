"""Run a write against a copy of the catalog, to learn what it would do."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipewhy_arrow.store.catalog import copied
from pipewhy_arrow.store.files import Files, Staging, writing
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.writer import Writer


class _Unpublished(Staging):
    def publish(self, digest: str, files: Files) -> int:
        return files.path(digest).stat().st_size


class _Overlaid(Files):
    def __init__(self, folder: Path, staged: Path) -> None:
        super().__init__(folder)
        self._staged = staged

    def path(self, digest: str) -> Path:
        return self._staged / digest if (self._staged / digest).exists() else super().path(digest)


@contextmanager
def rehearsal(store: Store) -> Iterator[Writer]:
    """A writer whose catalog is in memory, and whose new files stay in a temporary folder."""
    with (
        writing(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="pipewhy-") as name,
        copied(store.catalog_path) as catalog,
    ):
        yield Writer(catalog, _Overlaid(store.files.folder, Path(name)), _Unpublished(Path(name)))
