"""Import dbt manifests, each with its catalog and run results. No scan is needed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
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
from pipewhy_arrow.formats.dbt.columns import ModelColumns, read_columns, table_columns
from pipewhy_arrow.formats.dbt.manifest import import_origins, manifest_payload
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.ledger.assertions import EdgeLists, record, record_columns
from pipewhy_arrow.ledger.governance.declarations import keep_owners
from pipewhy_arrow.ledger.identity.references import record_resolutions
from pipewhy_arrow.ledger.identity.resolve import Resolution, Resolver, Scanned
from pipewhy_arrow.ledger.identity.second_ids import with_second_ids
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.logic_versions import plan_of
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Payload, Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import (
    BindingScheme,
    CaptureMethod,
    DependencyMode,
    NodeKind,
    ReadState,
    Unbuilt,
)
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import ConfigError, FormatError
from pipewhy_arrow.schema.ledger_codes import MatchRule, UnresolvedCause
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import listing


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
    resolved = _record_tables(opened, payload)
    if not configured:
        _await_scan(opened, resolved)
    middle = draft.table(ASSERTIONS).num_rows
    report.insert(0, Imported(path, "TAKEN", len(payload.models), middle - before))
    weaknesses = [problem.message for problem in payload.problems]
    weaknesses += [f"{ref.name!r} could be {to.candidates}." for ref, to in resolved.items() if to.candidates]
    report += [Imported(path, "WEAK", 1, reason=reason) for reason in weaknesses]

    columns = table_columns(payload, catalog or {})
    models = list(read_columns(payload, columns, parser)) if catalog else []
    if configured:
        # A scan derives these from the live columns, which are better evidence than a catalog.
        scanned = Nodes(draft).scanned
        models = [model for model in models if not scanned[resolved[model.node].artifact_id]]
    _record_columns(opened, column_origin, payload, resolved, columns, models)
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


def _record_tables(opened: OpenLedger[Draft], payload: Payload) -> dict[Reference, Resolution]:
    draft, nodes = opened.ledger, Nodes(opened.ledger)
    scanned = [
        Scanned(
            id_,
            nodes.name(id_),
            draft.text(int(nodes.namespace_ids[id_])) or "",
            present=row.state != ReadState.ABSENT,
        )
        for id_, row in opened.scanned.records.items()
        if nodes.scanned[id_] and nodes.kinds[id_] == NodeKind.DATASET
    ]
    ends = (end for edge in payload.dependencies for end in (edge.source, edge.target))
    resolved = Resolver(draft, scanned).resolve([*(model.node for model in payload.models), *ends])
    record(draft, payload, with_second_ids(draft, payload, resolved, opened.now_ns), opened.now_ns)
    owners = {resolved[model.node].artifact_id: model.owner for model in payload.models if model.owner}
    keep_owners(draft, owners, {resolved[model.node].artifact_id for model in payload.models})
    return resolved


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
    payload: Payload,
    resolved: Mapping[Reference, Resolution],
    columns: Mapping[str, Sequence[str]],
    models: Sequence[ModelColumns],
) -> None:
    draft, edges = opened.ledger, EdgeLists()
    followed = [model for model in models if not model.lineage.problem]
    tables = {t.name: resolved[t].artifact_id for model in followed for t in (model.node, *model.inputs)}
    ids = _column_ids(draft, tables, columns)
    for node, inputs, lineage in followed:
        numbered = list(chain.from_iterable(ids[table.name] for table in inputs))
        for column, made in zip(ids[node.name], lineage.columns, strict=True):
            if made:
                edges.add([numbered[n] for n in made.direct], column, DependencyMode.DIRECT, made.is_copy)
                edges.add([numbered[n] for n in made.indirect], column, DependencyMode.INDIRECT)
        edges.add([numbered[n] for n in lineage.rows.indirect], tables[node.name], DependencyMode.INDIRECT)
    plans = {resolved[m.node].artifact_id: plan_of(m, m.logic) for m in payload.models if m.logic}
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


def _unresolved(catalog: Path, models: Sequence[ModelColumns]) -> Iterator[Imported]:
    problems: dict[str, list[str]] = defaultdict(list)
    for node, _, lineage in models:
        if lineage.problem or not all(made and made.resolved for made in lineage.columns):
            problems[lineage.problem or "does not show the inputs of every column"].append(node.name)
    for problem, names in sorted(problems.items()):
        reason = f"Column lineage is missing for {listing(names)}: the SQL {problem}."
        yield Imported(catalog, "WEAK", len(names), reason=reason)


def _unbuilt(results: Path, payload: Payload) -> Iterator[Imported]:
    for kind in Unbuilt:
        if names := [model.node.name for model in payload.models if model.unbuilt is kind]:
            yield Imported(results, "WEAK", len(names), reason=f"{listing(names)} {kind.phrase}.")
