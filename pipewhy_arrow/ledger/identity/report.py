"""What the ledger can say of a node's identity, of names that found no node, and of a reversed stitch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.exchange.documents import master_identifier
from pipewhy_arrow.ledger.identity.lookup import Identities, Match
from pipewhy_arrow.ledger.identity.resolve import NO_NAMESPACE
from pipewhy_arrow.ledger.identity.stitching import canonical_ids, holding
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.ledger.states import active
from pipewhy_arrow.schema.codes import NULL_ID, NodeKind
from pipewhy_arrow.schema.errors import NotFoundError, RuleError
from pipewhy_arrow.schema.ledger_codes import CONFIDENCE_OF, MatchRule, NodeLevel, UnresolvedCause
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_identity import IDENTITIES, NODE_DETAILS, UNSTITCHES


def unresolved(ledger: Ledger, workspace: str) -> pa.RecordBatch:
    """The datasets and columns that assertions in force name, and that stand for a name alone."""
    known, held = Identities(ledger), active(ledger)
    nodes = known.nodes
    ends = np.concatenate([ledger.column(ASSERTIONS, end)[held] for end in ("source_id", "target_id")])
    ids = np.unique(known.canonical.take(ends))
    ids = ids[~nodes.scanned.take(ids)]
    owners = known.canonical.take(np.where(nodes.is_column(ids), nodes.parent_ids.take(ids), ids))
    ids = np.unique(np.where(nodes.scanned.take(owners), ids, owners))
    masters = {id_: master for (id_, _), master in known.masters.items()}
    matches = []
    for id_ in nodes.by_name(ids, nodes.kinds).tolist():
        namespace = ledger.text(int(nodes.namespace_ids[id_])) if nodes.qualified[id_] else None
        reference = Reference(
            nodes.name(id_), NodeKind(nodes.kinds[id_]), masters.get(id_), namespace=namespace
        )
        matches.append((reference, Match(id_, MatchRule.MASTER_ID if id_ in masters else MatchRule.MINTED)))
    rows = identities(ledger, known, workspace, matches)
    return rows.filter(rows["cause"].is_valid())


def identities(
    ledger: Ledger, known: Identities, workspace: str, matches: Sequence[tuple[Reference, Match]]
) -> pa.RecordBatch:
    """A row for each reference. One that found no node has only its name, its cause and its candidates."""
    nodes = known.nodes
    full_names = nodes.full_names(np.arange(len(nodes.kinds)))
    others: dict[int, set[str]] = defaultdict(set)
    for (_, name), match in known.by_pair.items():
        others[known.canonical_id(match.artifact_id or 0)].add(name)
    for id_ in np.flatnonzero(known.canonical != np.arange(len(nodes.kinds))).tolist():
        others[known.canonical_id(id_)].add(full_names[id_].as_py() or "")
    masters = {known.canonical_id(id_): master.value for (id_, _), master in known.masters.items()}
    rows = []
    for reference, match in matches:
        cause: UnresolvedCause | None
        row: dict[str, Any]
        if match.artifact_id is None:
            cause, candidates = UnresolvedCause.NOT_SCANNED, match.candidates
            if candidates or reference.column:
                cause = UnresolvedCause.AMBIGUOUS if candidates else UnresolvedCause.NO_SUCH_COLUMN
            elif reference.namespace is not None and reference.namespace not in known.registered:
                cause = UnresolvedCause.UNREGISTERED_NAMESPACE
            name = ".".join(filter(None, (reference.name, reference.column)))
            row = {"name": name, "namespace": reference.namespace, "also_named": []}
        else:
            id_ = known.canonical_id(match.artifact_id)
            cause, candidates = _cause(known, reference, id_)
            name, namespace = full_names[id_].as_py() or "", ledger.text(int(nodes.namespace_ids[id_]))
            row = {
                "artifact_id": id_,
                "name": name,
                "namespace": None if namespace == NO_NAMESPACE else namespace,
                "master_id": masters.get(id_) or f"urn:pipewhy:{workspace}:{id_}",
                "rule": match.rule,
                "confidence": CONFIDENCE_OF[match.rule],
                "also_named": sorted(others[id_] - {name}),
            }
        rows.append(
            row | {"cause": cause, "candidates": sorted(full_names[id_].as_py() or "" for id_ in candidates)}
        )
    return IDENTITIES.from_rows(rows)


def describe_node(
    draft: Draft, workspace: str, artifact_id: int, stated: Mapping[str, Any], at_ns: int
) -> int:
    """Lay ``stated`` over a node's last description, and return the row. No change adds nothing.

    A column takes its dataset's master ID, level and reference.
    """
    nodes, canonical = Nodes(draft), canonical_ids(draft)
    parent = int(nodes.parent_ids[artifact_id])
    owner = artifact_id if parent == NULL_ID else int(canonical[parent])
    described = canonical.take(draft.column(NODE_DETAILS, "artifact_id"))
    last, of_owner = (_last(draft, described == id_) for id_ in (artifact_id, owner))
    master = stated.get("master_id") or master_identifier(draft, workspace, owner)
    own_record = of_owner.get("dataset_ref") != of_owner.get("master_id")
    row = {
        **last,
        "artifact_id": artifact_id,
        "name": nodes.name(artifact_id),
        "master_id": master,
        "level": of_owner.get(
            "level", NodeLevel.MATERIALISATION if nodes.scanned[owner] else NodeLevel.UNKNOWN
        ),
        "dataset_ref": of_owner["dataset_ref"] if own_record else master,
        **stated,
    }
    if row.get("member_ids") and not row.get("collection"):
        raise RuleError("cardinality", "Only a collection has members.", "Give its kind with --collection.")
    return int(
        last["detail_id"]
        if row == last
        else draft.add(NODE_DETAILS, [row | {"described_at": at_ns // 1000}])[0]
    )


def _last(ledger: Ledger, among: Mask) -> dict[str, Any]:
    rows = ledger.read(NODE_DETAILS, np.flatnonzero(among)[-1:]).to_pylist()
    return dict(rows[0]) if rows else {}


def _cause(
    known: Identities, reference: Reference, id_: int
) -> tuple[UnresolvedCause | None, tuple[int, ...]]:
    if not known.nodes.is_column([id_])[0]:
        return known.cause(reference, id_)
    if known.is_scanned(id_):
        return None, ()
    owner = int(known.nodes.parent_ids[id_])
    return (UnresolvedCause.NO_SUCH_COLUMN, ()) if known.is_scanned(owner) else known.cause(reference, owner)


def unstitch(draft: Draft, stitch_id: int, reason: str | None, at_ns: int) -> int:
    """Returns the reversal's ID. Its orphans had an edge only through the stitch."""
    holds = holding(draft)
    if not isinstance(stitch_id, int) or not 0 <= stitch_id < len(holds):
        raise NotFoundError(f"There is no stitch {stitch_id}.", 'List them with: pipewhy sql "FROM stitches"')
    if not holds[stitch_id]:
        raise RuleError(
            "state", f"Stitch {stitch_id} was already reversed.", "Stitch the two again if that was wrong."
        )
    row = {"stitch_id": stitch_id, "reason": reason, "unstitched_at": at_ns // 1000}
    trial = Draft(draft)
    trial.add(UNSTITCHES, [row])
    before, after = canonical_ids(draft), canonical_ids(trial)

    held = np.flatnonzero(active(draft))
    ends = np.stack([draft.column(ASSERTIONS, end).take(held) for end in ("source_id", "target_id")])
    moved = held[(before.take(ends) != after.take(ends)).any(axis=0)]
    orphans = np.isin(before, before.take(ends)) & ~np.isin(after, after.take(ends))
    found = {"assertion_ids": moved.tolist(), "orphan_ids": np.unique(after[orphans]).tolist()}
    return int(draft.add(UNSTITCHES, [row | found])[0])
