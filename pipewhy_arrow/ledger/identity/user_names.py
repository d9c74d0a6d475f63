"""The node that a person means, by a master ID or by any name that the ledger has for it."""

import re
from dataclasses import replace
from typing import Final

import numpy as np

from pipewhy_arrow.ledger.identity.lookup import Identities, Match
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.schema.arguments import require_text
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.errors import NotFoundError, RuleError
from pipewhy_arrow.schema.ledger_codes import MatchRule
from pipewhy_arrow.schema.tables.ledger import BINDINGS
from pipewhy_arrow.schema.tables.ledger_identity import NODE_DETAILS
from pipewhy_arrow.schema.text import listing

DECLARED: Final = "declared"
"""The issuer of a master ID that a person gave."""


def look_up(known: Identities, text: str, namespace: str | None = None) -> tuple[Reference, Match]:
    """What a person's text means: a master ID, a dataset's name, or ``dataset.column``.

    A field ID may stand for the column's name.
    """
    reference = Reference(text, namespace=namespace)
    mastered = [id_ for master, id_ in known.by_master.items() if master.value == text and namespace is None]
    if ids := sorted({known.canonical_id(id_) for id_ in mastered}):
        return reference, Match(mastered[0], MatchRule.MASTER_ID) if len(ids) == 1 else Match(
            None, candidates=tuple(ids)
        )
    minted = re.fullmatch(rf"urn:pipewhy:{re.escape(known.workspace)}:([0-9]+)", text)
    if minted and int(minted[1]) < len(known.canonical):
        return reference, Match(int(minted[1]), MatchRule.MASTER_ID)
    match = known.find(reference)
    if match.artifact_id is not None or match.candidates:
        return reference, match
    for at in reversed([at for at, sign in enumerate(text) if sign == "."]):
        owner = known.find(Reference(text[:at], namespace=namespace))
        if owner.artifact_id is not None and text[at + 1 :].strip():
            column = text[at + 1 :]
            found = column_named(known, owner.artifact_id, column)
            if found is None and len(ids := columns_with_id(known, column, owner.artifact_id)) == 1:
                found, owner = ids[0], Match(None, MatchRule.MASTER_ID)
            return Reference(text[:at], namespace=namespace, column=column), replace(owner, artifact_id=found)
    return reference, match


def look_up_any(known: Identities, text: str, namespace: str | None) -> tuple[Reference, Match]:
    """As ``look_up``, and then as a bare field ID, which several tables may use."""
    reference, match = look_up(known, text, namespace)
    if match.artifact_id is not None or match.candidates or namespace is not None:
        return reference, match
    ids = columns_with_id(known, text)
    return reference, Match(ids[0], MatchRule.MASTER_ID) if len(ids) == 1 else Match(
        None, candidates=tuple(ids)
    )


def columns_with_id(known: Identities, field_id: str, dataset: int | None = None) -> list[int]:
    """The canonical columns that have a field ID, from their table's format or as last described."""
    ledger, nodes = known.nodes.ledger, known.nodes
    wanted = ledger.text_id(field_id)
    if wanted == NULL_ID:
        return []
    issued = ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    issued &= ledger.column(BINDINGS, "namespace_id") != ledger.text_id(DECLARED)
    issued &= ledger.column(BINDINGS, "name_id") == wanted
    described = known.canonical.take(ledger.column(NODE_DETAILS, "artifact_id")).tolist()
    last = dict(zip(described, ledger.table(NODE_DETAILS)["field_id_id"].to_pylist(), strict=True))
    ids = {id_ for id_, own in last.items() if own == wanted}
    ids.update(known.canonical.take(ledger.column(BINDINGS, "artifact_id")[issued]).tolist())
    return [
        id_
        for id_ in sorted(ids)
        if nodes.kinds[id_] == NodeKind.COLUMN.value
        and (dataset is None or known.canonical_id(int(nodes.parent_ids[id_])) == known.canonical_id(dataset))
    ]


def column_named(known: Identities, dataset: int, name: str) -> int | None:
    nodes = known.nodes
    ids = np.flatnonzero(nodes.kinds == NodeKind.COLUMN.value)
    home = known.canonical_id(dataset)
    ids = ids[known.canonical.take(nodes.parent_ids.take(ids)) == home]
    ids = ids.take(np.argsort(nodes.parent_ids.take(ids) != home, kind="stable"))
    names = dict(zip(ids.tolist(), nodes.names(ids).fill_null("").to_pylist(), strict=True))
    found = [id_ for id_, own in names.items() if own == name]
    found = found or [id_ for id_, own in names.items() if own.casefold() == name.casefold()]
    return found[0] if len({names[id_] for id_ in found}) == 1 else None


def node_named(known: Identities, text: str) -> int:
    """The very node that bears a name, whatever it is stitched to."""
    require_text("A node's name", text)
    _, match = look_up(known, text)
    if match.artifact_id is not None:
        return match.artifact_id
    if match.candidates:
        names = listing([f"{known.nodes.name(id_)} (node {id_})" for id_ in match.candidates])
        hint = "Give more of the name, or its master ID from `pipewhy lineage resolve NAME --namespace NS`."
        raise NotFoundError(f"{text!r} could be any of {names}.", hint)
    nearest = NameIndex([name for _, name in known.by_pair]).suggestion(text)
    raise NotFoundError(f"Nothing is named {text!r}.", nearest)


def dataset_named(known: Identities, text: str) -> int:
    id_ = node_named(known, text)
    if known.nodes.parent_ids[id_] != NULL_ID:
        raise RuleError("typing", f"{text} is not a dataset.", "Name a dataset.")
    return id_
