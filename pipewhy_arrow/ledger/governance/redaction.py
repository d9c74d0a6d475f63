"""Which texts the redaction of nodes and assertions erases."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.governance.eraser import STAND_IN, Erasure
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.neighbours import owners, twins
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.declare import IDS, TableSpec
from pipewhy_arrow.schema.quoting import spellings
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS, LEDGER_TABLES, NODES
from pipewhy_arrow.schema.tables.ledger_assertions import ACTIVITIES, CIRCUMSTANCES, DERIVATIONS, PLANS, RUNS


def erasures_for(
    ledger: Ledger, artifact_ids: Sequence[int], assertion_ids: Positions, prefixes: Collection[str]
) -> list[Erasure]:
    """Every name of the nodes, and what only the assertions say, in the order in which to erase them."""
    nodes = twins(ledger, artifact_ids) | _known_only_from(ledger, assertion_ids)
    names = {spelling for name in own_names(ledger, nodes, prefixes) for spelling in spellings(name)}
    texts = set(ledger.texts(_own_texts(ledger, assertion_ids)).to_pylist())
    return [
        Erasure.of(text, whole)
        for whole, group in ((True, texts - names), (False, names))
        for text in sorted({text.lower(): text for text in group}.values(), key=len, reverse=True)
        if text.strip() and not STAND_IN.fullmatch(text)
    ]


def own_names(ledger: Ledger, nodes: Mask, prefixes: Collection[str]) -> set[str]:
    """The words by which other texts would mention these nodes."""
    return set(filter(str.strip, _names(ledger, nodes, prefixes)))


def _names(ledger: Ledger, nodes: Mask, prefixes: Collection[str]) -> Iterator[str]:
    """A table's own name, as SQL has it. Its catalog and schema are those of other tables too."""
    kinds = ledger.column(NODES, "kind")
    rows = np.flatnonzero(nodes.take(ledger.column(BINDINGS, "artifact_id")))
    for row in ledger.read(BINDINGS, rows).to_pylist():
        name, is_master = row["name"], row["scheme"] == BindingScheme.MASTER.name
        if is_master and name.isdigit():
            # A field's number says nothing, and would match every such number in any SQL.
            continue
        if kinds[row["artifact_id"]] in (NodeKind.COLUMN, NodeKind.PARTITION) and not is_master:
            yield name
        elif row["namespace"] == "file" or "/" in name:
            own = next((name[len(p) + 1 :] for p in prefixes if name.startswith(f"{p}.")), name)
            yield own.rstrip("/").rpartition("/")[2]
        else:
            yield name.rpartition(".")[2]


def _known_only_from(ledger: Ledger, assertion_ids: Positions) -> Mask:
    """The ends of these assertions that no scan has seen and no other assertion names."""
    ends = np.stack([ledger.column(ASSERTIONS, end) for end in ("source_id", "target_id")]).astype(np.int64)
    owner = owners(ledger)
    nodes = np.zeros(len(owner), bool)
    own, others = ends[:, assertion_ids], np.delete(ends, assertion_ids, axis=1)
    nodes[own] = nodes[owner.take(own)] = True
    nodes[others] = nodes[owner.take(others)] = False
    is_scanned = ledger.column(BINDINGS, "scheme") == BindingScheme.SCANNED.value
    nodes[ledger.column(BINDINGS, "artifact_id")[is_scanned]] = False
    return nodes


def _own_descriptions(ledger: Ledger, assertion_ids: Positions) -> dict[TableSpec, Mask]:
    """Assertions share the rows that describe them. These are the rows that no other assertion has."""
    own = {ASSERTIONS: np.isin(np.arange(ledger.table(ASSERTIONS).num_rows), assertion_ids)}
    for referrer, specs in (
        (ASSERTIONS, (DERIVATIONS, CIRCUMSTANCES)),
        (CIRCUMSTANCES, (ACTIVITIES, RUNS, PLANS)),
    ):
        for spec in specs:
            row_ids = ledger.column(referrer, spec.columns[0].name)
            own[spec] = np.zeros(ledger.table(spec).num_rows, bool)
            own[spec][row_ids[own[referrer]]] = True
            own[spec][row_ids[~own[referrer]]] = False
    del own[ASSERTIONS]
    return own


def _own_texts(ledger: Ledger, assertion_ids: Positions) -> Ids:
    """The texts that rows about these assertions refer to, and that no other row does."""
    own, others = [np.zeros(0, np.uint64)], [np.array([NULL_ID], np.uint64)]
    described = _own_descriptions(ledger, assertion_ids)
    for spec in LEDGER_TABLES if len(assertion_ids) else ():
        table = ledger.table(spec)
        about = described.get(spec, np.zeros(table.num_rows, bool))
        # The names in an assertion's own row are those of its nodes.
        if "assertion_id" in table.schema.names and spec is not ASSERTIONS:
            about = np.isin(
                table["assertion_id"].fill_null(NULL_ID).to_numpy(), assertion_ids.astype(np.uint64)
            )
        for column in spec.columns:
            if column.plain_name:
                for found, rows in ((own, about), (others, ~about)):
                    ids = table[column.name].filter(rows)
                    found.append((ids.flatten() if column.type == IDS else ids).drop_null().to_numpy())
    return np.setdiff1d(np.concatenate(own), np.concatenate(others))
