"""Record a scan's lineage in the ledger, and follow renames."""

from collections.abc import Mapping, Sequence

from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.exchange.model_documents import issue_model_documents
from pipewhy_arrow.ledger.identity.conventions import ambiguities, join_columns
from pipewhy_arrow.ledger.identity.masters import Master, follow_masters
from pipewhy_arrow.ledger.identity.references import join_named
from pipewhy_arrow.ledger.identity.resolve import Scanned
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.workspace.scan.columns import Schemas, record_column_lineage
from pipewhy_arrow.workspace.scan.lineage import record_lineage
from pipewhy_arrow.workspace.scan.linker import ColumnFacts, Linker, ScanLineage, Seen
from pipewhy_arrow.workspace.scan.past import Past
from pipewhy_arrow.workspace.scan.sources import ListedSource
from pipewhy_arrow.workspace.scan.stated import Stated


class LedgerLinker(Linker):
    def __init__(
        self, draft: Draft, past: Past, stated: Sequence[Stated], parser: Parser, at_ns: int
    ) -> None:
        self._draft, self._past, self._stated = draft, past, stated
        self._parser, self._at_ns = parser, at_ns

    def link_names(self, listed: Mapping[int, Seen]) -> None:
        join_named(self._draft, listed, self._at_ns)

    def link_tables(self, seen: Mapping[int, Seen], unlisted: Sequence[ListedSource]) -> ScanLineage:
        _follow_tables(self._draft, seen, self._at_ns)
        return record_lineage(self._draft, self._stated, _scanned(self._draft, seen), unlisted, self._at_ns)

    def link_columns(
        self, seen: Mapping[int, Seen], columns: Mapping[int, Ids], lineage: ScanLineage
    ) -> dict[int, ColumnFacts]:
        draft, past, at_ns = self._draft, self._past, self._at_ns
        _follow_columns(draft, seen, columns, at_ns)
        join_columns(draft, at_ns)
        skipped = {
            id_ for id_, item in seen.items() if item.state in (ReadState.ERROR, ReadState.NOT_SELECTED)
        }
        schemas = Schemas(columns, skipped, past.previous, past.reads.__getitem__)
        facts = record_column_lineage(draft, lineage, schemas, self._parser, at_ns)
        since = past.previous.entry.ledger_position if past.previous else 0
        issue_model_documents(draft, past.namespace, lineage.plans, since, at_ns)
        lineage.notes += ambiguities(draft)
        return facts


def _follow_tables(draft: Draft, seen: Mapping[int, Seen], at_ns: int) -> None:
    masters = {
        id_: (item.reading.dataset.namespace, "", item.reading.dataset.master_id)
        for id_, item in seen.items()
        if item.reading and item.reading.dataset.master_id
    }
    there = {id_ for id_, item in seen.items() if item.reading or item.state is ReadState.ERROR}
    follow_masters(draft, masters, there, at_ns)


def _follow_columns(draft: Draft, seen: Mapping[int, Seen], columns: Mapping[int, Ids], at_ns: int) -> None:
    masters: dict[int, Master] = {}
    there: set[int] = set()
    for id_, column_ids in columns.items():
        reading = seen[id_].reading
        if reading and reading.table and (table_id := reading.dataset.master_id):
            there.update(column_ids.tolist())
            for column_id, column in zip(column_ids.tolist(), reading.table.columns, strict=True):
                if field_id := reading.dataset.field_ids.get(column.name):
                    masters[column_id] = reading.dataset.namespace, table_id, field_id
    follow_masters(draft, masters, there, at_ns)


def _scanned(draft: Draft, seen: Mapping[int, Seen]) -> list[Scanned]:
    nodes = Nodes(draft)
    return [
        Scanned(
            id_,
            nodes.name(id_),
            draft.text(int(nodes.namespace_ids[id_])) or "",
            item.reading.dataset.location if item.reading else None,
            item.reading is not None or item.state is ReadState.ERROR,
        )
        for id_, item in seen.items()
    ]
