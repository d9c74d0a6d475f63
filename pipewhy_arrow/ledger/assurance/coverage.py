"""How much of what scans saw has lineage, and where the two disagree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.exchange.documents import latest
from pipewhy_arrow.ledger.governance.declarations import Row, Subjects, in_force, plain_rows
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.influence import current_columns
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.names import name_pattern
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import DocumentKind, NodeKind, ReadState
from pipewhy_arrow.schema.ledger_codes import GapKind, GapState, Granularity
from pipewhy_arrow.schema.tables.ledger_governance import GAPS, NAMESPACES, RISKS
from pipewhy_arrow.schema.text import counted

_DENOMINATORS: Final = {
    Granularity.DATASET: "datasets that scans have found",
    Granularity.COLUMN: "columns, leaving out the roots of the lineage",
    Granularity.PARTITION: "partitions, leaving out the roots of the lineage",
}


@dataclass(frozen=True)
class Gap:
    """One with no ``artifact_id`` bears on every perimeter. ``detail`` has no names: it is never erased.

    One that could not be ``tested`` this time opens no entry in the register, and closes none.
    """

    kind: GapKind
    subject: str
    detail: str
    artifact_id: int | None = None
    source: str | None = None
    tested: bool = True


class Measure:
    """Sets a snapshot against the graph. Each mask is by artifact ID.

    A dataset is covered if an edge touches it. A root has no inputs to account for, so its columns
    and partitions are not counted. Any other is covered if an edge leads to it, or if its SQL is
    understood and reads nothing.
    """

    def __init__(self, ledger: Ledger, subjects: Subjects, snapshot: Snapshot, graph: LineageGraph) -> None:
        self._subjects, nodes, owners = subjects, subjects.nodes, subjects.owners
        sources, targets = graph.columns["source_id"], graph.columns["target_id"]
        datasets, is_dataset = snapshot.datasets, nodes.kinds == NodeKind.DATASET.value
        listed = self._mask(datasets["artifact_id"].filter(datasets["source_id"].is_valid()).to_numpy())
        gone = self._mask(snapshot.in_state(ReadState.ABSENT))
        present = is_dataset & listed & ~gone & self._mask(canonical_ids(ledger))

        fed = self._mask(owners.take(targets))
        linked = fed | self._mask(owners.take(sources))
        declared_root = self._mask(datasets["artifact_id"].filter(datasets["is_source"]).to_numpy())
        derived = (present & (fed | ~(linked | declared_root))).take(owners)
        resolved = self._mask(datasets["artifact_id"].filter(datasets["columns_resolved"]).to_numpy())
        unresolved = self._mask(pc.list_flatten(datasets["unresolved_ids"]).to_numpy())
        seen = self._mask(snapshot.observations.columns["artifact_id"])
        partitions = seen & (nodes.kinds == NodeKind.PARTITION.value)

        columns = current_columns(nodes, snapshot)
        self._counted = {
            Granularity.DATASET: present,
            Granularity.COLUMN: derived & columns,
            Granularity.PARTITION: derived & partitions,
        }
        self._covered = {
            Granularity.DATASET: linked | declared_root,
            Granularity.COLUMN: self._mask(targets) | ((resolved & fed).take(owners) & ~unresolved),
            Granularity.PARTITION: self._mask(targets),
        }
        # A name in a declared namespace is resolved, although no scan reads that system.
        declared = np.array([ledger.text_id(name) for name in in_force(ledger, NAMESPACES)], np.uint64)
        self._gone = gone & linked
        self._unlisted = is_dataset & linked & ~listed & ~np.isin(nodes.namespace_ids, declared)
        read = self._mask(snapshot.in_state(ReadState.COMPLETE)).take(owners)
        named = (self._mask(sources) | self._mask(targets)) & (nodes.kinds == NodeKind.COLUMN.value)
        self._unlisted |= named & read & ~columns

    def ratio(self, granularity: Granularity, inside: Mask) -> Row:
        counted_ = self._counted[granularity] & inside
        covered, total = int((counted_ & self._covered[granularity]).sum()), int(counted_.sum())
        return {
            "granularity": granularity,
            "covered": covered,
            "total": total,
            "ratio": covered / total if total else None,
            "denominator": _DENOMINATORS[granularity],
        }

    def gaps(self) -> Iterator[Gap]:
        nodes, linked = self._subjects.nodes, self._covered[Granularity.DATASET]
        for kind, mask, detail in (
            (GapKind.NO_LINEAGE, self._counted[Granularity.DATASET] & ~linked, "No edge touches it."),
            (GapKind.TABLE_GONE, self._gone, "Edges name it, but its source no longer has it."),
            (
                GapKind.UNRESOLVED_REFERENCE,
                self._unlisted,
                "Edges name it, but the last scan did not find it.",
            ),
        ):
            ids = np.flatnonzero(mask)
            for id_, name in zip(ids.tolist(), nodes.full_names(ids).to_pylist(), strict=True):
                yield Gap(kind, name, detail, id_)
        lacking = self._counted[Granularity.COLUMN] & ~self._covered[Granularity.COLUMN]
        counts = np.bincount(self._subjects.owners[lacking], minlength=len(lacking)) * linked
        for id_ in np.flatnonzero(counts).tolist():
            detail = f"The inputs of {counted(int(counts[id_]), 'column')} are unknown."
            yield Gap(GapKind.NO_COLUMN_LINEAGE, nodes.name(id_), detail, id_)

    def _mask(self, artifact_ids: Ids | Positions) -> Mask:
        mask = np.zeros(len(self._subjects.top), bool)
        mask[artifact_ids] = True
        return mask


def register(ledger: Ledger, perimeter: str | None, gaps: Sequence[Gap], now: int) -> list[Row]:
    """The rows of a new report: each of ``gaps``, then those of the last report that are now closed.

    ``now`` is in microseconds. A gap whose accepted risk has lapsed is open again.
    """
    earlier = _unclosed(ledger, perimeter)
    risks = sorted(in_force(ledger, RISKS).values(), key=lambda risk: -risk["until"])
    patterns = [(name_pattern(*risk["subjects"]), risk) for risk in risks]
    rows = []
    for gap in sorted(gaps, key=lambda gap: (list(GapKind).index(gap.kind), gap.subject)):
        before = earlier.pop((gap.kind, gap.subject, gap.source), None)
        if not gap.tested and not before:
            continue
        risk = next((risk for pattern, risk in patterns if pattern.match(gap.subject)), None)
        rows.append(
            {
                **vars(gap),
                "perimeter": perimeter,
                "state": GapState.ACCEPTED if risk and risk["until"] > now else GapState.OPEN,
                "opened_at": before["opened_at"] if before else now,
                "accepted_risk": risk and risk["name"],
                "due_at": risk and risk["until"],
            }
        )
    return rows + [row | {"state": GapState.CLOSED} for row in earlier.values()]


def _unclosed(ledger: Ledger, perimeter: str | None) -> dict[tuple[str, str, str | None], Row]:
    last = None if perimeter is None else latest(ledger, DocumentKind.COVERAGE_REPORT, perimeter)
    if last is None:
        return {}
    rows = plain_rows(
        ledger.read(GAPS, np.flatnonzero(ledger.column(GAPS, "document_id") == last.document_id))
    )
    return {
        (row["kind"], row["subject"], row["source"]): row for row in rows if row["state"] != GapState.CLOSED
    }
