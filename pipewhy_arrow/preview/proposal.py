"""The working copy's models, paired with those of the last scan.

They are recorded in a draft of the ledger that is never stored, so both states share their IDs. A dbt
node is paired by its unique_id, and a model of a SQL file by its name.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Final

import msgspec
import numpy as np

from pipewhy_arrow.capture.snapshot import DatasetRecord
from pipewhy_arrow.config.sections import CONFIG_NAME, Config
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.formats.dbt.artifacts import Manifest, Node, load_manifest
from pipewhy_arrow.formats.dbt.manifest import manifest_payload
from pipewhy_arrow.formats.dbt.targets import move, tables_of
from pipewhy_arrow.formats.references import shown
from pipewhy_arrow.history.dbt_homes import dbt_homes
from pipewhy_arrow.importers.payload import record_payload
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.identity.naming import Address, normal_path
from pipewhy_arrow.ledger.identity.places import Places
from pipewhy_arrow.ledger.identity.resolve import Resolver, Scanned
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.logic_versions import keep_logic
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Logic, Model, Payload
from pipewhy_arrow.ledger.states import holding, origin_ids
from pipewhy_arrow.ledger.table_edges import table_pairs
from pipewhy_arrow.logic.compare import LogicChange, compare_logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.preview.case import table_in_other_case
from pipewhy_arrow.preview.functions import with_functions
from pipewhy_arrow.scan.declared import DBT, VIEWS, read_declared
from pipewhy_arrow.schema.codes import Level, LogicOrigin, NodeKind, ReadState
from pipewhy_arrow.schema.errors import ConfigError, FormatError, InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import listing

_COMPILE: Final = "Run `dbt compile`, and then this command again."


@dataclass(frozen=True)
class DbtTable:
    """A node of the manifest, as the manifest itself places it."""

    name: str
    database: str | None
    is_model: bool
    deferred: bool
    """Whether the SQL that reads it names another target's table."""
    seed: Path | None
    """The file of a seed."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """``after`` is the scan with the working copy's logic and lineage, and with the data as it was.

    In both states, a model of the working copy has just its own logic, and not that of its live view.
    """

    before: State
    after: State
    draft: Draft
    edges: Mask
    """The assertions that make up the lineage of ``after``."""
    reads: Mapping[int, Sequence[int]]
    edits: Mapping[int, LogicChange]
    """The models that are edited or new."""
    recased: Mapping[int, str]
    """The new name of each table that is renamed only in case. It counts as edited."""
    rendered_anew: Collection[int]
    """The models into whose SQL dbt writes the time or the ID of each run."""
    deleted: Sequence[int]
    unparsed: Sequence[int]
    """Models that are missing, but may be in SQL that was not understood. They count as edited."""
    tables: Mapping[int, DbtTable]
    notes: Sequence[Limitation]


def propose(
    root: Path, config: Config, scanned: State, parser: Parser, manifest: Path | None, *, built: bool
) -> Proposal:
    """Read the SQL files and manifests of the config. ``manifest`` takes the place of its project's."""
    if not (config.lineage.dbt or config.lineage.sql):
        raise ConfigError(
            f"{CONFIG_NAME} names no models to preview.",
            "Add dbt or sql under [lineage], and scan before you edit them.",
        )
    projects = [
        _Project(root, origin, path, scanned, parser, check_files=not built)
        for origin, path in _manifests(root, config, manifest)
    ]
    files = msgspec.structs.replace(config, lineage=msgspec.structs.replace(config.lineage, dbt=()), edges=())
    payloads = [each.payload for each in projects]
    payloads += [each.payload for each in read_declared(files, root, parser)]
    payloads = with_functions(payloads, scanned, parser, root)

    draft = Draft(scanned.ledger)
    resolver = Resolver(draft, list(_scanned(scanned, payloads)))
    recorded = [record_payload(draft, resolver, payload, time.time_ns()) for payload in payloads]
    models = [pair for each in recorded for pair in each.models]
    nodes = Nodes(draft)
    versions = [(id_, model.logic) for id_, model in models if model.logic]
    own: dict[int, tuple[int, ...]] = defaultdict(tuple)
    for (id_, _), logic_id in zip(versions, keep_logic(draft, [logic for _, logic in versions]), strict=True):
        own[id_] += (logic_id,) if nodes.kinds[id_] == NodeKind.DATASET else ()
    own = {id_: ids for id_, ids in own.items() if ids}

    named = {found.artifact_id for each in recorded for found in each.resolved.values()}
    still_there = {id_ for id_, _ in models}
    deleted = [
        id_
        for id_, record in scanned.snapshot.records.items()
        if id_ not in still_there
        and record.state == ReadState.COMPLETE
        and _written(scanned, record.logic_ids)
    ]
    before = State(scanned.snapshot.with_records(_as_built(scanned, {*own, *deleted})), draft)
    records = {id_: DatasetRecord(id_) for id_ in named} | before.snapshot.records
    for id_ in {*own, *deleted}:
        ids = own.get(id_, ())
        records[id_] = msgspec.structs.replace(
            records[id_], in_lineage=True, is_source=False, logic_ids=ids, settled_logic_ids=ids
        )
    after = State(scanned.snapshot.with_records(records.values()), draft)

    edits = _edits(before, after, list(own), parser)
    recased = {
        id_: name
        for id_, model in models
        if id_ in own
        if (name := table_in_other_case(nodes.name(id_), model.node.name, _logic_of(before, id_), parser))
    }
    edits |= dict.fromkeys(recased, LogicChange.EDITED)
    for project, each in zip(projects, recorded, strict=False):
        project.require_compiled(each.models, before)
    edges = _table_edges(draft, [*own, *deleted])
    reads: dict[int, list[int]] = defaultdict(list)
    for source, target in zip(*(ends.tolist() for ends in table_pairs(draft, edges)), strict=True):
        reads[target] += [source] * (source != target)
    placed = [
        (id_, project.tables[model.node.master.value])
        for project, each in zip(projects, recorded, strict=False)
        for id_, model in each.models
        if model.node.master
        and model.node.kind is NodeKind.DATASET
        and model.node.master.value in project.tables
    ]
    # A seed's table may also be declared as a source.
    seeds = {id_: table.seed for id_, table in placed if table.seed}
    tables = {id_: replace(table, seed=seeds.get(id_)) for id_, table in placed}
    notes = [
        note for payload in payloads for note in payload.problems if note not in scanned.snapshot.limitations
    ]
    notes += [note for project in projects for note in project.notes]
    unparsed = []
    if any(note.code == LimitationCode.SQL_UNPARSED for note in notes):
        unparsed = [id_ for id_ in deleted if _logic_of(before, id_)[0].origin == LogicOrigin.SQL_FILE]
    edits |= dict.fromkeys(unparsed, LogicChange.UNKNOWN)
    deleted = [id_ for id_ in deleted if id_ not in unparsed]
    anew = {id_ for id_, model in models if model.rendered_anew}
    return Proposal(
        before, after, draft, edges, reads, edits, recased, anew, deleted, unparsed, tables, notes
    )


def _manifests(root: Path, config: Config, given: Path | None) -> list[tuple[str, Path]]:
    """The origin and the file of each project."""
    paths = {DBT + written: root / Path(expand(written)).expanduser() for written in config.lineage.dbt}
    if given is None:
        return list(paths.items())
    given = given.expanduser().absolute()
    given = given / "manifest.json" if given.is_dir() else given

    def project(path: Path) -> str | None:
        return load_manifest(path, shown(path, root)).metadata.project_name

    fitting = [o for o, path in paths.items() if len(paths) == 1 or project(path) == project(given)]
    if not fitting:
        raise InvalidInputError(
            f"No scan has seen the dbt project of {shown(given, root)}.",
            f"Name production's manifest under [lineage] in {CONFIG_NAME}, and scan.",
        )
    return list((paths | {fitting[0]: given}).items())


class _Project:
    """One manifest, restated under the names that the scan has."""

    def __init__(
        self, root: Path, origin: str, path: Path, scanned: State, parser: Parser, *, check_files: bool
    ) -> None:
        self._label = shown(path, root)
        manifest = load_manifest(path, self._label)
        listed = tables_of(manifest)
        folder = next((each for each in path.parents[:3] if (each / "dbt_project.yml").is_file()), None)
        local = {
            key: folder / node.original_file_path
            for key, node in listed.items()
            if folder and node.original_file_path and node.package_name == manifest.metadata.project_name
        }
        deferred = _deferred(manifest, listed)
        self.tables = {
            key: DbtTable(
                node.dotted,
                node.database,
                bool(node.code),
                key in deferred,
                local.get(key) if node.resource_type == "seed" else None,
            )
            for key, node in listed.items()
        }
        models = {key: node for key, node in listed.items() if node.resource_type == "model"}
        self._uncompiled = {key for key, node in models.items() if not node.compiled}
        if models and len(self._uncompiled) == len(models):
            raise FormatError(f"{self._label} has no compiled SQL.", _COMPILE)
        homes = dbt_homes(scanned.ledger, scanned.snapshot, manifest)
        if models and not any(key in homes for key in listed):
            raise InvalidInputError(
                f"Scan {scanned.snapshot.number} has none of the nodes of {self._label}.",
                "Build this project in production and scan it, before you preview a change.",
            )
        self.notes: list[Limitation] = []
        if folder and check_files:
            self._check_files(
                path, folder, {file: models[key] for key, file in local.items() if key in models}
            )
        move(manifest, homes)
        self.payload = manifest_payload(manifest, None, path, origin, parser, root)

    def _check_files(self, manifest: Path, folder: Path, models: Mapping[Path, Node]) -> None:
        """A manifest from before the last edit would pass for no change."""
        tops = {file.relative_to(folder).parts[0] for file in models if file.is_relative_to(folder)}
        files = [file for top in sorted({*tops, "macros"}) for file in (folder / top).rglob("*.sql")]
        compiled_at = manifest.stat().st_mtime
        newer = [file for file in files if file.is_file() and file.stat().st_mtime > compiled_at]
        edited = [file for file in newer if file in models and not _holds(file, models[file].code)]
        if stale := edited + [file for file in models if files and not file.exists()]:
            names = listing([shown(file, folder) for file in stale], 3)
            raise FormatError(f"{self._label} is from before the last change to {names}.", _COMPILE)
        if others := [shown(file, folder) for file in newer if file not in models]:
            message = f"Saved after the manifest, and so perhaps not previewed: {listing(others, 3)}."
            self.notes.append(Limitation(LimitationCode.PREVIEW_OUTDATED, f"{message} Run `dbt compile`."))

    def require_compiled(self, models: Sequence[tuple[int, Model]], before: State) -> None:
        """A model whose code is as it was can do with the SQL that the scan has."""
        names = [
            model.node.name.rpartition(".")[2]
            for id_, model in models
            if model.logic and model.node.kind is NodeKind.DATASET
            if model.node.master and model.node.master.value in self._uncompiled
            if model.logic.code_digest not in {was.code_digest for was in _logic_of(before, id_)}
        ]
        if names:
            raise FormatError(f"{self._label} has no compiled SQL for {listing(names, 3)}.", _COMPILE)


def _holds(file: Path, code: str) -> bool:
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    return text.split() == code.lstrip("\ufeff").split()


def _deferred(manifest: Manifest, listed: Mapping[str, Node]) -> set[str]:
    """The nodes that compiled SQL depends on, and never names."""
    named: dict[str, bool] = defaultdict(bool)
    for key, node in listed.items():
        for parent in manifest.parents(key, node) if node.compiled and node.language != "python" else ():
            if parent in listed and (relation := listed[parent].relation_name):
                named[parent] |= relation in node.compiled
    return {key for key, is_named in named.items() if not (is_named or listed[key].compiled)}


def _scanned(state: State, payloads: Sequence[Payload]) -> Iterator[Scanned]:
    """The datasets of the scan. It kept only digests of their paths, so those are looked up."""
    nodes, found = state.nodes, {}
    for id_, record in state.snapshot.records.items():
        if nodes.scanned[id_] and nodes.kinds[id_] == NodeKind.DATASET:
            namespace = state.ledger.text(int(nodes.namespace_ids[id_])) or ""
            present = record.state != ReadState.ABSENT and (
                record.in_lineage or record.state != ReadState.NOT_SELECTED
            )
            found[id_] = Scanned(id_, nodes.name(id_), namespace, present=present)
    yield from found.values()
    if paths := {each.location for payload in payloads for each in payload.references() if each.location}:
        places = Places(state.ledger, nodes)
        for path in paths:
            # A store may have been copied from a project in another folder.
            ends = (normal_path(str(Path(*path.parts[start:]))) for start in range(len(path.parts)))
            ids = next(filter(None, (places.at(Address("file", "", end)) for end in ends)), [])
            yield from (replace(found[id_], location=path) for id_ in ids[:1] if id_ in found)


def _written(state: State, logic_ids: Sequence[int]) -> tuple[int, ...]:
    """The logic that is in the working copy's hands, which a live view's is not."""
    pairs = zip(logic_ids, state.logic(logic_ids), strict=True)
    return tuple(id_ for id_, logic in pairs if logic.origin != LogicOrigin.VIEW)


def _as_built(state: State, models: set[int]) -> Iterator[DatasetRecord]:
    """A scan may have come between an edit and its run. Then the table is from the logic before that."""
    for id_, record in state.snapshot.records.items():
        if id_ in models:
            last, settled = (_written(state, ids) for ids in (record.logic_ids, record.settled_logic_ids))
            record = msgspec.structs.replace(record, logic_ids=last, settled_logic_ids=settled or last)
        yield msgspec.structs.replace(record, columns_resolved=False, unbuilt=None)


def _logic_of(state: State, artifact_id: int) -> list[Logic]:
    return state.logic(state.snapshot.record(artifact_id).settled_logic_ids)


def _edits(before: State, after: State, models: Sequence[int], parser: Parser) -> dict[int, LogicChange]:
    times = before.snapshot.entry.started_at, datetime.now(UTC)
    changes = {
        id_: compare_logic(_logic_of(before, id_), _logic_of(after, id_), parser, times) for id_ in models
    }
    return {
        id_: kind for id_, kind in changes.items() if kind not in (LogicChange.UNCHANGED, LogicChange.DATED)
    }


def _table_edges(draft: Draft, models: Sequence[int]) -> Mask:
    """What the old SQL says of columns, and what the old views of these models read, no longer holds."""
    origins = origin_ids(draft)
    of_views = [id_ for id_ in np.unique(origins).tolist() if (draft.text(id_) or "").startswith(VIEWS)]
    old = np.isin(origins, of_views) & np.isin(draft.column(ASSERTIONS, "target_id"), models)
    return np.asarray(holding(draft) & (draft.column(ASSERTIONS, "level") == Level.DATASET.value) & ~old)
