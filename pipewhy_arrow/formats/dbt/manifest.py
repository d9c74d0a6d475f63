"""Lineage from a dbt manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Final

from pipewhy_arrow.formats.dbt.artifacts import (
    VERSIONS,
    Manifest,
    Node,
    RunResults,
    load_manifest,
    load_results,
)
from pipewhy_arrow.formats.dbt.logic import LogicReader, names_node
from pipewhy_arrow.formats.references import reference, seen_from, shown
from pipewhy_arrow.ledger.payload import Audit, Dependency, Logic, MasterId, Model, Payload, Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import Name, digest
from pipewhy_arrow.schema.codes import CaptureMethod, NodeKind
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.limits import SQL_TEXT
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.secrets import mask_sql

_BUILT: Final = ("model", "snapshot", "function")
_LOADED: Final = ("seed", "source")


def import_origins(path: Path, root: Path) -> tuple[str, str]:
    """The origins of an imported manifest's table edges and column edges. Each file has its own."""
    place = seen_from(root.resolve(), (root / path).resolve())
    return f"manifest:{place}", f"catalog:{place}"


def read_manifest(path: Path, origin: str, parser: Parser, root: Path) -> Payload:
    """Read the models, seeds, snapshots, sources and exposures of a manifest of any version.

    Each has a master ID: its unique_id, in the environment ``database.schema`` (``origin`` for an
    exposure). The edges are dbt's own, and those from tables and files that a model names without
    ``ref`` or ``source``. Such paths start at the dbt project above ``path``, or else at ``root``.
    ``FormatError`` is raised if the file is missing or is no manifest.
    """
    path = (root / path).absolute()
    manifest = load_manifest(path, shown(path, root))
    results, problems = None, []
    if (beside := path.with_name("run_results.json")).exists():
        try:
            results = load_results(beside, shown(beside, root))
        except FormatError as error:
            message = f"{error.message} Which models were rebuilt is unknown."
            problems.append(Limitation(LimitationCode.DBT_RUN_UNKNOWN, message))
    if (manifest.version or 0) > VERSIONS[-1]:
        message = f"{shown(path, root)} is a v{manifest.version} manifest, and was read as v{VERSIONS[-1]}."
        problems.append(Limitation(LimitationCode.DBT_VERSION_UNSUPPORTED, message))
    payload = manifest_payload(manifest, results, path, origin, parser, root)
    return replace(payload, problems=(*problems, *payload.problems))


def manifest_payload(
    manifest: Manifest, results: RunResults | None, path: Path, origin: str, parser: Parser, root: Path
) -> Payload:
    """As ``read_manifest``, for files that are already decoded. ``path`` is the manifest's, and absolute."""
    label = shown(path, root)
    project = next((folder for folder in path.parents[:3] if (folder / "dbt_project.yml").is_file()), root)
    listed = (
        manifest.nodes | (manifest.sources or {}) | (manifest.exposures or {}) | (manifest.functions or {})
    )
    nodes = {
        key: node for key, node in listed.items() if node.resource_type in (*_BUILT, *_LOADED, "exposure")
    }
    parents = {key: [up for up in manifest.parents(key, node) if up in nodes] for key, node in nodes.items()}
    builds, unbuilt = (
        (results.builds(), results.unbuilt()) if results and results.describes(manifest) else ({}, {})
    )
    problems: list[Limitation] = []
    reader = LogicReader(manifest, parser)
    tables = {node.dotted for node in nodes.values() if _has_built_table(node)}

    models: dict[str, Model] = {}
    dependencies: list[Dependency] = []
    declared: dict[str, set[str]] = {}
    functions: dict[str, set[str]] = {}
    for key in _parents_first(parents, label):
        node = nodes[key]
        inlined = [up for up in parents[key] if nodes[up].has_no_table]
        functions[key] = set().union(*(functions[up] for up in inlined))
        declared[key] = {key, *parents[key]}.union(*(declared[up] for up in inlined))
        logic: Logic | None = None
        read: list[Name] = []
        if node.resource_type in _BUILT and node.code:
            node.compiled_code = node.compiled or _last_compiled(
                node, [nodes[up] for up in parents[key]], path, project
            )
            logic, read = reader.read(
                node, [part for up in inlined if (part := models[up].logic)], sorted(functions[key])
            )
            if node.is_function:
                functions[key].add(digest(logic.code_digest, logic.config_digest, _signature(node)))
            if logic.sql and logic.sql_digest is None:
                message = f"The SQL of {key} could not be parsed, so only its ref() and source() are known."
                if excess := parser.parse(logic.sql, logic.dialect).excess:
                    message += f" It {excess}"
                problems.append(Limitation(LimitationCode.SQL_UNPARSED, message))
        elif node.resource_type == "source":
            read = _external(node, reader.dialect, parser)
        target = _reference(key, node, origin, reader.dialect)
        inputs = [reference(name, project) for name in read if not _among(name, declared[key], nodes)]
        if node.resource_type == "source" and len(inputs) == 1:
            target, inputs = replace(inputs[0], master=target.master), []
        elif node.resource_type == "source" and inputs:
            target = replace(target, kind=NodeKind.EPHEMERAL)
        known = {replace(models[up].node, master=None) for up in declared[key] - {key}} if inputs else set()
        deferred = {up for up in parents[key] if logic and logic.sql and _is_deferred(nodes[up], read)}
        sources = [models[up].node for up in parents[key] if up not in deferred]
        sources += [found for found in inputs if found not in known]
        dependencies += [Dependency(source, target) for source in sources]
        # A source may be declared on a table that a model of the same project builds.
        is_source = node.resource_type in _LOADED and target.name not in tables and not inputs
        models[key] = Model(
            target,
            logic,
            source=is_source,
            build=builds.get(key),
            rendered_anew=logic is not None and logic.code_digest in reader.rendered_anew,
            hooked=reader.is_hooked(node),
            owner=manifest.owner_of(node),
            engine="-".join(filter(None, ("dbt", manifest.metadata.adapter_type))),
            engine_version=manifest.metadata.dbt_version,
            unbuilt=unbuilt.get(key) if target.kind is NodeKind.DATASET else None,
        )
    ordered = tuple(models[key] for key in sorted(models))
    schema = manifest.metadata.dbt_schema_version or None
    audits = [Audit(name) for name in sorted(reader.written)] + [
        Audit(node.dotted, tuple(models[up].node for up in manifest.parents(key, node) if up in models))
        for key, node in sorted(manifest.nodes.items())
        if node.resource_type == "test"
    ]
    edges = tuple(dependencies)
    return Payload(
        origin, "dbt", CaptureMethod.DECLARED, ordered, edges, tuple(problems), schema, tuple(audits)
    )


def _signature(function: Node) -> list[object]:
    parts = [*(function.arguments if isinstance(function.arguments, list) else ()), function.returns]
    keys = ("name", "data_type", "default_value")
    return [[str(part.get(key)) for key in keys] for part in parts if isinstance(part, dict)]


def _is_deferred(parent: Node, read: Sequence[Name]) -> bool:
    """Under ``--defer``, a ``ref`` compiles to another target's table, which the manifest does not list."""
    if parent.resource_type == "source" or parent.has_no_table or any(names_node(n, parent) for n in read):
        return False
    spellings = {parent.name.casefold(), (parent.alias or parent.name).casefold()}
    return any(len(name.parts) > 1 and name.parts[-1].casefold() in spellings for name in read)


def _last_compiled(node: Node, parents: Sequence[Node], manifest: Path, project: Path) -> str | None:
    """``dbt test`` and ``--select`` leave models uncompiled in the manifest, but their SQL stays on disk.

    It is taken only if the model was not edited since, and if it was compiled for the same target.
    """
    if (
        not node.original_file_path
        or node.language == "python"
        or ".." in Path(node.original_file_path).parts
    ):
        return None
    compiled = manifest.parent / "compiled" / node.package_name / node.original_file_path
    compiled = (
        compiled / f"{node.name}.sql" if node.resource_type == "snapshot" and compiled.is_dir() else compiled
    )
    try:
        written, sources = compiled.stat(), (project / node.original_file_path).stat()
        if (
            written.st_mtime < sources.st_mtime
            or written.st_size > SQL_TEXT.most
            or not compiled.resolve().is_relative_to(manifest.parent.resolve())
        ):
            return None
        sql = compiled.read_text(encoding="utf-8")
    except (OSError, ValueError):
        return None
    return sql if all((parent.relation_name or "") in sql for parent in parents) else None


def _parents_first(parents: Mapping[str, Sequence[str]], label: str) -> list[str]:
    try:
        return list(TopologicalSorter({key: parents[key] for key in sorted(parents)}).static_order())
    except CycleError as error:
        message = f"The models in {label} form a cycle: {' -> '.join(error.args[1])}."
        raise FormatError(message, "Remove one of these refs, and run dbt again.") from error


def _has_built_table(node: Node) -> bool:
    return node.resource_type in _BUILT and not node.has_no_table


def _among(name: Name, keys: set[str], nodes: Mapping[str, Node]) -> bool:
    return any(names_node(name, nodes[key]) for key in keys)


def _reference(key: str, node: Node, origin: str, dialect: str) -> Reference:
    if node.resource_type == "exposure":
        return Reference(node.name, NodeKind.EXPOSURE, MasterId("dbt", origin, key))
    master = MasterId("dbt", ".".join(filter(None, (node.database, node.schema))), key)
    if node.has_no_table:
        return Reference(node.dotted, NodeKind.EPHEMERAL, master)
    exact_case = dialect in ("postgres", "snowflake") and (node.relation_name or "").endswith('"')
    return Reference(node.dotted, master=master, exact_case=exact_case)


def _external(source: Node, dialect: str, parser: Parser) -> list[Name]:
    """What a dbt-duckdb source reads, where its ``external_location`` takes the place of its name."""
    relation = source.relation_name or ""
    if dialect != "duckdb" or "'" not in relation:
        return []
    return parser.parse(mask_sql(f"SELECT * FROM {relation}", dialect), dialect).inputs
