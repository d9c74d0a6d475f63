"""``pipewhy lineage resolve``, and the commands that say which names are one node.

``describe --field-id`` gives a column an ID that no other column of its table may have. ``resolve`` finds
the column by ``TABLE.ID``, or by the bare ID if only one table uses it. So it does for a lake table's field
IDs.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.ledger.identity.conventions import join_columns, join_datasets
from pipewhy_arrow.ledger.identity.lookup import Identities
from pipewhy_arrow.ledger.identity.misses import record_miss
from pipewhy_arrow.ledger.identity.references import record_resolutions, resolve_references
from pipewhy_arrow.ledger.identity.report import describe_node, identities, unresolved, unstitch
from pipewhy_arrow.ledger.identity.resolve import NO_NAMESPACE, Resolution
from pipewhy_arrow.ledger.identity.stitching import holding, stitch
from pipewhy_arrow.ledger.identity.user_names import (
    DECLARED,
    column_named,
    columns_with_id,
    dataset_named,
    look_up,
    look_up_any,
    node_named,
)
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes, add_bindings, bind
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.schema.arguments import named_code, require_text
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind, ReadState
from pipewhy_arrow.schema.errors import InvalidInputError, RuleError
from pipewhy_arrow.schema.ledger_codes import CollectionKind, MatchRule, NodeLevel, NodeRelation
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, with_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.secrets import mask_name
from pipewhy_arrow.schema.tables.ledger_identity import NODE_DETAILS, STITCHES, UNSTITCHES
from pipewhy_arrow.schema.text import listing


def resolve(root: Path, name: str | None, namespace: str | None) -> Answer:
    """Find a name's node and record the evidence. With no name, list what is unresolved.

    A name that finds nothing is answered with its cause, and gets no node: only an assertion mints one.
    """
    if name is None:
        if namespace is not None:
            raise InvalidInputError("A namespace was given with no name.", "Give the name too.")
        opened = read_ledger(root)
        return Answer(unresolved(opened.ledger, opened.namespace))
    require_text("The name", name)
    name, namespace = mask_name(name), namespace and mask_name(namespace)
    with edit_ledger(root) as edit:
        draft, known = edit.ledger, Identities(edit.ledger, edit.namespace)
        reference, match = look_up_any(known, name, namespace)
        if match.artifact_id is None:
            record_miss(draft, name, namespace, edit.now_ns)
        else:
            if match.rule is MatchRule.MASTER_ID:
                record_resolutions(
                    draft, {reference: Resolution(match.artifact_id, "", rule=match.rule)}, edit.now_ns
                )
            else:
                resolve_references(draft, [reference], edit.now_ns)
            describe_node(draft, edit.namespace, known.canonical_id(match.artifact_id), {}, edit.now_ns)
        return Answer(identities(draft, known, edit.namespace, [(reference, match)]))


def alias(root: Path, node: str, name: str, namespace: str | None) -> Answer:
    """Give a dataset another name. A node that only stood for that name is stitched to it."""
    require_text("The alias", name)
    name, namespace = mask_name(name), namespace and mask_name(namespace)
    with edit_ledger(root) as edit:
        draft, known = edit.ledger, Identities(edit.ledger, edit.namespace)
        id_ = known.canonical_id(dataset_named(known, node))
        reference = Reference(name, namespace=namespace)
        taken = known.find(reference).artifact_id
        if taken is not None and known.canonical_id(taken) != id_:
            if known.is_scanned(taken):
                message = f"{name!r} already means the table {known.nodes.name(known.canonical_id(taken))}."
                raise RuleError("uniqueness", message, "Choose another alias.")
            stitch(draft, [(taken, id_)], MatchRule.ALIAS, edit.now_ns)
        else:
            add_bindings(draft, [(id_, BindingScheme.ALIAS, namespace or NO_NAMESPACE, None, name)])
        join_datasets(draft, edit.now_ns)
        join_columns(draft, edit.now_ns)
        known = Identities(draft)
        return Answer(identities(draft, known, edit.namespace, [(reference, known.find(reference))]))


def rename(root: Path, old: str, new: str, reason: str | None) -> Answer:
    """Declare that a table or a column has a new name, whether or not a scan has seen that name yet."""
    require_text("The new name", new)
    new = mask_name(new)
    with edit_ledger(root) as edit:
        draft, known = edit.ledger, Identities(edit.ledger, edit.namespace)
        id_ = node_named(known, old)
        if known.nodes.is_column([id_])[0]:
            other = _new_column(draft, known, id_, new)
        else:
            other = _new_table(draft, known, id_, new, edit.now_ns)
        if other == id_:
            raise RuleError("identity", f"{old} is already named {new}.", "Give its old name first.")
        again = known.canonical_id(id_) == known.canonical_id(other)
        earlier = _between(draft, id_, other)
        if not (again and earlier and draft.row(STITCHES, earlier[-1])["canonical_id"] == other):
            stitch(draft, [(id_, other)], MatchRule.RENAME, edit.now_ns, reason=reason)
        return _stitch_rows(draft, _between(draft, id_, other)[-1:])


def stitch_nodes(root: Path, node: str, other: str, relation: str, reason: str | None) -> Answer:
    """Relate two nodes. Saying the same again adds nothing."""
    require_text("relation", relation)
    code = named_code("relation", relation, NodeRelation)
    with edit_ledger(root) as edit:
        draft, known = edit.ledger, Identities(edit.ledger, edit.namespace)
        ids = node_named(known, node), node_named(known, other)
        if ids[0] == ids[1]:
            raise RuleError("impossibility", f"{node} and {other} are one node.", "Name two.")
        if known.nodes.kinds[ids[0]] != known.nodes.kinds[ids[1]]:
            raise RuleError(
                "typing", f"{node} and {other} are not of one kind.", "Name two tables or two columns."
            )
        sides = {known.canonical_id(id_) for id_ in ids}
        if code is NodeRelation.SAME and len(sides) == 2:
            seen = edit.scanned.observations.columns
            if sides <= set(seen["artifact_id"][seen["state"] != ReadState.ABSENT.value].tolist()):
                raise RuleError(
                    "impossibility",
                    f"The last scan found both {node} and {other}, so they are not the same.",
                    "Use --relation alternate, or `pipewhy lineage rename` if one was left behind.",
                )
            owners = {known.canonical_id(int(p)) for p in known.nodes.parent_ids.take(ids) if p != NULL_ID}
            if len(owners) == 2:
                raise RuleError("typing", f"{node} and {other} are in two datasets.", "Stitch those first.")
        same = [at for at in _between(draft, *ids) if draft.row(STITCHES, at)["relation"] == code]
        if not same:
            stitch(draft, [ids], MatchRule.DECLARED, edit.now_ns, code, reason)
        return _stitch_rows(draft, same or _between(draft, *ids)[-1:])


def unstitch_nodes(root: Path, stitch_id: int, reason: str | None) -> Answer:
    with edit_ledger(root) as edit:
        draft = edit.ledger
        rows = draft.read(UNSTITCHES, [unstitch(draft, stitch_id, reason, edit.now_ns)])
        orphans = Nodes(draft).full_names(rows["orphan_ids"].flatten().to_numpy()).drop_null().to_pylist()
        notes = (
            [Limitation(LimitationCode.ORPHANS, f"Left with no lineage: {listing(orphans)}.")]
            if orphans
            else []
        )
        return Answer(with_metadata(rows, "unstitches", {}, notes))


def describe(root: Path, node: str, members: Sequence[str], given: Mapping[str, str | None]) -> Answer:
    """Add to what is known of a node. What is not given stays as it was."""
    stated: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name, value in stated.items():
        require_text(name, value)
    for name, codes in (("level", NodeLevel), ("collection", CollectionKind)):
        if name in stated:
            stated[name] = named_code(name, stated[name], codes)
    with edit_ledger(root) as edit:
        draft, known = edit.ledger, Identities(edit.ledger, edit.namespace)
        id_ = known.canonical_id(node_named(known, node))
        if members:
            stated["member_ids"] = sorted(
                {known.canonical_id(dataset_named(known, member)) for member in members}
            )
            if id_ in stated["member_ids"]:
                raise RuleError("impossibility", f"{node} cannot be a member of itself.", "Leave it out.")
        is_column = known.nodes.is_column([id_])[0]
        if wrong := sorted(name for name in stated if name.startswith("field_") != is_column):
            kind = "column" if is_column else "dataset"
            raise RuleError("typing", f"{node} is a {kind}, which has no {wrong[0]}.", "Leave that out.")
        if value := stated.get("master_id") or stated.get("field_id"):
            owners = {
                known.canonical_id(of) for master, of in known.by_master.items() if master.value == value
            }
            if not is_column and owners - {id_}:
                message = f"{value!r} already identifies {known.nodes.name(min(owners - {id_}))}."
                raise RuleError("uniqueness", message, "If the two are the same, stitch them.")
            if is_column and (
                others := {*columns_with_id(known, value, int(known.nodes.parent_ids[id_]))} - {id_}
            ):
                message = f"In this table, {value!r} is the field ID of {known.nodes.name(min(others))}."
                raise RuleError("uniqueness", message, "If the column was renamed, use `lineage rename`.")
            add_bindings(draft, [(id_, BindingScheme.MASTER, DECLARED, "", value)])
        row = describe_node(draft, edit.namespace, id_, stated, edit.now_ns)
        return Answer(with_metadata(draft.read(NODE_DETAILS, [row]), "node_details", {}, ()))


def _new_table(draft: Draft, known: Identities, id_: int, new: str, at_ns: int) -> int:
    """A short new name stays in the old one's schema, unless a scan has it only elsewhere."""
    old = known.nodes.name(id_)
    if known.nodes.qualified[id_]:
        namespace = draft.text(int(known.nodes.namespace_ids[id_]))
        return resolve_references(draft, [Reference(new, namespace=namespace)], at_ns)[0].artifact_id
    whole = ".".join([*old.split(".")[: -len(new.split("."))], new])
    for name in (whole, new):
        if (found := known.by_name(name).artifact_id) is not None:
            return found
    return resolve_references(draft, [Reference(whole)], at_ns)[0].artifact_id


def _new_column(draft: Draft, known: Identities, id_: int, new: str) -> int:
    """The new name may come after its table's, as the old one does."""
    owner = known.canonical_id(int(known.nodes.parent_ids[id_]))
    reference, _ = look_up(known, new)
    if reference.column and column_named(known, owner, new) is None:
        if known.canonical_id(node_named(known, reference.name)) != owner:
            raise RuleError("typing", f"{new} is in another dataset.", "Give the column's new name alone.")
        new = reference.column
    found = column_named(known, owner, new)
    if found is not None and (found != id_ or known.nodes.name(id_) == new):
        return found
    parents = np.array([owner], np.uint64)
    namespaces = known.nodes.namespace_ids.take(parents)
    return int(
        bind(draft, NodeKind.COLUMN, BindingScheme.REFERENCED, draft.intern([new]), namespaces, parents)[0]
    )


def _between(ledger: Ledger, one: int, other: int) -> list[int]:
    """The stitches that hold between two nodes, either way round."""
    ones, others = ledger.column(STITCHES, "artifact_id"), ledger.column(STITCHES, "canonical_id")
    linked = ((ones == one) & (others == other)) | ((ones == other) & (others == one))
    return list(np.flatnonzero(linked & holding(ledger)).tolist())


def _stitch_rows(ledger: Ledger, stitch_ids: Sequence[int]) -> Answer:
    rows, nodes = ledger.read(STITCHES, stitch_ids), Nodes(ledger)
    for at, (title, end) in enumerate((("node", "artifact_id"), ("other", "canonical_id")), 1):
        rows = rows.add_column(at, title, nodes.full_names(rows[end].to_numpy()))
    shown = rows.select(["stitch_id", "node", "other", "relation", "rule", "confidence", "reason"])
    return Answer(with_metadata(shown, "stitches", {}, ()))
