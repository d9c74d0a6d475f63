"""Record a scan's lineage in the ledger, and follow renames."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.importers.payload import Recorded, plans_of, record_owners, record_payload
from pipewhy_arrow.kernels.ids import Ids, distinct
from pipewhy_arrow.ledger.assertions import active_origins, withdraw, withdraw_scanned_columns
from pipewhy_arrow.ledger.exchange.model_documents import issue_model_documents
from pipewhy_arrow.ledger.identity.conventions import ambiguities, join_columns, join_datasets
from pipewhy_arrow.ledger.identity.masters import Master, follow_masters
from pipewhy_arrow.ledger.identity.references import join_named
from pipewhy_arrow.ledger.identity.resolve import Resolver, Scanned
from pipewhy_arrow.ledger.implied import restate_implied
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.logic_versions import keep_logic, read_logic
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.pins import Pins
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.ledger.table_edges import datasets_at
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.scan.columns import Schemas, record_column_lineage
from pipewhy_arrow.scan.declared import DBT, EDGES, SQL, VIEWS, Declared
from pipewhy_arrow.scan.linker import ColumnFacts, Linker, ScanLineage, Seen
from pipewhy_arrow.schema.codes import Level, ReadState
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import listing

# The order of resolution: those that spell names in full come first, so that the rest can refer to them.
_ORIGINS: Final = (DBT, VIEWS, SQL, EDGES)


def record_lineage(
    draft: Draft,
    declared: Sequence[Declared],
    scanned: Sequence[Scanned],
    unlisted: Sequence[ListedSource],
    at_ns: int,
    pins: Pins,
) -> ScanLineage:
    """Bring the ledger up to date. The views of a source that could not be listed stay as they were."""
    lineage = ScanLineage(pins=pins)
    resolver = Resolver(draft, scanned)
    unscanned: dict[int, str] = {}
    recorded: list[Recorded] = []
    for item in sorted(
        declared, key=lambda item: [*map(item.payload.origin.startswith, _ORIGINS)].index(True)
    ):
        found = record_payload(draft, resolver, item.payload, at_ns, item.prefix, pins)
        recorded.append(found)
        lineage.failures += [*item.payload.problems, *_ambiguities(found)]
        unscanned |= {
            r.artifact_id: ref.name for ref, r in found.resolved.items() if not r.known and not r.candidates
        }
        if item.imported:
            withdraw(draft, item.imported[0], at_ns)
            withdraw_scanned_columns(draft, item.imported[1], at_ns)
        _note_models(draft, lineage, found)

    record_owners(draft, recorded)
    # dbt knows the run, and a view's live definition wins over any file, so the first origin counts.
    lineage.plans = plans_of(recorded)
    kept = {item.payload.origin for item in declared} | {VIEWS + source.key for source in unlisted}
    for origin in active_origins(draft):
        if origin.startswith(_ORIGINS) and origin not in set(map(draft.eraser, kept)):
            withdraw(draft, origin, at_ns)
    join_datasets(draft, at_ns)
    restate_implied(draft, at_ns)
    lineage.mentioned |= _joined_datasets(draft)
    if unscanned and not unlisted:
        lineage.notes.append(_not_scanned(sorted(unscanned.values()), scanned))
    return lineage


def _joined_datasets(draft: Draft) -> set[int]:
    """The ends of every table edge that holds, whoever declared it."""
    held = holding(draft) & (draft.column(ASSERTIONS, "level") == Level.DATASET.value)
    sources, targets = datasets_at(draft, np.flatnonzero(held))
    return {*distinct(sources).tolist(), *distinct(targets).tolist()}


def _note_models(draft: Draft, lineage: ScanLineage, recorded: Recorded) -> None:
    models = recorded.models
    lineage.mentioned |= {resolution.artifact_id for resolution in recorded.resolved.values()}
    lineage.sources |= {id_ for id_, model in models if model.source}
    lineage.audits |= {id_ for id_, model in models if model.audit}
    lineage.rendered_anew |= {id_ for id_, model in models if model.rendered_anew}
    lineage.hooked |= {id_ for id_, model in models if model.hooked}
    lineage.builds |= {id_: model.build for id_, model in models if model.build}
    lineage.unbuilt |= {id_: model.unbuilt.value for id_, model in models if model.unbuilt}
    versions = [(id_, model.logic) for id_, model in models if model.logic]
    logic_ids = keep_logic(draft, [logic for _, logic in versions])
    for (artifact_id, logic), logic_id in zip(versions, logic_ids, strict=True):
        lineage.logic_ids[artifact_id].append(logic_id)
        # Its SQL must call erased tables and columns what the ledger calls them.
        lineage.logics[artifact_id].append(read_logic(draft, logic_id) if draft.eraser else logic)


def _ambiguities(recorded: Recorded) -> Iterator[Limitation]:
    origin = recorded.payload.origin
    for message in recorded.ambiguities:
        if origin == EDGES:
            raise ConfigError(f"{CONFIG_NAME}, [[edges]]: {message}", "Give more of the name.")
        yield Limitation(LimitationCode.AMBIGUOUS_NAME, f"In {origin}, {message} It is joined to neither.")


def _not_scanned(names: Sequence[str], scanned: Sequence[Scanned]) -> Limitation:
    message = f"Named in the lineage, but in no source: {listing(names)}."
    nearest = NameIndex([dataset.name for dataset in scanned]).suggestion(names[0])
    return Limitation(
        LimitationCode.NOT_SCANNED, f"{message} {nearest}" if nearest.endswith("?") else message
    )


class LedgerLinker(Linker):
    def __init__(
        self, draft: Draft, history: History, declared: Sequence[Declared], parser: Parser, at_ns: int
    ) -> None:
        self._draft, self._history, self._declared = draft, history, declared
        self._parser, self._at_ns = parser, at_ns

    def link_names(self, listed: Mapping[int, Seen]) -> None:
        join_named(self._draft, listed, self._at_ns)

    def link_tables(
        self, seen: Mapping[int, Seen], unlisted: Sequence[ListedSource], number: int
    ) -> ScanLineage:
        pins = Pins(number, [id_ for id_, item in seen.items() if item.state is ReadState.COMPLETE])
        _follow_tables(self._draft, seen, self._at_ns)
        scanned = _scanned(self._draft, seen, self._history.carried_on(), number)
        return record_lineage(self._draft, self._declared, scanned, unlisted, self._at_ns, pins)

    def link_columns(
        self, seen: Mapping[int, Seen], columns: Mapping[int, Ids], lineage: ScanLineage
    ) -> dict[int, ColumnFacts]:
        draft, history, at_ns = self._draft, self._history, self._at_ns
        _follow_columns(draft, seen, columns, at_ns)
        join_columns(draft, at_ns)
        skipped = {
            id_ for id_, item in seen.items() if item.state in (ReadState.ERROR, ReadState.NOT_SELECTED)
        }
        schemas = Schemas(columns, skipped, history.carried_on(), history.as_scanned)
        facts = record_column_lineage(draft, lineage, schemas, self._parser, at_ns)
        since = schemas.previous.entry.ledger_position
        issue_model_documents(draft, history.namespace, lineage.plans, since, at_ns)
        lineage.notes += ambiguities(draft)
        return facts


def _follow_tables(draft: Draft, seen: Mapping[int, Seen], at_ns: int) -> None:
    masters = {
        id_: (item.reading.task.dataset.namespace, "", item.reading.task.dataset.master_id)
        for id_, item in seen.items()
        if item.reading and item.reading.task.dataset.master_id
    }
    there = {id_ for id_, item in seen.items() if item.reading or item.state is ReadState.ERROR}
    follow_masters(draft, masters, there, at_ns)


def _follow_columns(draft: Draft, seen: Mapping[int, Seen], columns: Mapping[int, Ids], at_ns: int) -> None:
    masters: dict[int, Master] = {}
    there: set[int] = set()
    for id_, column_ids in columns.items():
        reading = seen[id_].reading
        if reading and reading.table and (table_id := reading.task.dataset.master_id):
            there.update(column_ids.tolist())
            for column_id, column in zip(column_ids.tolist(), reading.table.columns, strict=True):
                if field_id := reading.task.dataset.field_ids.get(column.name):
                    masters[column_id] = reading.task.dataset.namespace, table_id, field_id
    follow_masters(draft, masters, there, at_ns)


def _scanned(draft: Draft, seen: Mapping[int, Seen], previous: Snapshot, number: int) -> list[Scanned]:
    nodes = Nodes(draft)

    def gone_in(id_: int) -> int:
        was = previous.record(id_)
        return was.changed_in if was.state == ReadState.ABSENT else number

    return [
        Scanned(
            id_,
            nodes.name(id_),
            draft.text(int(nodes.namespace_ids[id_])) or "",
            item.reading.task.dataset.location if item.reading else None,
            item.reading is not None or item.state is ReadState.ERROR,
            item.reading.task.dataset.urls if item.reading else (),
            gone_in(id_) if item.state is ReadState.ABSENT else 0,
            previous.record(id_).settled_in,
        )
        for id_, item in seen.items()
    ]
