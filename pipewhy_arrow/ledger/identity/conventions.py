"""Stitch the nodes that naming conventions make one, in whatever order their names arrived.

Each such stitch is reversed once a later name puts it in doubt. One that a person reversed stays so.

A dbt table is the scanned table of its name. If there is none, it is the table of that whole name in the
events, as long as only one server has it. A column is matched in any case, if that leaves only one.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.identity.naming import Address, address
from pipewhy_arrow.ledger.identity.places import Places
from pipewhy_arrow.ledger.identity.report import unstitch
from pipewhy_arrow.ledger.identity.stitching import canonical_ids, holding, stitch
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import BindingScheme, NodeKind
from pipewhy_arrow.schema.ledger_codes import MatchRule
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import BINDINGS
from pipewhy_arrow.schema.tables.ledger_identity import STITCHES, UNSTITCHES
from pipewhy_arrow.schema.text import counted

_IN_DOUBT: Final = "The naming conventions no longer make these two one."
_TOLD: Final = 5

_Pair = tuple[int, int]


@dataclass(frozen=True)
class _Named:
    artifact_id: int
    namespace: str
    name: str
    address: Address


def join_datasets(draft: Draft, at_ns: int) -> None:
    """Join equal addresses, an address and the one scanned dataset there, and dbt's unscanned tables."""
    named = _named(draft)
    if not named:
        return
    nodes, canonical = Nodes(draft), canonical_ids(draft)
    places = Places(draft, nodes)
    pairs: list[_Pair] = []
    doubted: set[_Pair] = set()
    first: dict[Address, int] = {}
    for each in named:
        id_, found = each.artifact_id, places.at(each.address)
        if _is_ambiguous(found, canonical):
            doubted |= {(id_, other) for other in found}
        elif found:
            pairs.append((id_, found[-1]))
        else:
            pairs.append((id_, first.setdefault(each.address, id_)))
    for model, rivals in _dbt_tables(draft, nodes, named):
        # A manifest names no server, so its match stands only while no scan or second server has the name.
        if nodes.scanned[model] or len({rival.address for rival in rivals}) > 1:
            doubted |= {(model, rival.artifact_id) for rival in rivals}
        else:
            pairs.append((model, rivals[0].artifact_id))
    _reverse(draft, doubted, at_ns)
    _join(draft, pairs, at_ns)


def join_columns(draft: Draft, at_ns: int) -> None:
    """Join a producer's column to the one scanned column of its table that differs only in case."""
    if not (draft.column(BINDINGS, "scheme") == BindingScheme.QUALIFIED.value).any():
        return
    nodes, canonical = Nodes(draft), canonical_ids(draft)
    ones, others = (draft.column(STITCHES, end) for end in ("artifact_id", "canonical_id"))
    ones, others = ones[nodes.is_column(ones)], others[nodes.is_column(ones)]
    apart = canonical.take(nodes.parent_ids.take(ones)) != canonical.take(nodes.parent_ids.take(others))
    if apart.any():
        _reverse(draft, set(zip(ones[apart].tolist(), others[apart].tolist(), strict=True)), at_ns)
        canonical = canonical_ids(draft)
    ids = np.flatnonzero(nodes.kinds == NodeKind.COLUMN.value)
    parents = nodes.parent_ids.take(ids)
    tables = canonical.take(parents)
    waiting = nodes.qualified.take(parents) & nodes.scanned.take(tables) & ~nodes.scanned.take(canonical[ids])
    wanted = waiting | (nodes.scanned.take(ids) & np.isin(tables, tables[waiting]))
    groups: dict[tuple[int, str], list[int]] = defaultdict(list)
    names = nodes.names(ids[wanted]).fill_null("").to_pylist()
    for id_, table, name in zip(ids[wanted].tolist(), tables[wanted].tolist(), names, strict=True):
        groups[table, name.casefold()].append(id_)
    pairs: list[_Pair] = []
    for group in groups.values():
        if len(scanned := {int(canonical[id_]) for id_ in group if nodes.scanned[id_]}) == 1:
            pairs += [(id_, min(scanned)) for id_ in group if not nodes.scanned[id_]]
    _join(draft, pairs, at_ns)


def ambiguities(ledger: Ledger) -> list[Limitation]:
    """The names that could mean several scanned datasets, each with a command that settles it."""
    named = _named(ledger)
    if not named:
        return []
    nodes, canonical = Nodes(ledger), canonical_ids(ledger)
    places, messages = Places(ledger, nodes), []
    for each in named:
        if not nodes.scanned[canonical[each.artifact_id]]:
            found = places.at(each.address)
            if _is_ambiguous(found, canonical):
                names = sorted({nodes.name(int(canonical[id_])) for id_ in found})
                command = shlex.join(["alias", names[0], each.name, "--namespace", each.namespace])
                messages.append(
                    f"{each.name!r} in {each.namespace} could be {' or '.join(names)}, and is joined to "
                    f"neither. To choose the first, run: pipewhy lineage {command}"
                )
    if rest := messages[_TOLD:]:
        messages[_TOLD:] = [f"`pipewhy lineage resolve` lists {counted(len(rest), 'more such name')}."]
    return [Limitation(LimitationCode.AMBIGUOUS_NAME, message) for message in messages]


def _is_ambiguous(found: Sequence[int], canonical: Ids) -> bool:
    return len({canonical[id_] for id_ in found}) > 1


def _named(ledger: Ledger) -> list[_Named]:
    schemes = [BindingScheme.QUALIFIED.value, BindingScheme.ALIAS.value]
    rows = ledger.read(BINDINGS, np.flatnonzero(np.isin(ledger.column(BINDINGS, "scheme"), schemes)))
    return [
        _Named(id_, namespace, name, found)
        for id_, namespace, name in zip(
            *(rows[column].to_pylist() for column in ("artifact_id", "namespace", "name")), strict=True
        )
        if namespace and name and (found := address(namespace, name))
    ]


def _dbt_tables(ledger: Ledger, nodes: Nodes, named: Sequence[_Named]) -> Iterator[tuple[int, list[_Named]]]:
    """Each table of a manifest, with the tables of that whole name in any database."""
    is_master = ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    is_dbt = ledger.column(BINDINGS, "namespace_id") == ledger.text_id("dbt")
    ids = np.unique(ledger.column(BINDINGS, "artifact_id")[is_master & is_dbt])
    ids = ids[(nodes.kinds.take(ids) == NodeKind.DATASET.value) & ~nodes.qualified.take(ids)]
    tables: dict[str, list[_Named]] = defaultdict(list)
    for each in named if len(ids) else ():
        if each.address.is_table:
            tables[each.address.name.casefold()].append(each)
    for id_, name in zip(ids.tolist(), nodes.names(ids).fill_null("").to_pylist(), strict=True):
        alike = tables.get(name.casefold(), [])
        if rivals := [each for each in alike if each.address.is_caseless or each.address.name == name]:
            yield id_, rivals


def _ends(ledger: Ledger) -> list[_Pair]:
    ones, others = (ledger.column(STITCHES, end).tolist() for end in ("artifact_id", "canonical_id"))
    return list(zip(ones, others, strict=True))


def _reverse(draft: Draft, doubted: set[_Pair], at_ns: int) -> None:
    ours = holding(draft) & (draft.column(STITCHES, "rule") == MatchRule.NAMING_CONVENTION.value)
    for stitch_id, pair in enumerate(_ends(draft)):
        if pair in doubted and ours[stitch_id]:
            unstitch(draft, stitch_id, _IN_DOUBT, at_ns)


def _join(draft: Draft, pairs: Sequence[_Pair], at_ns: int) -> None:
    """Two scanned datasets stay two, even by way of a third node."""
    pairs = [pair for pair in pairs if pair[0] != pair[1]]
    if not pairs:
        return
    scanned, above = Nodes(draft).scanned, canonical_ids(draft).tolist()
    doubts = set(draft.column(UNSTITCHES, "stitch_id")[_reversed_in_doubt(draft)].tolist())
    judged = {frozenset(pair) for stitch_id, pair in enumerate(_ends(draft)) if stitch_id not in doubts}

    def top(id_: int) -> int:
        while above[id_] != id_:
            id_ = above[id_]
        return id_

    new = []
    for pair in pairs:
        lower, upper = sorted(map(top, pair), key=lambda id_: bool(scanned[id_]))
        if lower != upper and not scanned[lower] and frozenset(pair) not in judged:
            above[lower] = upper
            new.append(pair)
    stitch(draft, new, MatchRule.NAMING_CONVENTION, at_ns)


def _reversed_in_doubt(ledger: Ledger) -> list[int]:
    reasons = ledger.read(UNSTITCHES)["reason"].to_pylist()
    return [at for at, reason in enumerate(reasons) if reason == ledger.eraser(_IN_DOUBT)]
