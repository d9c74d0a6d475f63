"""Find the known node that a reference means. A master ID counts first, then a name in its namespace.

A bare name counts last. Nothing here adds to the ledger.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipewhy_arrow.ledger.governance.in_force import registered_namespaces
from pipewhy_arrow.ledger.identity.naming import address
from pipewhy_arrow.ledger.identity.places import Places
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import MasterId, Reference
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.ledger_codes import MatchRule, UnresolvedCause
from pipewhy_arrow.schema.tables.ledger import BINDINGS
from pipewhy_arrow.schema.tables.ledger_identity import STITCHES


@dataclass(frozen=True)
class Match:
    """What a reference finds among the known nodes. ``artifact_id`` is None if it finds no single one."""

    artifact_id: int | None
    rule: MatchRule = MatchRule.MINTED
    candidates: tuple[int, ...] = ()


class Identities:
    """Every name and master ID of the ledger's datasets. Building it costs one pass over them."""

    def __init__(self, ledger: Ledger, workspace: str = "") -> None:
        self.workspace = workspace
        self.nodes, self.canonical = Nodes(ledger), canonical_ids(ledger)
        self.registered = registered_namespaces(ledger)
        self.by_master: dict[MasterId, int] = {}
        self.masters: dict[tuple[int, str], MasterId] = {}
        self.by_pair: dict[tuple[str, str], Match] = {}
        scanned: dict[tuple[str, int], bool] = {}
        unscanned: dict[tuple[str, int], bool] = {}
        owners = ledger.column(BINDINGS, "artifact_id")
        is_named = (self.nodes.parent_ids == NULL_ID) & (self.nodes.kinds != NodeKind.SOURCE.value)
        for row in ledger.read(BINDINGS, np.flatnonzero(is_named.take(owners))).to_pylist():
            id_, name, is_alias = row["artifact_id"], row["name"], row["scheme"] == BindingScheme.ALIAS.name
            if name is None:
                continue
            if row["scheme"] == BindingScheme.MASTER.name:
                self.note_master(MasterId(row["namespace"], row["environment"], name), id_)
                continue
            self.note_pair(row["namespace"], name, id_, is_alias)
            (scanned if self.is_scanned(id_) else unscanned).setdefault((name, id_), is_alias)
        self._groups = [(list(g.items()), NameIndex([name for name, _ in g])) for g in (scanned, unscanned)]

    @cached_property
    def places(self) -> Places:
        return Places(self.nodes.ledger, self.nodes)

    def refresh(self) -> None:
        """Take in the nodes and stitches that the ledger has gained."""
        self.nodes, self.canonical = Nodes(self.nodes.ledger), canonical_ids(self.nodes.ledger)

    def note_master(self, master: MasterId, artifact_id: int) -> None:
        self.by_master[master], self.masters[artifact_id, master.issuer] = artifact_id, master

    def note_pair(self, namespace: str, name: str, artifact_id: int, is_alias: bool = False) -> None:
        named = MatchRule.REGISTERED_NAME if namespace in self.registered else MatchRule.UNREGISTERED_NAME
        self.by_pair[namespace, name] = Match(artifact_id, MatchRule.ALIAS if is_alias else named)

    def canonical_id(self, artifact_id: int) -> int:
        return int(self.canonical[artifact_id]) if artifact_id < len(self.canonical) else artifact_id

    def is_scanned(self, artifact_id: int) -> bool:
        """Whether a scan has seen this node, or one that is stitched to it."""
        return artifact_id < len(self.canonical) and bool(self.nodes.scanned[self.canonical[artifact_id]])

    def find(self, reference: Reference) -> Match:
        """The dataset of a reference, by the identity priority."""
        master = reference.master
        if master in self.by_master:
            return Match(self.by_master[master], MatchRule.MASTER_ID)
        if reference.namespace is None:
            found = self.by_name(reference.name, reference.exact_case)
            # Only a stitch joins a manifest's table to a server's, so that a later name can undo it.
            if master and (id_ := found.artifact_id) is not None and not self.is_scanned(id_):
                found = Match(None) if self.nodes.qualified[id_] else found
        else:
            found = self.by_pair.get((reference.namespace, reference.name), Match(None))
        if found.artifact_id is None:
            linked = (self.by_pair[pair] for pair in reference.aliases if pair in self.by_pair)
            found = next((replace(match, rule=MatchRule.ALIAS) for match in linked), found)
        # Its issuer calls that node something else, so the two only share a name. A scanned table
        # may have several IDs, as a dbt seed that is also a source does.
        if master and found.artifact_id is not None and not self.is_scanned(found.artifact_id):
            return Match(None) if (found.artifact_id, master.issuer) in self.masters else found
        return found

    def by_name(self, name: str, exact_case: bool = False, *, scanned_only: bool = False) -> Match:
        """The one node that has this name, or a name that ends so. Scanned tables come first."""
        for entries, index in self._groups[: 1 if scanned_only else 2]:
            hits = [entries[at] for at in index.matches(name, exact_case=exact_case)]
            ids = sorted({self.canonical_id(id_) for (_, id_), _ in hits})
            if len(ids) == 1:
                (spelled, id_), is_alias = min(hits, key=lambda hit: (hit[1], len(hit[0][0])))
                named = MatchRule.WHOLE_NAME if len(spelled) == len(name) else MatchRule.NAME_ENDING
                return Match(id_, MatchRule.ALIAS if is_alias else named)
            if ids:
                return Match(None, candidates=tuple(ids))
        return Match(None)

    def cause(self, reference: Reference, artifact_id: int) -> tuple[UnresolvedCause | None, tuple[int, ...]]:
        """Why a reference's dataset stands for a name alone, if it does, and the nodes that it could mean."""
        if reference.kind is not NodeKind.DATASET or self.is_scanned(artifact_id):
            return None, ()
        if reference.namespace is not None:
            place = address(reference.namespace, reference.name)
            there = {self.canonical_id(id_) for id_ in self.places.at(place)} if place else set()
            if len(there) > 1:
                return UnresolvedCause.AMBIGUOUS, tuple(sorted(there))
            governed = reference.master or reference.namespace in self.registered
            return (None if governed else UnresolvedCause.UNREGISTERED_NAMESPACE), ()
        if candidates := self.by_name(reference.name, reference.exact_case).candidates:
            return UnresolvedCause.AMBIGUOUS, candidates
        near = self.by_name(reference.name, scanned_only=True).artifact_id
        if near is not None and not self.nodes.name(near).endswith(reference.name):
            return UnresolvedCause.CASE_DIFFERS, (near,)
        return UnresolvedCause.NOT_SCANNED, () if near is None else (near,)


def unjudged(draft: Draft, known: Identities, pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The pairs that are apart, and that nobody has stitched before. Two scanned tables stay two."""
    ends = (draft.column(STITCHES, end).tolist() for end in ("artifact_id", "canonical_id"))
    judged = {frozenset(pair) for pair in zip(*ends, strict=True)}
    return [
        (one, other)
        for one, other in pairs
        if known.canonical_id(one) != known.canonical_id(other)
        and frozenset((one, other)) not in judged
        and not (known.is_scanned(one) and known.is_scanned(other))
    ]
