"""Tombstone or redact nodes and assertions, and record that it was done.

Redacting a node erases its own name, without catalog or schema. Redacting an assertion erases the texts
that only it has, and the names of nodes that only it mentions. A document that held the text no longer
matches its digest.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.edges import families, owners, related, twins
from pipewhy_arrow.ledger.exchange.documents import Document, issue
from pipewhy_arrow.ledger.governance.eraser import STAND_IN, Eraser, Erasure
from pipewhy_arrow.ledger.governance.in_force import retained_until, stewards
from pipewhy_arrow.ledger.identity.naming import address
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import states, transition
from pipewhy_arrow.schema.codes import (
    NULL_ID,
    AssertionState,
    BindingScheme,
    Direction,
    DocumentKind,
    NodeKind,
)
from pipewhy_arrow.schema.declare import IDS, TEXT, TableSpec
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.ledger_codes import DispositionMode, DispositionTrigger
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS, LEDGER_TABLES, NODES
from pipewhy_arrow.schema.tables.ledger_assertions import ACTIVITIES, CIRCUMSTANCES, DERIVATIONS, PLANS, RUNS
from pipewhy_arrow.schema.tables.ledger_exchange import DISPOSITIONS, PAYLOADS
from pipewhy_arrow.schema.text import listing, spellings

_READABLE: Final = {
    DispositionMode.TOMBSTONE: "IDs, names, relations, times and the reason",
    DispositionMode.REDACT: "IDs, relations, states, times and the reason",
}


@dataclass(frozen=True)
class Order:
    """What to dispose of, how, and on whose authority."""

    artifact_ids: Sequence[int]
    assertion_ids: Sequence[int]
    mode: DispositionMode
    trigger: DispositionTrigger
    reason: str
    role: str


@dataclass(frozen=True)
class Disposal:
    """What was done. ``namesake_ids`` are other nodes that have a redacted column's name, and keep it."""

    document: Document
    assertion_ids: Positions
    holder_ids: Positions
    payload_document_ids: Ids
    overrode_retention: bool
    erasures: Sequence[Erasure]
    namesake_ids: Positions


def dispose(
    draft: Draft,
    order: Order,
    namespace: str,
    prefixes: Collection[str],
    nested_types: Mapping[int, str],
    at_ns: int,
) -> Disposal:
    """Carry out an order. A node stands for its columns, its partitions and the assertions at any of them.

    ``prefixes`` are those of the sources, which are no part of a dataset's own name. ``nested_types``
    are the types of the columns that have named fields. Raises ``RuleError`` if an
    obligation still holds the records and the trigger does not override it.
    """
    sources, targets = (draft.column(ASSERTIONS, end) for end in ("source_id", "target_id"))
    named = np.array(order.assertion_ids, np.int64)
    nodes = families(draft, order.artifact_ids)
    assertion_ids = np.union1d(named, np.flatnonzero(nodes.take(sources) | nodes.take(targets)))
    concerned = nodes.copy()
    concerned[sources.take(named)] = concerned[targets.take(named)] = True

    # A tombstone also takes the edge from the node at its other end, which an obligation may cover.
    bound = concerned.copy()
    if order.mode is DispositionMode.TOMBSTONE:
        bound[sources.take(assertion_ids)] = bound[targets.take(assertion_ids)] = True
    _require_authority(draft, concerned, order.role)
    overrode = _overrides_retention(draft, bound, order.trigger, at_ns)
    holder_ids = _holders(draft, np.flatnonzero(nodes), targets.take(named))
    payload_ids = _payloads(draft, concerned)

    erasures, namesake_ids = list[Erasure](), np.zeros(0, np.int64)
    if order.mode is DispositionMode.REDACT:
        erasures, namesake_ids = _erasures(draft, order, prefixes, nested_types)
        draft.erase(erasures)
    else:
        transition(draft, assertion_ids, AssertionState.TOMBSTONED, order.role, order.reason)

    row = {
        **vars(order),
        "assertion_ids": assertion_ids,
        "overrode_retention": overrode,
        "still_readable": _READABLE[order.mode],
        "holder_ids": holder_ids,
        "payload_document_ids": payload_ids,
        "executor": "pipewhy gc" if erasures else None,
    }
    document = issue(
        draft, DocumentKind.DISPOSITION, _subject(order, namespace), {DISPOSITIONS: [row]}, at_ns
    )
    return Disposal(document, assertion_ids, holder_ids, payload_ids, overrode, erasures, namesake_ids)


def _erasures(
    ledger: Ledger, order: Order, prefixes: Collection[str], nested_types: Mapping[int, str]
) -> tuple[list[Erasure], Positions]:
    """What to erase, in order, and the other nodes that keep one of those names.

    A name that only the order's nodes have is erased from every text. A column's name that others
    share is erased in its dataset alone. Raises ``RuleError`` for a dataset's name that others share.
    """
    assertion_ids = np.array(order.assertion_ids, np.int64)
    named = twins(ledger, order.artifact_ids) | _known_only_from(ledger, assertion_ids)
    nodes = Nodes(ledger)
    holders: dict[str, set[int]] = defaultdict(set)
    spelled: dict[str, str] = {}
    for id_, name in _names(ledger, named, prefixes):
        if name.strip() and not STAND_IN.fullmatch(name):
            holders[spelled.setdefault(name.lower(), name)].add(id_)

    others = ~families(ledger, np.flatnonzero(named).tolist())
    # A partition's name is a value, and a source's is its uri.
    others &= ~np.isin(nodes.kinds, [NodeKind.PARTITION, NodeKind.SOURCE])
    rows = np.flatnonzero(others.take(ledger.column(BINDINGS, "artifact_id")))
    nested = [id_ for id_ in nested_types if others[id_]]
    other_ids = np.append(ledger.column(BINDINGS, "artifact_id").take(rows).astype(np.int64), nested).astype(
        np.int64
    )
    other_names = pa.concat_arrays(
        [
            ledger.read(BINDINGS, rows)["name"].fill_null(""),
            pa.array([nested_types[id_] for id_ in nested], TEXT),
        ]
    )

    scoped, namesakes, words = [], np.zeros(0, np.int64), set[str]()
    for name, ids in holders.items():
        changed = pc.not_equal(Eraser([Erasure.of(name)]).array(other_names), other_names)
        sharing = np.unique(other_ids[changed.to_numpy(zero_copy_only=False)])
        if not len(sharing):
            words |= spellings(name)
            continue
        if not nodes.is_column(list(ids)).all():
            shared = sorted(nodes.full_names(sharing).to_pylist())
            raise RuleError(
                "identity",
                f"Erasing {name!r} would also rename {listing(shared)}.",
                "Name those too, or use --mode tombstone.",
            )
        erasure, namesakes = ledger.eraser.new(name, whole=True), np.union1d(namesakes, sharing)
        datasets = {*nodes.parent_ids.take(list(ids)).tolist(), *owners(ledger).take(list(ids)).tolist()}
        scoped += [replace(erasure, artifact_id=id_) for id_ in sorted(datasets)]

    own = {text.lower(): text for text in ledger.texts(_own_texts(ledger, assertion_ids)).to_pylist()}
    # An assertion's own text may also be the name of a node, in another case.
    taken = {name.lower() for name in (*holders, *words, *other_names.to_pylist())}
    texts = {text for lower, text in own.items() if lower not in taken}
    everywhere = [
        ledger.eraser.new(text, whole)
        for whole, group in ((True, texts), (False, words))
        for text in sorted(group, key=len, reverse=True)
        if text.strip() and not STAND_IN.fullmatch(text)
    ]
    return [*everywhere, *scoped], namesakes


def own_names(ledger: Ledger, nodes: Mask, prefixes: Collection[str]) -> set[str]:
    """The words by which other texts would mention these nodes."""
    return {name for _, name in _names(ledger, nodes, prefixes) if name.strip()}


def _names(ledger: Ledger, nodes: Mask, prefixes: Collection[str]) -> Iterator[tuple[int, str]]:
    """A table's own name, as SQL has it. Its catalog and schema are those of other tables too."""
    kinds = ledger.column(NODES, "kind")
    rows = np.flatnonzero(nodes.take(ledger.column(BINDINGS, "artifact_id")))
    for row in ledger.read(BINDINGS, rows).to_pylist():
        name, is_master = row["name"], row["scheme"] == BindingScheme.MASTER.name
        if is_master and name.isdigit():
            # A field's number says nothing, and would match every such number in any SQL.
            continue
        if kinds[row["artifact_id"]] in (NodeKind.COLUMN, NodeKind.PARTITION) and not is_master:
            yield row["artifact_id"], name
        elif row["namespace"] == "file" or ("/" in name and not _is_table(row["namespace"], name)):
            own = next((name[len(p) + 1 :] for p in prefixes if name.startswith(f"{p}.")), name)
            yield row["artifact_id"], own.rstrip("/").rpartition("/")[2]
        else:
            yield row["artifact_id"], name.rpartition(".")[2]


def _is_table(namespace: str | None, name: str) -> bool:
    """Whether a database holds it, where a slash is a character like any other.

    >>> [_is_table(namespace, "a/b") for namespace in ("duckdb", "postgres://db", "s3://lake")]
    [True, True, False]
    """
    found = address(namespace or "", name)
    return found.is_table if found else namespace in ("duckdb", "sqlite", "postgres", "adbc", "dbt")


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


def _subject(order: Order, namespace: str) -> str:
    """Always a minted identifier, since a system of record's may spell the name."""
    is_one_node = len(order.artifact_ids) == 1 and not order.assertion_ids
    return f"urn:pipewhy:{namespace}" + (f":{order.artifact_ids[0]}" if is_one_node else "")


def _require_authority(ledger: Ledger, nodes: Mask, role: str) -> None:
    accountable = sorted(set(stewards(ledger).take(np.flatnonzero(nodes))) - {None})
    if accountable and role not in accountable:
        raise RuleError(
            "authority",
            f"{listing(accountable)} is accountable for this lineage, and {role} is not.",
            "Have that role authorise it, and name it with --role.",
        )


def _overrides_retention(ledger: Ledger, nodes: Mask, trigger: DispositionTrigger, at_ns: int) -> bool:
    held = retained_until(ledger, np.flatnonzero(nodes), at_ns)
    if held and trigger is not DispositionTrigger.LAWFUL_ERASURE:
        longest = max(held.values(), key=lambda retained: retained.until)
        until = np.datetime_as_string(np.datetime64(longest.until, "us"), "s", "UTC")
        raise RuleError(
            "retention",
            f"The obligation {longest.obligation!r} keeps this lineage until {until}.",
            "Wait until then or, if the law demands it, use --trigger lawful-erasure.",
        )
    return bool(held)


def _holders(ledger: Ledger, artifact_ids: Positions, target_ids: Ids) -> Positions:
    """A copy outlives the job that made it, so edges that have ended count too; corrected ones do not."""
    was_true = ~np.isin(states(ledger), [AssertionState.RETRACTED, AssertionState.SUPERSEDED])
    owner = owners(ledger)
    starts = np.concatenate([owner.take(artifact_ids), owner.take(target_ids)])
    reached = related(ledger, was_true, starts, Direction.FORWARD)
    reached[owner.take(artifact_ids)] = False
    return np.flatnonzero(reached)


def _payloads(ledger: Ledger, nodes: Mask) -> Ids:
    disclosed = ledger.table(PAYLOADS)["disclosed_ids"]
    rows = pc.list_parent_indices(disclosed).to_numpy()[nodes.take(disclosed.flatten().to_numpy())]
    return np.asarray(ledger.column(PAYLOADS, "document_id").take(np.unique(rows)))
