"""Do the stored tables have their declared schemas, and agree with each other?"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import records_of
from pipewhy_arrow.ledger.exchange.documents import check_digests
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import NULL_ID, Level
from pipewhy_arrow.schema.declare import IDS, NODE_COLUMNS, U64, Column, TableSpec
from pipewhy_arrow.schema.errors import DamageError, InvalidInputError, SchemaVersionError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.bundles import ARCHIVE_TABLES, BUNDLE_TABLES, RESULT_VIEWS
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EPISODES, INCIDENT_EVENTS
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES, TEXTS
from pipewhy_arrow.schema.tables.records import DOCUMENTS
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS, StorePart
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.schema.upgrade import REQUIRED_TABLES
from pipewhy_arrow.store.artifacts import KINDS, ROWS
from pipewhy_arrow.store.inventory import Use
from pipewhy_arrow.store.reader import INCIDENTS, LOST_SCANS, RESULT, DamagedEntry, Reader, dropped_keys
from pipewhy_arrow.store.registries import REGISTRY_TABLES, index_agrees, load_registry, policy_name
from pipewhy_arrow.store.row_files import StoredRows
from pipewhy_arrow.store.verify.faults import Fault

_LEDGER: Final = {
    "ledger_nodes": "artifact_id artifact_ids parent_id source_id target_id canonical_id member_ids "
    "orphan_ids unresolved_ids impacted_ids consumer_ids scope_ids disclosed_ids holder_ids key_ids "
    "volatile_ids day_first_ids month_first_ids exact_ids padded_ids json_ids",
    "ledger_assertions": "assertion_id assertion_ids edge_id impacted_edge_ids "
    "ledger_assertions.supersedes_id",
    "ledger_documents": "document_id perimeter_document_id coverage_document_id crosswalk_document_id "
    "payload_document_ids ledger_documents.supersedes_id",
    "ledger_texts": "snapshot_datasets.source_id snapshot_datasets.error_id",
    "ledger_imports": "import_id",
    "ledger_transforms": "transform_id",
    "ledger_logic": "logic_ids settled_logic_ids",
    "ledger_derivations": "derivation_id",
    "ledger_circumstances": "circumstance_id",
    "ledger_activities": "activity_row_id",
    "ledger_runs": "run_row_id",
    "ledger_plans": "plan_row_id",
    "ledger_stitches": "stitch_id",
    "ledger_waivers": "waiver_ids",
    "ledger_facets": "facet_ids",
    "ledger_event_datasets": "mention_ids",
}
_OF_RESULT: Final = {
    "comparison": "comparison_index",
    "candidates": "candidate_index",
    "checks": "check_index",
    "observation_windows": "window_index",
}
_TARGETS: Final = {name: kind for kind, names in (_LEDGER | _OF_RESULT).items() for name in names.split()}

_OF_SCAN: Final = (ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS)
_OF_INCIDENTS: Final = (INCIDENT_EVENTS, INCIDENT_EPISODES)

_Tables = dict[str, tuple[Use, pa.RecordBatch]]


def target_of(spec: TableSpec, column: Column) -> str | None:
    """The kind of the table whose row numbers a column holds."""
    if column.type not in (U64, IDS) or (spec in LEDGER_TABLES and column is spec.columns[0]):
        return None
    if column.plain_name:
        return TEXTS.kind
    return _TARGETS.get(f"{spec.kind}.{column.name}") or _TARGETS.get(column.name)


def dangling(spec: TableSpec, batch: pa.RecordBatch, rows: Mapping[str, int]) -> str | None:
    """The first reference past the end of a table. ``rows`` has the length of each one that is known."""
    for column in spec.columns:
        if (target := target_of(spec, column)) and target in rows:
            ids = batch[column.name].flatten() if column.type == IDS else batch[column.name]
            highest = pc.max(ids.filter(pc.not_equal(ids, pa.scalar(NULL_ID, U64)))).as_py()
            if highest is not None and highest >= rows[target]:
                return f"Its {column.name} refers to row {highest} of {target}, which has {rows[target]:,}."
    return None


class TableChecks:
    """``faults`` grows with each check. ``ledger`` is None if any of it is damaged."""

    def __init__(self, reader: Reader, used: Iterable[Use], damaged: Collection[str]) -> None:
        self._reader, self._damaged = reader, damaged
        self._owned: dict[tuple[StorePart, str], list[Use]] = defaultdict(list)
        for use in used:
            self._owned[use.part, use.owner].append(use)
        self._rows_checked: set[str] = set()
        self.faults: list[Fault] = []
        self.ledger: Ledger | None = None
        self.erased_documents: list[int] = []

    def run(self) -> None:
        self._check_ledger()
        self._check_snapshots()
        self._check_result()
        self._check_incidents(self._replay_registries())
        self._check_imports()

    def _check_ledger(self) -> None:
        specs = {spec.kind: spec for spec in LEDGER_TABLES}
        segments = [(use, self._read(use, specs)) for use in self._owned[StorePart.LEDGER, ""]]
        if any(batch is None for _, batch in segments):
            return
        self.ledger = ledger = self._reader.ledger()
        rows = self._rows_at(ledger.position)
        for spec in LEDGER_TABLES:
            ids = ledger.column(spec, spec.columns[0].name)
            if not np.array_equal(ids, np.arange(len(ids))):
                self.faults.append(Fault(f"Its files of {spec.kind} do not follow on each other."))
                self.ledger = None
                return
        for use, batch in segments:
            self._report(use, dangling(specs[use.kind], batch, rows))
        if not self.faults:
            self._check_documents(ledger, [pair for pair in segments if pair[0].kind == DOCUMENTS.kind])

    def _check_documents(self, ledger: Ledger, segments: Iterable[tuple[Use, pa.RecordBatch]]) -> None:
        altered, self.erased_documents = check_digests(ledger)
        for use, batch in segments:
            if len(own := np.intersect1d(batch["document_id"].to_numpy(), np.array(altered, np.uint64))):
                names = listing(ledger.read(DOCUMENTS, own)["name"].to_pylist())
                self._report(use, f"Its digest of {names} does not match the ledger's rows.")

    def _check_snapshots(self) -> None:
        kept, specs = self._reader.content_keys() | dropped_keys(self._reader), _by_kind(_OF_SCAN)
        for entry in self._reader.entries():
            if isinstance(entry, DamagedEntry):
                continue
            tables = self._tables(StorePart.SNAPSHOT, str(entry.number), specs)
            if self.ledger and entry.ledger_position > self.ledger.position:
                self.faults.append(
                    Fault(
                        f"Its ledger ends at position {self.ledger.position}, "
                        f"and scan {entry.number} needs position {entry.ledger_position}."
                    )
                )
                self.ledger = None
            self._refer(tables, specs, self._rows_at(entry.ledger_position))
            if ARTIFACT_OBSERVATIONS.kind in tables:
                use, batch = tables[ARTIFACT_OBSERVATIONS.kind]
                of = read_metadata(batch.schema).context["data"]
                if (of["snapshot_id"], of["namespace"]) != (str(entry.number), self._reader.namespace):
                    self._report(
                        use, f"It is of scan {of['snapshot_id']} of the workspace {of['namespace']}."
                    )
            if SNAPSHOT_DATASETS.kind in tables:
                self._check_contents(entry.number, tables[SNAPSHOT_DATASETS.kind][1], kept)
            if len(tables) == len(_OF_SCAN):
                self._check_rows(entry.number, *(tables[spec.kind][1] for spec in _OF_SCAN))

    def _check_contents(self, number: int, datasets: pa.RecordBatch, kept: set[str]) -> None:
        records = records_of(datasets).values()
        for kind in KINDS:
            for key in {key for record in records if (key := kind.key_in(record))} - kept:
                problem = f"It does not list the {kind.part.lower()} that scan {number} kept."
                self.faults.append(Fault(problem, uses=(Use(kind.part, key, "", ""),)))
                kept.add(key)

    def _check_rows(self, number: int, observations: pa.RecordBatch, datasets: pa.RecordBatch) -> None:
        """Do the rows that each content selects add up to what the scan read?"""
        names = "artifact_id", "row_count", "fingerprint"
        tables = observations.filter(pc.equal(observations["level"], Level.DATASET.value)).select(names)
        records = records_of(datasets)
        for id_, count, fingerprint in zip(*tables.to_pydict().values(), strict=True):
            key = ROWS.key_in(records[id_]) if id_ in records else None
            if key is None or key in self._rows_checked:
                continue
            self._rows_checked.add(key)
            listed = self._reader.retained_files(key)
            if not listed or any(digest in self._damaged for digest in listed):
                continue
            with suppress(DamageError):
                if StoredRows.open(self._reader.files, listed).adds_up_to(count, fingerprint):
                    continue
            problem = f"It lists other rows than scan {number} read."
            self.faults.append(Fault(problem, uses=(Use(ROWS.part, key, "", ""),)))

    def _check_result(self) -> None:
        if not self._owned[StorePart.RESULT, RESULT]:
            return
        specs = _by_kind(RESULT_VIEWS.values())
        optional = [spec.kind for name, spec in RESULT_VIEWS.items() if name not in REQUIRED_TABLES["result"]]
        tables = self._tables(StorePart.RESULT, RESULT, specs, optional)
        rows = {kind: len(batch) for kind, (_, batch) in tables.items()}
        self._refer(tables, specs, rows | self._rows_at(self.ledger.position if self.ledger else 0))

    def _replay_registries(self) -> dict[str, int]:
        """Returns how many episodes each sound one has."""
        episodes = {}
        for policy, registry_id in self._reader.registries().items():
            used = self._owned[StorePart.INCIDENTS, registry_id]
            specs: dict[str, TableSpec | None] = {**_by_kind(REGISTRY_TABLES)}
            specs |= {use.kind: specs.get(use.kind.partition(" ")[0]) for use in used}
            if len(self._tables(StorePart.INCIDENTS, registry_id, specs)) < len(specs):
                continue
            try:
                registry = load_registry(self._reader, registry_id)
            except InvalidInputError as error:
                self._report(used[0], f"Its registry does not replay: {error.message}")
                continue
            if (registry.registry_id, policy_name(registry.policy)) != (registry_id, policy):
                self.faults.append(Fault(f"It lists the registry {registry_id} under another ID or policy."))
            if not index_agrees(self._reader, registry):
                self._report(used[0], "The index of its registry does not follow from the events.")
            episodes[registry_id] = len(registry.episodes)
        return episodes

    def _check_incidents(self, episodes: Mapping[str, int]) -> None:
        if self._owned[StorePart.INCIDENTS, LOST_SCANS]:
            self._tables(StorePart.INCIDENTS, LOST_SCANS, _by_kind([SNAPSHOTS]))
        if not self._owned[StorePart.INCIDENTS, INCIDENTS]:
            return
        specs = _by_kind(_OF_INCIDENTS)
        tables = self._tables(StorePart.INCIDENTS, INCIDENTS, specs)
        self._refer(tables, specs, self._rows_at(self.ledger.position if self.ledger else 0))
        registries = pa.array(self._reader.registries().values(), pa.string())
        for use, batch in tables.values():
            self._among(use, batch, "registry_id", registries, "the catalog")
            with suppress(DamageError):
                self._among(
                    use, batch, "snapshot", pa.array(np.arange(self._reader.next_scan())), "the store"
                )
        if INCIDENT_EPISODES.kind not in tables:
            return
        use, links = tables[INCIDENT_EPISODES.kind]
        if INCIDENT_EVENTS.kind in tables:
            self._among(use, links, "incident_id", tables[INCIDENT_EVENTS.kind][1]["incident_id"], "the log")
        for registry_id, count in episodes.items():
            own = links.filter(pc.equal(links["registry_id"], registry_id))
            self._among(use, own, "episode_id", pa.array(np.arange(count, dtype=np.uint64)), "its registry")

    def _check_imports(self) -> None:
        for owner in self._reader.imported():
            kind = owner.split()[1]
            specs = BUNDLE_TABLES if kind == "bundle" else ARCHIVE_TABLES
            optional = [name for name in specs if name not in REQUIRED_TABLES[kind]]
            tables = self._tables(StorePart.IMPORT, owner, {**specs, "manifest": None}, optional)
            if "nodes" in tables:
                for use, batch in tables.values():
                    for column in sorted(set(NODE_COLUMNS).intersection(batch.schema.names)):
                        self._among(use, batch, column, tables["nodes"][1]["artifact_id"], "its import")

    def _tables(
        self, part: StorePart, owner: str, specs: Mapping[str, TableSpec | None], optional: Sequence[str] = ()
    ) -> _Tables:
        """Those of an owner's tables that are sound."""
        used = self._owned[part, owner]
        for kind in sorted(specs.keys() - {use.kind for use in used} - set(optional)):
            self.faults.append(Fault(f"It does not list a table {kind}.", uses=(Use(part, owner, kind, ""),)))
        return {use.kind: (use, batch) for use in used if (batch := self._read(use, specs)) is not None}

    def _read(self, use: Use, specs: Mapping[str, TableSpec | None]) -> pa.RecordBatch | None:
        if use.digest in self._damaged:
            return None
        if use.kind not in specs:
            self.faults.append(Fault(f"It lists a table of the unknown kind {use.kind!r}.", uses=(use,)))
            return None
        try:
            batch = self._reader.files.read_batch(use.digest)
            read_metadata(batch.schema)
            if spec := specs[use.kind]:
                spec.validate(batch)
        except SchemaVersionError:
            raise
        except (InvalidInputError, pa.ArrowException) as error:
            self._report(use, f"It is no table of {use.kind}: {getattr(error, 'message', error)}")
        else:
            return batch
        return None

    def _rows_at(self, position: int) -> dict[str, int]:
        """The length of each of the ledger's tables at a position."""
        if self.ledger is None:
            return {}
        earlier = self.ledger.as_of(position)
        return {spec.kind: len(earlier.table(spec)) for spec in LEDGER_TABLES}

    def _refer(self, tables: _Tables, specs: Mapping[str, TableSpec], rows: Mapping[str, int]) -> None:
        for kind, (use, batch) in tables.items():
            self._report(use, dangling(specs[kind], batch, rows))

    def _among(self, use: Use, batch: pa.RecordBatch, column: str, known: pa.Array, where: str) -> None:
        values = batch[column].drop_null().unique()
        unknown = set(values.filter(pc.invert(pc.is_in(values, known))).to_pylist()) - {NULL_ID}
        self._report(use, f"It has the {column} {min(unknown)}, which {where} lacks." if unknown else None)

    def _report(self, use: Use, problem: str | None) -> None:
        if problem:
            self.faults.append(Fault(problem, use.digest, (use,), intact=True))


def _by_kind(specs: Iterable[TableSpec]) -> dict[str, TableSpec]:
    return {spec.kind: spec for spec in specs}
