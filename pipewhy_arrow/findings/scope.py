"""Which datasets an answer is about, and the role of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.traverse import reach
from pipewhy_arrow.ledger.influence import influence
from pipewhy_arrow.schema.codes import NodeKind, ReadState, Reason, Role, Status

ROLES: Final = list(Role)
UNDECIDED: Final = (Status.UNKNOWN, Status.INCOMPARABLE)


@dataclass(frozen=True, eq=False)
class Scope:
    """``ids`` are the rows of the answer, in order. ``roles`` index ``ROLES``, by artifact ID."""

    ids: Positions
    shown: Mask
    roles: Positions
    judged: Mapping[int, Judged]
    entry_ids: Positions
    unread_ids: Positions


def scope_of(pair: StatePair, judged: Mapping[int, Judged], focus: int | None) -> Scope:
    """All datasets or, with a ``focus``, those upstream of it and those below the entry points there."""
    asked = np.ones(len(pair.status), np.bool_)
    if focus is not None and pair.nodes.kinds[focus] == NodeKind.COLUMN:
        asked = reach(
            *influence(pair.index, pair.nodes, pair.after.snapshot).reverse.along(), np.array([focus])
        )
        # A change to other columns of an upstream dataset has no bearing on this one.
        parts = {id_: change.within(asked) if asked[id_] else change for id_, change in judged.items()}
        judged = {id_: change for id_, change in parts.items() if change}
    elif focus is not None:
        asked = pair.upstream(focus)

    roles = np.full(len(asked), ROLES.index(Role.NONE))
    roles[list(judged)] = [ROLES.index(change.verdict.role) for change in judged.values()]
    alarming = roles < len(ALARMING)
    entry_ids = np.flatnonzero(alarming & asked)
    below = reach(*pair.index.forward.along(), entry_ids)
    exposed = below & ~pair.changed & ~alarming & (pair.status != Status.ADDED.value)
    roles[exposed] = ROLES.index(Role.EXPOSED)

    shown = _listed(pair, exposed) & (asked | (below & ~alarming))
    upstream_first = np.where(roles == ROLES.index(Role.NONE), 0, pair.component)
    ids = pair.nodes.by_name(np.flatnonzero(shown), roles, upstream_first)
    judged = {id_: change for id_, change in judged.items() if shown[id_]}
    return Scope(ids, shown, roles, judged, entry_ids, np.flatnonzero(_unread(pair) & asked))


def _listed(pair: StatePair, exposed: Mask) -> Mask:
    """The datasets that a scan knows of, and what has no table only if it is exposed."""
    current = np.zeros(len(exposed), np.bool_)
    current[pair.after.snapshot.datasets["artifact_id"].to_numpy()] = True
    return np.asarray(current & (pair.compared | exposed) & (pair.nodes.kinds != NodeKind.EPHEMERAL.value))


def _unread(pair: StatePair) -> Mask:
    """The datasets that the later scan meant to read, and that have no verdict all the same."""
    meant = np.zeros(len(pair.status), np.bool_)
    meant[pair.after.snapshot.in_state(ReadState.COMPLETE, ReadState.PARTIAL, ReadState.ERROR)] = True
    undecided = pair.compared & np.isin(pair.status, UNDECIDED)
    return np.asarray(meant & undecided & (pair.reason != Reason.SETTINGS_CHANGED.value))
