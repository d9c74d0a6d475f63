"""A workspace from Python: one method for each command."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pipewhy_arrow.workspace.api.assertions import AssertionsMethods
from pipewhy_arrow.workspace.api.assurance import AssuranceMethods
from pipewhy_arrow.workspace.api.exchange import ExchangeMethods
from pipewhy_arrow.workspace.api.governance import GovernanceMethods
from pipewhy_arrow.workspace.api.identity import IdentityMethods
from pipewhy_arrow.workspace.api.maintenance import MaintenanceMethods
from pipewhy_arrow.workspace.api.sharing import SharingMethods, folders

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from datetime import datetime

    from pipewhy_arrow.workspace.answer import Answer
    from pipewhy_arrow.workspace.api.sharing import Folder
    from pipewhy_arrow.workspace.scan.sources import ScanProgress


# Each method imports its own use case, so that a command loads only the libraries that it needs.
class Workspace(
    AssertionsMethods,
    AssuranceMethods,
    ExchangeMethods,
    GovernanceMethods,
    IdentityMethods,
    MaintenanceMethods,
    SharingMethods,
):
    """A folder with a ``pipewhy.toml``, and the store beside it.

    With no ``path``, it is the folder in ``PIPEWHY_WORKSPACE``, or else the nearest one at or above
    the current folder that has a config. Each method returns an ``Answer``, whose ``batch`` is an
    Arrow RecordBatch, and raises a ``PipeWhyError`` for bad input.
    """

    def demo(self, *, narrate: Callable[[str], None] = lambda step: None) -> Answer:
        """Build a small pipeline in this new or empty folder, break it, and return its findings."""
        from pipewhy_arrow.workspace.demo import demo

        return demo(self._path, narrate)

    def init(self, path: str | os.PathLike[str] | None = None) -> Answer:
        """Write a config from what is found at ``path``, by default in this folder."""
        from pipewhy_arrow.workspace.answer import Answer
        from pipewhy_arrow.workspace.init.init import init

        return Answer(init(self._path, None if path is None else Path(path).absolute()).batch)

    def scan(
        self,
        label: str | None = None,
        *,
        select: Sequence[str] = (),
        tables: Mapping[str, object] | None = None,
        on_progress: Callable[[ScanProgress], None] | None = None,
    ) -> Answer:
        """Import the lineage and capture the data. A dataset that cannot be read is a row with its error.

        ``tables`` are scanned beside the config's sources, by name: any table with
        ``__arrow_c_stream__``, or with ``pipewhy_capture``. A later scan that is not given one
        records it as not selected.
        """
        from pipewhy_arrow.workspace.scan.scan import scan

        with self._in_use():
            return scan(self.root, label, on_progress, select, tables)

    def snapshots(self) -> Answer:
        """List the scans, oldest first."""
        from pipewhy_arrow.workspace.snapshots import snapshots

        return snapshots(self.root)

    def why(
        self,
        node: str | None = None,
        *,
        before: int | str | datetime | None = None,
        after: int | str | datetime | None = None,
        record: bool = True,
        fail_on: str = "entry-point",
        against: Folder | Sequence[Folder] = (),
    ) -> Answer:
        """Say where the changes between two snapshots entered; by default the last two.

        A snapshot is given by its number, its label or a time. With a ``node``, only entry points
        at or upstream of it are reported. With ``record``, consecutive scans add to the incidents.
        With ``fail_on="open"``, the exit code is also 1 while an incident is unresolved.
        ``against`` are other teams' bundles, in which the search goes on from our sources.
        """
        from pipewhy_arrow.workspace.why.why import why

        with self._in_use():
            return why(self.root, node, before, after, record, fail_on, folders(against))

    def diff(
        self,
        dataset: str,
        other: str | None = None,
        *,
        before: int | str | datetime | None = None,
        after: int | str | datetime | None = None,
        key: Sequence[str] = (),
        against: Folder | None = None,
    ) -> Answer:
        """The rows that differ between two snapshots of a dataset, or between it and an ``other``.

        With ``against``, the other side is a sketch in that bundle.
        """
        from pipewhy_arrow.workspace.diff.diff import diff

        theirs = None if against is None else Path(against)
        with self._in_use():
            return diff(self.root, dataset, other, before, after, key, theirs)

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 5000,
        token: str | None = None,
        on_ready: Callable[[str], None] = lambda address: None,
    ) -> None:
        """Receive OpenLineage events until the process is interrupted. ``on_ready`` gets the URL."""
        from pipewhy_arrow.server.serve import serve

        serve(self.root, host, port, token, on_ready)

    def check(self) -> Answer:
        """Check every copy and transform edge against the last scan."""
        from pipewhy_arrow.workspace.why.check import check

        with self._in_use():
            return check(self.root)

    def incidents(self) -> Answer:
        """List the incidents, oldest first."""
        from pipewhy_arrow.workspace.incidents import incidents

        return incidents(self.root)

    def show_incident(self, incident_id: int) -> Answer:
        """An incident's events, oldest first. The context has its state and what changed below it."""
        from pipewhy_arrow.workspace.incidents import show

        return show(self.root, incident_id)

    def ack_incident(self, incident_id: int, *, note: str | None = None) -> Answer:
        """Acknowledge an unresolved incident, and return its events."""
        from pipewhy_arrow.schema.codes import IncidentAction
        from pipewhy_arrow.workspace.incidents import step

        return step(self.root, incident_id, IncidentAction.ACKNOWLEDGED, note)

    def resolve_incident(self, incident_id: int, *, note: str | None = None) -> Answer:
        """Resolve an incident, and return its events."""
        from pipewhy_arrow.schema.codes import IncidentAction
        from pipewhy_arrow.workspace.incidents import step

        return step(self.root, incident_id, IncidentAction.RESOLVED, note)

    def reopen_incident(self, incident_id: int, *, note: str | None = None) -> Answer:
        """Reopen a resolved incident, unless its dataset has an unresolved one, and return its events."""
        from pipewhy_arrow.schema.codes import IncidentAction
        from pipewhy_arrow.workspace.incidents import step

        return step(self.root, incident_id, IncidentAction.REOPENED, note)

    def trace(
        self,
        node: str,
        *,
        up: bool = False,
        depth: int | None = None,
        granularity: str | None = None,
        as_of: str | datetime | None = None,
        version: str | None = None,
        min_confidence: str | None = None,
    ) -> Answer:
        """List what is downstream of a node or, with ``up``, upstream. It needs no scan.

        ``granularity`` is "dataset" or "column"; by default, what the node is. With ``as_of``, the
        lineage and the names are those that were recorded, and valid, at that time. With ``version``,
        assertions that pin other versions than the path leads to are left out.
        """
        from pipewhy_arrow.workspace.lineage.trace import TraceOptions, trace

        return trace(self.root, node, TraceOptions(up, depth, granularity, as_of, version, min_confidence))

    def impact(
        self, *nodes: str, drop: bool = False, rename: str | None = None, retype: str | None = None
    ) -> Answer:
        """List what is downstream of any of the nodes, and whether it changed at the last scan.

        With ``drop``, ``rename`` or ``retype``, the node is one column, each row says what that
        change would mean, and an impact statement is issued.
        """
        from pipewhy_arrow.workspace.lineage.impact import impact

        return impact(self.root, nodes, drop, rename, retype)
