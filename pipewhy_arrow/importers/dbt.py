"""Import dbt manifests, each with its catalog and run results. No scan is needed.

The three files may lie together or be named, in any order. Each manifest is an origin of its own, so the
edges that it no longer has expire, as do its column edges if the catalog is gone. A scan takes over what
was imported from a manifest that the config names. A version that is not supported is rejected here, while
a scan reads it as best it can.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.formats.dbt.artifacts import (
    CATALOG,
    RESULTS,
    VERSIONS,
    Manifest,
    load_catalog,
    load_manifest,
    load_results,
    sort_files,
)
from pipewhy_arrow.formats.dbt.manifest import import_origins, manifest_payload
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.importers.payload import (
    HOOKED,
    Recorded,
    add_column_edges,
    last_scanned,
    plans_of,
    record_owners,
    record_payload,
)
from pipewhy_arrow.ledger.assertions import EdgeLists, record_columns
from pipewhy_arrow.ledger.identity.references import record_resolutions
from pipewhy_arrow.ledger.identity.resolve import Resolution, Resolver
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Model, Payload, Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import ColumnLineage
from pipewhy_arrow.schema.codes import (
    BindingScheme,
    CaptureMethod,
    NodeKind,
    Unbuilt,
)
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import ConfigError, FormatError
from pipewhy_arrow.schema.ledger_codes import MatchRule, UnresolvedCause
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import listing


@dataclass(frozen=True)
class _ModelColumns:
    """A model's ``lineage``, which numbers the columns of its ``inputs`` in a row."""

    node: Reference
    inputs: Sequence[Reference]
    lineage: ColumnLineage


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """Record what each manifest states now, and expire what that same file no longer does.

    A manifest that the config names has the origin that a scan gives it. A file that cannot be
    used is a line of the report, and the others are taken.
    """
    files, parser = sort_files(paths), Parser({})
    report = [Imported(path, "REJECTED", 1, reason=reason) for path, reason in files.broken.items()]
    report += [Imported(path, "WEAK", 1, reason=reason) for path, reason in files.unused.items()]
    for path, companions in files.manifests.items():
        try:
            report += _take_manifest(opened, path, companions, parser, paths)
        except FormatError as error:
            report.append(Imported(path, "REJECTED", 1, reason=str(error)))
    return report


def _take_manifest(
    opened: OpenLedger[Draft],
    path: Path,
    companions: Mapping[str, Path],
    parser: Parser,
    given: Sequence[Path],
) -> list[Imported]:
    draft, root = opened.ledger, opened.store.folder.parent
    manifest = _supported(path)
    report: list[Imported] = []
    results = catalog = None
    for kind, file in companions.items():
        try:
            if kind == RESULTS:
                results = load_results(file, file.name)
            else:
                catalog = load_catalog(file, file.name).columns()
        except FormatError as error:
            report.append(Imported(file, "REJECTED" if file in given else "WEAK", 1, reason=error.message))

    origin, column_origin = import_origins(path.absolute(), root)
    configured = _configured_origin(opened, path, root)
    payload = manifest_payload(manifest, results, path.absolute(), configured or origin, parser, root)
    before = draft.table(ASSERTIONS).num_rows
    recorded = record_payload(draft, Resolver(draft, last_scanned(opened)), payload, opened.now_ns)
    record_owners(draft, [recorded])
    resolved = recorded.resolved
    if not configured:
        _await_scan(opened, resolved)
    middle = draft.table(ASSERTIONS).num_rows
    report.insert(0, Imported(path, "TAKEN", len(payload.models), middle - before))
    weaknesses = [*(problem.message for problem in payload.problems), *recorded.ambiguities]
    report += [Imported(path, "WEAK", 1, reason=reason) for reason in weaknesses]

    columns = _table_columns(payload, catalog or {})
    models = list(_read_columns(payload, columns, parser)) if catalog else []
    if configured:
        # A scan derives these from the live columns, which are better evidence than a catalog.
        scanned = Nodes(draft).scanned
        models = [model for model in models if not scanned[resolved[model.node].artifact_id]]
    _record_columns(opened, column_origin, recorded, columns, models)
    if catalog is not None:
        added = draft.table(ASSERTIONS).num_rows - middle
        report += [Imported(companions[CATALOG], "TAKEN", len(catalog), added)]
        report += _unresolved(companions[CATALOG], models)
    if results is not None and results.describes(manifest):
        report += [Imported(companions[RESULTS], "TAKEN", len(results.results))]
        report += _unbuilt(companions[RESULTS], payload)
    elif results is not None and companions[RESULTS] in given:
        reason = "Not used: these are not the results of a build that wrote this manifest."
        report.append(Imported(companions[RESULTS], "WEAK", len(results.results), reason=reason))
    return report


def _supported(path: Path) -> Manifest:
    manifest = load_manifest(path, path.name)
    if manifest.version is not None and manifest.version not in VERSIONS:
        raise FormatError(
            f"dbt manifest version v{manifest.version} is not supported.",
            f"Write it with a dbt that gives v{VERSIONS[0]} to v{VERSIONS[-1]}, such as 1.3 to 1.11.",
        )
    return manifest


def _configured_origin(opened: OpenLedger[Draft], path: Path, root: Path) -> str | None:
    for written in opened.config.lineage.dbt:
        try:
            if (root / Path(expand(written)).expanduser()).resolve() == path.resolve():
                return f"dbt:{written}"
        except ConfigError:
            continue  # Its variable is not set here, so it names no file.
    return None


def _await_scan(opened: OpenLedger[Draft], resolved: Mapping[Reference, Resolution]) -> None:
    """No scan will read this manifest again, so leave the names for it to join to the tables it finds."""
    waiting = {
        reference: replace(
            found,
            rule=MatchRule.MINTED,
            cause=UnresolvedCause.AMBIGUOUS if found.candidates else UnresolvedCause.NOT_SCANNED,
        )
        for reference, found in resolved.items()
        if not found.known
    }
    if waiting:
        record_resolutions(opened.ledger, waiting, opened.now_ns)


def _record_columns(
    opened: OpenLedger[Draft],
    origin: str,
    recorded: Recorded,
    columns: Mapping[str, Sequence[str]],
    models: Sequence[_ModelColumns],
) -> None:
    draft, edges, resolved = opened.ledger, EdgeLists(), recorded.resolved
    followed = [model for model in models if not model.lineage.problem]
    tables = {t.name: resolved[t].artifact_id for model in followed for t in (model.node, *model.inputs)}
    ids = _column_ids(draft, tables, columns)
    for model in followed:
        name, inputs = model.node.name, [ids[table.name] for table in model.inputs]
        add_column_edges(edges, [model.lineage], tables[name], ids[name], inputs)
    plans = plans_of([recorded])
    record_columns(draft, origin, CaptureMethod.PARSED, edges.arrays(), (), opened.now_ns, plans)


def _column_ids(
    draft: Draft, tables: Mapping[str, int], columns: Mapping[str, Sequence[str]]
) -> dict[str, list[int]]:
    if not tables:
        return {}
    counts = [len(columns[table]) for table in tables]
    parents = np.repeat(np.array(list(tables.values()), np.uint64), counts)
    names = draft.intern(pa.array(chain.from_iterable(columns[table] for table in tables), TEXT))
    namespaces = Nodes(draft).namespace_ids.take(parents)
    ids = bind(draft, NodeKind.COLUMN, BindingScheme.REFERENCED, names, namespaces, parents)
    parts = np.split(ids, np.cumsum(counts)[:-1])
    return {table: part.tolist() for table, part in zip(tables, parts, strict=True)}


def _unresolved(catalog: Path, models: Sequence[_ModelColumns]) -> Iterator[Imported]:
    problems: dict[str, list[str]] = defaultdict(list)
    for model in models:
        lineage = model.lineage
        if lineage.problem or not all(made and made.resolved for made in lineage.columns):
            problems[lineage.problem or "does not show the inputs of every column"].append(model.node.name)
    for problem, names in sorted(problems.items()):
        reason = f"Column lineage is missing for {listing(names)}: the SQL {problem}."
        yield Imported(catalog, "WEAK", len(names), reason=reason)


def _unbuilt(results: Path, payload: Payload) -> Iterator[Imported]:
    for kind in Unbuilt:
        if names := [model.node.name for model in payload.models if model.unbuilt is kind]:
            yield Imported(results, "WEAK", len(names), reason=f"{listing(names)} {kind.phrase}.")


def _table_columns(payload: Payload, catalog: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """The catalog's columns by table name, so that a seed and a source on one table share them."""
    nodes = (model.node for model in payload.models if model.node.kind is NodeKind.DATASET)
    return {n.name: catalog[n.master.value] for n in nodes if n.master and n.master.value in catalog}


def _read_columns(
    payload: Payload, columns: Mapping[str, Sequence[str]], parser: Parser
) -> Iterator[_ModelColumns]:
    """One for each model that has a table and inputs. What cannot be followed has a ``problem``."""
    parents: dict[Reference, list[Reference]] = defaultdict(list)
    for edge in payload.dependencies:
        parents[edge.target].append(edge.source)
    for model in payload.models:
        if model.node.kind is NodeKind.DATASET and (inputs := _tables_above(model.node, parents)):
            yield _ModelColumns(model.node, inputs, _lineage(model, inputs, columns, parser))


def _tables_above(node: Reference, parents: Mapping[Reference, Sequence[Reference]]) -> list[Reference]:
    """dbt pastes an ephemeral model into the SQL that reads it, so its inputs count in its place."""
    pending, seen = list(parents.get(node, ())), {node}
    tables: dict[str, Reference] = {}
    while pending:
        if (parent := pending.pop()) not in seen:
            seen.add(parent)
            if parent.kind is NodeKind.DATASET:
                tables.setdefault(parent.name, parent)
            else:
                pending += parents.get(parent, ())
    return [tables[name] for name in sorted(tables) if name != node.name]


def _lineage(
    model: Model, inputs: Sequence[Reference], columns: Mapping[str, Sequence[str]], parser: Parser
) -> ColumnLineage:
    if model.logic is None or model.logic.sql is None:
        return ColumnLineage(problem="was not compiled")
    if model.hooked:
        return ColumnLineage(problem=HOOKED)
    if not all(columns.get(table.name) for table in (model.node, *inputs)):
        return ColumnLineage(problem="builds or reads a table that the catalog lacks")
    schemas = {table.name: columns[table.name] for table in inputs}
    found = parser.columns(model.logic, model.node.name, columns[model.node.name], schemas)
    if not found.problem and len(found.tables) < len(inputs):
        return ColumnLineage(problem="does not show all its inputs")
    return found
