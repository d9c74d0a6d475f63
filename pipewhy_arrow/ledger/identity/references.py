"""Resolve references that come with no scan: from a person, or from an imported file.

What ``Identities`` does not find gets a new node, whose ID is the minted one.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import astuple, replace
from functools import cache
from typing import Any, Final

import numpy as np

from pipewhy_arrow.kernels.rows import find_rows, first_equal
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.identity.conventions import join_columns, join_datasets
from pipewhy_arrow.ledger.identity.lookup import Identities, Match, unjudged
from pipewhy_arrow.ledger.identity.resolve import NO_NAMESPACE, Resolution
from pipewhy_arrow.ledger.identity.stitching import stitch
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Binding, Nodes, add_bindings, bind
from pipewhy_arrow.ledger.payload import MasterId, Reference
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.ledger_codes import CONFIDENCE_OF, MatchRule, UnresolvedCause
from pipewhy_arrow.schema.tables.ledger import NODES
from pipewhy_arrow.schema.tables.ledger_identity import RESOLUTIONS, STITCHES

_OUTCOME: Final = ("artifact_id", "namespace_id", "name_id", "column_name_id")


def resolve_references(draft: Draft, references: Sequence[Reference], at_ns: int) -> list[Resolution]:
    """The node of each reference, in order, with the evidence recorded. A repeat adds nothing.

    A reference with a ``column`` resolves to that column. The IDs are as asserted: ``canonical_ids``
    maps them on read. One name in two namespaces is two nodes, unless a master ID, an alias, a
    stitch or a naming convention joins them. An ambiguous name gets a node of its own. The cost is
    linear in the references and the ledger's datasets, so call it once for a whole import.
    """
    if draft.eraser:
        references = [_erased(reference, draft.eraser) for reference in references]
    distinct = list(dict.fromkeys(references))
    for reference in distinct:
        if not all(
            part.strip()
            for part in (reference.name, reference.namespace, reference.column)
            if part is not None
        ):
            raise RuleError("identity", "A node's name, namespace or column is empty.", "Name it.")
    tables = {ref: replace(ref, column=None) if ref.column else ref for ref in distinct}
    known, node_count = Identities(draft), draft.table(NODES).num_rows
    datasets = _datasets(draft, known, list(dict.fromkeys(tables.values())), at_ns)
    resolved = {reference: datasets[table] for reference, table in tables.items()}
    if draft.eraser.scopes:
        within = cache(lambda found: draft.eraser.within(known.canonical_id(found.artifact_id)))
        erased = {r: replace(r, column=r.column and within(found)(r.column)) for r, found in resolved.items()}
        references, resolved = [erased[r] for r in references], {erased[r]: resolved[r] for r in resolved}
    resolved |= _columns(draft, known, {ref: found for ref, found in resolved.items() if ref.column})
    if draft.table(NODES).num_rows > node_count:
        join_columns(draft, at_ns)
    record_resolutions(draft, resolved, at_ns)
    return [resolved[reference] for reference in references]


def join_named(draft: Draft, listed: Container[int], at_ns: int) -> None:
    """Stitch each name that was resolved before its table was scanned, once it means only that table.

    Of several, only those count that this scan ``listed``.
    A node that was ever stitched to a scanned one is left alone, so an unstitch lasts.
    """
    if not draft.table(RESOLUTIONS).num_rows:
        return
    nodes, ids = Nodes(draft), draft.column(RESOLUTIONS, "artifact_id")
    ones, others = draft.column(STITCHES, "artifact_id"), draft.column(STITCHES, "canonical_id")
    ids = np.where(nodes.is_column(ids), nodes.parent_ids.take(ids), ids)
    waiting = ~nodes.scanned.take(ids) & ~np.isin(ids, ones[nodes.scanned.take(others)])
    waiting &= nodes.kinds.take(ids) == NodeKind.DATASET.value
    if not waiting.any():
        return
    known = Identities(draft)
    joined: dict[int, Match] = {}
    rows = draft.read(RESOLUTIONS, np.flatnonzero(waiting)).to_pylist()
    for id_, row in zip(ids[waiting].tolist(), rows, strict=True):
        if row["name"] is None:
            continue
        if row["namespace"] is None:
            found = known.by_name(row["name"], row["exact_case"], scanned_only=True)
            if len(left := [other for other in found.candidates if other in listed]) == 1:
                found = Match(left[0], MatchRule.NAME_ENDING)
        else:
            found = known.by_pair.get((row["namespace"], row["name"]), Match(None))
        other = found.artifact_id
        if (
            other is not None
            and known.is_scanned(other)
            and known.canonical_id(other) != known.canonical_id(id_)
        ):
            joined.setdefault(id_, replace(found, artifact_id=known.canonical_id(other)))
    for rule in dict.fromkeys(match.rule for match in joined.values()):
        pairs = [
            (id_, m.artifact_id) for id_, m in joined.items() if m.rule is rule and m.artifact_id is not None
        ]
        stitch(draft, pairs, rule, at_ns)


def _datasets(
    draft: Draft, known: Identities, references: Sequence[Reference], at_ns: int
) -> dict[Reference, Resolution]:
    first_id = draft.table(NODES).num_rows
    kinds: list[NodeKind] = []
    bindings: list[Binding] = []
    linked: dict[tuple[int, int], None] = {}
    minted: dict[str, int] = {}
    found: dict[Reference, tuple[int, MatchRule]] = {}
    for ref in references:
        match, spelling = known.find(ref), ref.name if ref.exact_case else ref.name.casefold()
        id_ = match.artifact_id
        if id_ is None and ref.namespace is None and not ref.master:
            own = known.by_pair.get((NO_NAMESPACE, ref.name))
            id_ = own.artifact_id if own else minted.get(spelling)
        if id_ is None:
            id_ = first_id + len(kinds)
            kinds.append(ref.kind)
            scheme = BindingScheme.QUALIFIED if ref.namespace else BindingScheme.REFERENCED
            bindings.append((id_, scheme, ref.namespace or NO_NAMESPACE, None, ref.name))
            known.note_pair(ref.namespace or NO_NAMESPACE, ref.name, id_)
            if ref.namespace is None:
                minted[spelling] = id_
        if master := ref.master:
            bindings.append((id_, BindingScheme.MASTER, master.issuer, master.environment, master.value))
            known.note_master(master, id_)
        own_pair = [(ref.namespace, ref.name)] if ref.namespace else []
        for namespace, name in [*own_pair, *ref.aliases]:
            other = known.by_pair.get((namespace, name))
            if other is None or other.artifact_id is None:
                bindings.append((id_, BindingScheme.ALIAS, namespace, None, name))
                known.note_pair(namespace, name, id_, is_alias=True)
            elif (namespace, name) in ref.aliases:
                linked[other.artifact_id, id_] = None
        found[ref] = id_, match.rule
    draft.append(NODES, len(kinds), kind=np.array(kinds, np.uint8), parent_id=NULL_ID)
    add_bindings(draft, bindings)
    stitch(draft, unjudged(draft, known, linked), MatchRule.ALIAS, at_ns)
    if bindings:
        join_datasets(draft, at_ns)
        known.refresh()

    namespaces = draft.texts(Nodes(draft).namespace_ids.take([id_ for id_, _ in found.values()])).to_pylist()
    resolved = {}
    for (ref, (id_, rule)), namespace in zip(found.items(), namespaces, strict=True):
        cause, candidates = known.cause(ref, id_)
        names = sorted(map(known.nodes.name, candidates)) if cause is UnresolvedCause.AMBIGUOUS else []
        resolved[ref] = Resolution(
            id_, ref.namespace or namespace or NO_NAMESPACE, cause is None, " or ".join(names), rule, cause
        )
    return resolved


def _columns(
    draft: Draft, known: Identities, owners: dict[Reference, Resolution]
) -> dict[Reference, Resolution]:
    """A column is matched as spelled, and then in any case if that leaves only one."""
    if not owners:
        return {}
    nodes = known.nodes
    parents = np.array([owner.artifact_id for owner in owners.values()], np.uint64)
    wanted = np.array([known.canonical_id(id_) for id_ in parents.tolist()], np.uint64)
    ids = np.flatnonzero(
        (nodes.kinds == NodeKind.COLUMN.value) & nodes.scanned & np.isin(nodes.parent_ids, wanted)
    )
    scanned: dict[tuple[int, str], list[str]] = defaultdict(list)
    for parent, name in zip(nodes.parent_ids.take(ids).tolist(), nodes.names(ids).to_pylist(), strict=True):
        scanned[parent, (name or "").casefold()].append(name)

    names, missing = [], []
    for ref, parent in zip(owners, wanted.tolist(), strict=True):
        column = ref.column or ""
        near = scanned.get((parent, column.casefold()), [])
        names.append(near[0] if len(near) == 1 and not ref.exact_case else column)
        missing.append(names[-1] not in near and known.is_scanned(parent))
    namespaces = Nodes(draft).namespace_ids.take(parents)
    found = bind(draft, NodeKind.COLUMN, BindingScheme.REFERENCED, draft.intern(names), namespaces, parents)
    return {
        ref: replace(owner, artifact_id=id_, known=False, cause=UnresolvedCause.NO_SUCH_COLUMN)
        if absent
        else replace(owner, artifact_id=id_)
        for (ref, owner), id_, absent in zip(owners.items(), found.tolist(), missing, strict=True)
    }


def record_resolutions(draft: Draft, resolved: dict[Reference, Resolution], at_ns: int) -> None:
    """Keep the evidence of each outcome that the ledger does not have yet."""
    outcomes = [
        np.array([found.artifact_id for found in resolved.values()], np.uint64),
        *(draft.intern([getattr(ref, part) for ref in resolved]) for part in ("namespace", "name", "column")),
    ]
    table = draft.table(RESOLUTIONS)
    stored = [table[name].fill_null(np.uint64(NULL_ID)).to_numpy() for name in _OUTCOME]
    new = (find_rows(stored, outcomes) < 0) & (first_equal(outcomes) == np.arange(len(resolved)))
    rows = [
        {
            "artifact_id": found.artifact_id,
            "namespace": ref.namespace,
            "name": ref.name,
            "column_name": ref.column,
            "exact_case": ref.exact_case,
            "rule": found.rule,
            "confidence": CONFIDENCE_OF[found.rule],
            "cause": found.cause,
            "resolved_at": at_ns // 1000,
        }
        for (ref, found), is_new in zip(resolved.items(), new.tolist(), strict=True)
        if is_new
    ]
    if rows:
        draft.add(RESOLUTIONS, rows)


def _erased(reference: Reference, erase: Eraser) -> Reference:
    """The reference as the ledger would spell it, so that an erased name still finds its node."""
    master = reference.master and MasterId(*(part and erase(part) for part in astuple(reference.master)))
    texts = {name: getattr(reference, name) for name in ("name", "namespace", "column")}
    erased: dict[str, Any] = {name: erase(text) for name, text in texts.items() if text}
    aliases = tuple((erase(namespace), erase(name)) for namespace, name in reference.aliases)
    return replace(reference, master=master, aliases=aliases, **erased)
