"""A workspace from Python: one method for each command.

The command line calls these methods and nothing else. Each imports its command's module only when it
is called, so that a command loads only the libraries that it needs.
"""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from pipewhy_arrow.config.file import find_root
from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from datetime import date, datetime

    import duckdb

    from pipewhy_arrow.scan.read import ScanProgress
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.lineage.export import Exported

    Folder = str | os.PathLike[str]

WORKSPACE_VARIABLE: Final = "PIPEWHY_WORKSPACE"


class Workspace:
    """A folder with a ``pipewhy.toml``, and the store beside it.

    With no ``path``, it is the folder in ``PIPEWHY_WORKSPACE``, or else the nearest one at or above
    the current folder that has a config. Each method returns an ``Answer``, whose ``batch`` is an
    Arrow RecordBatch, and raises a ``PipeWhyError`` for bad input.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        given = os.environ.get(WORKSPACE_VARIABLE) or None if path is None else path
        self._search = given is None
        self._path = Path(given or "").expanduser().absolute()

    def __repr__(self) -> str:
        return f"Workspace({str(self._path)!r})"

    @property
    def root(self) -> Path:
        """The folder that holds the config. Raises ``ConfigError`` if there is none."""
        if self._search:
            return find_root(self._path)
        if not os.path.isfile(self._path / CONFIG_NAME):  # noqa: PTH113 (pathlib's raises on a denied folder)
            raise ConfigError(
                f"There is no {CONFIG_NAME} in {self._path}.", "Check the path, or run `pipewhy init` there."
            )
        return self._path

    def _in_use(self) -> AbstractContextManager[None]:
        """For a command that reads files after the view that named them has ended."""
        from pipewhy_arrow.store.store import Store

        return Store(self.root).in_use()

    # Start and investigate

    def demo(self, *, narrate: Callable[[str], None] = lambda step: None) -> Answer:
        """Grow a small shop in this new or empty folder, give it a bad load, and return its findings.

        The last good scan has the label ``good``, and the one after it ``bad``.
        """
        from pipewhy_arrow.workspace.demo import demo

        inside = Workspace(self._path)
        return demo(self._path, narrate, inside.scan, inside.why)

    def init(self, path: str | os.PathLike[str] | None = None) -> Answer:
        """Write a config from what is found at ``path``, by default in this folder."""
        from pipewhy_arrow.schema.result import Answer
        from pipewhy_arrow.workspace.init.init import init

        return Answer(init(self._path, None if path is None else Path(path).absolute()).batch)

    def scan(
        self,
        label: str | None = None,
        *,
        select: Sequence[str] = (),
        tables: Mapping[str, object] | None = None,
        on_progress: Callable[[ScanProgress], None] | None = None,
        nominal_time: str | date | None = None,
    ) -> Answer:
        """Import the lineage and capture the data. A dataset that cannot be read is a row with its error.

        ``tables`` are scanned beside the config's sources, by name: any table with
        ``__arrow_c_stream__``, or with ``pipewhy_capture``. A later scan that is not given one
        records it as not selected. ``nominal_time`` is the date or time that the load stands for.
        """
        from pipewhy_arrow.workspace.scan import scan

        with self._in_use():
            return scan(self.root, label, on_progress, select, tables, nominal_time)

    def baseline(self, dataset: str) -> Answer:
        """What is routine for a dataset or ``dataset.column``, and each statistic's usual range."""
        from pipewhy_arrow.workspace.baseline import baseline

        with self._in_use():
            return baseline(self.root, dataset)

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
        With ``fail_on="open"``, the exit code is also 1 while an incident is unresolved. With
        ``fail_on="unverified"``, it is 3 if a change could not be checked.
        ``against`` are other teams' bundles, in which the search goes on from our sources.
        """
        from pipewhy_arrow.workspace.why import why

        with self._in_use():
            return why(self.root, node, before, after, record, fail_on, _folders(against))

    def explain(
        self,
        node: str,
        *,
        where: str | None = None,
        measure: str | None = None,
        before: int | str | datetime | None = None,
        after: int | str | datetime | None = None,
        rows: bool = False,
        history: bool = False,
    ) -> Answer:
        """The causes of a number's change, largest first, or with ``rows`` the source rows behind them.

        The number is the sum of a ``dataset.column``, a dataset's row count or a ``measure``, over
        the rows ``where`` a condition holds. Both are DuckDB's SQL. With no ``before``, the scan in
        which it moved is searched for. ``history`` adds the number in the last 30 scans to the context.
        """
        from pipewhy_arrow.workspace.explain import explain

        with self._in_use():
            return explain(self.root, node, where, measure, before, after, rows, history)

    def diff(
        self,
        dataset: str,
        other: str | None = None,
        *,
        before: int | str | datetime | None = None,
        after: int | str | datetime | None = None,
        key: Sequence[str] = (),
        against: Folder | None = None,
        where: str | None = None,
    ) -> Answer:
        """The rows that differ between two snapshots of a dataset, or between it and an ``other``.

        With ``against``, the other side is a sketch in that bundle. With ``where``, an SQL expression,
        only the rows that fit it on either side are compared.
        """
        from pipewhy_arrow.workspace.diff import diff

        theirs = None if against is None else Path(against)
        with self._in_use():
            return diff(self.root, dataset, other, before, after, key, theirs, where)

    def preview(
        self, *, manifest: Folder | None = None, built: bool = False, source: str | None = None
    ) -> Answer:
        """The findings that the working copy's models would cause, against the last scan.

        With ``built``, the tables that the manifest names are read, from the database ``source`` if given.
        """
        from pipewhy_arrow.workspace.preview import preview

        with self._in_use():
            return preview(self.root, None if manifest is None else Path(manifest), built, source)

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

    def check(self, *, models: bool = False) -> Answer:
        """Check every copy and transform edge of the last scan or, with ``models``, every model's own SQL."""
        from pipewhy_arrow.workspace.check import check, check_models

        with self._in_use():
            return (check_models if models else check)(self.root)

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

    def accept_incident(self, incident_id: int, *, note: str | None = None) -> Answer:
        """Resolve an incident as normal, so that baselines learn from its loads. Returns its events."""
        from pipewhy_arrow.schema.codes import IncidentAction
        from pipewhy_arrow.workspace.incidents import step

        return step(self.root, incident_id, IncidentAction.ACCEPTED, note)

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
        from pipewhy_arrow.workspace.trace import TraceOptions, trace

        return trace(self.root, node, TraceOptions(up, depth, granularity, as_of, version, min_confidence))

    def impact(
        self, *nodes: str, drop: bool = False, rename: str | None = None, retype: str | None = None
    ) -> Answer:
        """List what is downstream of any of the nodes, and whether it changed at the last scan.

        With ``drop``, ``rename`` or ``retype``, the node is one column, each row says what that
        change would mean, and an impact statement is issued. ``drop`` also takes a table.
        """
        from pipewhy_arrow.workspace.impact import impact

        return impact(self.root, nodes, drop, rename, retype)

    # Sharing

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
        from pipewhy_arrow.bundles.gather import Request
        from pipewhy_arrow.workspace.export import export

        request = Request(select, redaction, values, sketches, team)
        with self._in_use():
            return export(self.root, Path(folder), format, request, self._why_unrecorded)

    def import_(self, folder: Folder) -> Answer:
        """Take in a bundle or restore an archive, whole or not at all, and list its files."""
        from pipewhy_arrow.workspace.import_ import import_package

        return import_package(self.root, Path(folder))

    def archive_incidents(self, folder: Folder, *, team: str | None = None) -> Answer:
        """Write the registries and the incidents as Parquet, and list the files."""
        from pipewhy_arrow.workspace.archive import archive

        return archive(self.root, Path(folder), team)

    def report(
        self, output: Folder = "why.html", *, values: bool = True, redaction: str = "public"
    ) -> Answer:
        """Write the latest ``why`` as one HTML file that works offline, and return its findings.

        What is classified above the ``redaction`` level is withheld, as from a bundle.
        """
        from pipewhy_arrow.workspace.report import report

        with self._in_use():
            return report(self.root, Path(output), values, redaction, self._why_unrecorded)

    def sql(
        self, query: str, *, from_: Folder | Sequence[Folder] = (), at: int | str | datetime | None = None
    ) -> Answer:
        """Run a DuckDB query over the views. With ``from_``, they show those bundles or archives.

        With ``at``, it runs over your own tables instead, as that scan retained them.
        """
        from pipewhy_arrow.sources.duckdb_engine import interruptible
        from pipewhy_arrow.workspace.sql import sql, sql_at

        given = _folders(from_)
        if given and at is not None:
            raise InvalidInputError("--at does not go with --from: a bundle has no retained tables.")
        with interruptible(), nullcontext() if given else self._in_use():
            return sql(given or self.root, query) if at is None else sql_at(self.root, query, at)

    def connect(self, *, from_: Folder | Sequence[Folder] = ()) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection in memory, with the views and macros. It cannot change the store."""
        from pipewhy_arrow.workspace.sql import connect

        return connect(_folders(from_) or self.root)

    def _why_unrecorded(self) -> Answer:
        return self.why(record=False)

    # The store

    def gc(
        self,
        *,
        keep_last: int | None = None,
        keep_within: str | None = None,
        keep_rows: int | str | None = None,
        drop_damaged: bool = False,
        dry_run: bool = False,
    ) -> Answer:
        """Delete old snapshots and rows, erased text and unused files, and say what that freed.

        Each ``keep_`` value replaces that of ``[gc]``. With none in either place, every snapshot stays.
        ``drop_damaged`` also deletes the snapshots, rows, result and imports that ``verify`` finds damaged.
        """
        from pipewhy_arrow.workspace.gc import gc

        return gc(self.root, keep_last, keep_within, keep_rows, drop_damaged, dry_run)

    def verify(self) -> Answer:
        """Check the whole store, and list what is damaged and what that affects. It changes nothing."""
        from pipewhy_arrow.workspace.verify import verify

        return verify(self.root)

    # The ``pipewhy lineage`` commands

    def lineage_import(self, *paths: str | os.PathLike[str]) -> Answer:
        """Take lineage from files, _folders or globs, in one transaction. A rejected record is a row.

        Raises if a path is missing, or if a file that is named holds no lineage.
        """
        from pipewhy_arrow.importers.files import import_files

        return import_files(self.root, paths)

    def lineage_export(
        self,
        *nodes: str,
        profile: str = "arrow",
        as_of: str | datetime | None = None,
        redaction: str = "public",
        values: bool = False,
    ) -> Exported:
        """Issue a payload of the lineage through ``nodes``, or of all. Its bytes are the answer's ``data``.

        What is classified above the ``redaction`` level is withheld, and marked so. Partition values,
        SQL literals and the values of parameters leave only with ``values``.
        """
        from pipewhy_arrow.workspace.lineage.export import lineage_export

        return lineage_export(self.root, nodes, profile, as_of, redaction, values)

    def lineage_dispose(
        self,
        *nodes: str,
        assertions: Sequence[int] = (),
        mode: str = "tombstone",
        trigger: str = "retention-expiry",
        reason: str,
        role: str,
        dry_run: bool = False,
    ) -> Answer:
        """Dispose of nodes and assertions, and list the holders downstream.

        ``"tombstone"`` moves the assertions, and all those at the nodes, to TOMBSTONED from now on.
        ``"redact"`` changes no state, and erases their text at every position. Raises ``RuleError``
        while an obligation keeps them, unless ``trigger`` is ``"lawful-erasure"``. A ``dry_run`` lists
        all that would change, and changes nothing.
        """
        from pipewhy_arrow.workspace.lineage.dispose import lineage_dispose

        return lineage_dispose(self.root, nodes, assertions, mode, trigger, reason, role, dry_run)

    def lineage_assert(
        self,
        source: str | None = None,
        target: str | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        **fields: Any,
    ) -> Answer:
        """State that ``target`` is made from ``source``, or state every row of ``file``, in one transaction.

        ``fields`` are elements, such as ``confidence="high"``; with a file, they fill its blanks. The
        answer has each statement's verdict. A single statement that is refused raises ``RuleError``.
        """
        from pipewhy_arrow.workspace.lineage.assertions import assert_lineage

        return assert_lineage(
            self.root, _with_ends(source, target, fields), None if file is None else Path(file)
        )

    def lineage_supersede(
        self,
        assertion_id: int,
        source: str | None = None,
        target: str | None = None,
        *,
        reason: str,
        agent: str | None = None,
        **fields: Any,
    ) -> Answer:
        """Replace an assertion with one that has these ends or ``fields``, and is otherwise the same.

        ``agent`` defaults to the login name. Raises ``RuleError`` for a tombstone.
        """
        from pipewhy_arrow.workspace.lineage.assertions import supersede

        return supersede(self.root, assertion_id, _with_ends(source, target, fields), reason, agent)

    def lineage_retract(
        self, *assertion_ids: int, edge: tuple[str, str] | None = None, reason: str, agent: str | None = None
    ) -> Answer:
        """Withdraw these assertions, or all those of an ``edge``: a source and a target by name."""
        from pipewhy_arrow.workspace.lineage.assertions import retract

        return retract(self.root, assertion_ids, edge, reason, agent)

    def lineage_resolve(self, name: str | None = None, *, namespace: str | None = None) -> Answer:
        """The node of a master ID or a name, with the evidence. With no name, every unresolved reference."""
        from pipewhy_arrow.workspace.lineage.identity import resolve

        return resolve(self.root, name, namespace)

    def lineage_alias(self, node: str, name: str, *, namespace: str | None = None) -> Answer:
        """Let another name select a dataset."""
        from pipewhy_arrow.workspace.lineage.identity import alias

        return alias(self.root, node, name, namespace)

    def lineage_rename(self, old: str, new: str, *, reason: str | None = None) -> Answer:
        """Declare a rename of a table or a column. It is a stitch, so it can be reversed."""
        from pipewhy_arrow.workspace.lineage.identity import rename

        return rename(self.root, old, new, reason)

    def lineage_stitch(
        self, node: str, other: str, *, relation: str = "same", reason: str | None = None
    ) -> Answer:
        """Relate two nodes. Of two that are the same, a scanned one stands for both, and else ``other``."""
        from pipewhy_arrow.workspace.lineage.identity import stitch_nodes

        return stitch_nodes(self.root, node, other, relation, reason)

    def lineage_unstitch(self, stitch_id: int, *, reason: str | None = None) -> Answer:
        """Reverse a stitch or a rename, and record the nodes that are left with no edge."""
        from pipewhy_arrow.workspace.lineage.identity import unstitch_nodes

        return unstitch_nodes(self.root, stitch_id, reason)

    def lineage_describe(
        self,
        node: str,
        *,
        master_id: str | None = None,
        level: str | None = None,
        dataset_ref: str | None = None,
        field_id: str | None = None,
        field_path: str | None = None,
        collection: str | None = None,
        members: Sequence[str] = (),
    ) -> Answer:
        """Add to what is known of a dataset or a column. What is not given stays as it was."""
        from pipewhy_arrow.workspace.lineage.identity import describe

        of_dataset = {
            "master_id": master_id,
            "level": level,
            "dataset_ref": dataset_ref,
            "collection": collection,
        }
        given = of_dataset | {"field_id": field_id, "field_path": field_path}
        return describe(self.root, node, [members] if isinstance(members, str) else members, given)

    def lineage_validate(self, file: str | os.PathLike[str] | None = None) -> Answer:
        """List the violations, hold what breaks a blocking rule, and issue a validation report.

        With a ``file``, list only that file's violations. That needs no workspace, and changes none.
        """
        if file is not None:
            from pipewhy_arrow.workspace.lineage.validate import validate_file

            return validate_file(Path(file).expanduser())

        from pipewhy_arrow.workspace.lineage.validate import validate

        return validate(self.root)

    def lineage_waive(self, *assertion_ids: int, role: str, reason: str) -> Answer:
        """Waive the blocking rules that these assertions break now, and release those that are held."""
        from pipewhy_arrow.workspace.lineage.validate import waive

        return waive(self.root, assertion_ids, role, reason)

    def lineage_declare(
        self,
        kind: str | None = None,
        name: str | None = None,
        settings: Mapping[str, str | Sequence[str]] | None = None,
        *,
        withdraw: bool = False,
    ) -> Answer:
        """Make or withdraw a declaration, with the keys of its config section. With no name, list them."""
        from pipewhy_arrow.workspace.lineage.declare import declare

        return declare(self.root, kind, name, settings or {}, withdraw)

    def lineage_attest(
        self,
        subject: str,
        outcome: str,
        *,
        role: str | None = None,
        note: str | None = None,
        evidence: Sequence[str] = (),
    ) -> Answer:
        """Record that a steward has confirmed, qualified or rejected a perimeter's or a dataset's lineage."""
        from pipewhy_arrow.workspace.lineage.attest import lineage_attest

        evidence = [evidence] if isinstance(evidence, str) else evidence
        return lineage_attest(self.root, subject, outcome, role, note, evidence)

    def lineage_coverage(self, perimeter: str | None = None) -> Answer:
        """Measure each perimeter, or one, and bring its register of gaps up to date."""
        from pipewhy_arrow.workspace.lineage.coverage import coverage

        return coverage(self.root, perimeter)


def _folders(given: Folder | Sequence[Folder]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(each) for each in given]


def _with_ends(source: str | None, target: str | None, fields: dict[str, Any]) -> dict[str, Any]:
    given = {"source": source, "target": target, **fields}
    return {name: value for name, value in given.items() if value is not None}
