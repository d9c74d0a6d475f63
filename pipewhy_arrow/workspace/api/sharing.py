"""The methods of ``Workspace`` that take a result beyond one terminal."""

from __future__ import annotations

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from pipewhy_arrow.workspace.api.base import Located

if TYPE_CHECKING:
    from collections.abc import Sequence

    import duckdb

    from pipewhy_arrow.workspace.answer import Answer

    Folder = str | os.PathLike[str]


class SharingMethods(Located):
    """Each is the ``pipewhy`` command of its name."""

    def export(
        self,
        folder: Folder,
        *,
        format: str = "arrow",
        select: Sequence[str] = (),
        redaction: str = "public",
        values: bool = False,
        sketches: bool = False,
        team: str | None = None,
    ) -> Answer:
        """Write the latest ``why`` and its evidence as a bundle, and list the files.

        With ``format`` "parquet" or "duckdb", the files are the bundle's views, for other tools.
        The answer's limitations say what was left out.
        """
        from pipewhy_arrow.workspace.sharing.export import export
        from pipewhy_arrow.workspace.sharing.request import Request

        request = Request(select, redaction, values, sketches, team)
        with self._in_use():
            return export(self.root, Path(folder), format, request)

    def import_(self, folder: Folder) -> Answer:
        """Take in a bundle or restore an archive, whole or not at all, and list its files."""
        from pipewhy_arrow.workspace.sharing.intake import import_parcel

        return import_parcel(self.root, Path(folder))

    def archive_incidents(self, folder: Folder, *, team: str | None = None) -> Answer:
        """Write the registries and the incidents as Parquet, and list the files."""
        from pipewhy_arrow.workspace.sharing.archive import archive

        return archive(self.root, Path(folder), team)

    def report(self, output: Folder = "why.html", *, values: bool = True) -> Answer:
        """Write the latest ``why`` as one HTML file that works offline, and return its findings."""
        from pipewhy_arrow.workspace.sharing.report import report

        with self._in_use():
            return report(self.root, Path(output), values)

    def sql(self, query: str, *, from_: Folder | Sequence[Folder] = ()) -> Answer:
        """Run a DuckDB query over the views. With ``from_``, they show those bundles or archives."""
        from pipewhy_arrow.sources.duckdb_engine import interruptible
        from pipewhy_arrow.workspace.query.sql import sql

        given = folders(from_)
        with interruptible(), nullcontext() if given else self._in_use():
            return sql(given or self.root, query)

    def connect(self, *, from_: Folder | Sequence[Folder] = ()) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection in memory, with the views and macros. It cannot change the store."""
        from pipewhy_arrow.workspace.query.sql import connect

        return connect(folders(from_) or self.root)


def folders(given: Folder | Sequence[Folder]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(each) for each in given]
