"""What the declarations and attestations in force say about artifacts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, distinct
from pipewhy_arrow.ledger.exchange.documents import PRODUCER
from pipewhy_arrow.ledger.governance.declarations import Subjects, in_force, plain_rows, revisions
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import AssertionState, BindingScheme
from pipewhy_arrow.schema.declare import I64
from pipewhy_arrow.schema.ledger_codes import (
    Attested,
    Classification,
    Disclosive,
    GapState,
    PerimeterStatus,
    World,
)
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION, Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS, IMPORTS, NODES, TRANSITIONS
from pipewhy_arrow.schema.tables.ledger_governance import (
    ATTESTATIONS,
    CLASSIFICATIONS,
    COVERAGE,
    DECLARATIONS,
    GAPS,
    NAMESPACES,
    OBLIGATIONS,
    OWNERS,
    PERIMETERS,
    PRODUCERS,
    STEWARDS,
)
from pipewhy_arrow.schema.tables.records import COMMITS, DOCUMENTS
from pipewhy_arrow.schema.text import listing

UNKNOWN: Final = "UNKNOWN"

Labels = npt.NDArray[np.object_]


@dataclass(frozen=True)
class Retained:
    """``obligation`` keeps an artifact's lineage until ``until``, in microseconds since the Unix epoch."""

    obligation: str
    until: int


@dataclass(frozen=True)
class CoverageReport:
    """``ratios`` has (covered, total) by granularity. It is ``stale`` once what it measured has changed."""

    name: str
    perimeter: str
    measured_at: int
    ratios: dict[str, tuple[int, int]]
    open_gaps: int
    stale: bool


def registered_producers(ledger: Ledger) -> dict[str, str]:
    """Each producer's schema version: PipeWhy, the declared ones, and the tools whose files were imported."""
    declared = revisions(ledger, PRODUCERS)
    imported = ledger.texts(distinct(ledger.column(IMPORTS, "producer_id"))).drop_null().to_pylist()
    known = {name: UNKNOWN for name in imported if name not in declared} | {PRODUCER: str(SCHEMA_VERSION)}
    return known | {name: row["schema"] for name, row in declared.items() if not row["withdrawn"]}


def registered_namespaces(ledger: Ledger) -> dict[str, str]:
    """Each namespace's authority: the declared ones, and those that scans gave to the config's sources."""
    scanned = ledger.column(BINDINGS, "scheme") == BindingScheme.SCANNED.value
    seen = ledger.texts(distinct(ledger.column(BINDINGS, "namespace_id")[scanned])).drop_null().to_pylist()
    declared = {name: row["authority"] for name, row in in_force(ledger, NAMESPACES).items()}
    return dict.fromkeys(seen, PRODUCER) | declared


def perimeter_status(ledger: Ledger) -> Labels:
    """The ``PerimeterStatus`` of each artifact, as text, by artifact ID. OPAQUE wins over INSIDE."""
    perimeters, count = in_force(ledger, PERIMETERS).values(), ledger.table(NODES).num_rows
    if not perimeters:
        return np.full(count, PerimeterStatus.UNDECLARED.value, object)
    subjects, status = Subjects(ledger), np.full(count, PerimeterStatus.OUTSIDE.value, object)
    for key, code in (("subjects", PerimeterStatus.INSIDE), ("opaque", PerimeterStatus.OPAQUE)):
        status[subjects.select([subject for row in perimeters for subject in row[key]])] = code.value
    return status


def is_closed_world(ledger: Ledger) -> bool:
    """Whether every artifact is inside a closed-world perimeter, none is opaque, and no assertion is held."""
    perimeters = in_force(ledger, PERIMETERS).values()
    closed = [subject for row in perimeters if row["world"] == World.CLOSED for subject in row["subjects"]]
    if not closed or (states(ledger) == AssertionState.HELD.value).any():
        return False
    subjects, opaque = Subjects(ledger), [subject for row in perimeters for subject in row["opaque"]]
    return bool(subjects.select(closed).all() and not subjects.select(opaque).any())


def rejections(ledger: Ledger) -> list[tuple[str, int | None]]:
    """The subjects whose lineage is rejected: a perimeter in force, or a dataset with its ID.

    A rejection stands until the same role attests again, or that dataset's next steward does.
    """
    if not ledger.table(ATTESTATIONS).num_rows:
        return []
    last, perimeters = dict[Any, dict[str, Any]](), in_force(ledger, PERIMETERS)
    for row in plain_rows(ledger.read(ATTESTATIONS)):
        if row["artifact_id"] is not None:
            last[row["artifact_id"]] = row
        elif row["subject"] in perimeters:
            last[row["subject"], row["role"]] = row
    rejected = (row for row in last.values() if row["outcome"] == Attested.REJECTED)
    return list(dict.fromkeys((row["subject"], row["artifact_id"]) for row in rejected))


def stewards(ledger: Ledger) -> Labels:
    """Each artifact's accountable role or None, by artifact ID. A name beats a glob, then the longer wins."""
    roles = np.full(ledger.table(NODES).num_rows, None, object)
    if declared := in_force(ledger, STEWARDS):
        subjects = Subjects(ledger)
        claims = [(subject, role) for role, row in declared.items() for subject in row["subjects"]]
        for subject, role in sorted(claims, key=lambda c: (set(c[0]).isdisjoint("*?["), len(c[0]))):
            roles[subjects.select([subject])] = role
    return roles


def owners(ledger: Ledger) -> Labels:
    """Whom to ask about each dataset, by artifact ID: its steward, else the owner that its lineage names."""
    roles = stewards(ledger)
    named = np.full(len(roles), None, object)
    named[ledger.column(OWNERS, "artifact_id")] = ledger.read(OWNERS)["owner"].to_numpy(zero_copy_only=False)
    return np.where(roles.astype(bool), roles, named)


def retained_until(
    ledger: Ledger, artifact_ids: Ids | Positions | Sequence[int], now_ns: int
) -> dict[int, Retained]:
    """Those of the artifacts whose lineage must still be kept, each with its longest obligation.

    A period runs from when the last assertion about the dataset, or a column of it, was recorded.
    """
    obligations = in_force(ledger, OBLIGATIONS)
    if not obligations:
        return {}
    subjects, ids = Subjects(ledger), np.asarray(artifact_ids, np.int64)
    positions = ledger.column(NODES, "position").copy()
    for end in ("source_id", "target_id"):
        datasets = subjects.owners.take(ledger.column(ASSERTIONS, end))
        np.maximum.at(positions, datasets, ledger.column(ASSERTIONS, "position"))
    # What is not committed yet is being recorded now.
    times = np.append(ledger.table(COMMITS)["committed_at"].cast(I64).to_numpy(), now_ns // 1000)
    commits = np.searchsorted(ledger.column(COMMITS, "position"), positions.take(subjects.owners.take(ids)))
    held: dict[int, Retained] = {}
    for name, row in sorted(obligations.items(), key=lambda item: item[1]["retention_seconds"]):
        ends = times.take(commits) + row["retention_seconds"] * 10**6
        kept = subjects.protected(row["subjects"]).take(ids) & (ends > now_ns // 1000)
        pairs = zip(ids[kept].tolist(), ends[kept].tolist(), strict=True)
        held |= {id_: Retained(name, end) for id_, end in pairs}
    return held


def redaction_rules(ledger: Ledger, level: Classification) -> dict[Disclosive, Mask]:
    """For each part, by artifact ID, where to hide it from a reader who is cleared up to ``level``."""
    subjects, above = Subjects(ledger), _classifications_above(ledger, level)
    return {
        part: subjects.protected([name for row in above if part in row["redact"] for name in row["subjects"]])
        for part in Disclosive
    }


def classified_above(ledger: Ledger, level: Classification) -> Mask:
    """By artifact ID, what a reader who is cleared up to ``level`` is not cleared for."""
    above = _classifications_above(ledger, level)
    return Subjects(ledger).protected([name for row in above for name in row["subjects"]])


def _classifications_above(ledger: Ledger, level: Classification) -> list[dict[str, Any]]:
    levels, rows = list(Classification), in_force(ledger, CLASSIFICATIONS).values()
    return [row for row in rows if levels.index(row["level"]) > levels.index(level)]


def latest_coverage(ledger: Ledger, perimeter: str | None = None) -> CoverageReport | None:
    """The last report on a perimeter, or on any that is in force. None if there is none."""
    names = list(in_force(ledger, PERIMETERS)) if perimeter is None else [perimeter]
    wanted = np.isin(
        ledger.column(COVERAGE, "perimeter_id"), np.array(list(map(ledger.text_id, names)), "u8")
    )
    documents = ledger.column(COVERAGE, "document_id")
    if not wanted.any():
        return None
    document_id = int(documents[wanted][-1])
    rows = plain_rows(ledger.read(COVERAGE, np.flatnonzero(documents == document_id)))
    gaps = ledger.column(GAPS, "state")[ledger.column(GAPS, "document_id") == document_id]
    measured = (ASSERTIONS, TRANSITIONS, PERIMETERS, NODES)
    return CoverageReport(
        ledger.read(DOCUMENTS, [document_id])["name"][0].as_py(),
        rows[0]["perimeter"],
        rows[0]["measured_at"],
        {row["granularity"]: (row["covered"], row["total"]) for row in rows},
        int(np.count_nonzero(gaps != GapState.CLOSED.value)),
        any((ledger.column(spec, "position")[-1:] > rows[0]["position"]).any() for spec in measured),
    )


def unused_subjects(ledger: Ledger) -> list[Limitation]:
    """A limitation for each declaration with a subject that selects nothing, which is often a typing slip."""
    subjects, notes = Subjects(ledger), []
    for kind, spec in DECLARATIONS.items():
        for name, row in in_force(ledger, spec).items():
            written = [*row.get("subjects", ()), *row.get("opaque", ())]
            if unused := [s for s in written if s != "*" and not subjects.select([s]).any()]:
                message = f"In the {kind} {name!r}, no dataset is selected by {listing(unused)}."
                notes.append(Limitation(LimitationCode.UNUSED_SUBJECT, message))
    return notes
