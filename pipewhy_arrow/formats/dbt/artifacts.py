"""Decode dbt's manifest.json, catalog.json and run_results.json, and group the files of one run."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec

from pipewhy_arrow.schema.codes import Unbuilt
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limits import DBT_ARTIFACT, NESTING, check_settings

VERSIONS: Final = range(7, 13)
"""The manifest versions that are supported: those of dbt 1.3 and later."""

_BUILT: Final = ("success", "warn")
"""From version 2, dbt gives ``warn`` to a model that it built with a warning."""
_UNBUILT: Final = {"error": Unbuilt.FAILED, "partial success": Unbuilt.FAILED, "skipped": Unbuilt.SKIPPED}
_BUILDING_COMMANDS: Final = ("build", "run", "seed", "snapshot", "retry")
# Half of a surrogate pair is valid JSON, and is no text that can be stored.
_ESCAPE: Final = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>u[dD][89a-fA-F]\w\w))")
_REGENERATE: Final = "Run `dbt build` or `dbt compile`, and point `dbt` under [lineage] at its manifest.json."

CATALOG: Final = "catalog"
RESULTS: Final = "run-results"
_USUAL_NAMES: Final = {CATALOG: "catalog.json", RESULTS: "run_results.json"}


class DependsOn(msgspec.Struct):
    nodes: list[str] | None = None
    macros: list[str] | None = None


class _Declared(msgspec.Struct):
    data_type: str | None = None


class Node(msgspec.Struct):
    """A model, seed, snapshot, source, function or exposure; or a test, an operation or the like."""

    resource_type: str = ""
    name: str = ""
    package_name: str = ""
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    relation_name: str | None = None
    original_file_path: str | None = None
    language: str | None = None
    config: dict[str, Any] | None = None
    depends_on: DependsOn | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    raw_sql: str | None = None
    compiled_sql: str | None = None
    meta: Any = None
    source_meta: Any = None
    owner: Any = None
    columns: dict[str, _Declared] | None = None
    arguments: Any = None
    returns: Any = None

    @property
    def code(self) -> str:
        return self.raw_code or self.raw_sql or ""

    @property
    def compiled(self) -> str:
        return self.compiled_code or self.compiled_sql or ""

    @property
    def materialized(self) -> str:
        return str((self.config or {}).get("materialized") or "")

    @property
    def is_function(self) -> bool:
        return self.resource_type == "function" or self.materialized == "table_function"

    @property
    def has_no_table(self) -> bool:
        """Whether its SQL runs only as a part of the models that use it."""
        return self.is_function or self.materialized == "ephemeral"

    @property
    def dotted(self) -> str:
        return ".".join(
            filter(None, (self.database, self.schema, self.identifier or self.alias or self.name))
        )


class Macro(msgspec.Struct):
    name: str = ""
    package_name: str = ""
    macro_sql: str = ""


class _Metadata(msgspec.Struct):
    dbt_schema_version: str = ""
    dbt_version: str | None = None
    adapter_type: str | None = None
    project_name: str | None = None
    invocation_id: str | None = None


class Manifest(msgspec.Struct):
    metadata: _Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] | None = None
    exposures: dict[str, Node] | None = None
    functions: dict[str, Node] | None = None
    macros: dict[str, Macro] | None = None
    parent_map: dict[str, list[str]] | None = None
    groups: dict[str, Node] | None = None

    @property
    def version(self) -> int | None:
        found = re.search(r"/v(\d{1,9})\b", self.metadata.dbt_schema_version)
        return int(found[1]) if found else None

    def owner_of(self, node: Node) -> str | None:
        """The ``owner`` in a node's ``meta``, else that of its source or exposure, else its group's."""
        config = node.config or {}
        metas = (config.get("meta"), node.meta, node.source_meta)
        groups = (group for group in (self.groups or {}).values() if group.name == config.get("group"))
        stated = [meta.get("owner") for meta in metas if isinstance(meta, dict)]
        for owner in (*stated, node.owner, *(group.owner for group in groups)):
            name = owner.get("name") or owner.get("email") if isinstance(owner, dict) else owner
            if name and isinstance(name, str):
                return str(name)
        return None

    def parents(self, unique_id: str, node: Node) -> list[str]:
        listed = (self.parent_map or {}).get(unique_id) or (node.depends_on and node.depends_on.nodes)
        return sorted(set(listed or ()))


class _Result(msgspec.Struct):
    unique_id: str
    status: str


class _Arguments(msgspec.Struct):
    which: str | None = None


class RunResults(msgspec.Struct):
    metadata: _Metadata
    results: list[_Result]
    args: _Arguments | None = None

    def describes(self, manifest: Manifest) -> bool:
        """Whether these are the results of a run that built tables and wrote ``manifest``.

        Another run may have built other code than the manifest shows. ``dbt compile`` and
        ``dbt docs generate`` report every node as a success.
        """
        run_id = self.metadata.invocation_id
        built = self.args is not None and self.args.which in _BUILDING_COMMANDS
        return built and bool(run_id) and run_id == manifest.metadata.invocation_id

    def builds(self) -> dict[str, str | None]:
        """The ID of this run, for each node that it built."""
        return {r.unique_id: self.metadata.invocation_id for r in self.results if r.status in _BUILT}

    def unbuilt(self) -> dict[str, Unbuilt]:
        return {r.unique_id: _UNBUILT[r.status] for r in self.results if r.status in _UNBUILT}


class _Column(msgspec.Struct):
    name: str
    index: float = 0


class _Relation(msgspec.Struct):
    columns: dict[str, _Column]


class Catalog(msgspec.Struct):
    metadata: _Metadata
    nodes: dict[str, _Relation]
    sources: dict[str, _Relation] | None = None

    def columns(self) -> dict[str, list[str]]:
        """Each relation's columns in the table's own order, by unique_id."""
        return {
            key: [column.name for column in sorted(relation.columns.values(), key=lambda c: c.index)]
            for key, relation in (self.nodes | (self.sources or {})).items()
        }


class _Header(msgspec.Struct):
    metadata: _Metadata


_Artifact = TypeVar("_Artifact", Manifest, RunResults, Catalog, _Header)


def load_manifest(path: Path, label: str) -> Manifest:
    """Decode a manifest, or raise ``FormatError`` that calls it ``label``."""
    manifest = _load(path, label, Manifest, "manifest")
    # catalog.json has metadata and nodes too.
    version = manifest.metadata.dbt_schema_version
    if version and "manifest" not in version:
        raise FormatError(f"{label} is a dbt file, but not a manifest.", _REGENERATE)
    for key, node in manifest.nodes.items():
        if node.resource_type != "test":
            check_settings(node.config, f"The config of {key} in {label}")
    return manifest


def load_results(path: Path, label: str) -> RunResults:
    return _load(path, label, RunResults, "run results file")


def load_catalog(path: Path, label: str) -> Catalog:
    return _load(path, label, Catalog, "catalog")


def identify(path: Path, label: str) -> tuple[str, str | None]:
    """Which of dbt's files this is, such as ``catalog`` or ``run-results``, and the run that wrote it."""
    metadata = _load(path, label, _Header, "file").metadata
    found = re.search(r"([\w-]{1,40})/v\d", metadata.dbt_schema_version)
    return found[1] if found else "manifest", metadata.invocation_id


def read_json(path: Path, label: str) -> Any:
    """Raises ``FormatError`` past the limit, or ``OSError``, ``ValueError`` or ``RecursionError``."""
    DBT_ARTIFACT.check(path.stat().st_size, label)
    text = path.read_text(encoding="utf-8-sig")
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda found: r"\ufffd" if found["half"] else found[0], text)
    # dbt writes a YAML `.inf` or `.nan` as Python's json does, which msgspec would refuse.
    return json.loads(text)


def _load(path: Path, label: str, kind: type[_Artifact], what: str) -> _Artifact:
    try:
        return msgspec.convert(read_json(path, label), kind)
    except OSError as error:
        raise FormatError(f"The dbt {what} {label} cannot be read: {error.strerror}.", _REGENERATE) from error
    except UnicodeDecodeError as error:
        raise FormatError(f"The dbt {what} {label} is not UTF-8 text.", _REGENERATE) from error
    except RecursionError:
        raise FormatError(f"{label} {NESTING.passed}.", NESTING.advice) from None
    except (ValueError, msgspec.ValidationError) as error:
        raise FormatError(f"{label} is not a dbt {what}: {error}.", _REGENERATE) from error


@dataclass
class DbtFiles:
    """Each manifest's companions by kind, and the reason for each file that belongs to none."""

    manifests: dict[Path, dict[str, Path]] = field(default_factory=dict)
    unused: dict[Path, str] = field(default_factory=dict)
    broken: dict[Path, str] = field(default_factory=dict)


def sort_files(paths: Sequence[Path]) -> DbtFiles:
    """Files are told apart by content. What is not given is looked for beside what is, by dbt's name for it.

    A companion goes with the manifest in its folder, else that of its run, else the only one.
    """
    files = DbtFiles()
    runs: dict[Path, str | None] = {}
    companions: dict[Path, str] = {}
    for path in {path.resolve(): path for path in paths}.values():
        try:
            kind, runs[path] = identify(path, path.name)
        except FormatError as error:
            files.broken[path] = error.message
            continue
        if kind == "manifest":
            files.manifests[path] = {}
        elif kind in _USUAL_NAMES:
            companions[path] = kind
        else:
            files.unused[path] = f"dbt's {kind} file holds no lineage."
    given = list(files.manifests)
    for path, kind in companions.items():
        near = [m for m in given if m.absolute().parent.resolve() == path.absolute().parent.resolve()]
        same_run = [m for m in given if runs[path] and runs[m] == runs[path]]
        beside = path.with_name("manifest.json")
        unnamed = [beside] if not near and beside.is_file() and beside not in files.broken else []
        owner = next((found[0] for found in (near, same_run, unnamed, given) if len(found) == 1), None)
        if owner is None:
            files.unused[path] = (
                "It belongs to no single manifest. Import it together with its manifest.json."
            )
        elif files.manifests.setdefault(owner, {}).setdefault(kind, path) != path:
            files.unused[path] = f"{owner.name} already has a {kind} file."
    for manifest, own in files.manifests.items():
        for kind, name in _USUAL_NAMES.items():
            beside = manifest.with_name(name)
            if beside.is_file() and beside not in files.broken:
                own.setdefault(kind, beside)
    return files
