"""Keep only the selected datasets in a bundle, with every reference between its tables still right."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.bundles.editing import Tables, column, reworded, with_columns
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.kernels.traverse import build_csr
from pipewhy_arrow.ledger.exchange.extract import without
from pipewhy_arrow.ledger.selectors import NamedGraph
from pipewhy_arrow.schema.codes import NULL_ID, Coverage
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, noted
from pipewhy_arrow.schema.text import counted

_OF_ONE_NODE: Final = (
    *("findings", "comparison", "candidates", "impact", "nodes", "observations", "fingerprints"),
    *("incidents", "incident_events"),
)
_OF_TWO_NODES: Final = ("edges", "checks", "assertions")
_OF_REGISTRIES: Final = (
    *("registry_episodes", "registry_events", "registry_keys", "registry_assignments"),
    "incident_episodes",
)
_REFERENCES: Final = {
    "candidates": {"comparison_index": "comparison"},
    "impact": {"comparison_index": "comparison"},
    "checks": {"check_index": "checks"},
    "support": {"candidate_index": "candidates", "check_index": "checks"},
    "timing": {"candidate_index": "candidates", "window_index": "observation_windows"},
    "incident_observations": {"candidate_index": "candidates"},
}
"""For each table, its columns that hold rows of a table."""

NO_REGISTRY: Final = Limitation(
    LimitationCode.REGISTRY_LEFT_OUT,
    "A registry cannot be cut, so its tables and incident_episodes are empty.",
)


def selected(tables: Tables, owners: Positions, selectors: Sequence[str]) -> Mask:
    """By artifact ID, the datasets that any selector takes, with their parts. Raises ``NotFoundError``."""
    ends = np.stack([owners.take(column(tables["edges"], end)) for end in ("source_id", "target_id")], axis=1)
    seen = tables["observations"]
    last = column(seen, "snapshot") == column(tables["snapshots"], "snapshot")[-1]
    known = np.concatenate([column(tables["findings"], "artifact_id"), column(seen, "artifact_id")[last]])
    ids = np.union1d(ends.ravel(), owners.take(known))
    names, masters = (tables["nodes"][name].take(ids).to_pylist() for name in ("name", "master_id"))
    pairs = np.unique(np.searchsorted(ids, ends), axis=0).tolist()
    # Every node counts as listed, since none has to be read.
    nodes = {master: node for node, master in enumerate(masters) if master}
    master_ids = [(node, master) for master, node in nodes.items()]
    listed = [name or "" for name in names]
    chosen = NamedGraph(listed, listed, master_ids, pairs).select(selectors)
    return np.isin(owners, ids[np.array([name in chosen for name in names], np.bool_)])


def narrowed(tables: Tables, kept: Mask) -> Tables:
    """The rows about ``kept`` artifacts. Their texts may still name others."""
    rows = _kept_rows(tables, kept)
    cut = tables | {name: tables[name].filter(mask) for name, mask in rows.items()}
    for name, references in _REFERENCES.items():
        moved = {own: _renumbered(column(cut[name], own), rows[other]) for own, other in references.items()}
        cut[name] = with_columns(cut[name], **moved)
    sides = {name: _ranks(column(cut["comparison"], name)) for name in ("before_index", "after_index")}
    cut["comparison"] = with_columns(cut["comparison"], **sides)
    incidents = cut["findings"]["incident_id"]
    gone = ~np.isin(incidents.fill_null(0).to_numpy(), column(cut["incidents"], "incident_id"))
    cut["findings"] = with_columns(cut["findings"], incident_id=without(incidents, gone))
    cut |= _csr(cut, kept)
    cut = {name: reworded(batch, _partial) for name, batch in cut.items()}
    for name in _OF_REGISTRIES:
        cut[name] = noted(reworded(cut[name], _no_registries), NO_REGISTRY)
    return cut


def left_out(findings: pa.RecordBatch, kept: Mask) -> tuple[int, int]:
    """How many of the findings' datasets are not kept, and how many of those are or may be entry points."""
    gone = ~kept.take(column(findings, "artifact_id"))
    alarming = np.isin(column(findings, "role"), [role.value for role in ALARMING])
    return int(gone.sum()), int((gone & alarming).sum())


def narrowing_notes(datasets: int, entry_points: int) -> list[Limitation]:
    hidden = (
        f"The selection leaves out {counted(entry_points, 'entry point')}, certain or possible. "
        "Changes shown here may have entered there."
    )
    cut = (
        f"The selection leaves out {counted(datasets, 'dataset')} of the answer, with their edges, checks "
        "and incidents. Roles, flags and counts are still those of the whole answer."
    )
    return [
        *[Limitation(LimitationCode.ENTRY_POINTS_LEFT_OUT, hidden)] * bool(entry_points),
        Limitation(LimitationCode.SELECTED, cut),
    ]


def _kept_rows(tables: Tables, kept: Mask) -> dict[str, Mask]:
    def within(name: str, ids: str, mask: Mask) -> Mask:
        return np.asarray(mask.take(column(tables[name], ids)))

    def among(name: str, ids: str, other: str, others: str) -> Mask:
        return np.isin(column(tables[name], ids), column(tables[other], others)[rows[other]])

    rows = {name: within(name, "artifact_id", kept) for name in _OF_ONE_NODE}
    rows |= {n: within(n, "source_id", kept) & within(n, "target_id", kept) for n in _OF_TWO_NODES}
    rows |= {name: np.zeros(len(tables[name]), np.bool_) for name in _OF_REGISTRIES}
    for name in ("support", "timing", "incident_observations"):
        rows[name] = within(name, "candidate_index", rows["candidates"])
    rows["support"] &= within("support", "check_index", rows["checks"])
    return rows | {
        "evidence": among("evidence", "evidence_id", "checks", "evidence_id"),
        "transform_rows": among("transform_rows", "edge_id", "checks", "edge_id"),
        "observation_windows": among(
            "observation_windows", "observation_id", "comparison", "after_observation_id"
        ),
    }


def _renumbered(rows: Ids, kept: Mask) -> Ids:
    places = np.append(np.cumsum(kept) - 1, -1).astype(np.uint64)
    return np.asarray(places.take(np.minimum(rows, len(kept))))


def _ranks(rows: Ids) -> Ids:
    """A comparison has every observation of a side, so those that stay close up in their order."""
    return np.where(rows == NULL_ID, rows, np.searchsorted(np.sort(rows), rows).astype(np.uint64))


def _csr(tables: Tables, kept: Mask) -> Tables:
    ids = column(tables["csr_offsets"], "artifact_id")[:-1]
    ids = ids[kept.take(ids)]
    (forward, by_source), (reverse, by_target) = (
        build_csr(np.searchsorted(ids, column(tables["edges"], end)), len(ids))
        for end in ("source_id", "target_id")
    )
    offsets = with_columns(
        tables["csr_offsets"],
        position=np.arange(len(ids) + 1),
        artifact_id=np.append(ids, np.uint64(NULL_ID)),
        forward_offset=forward,
        reverse_offset=reverse,
    )
    slots = with_columns(
        tables["csr_edges"],
        slot=np.arange(len(by_source)),
        forward_edge_index=by_source,
        reverse_edge_index=by_target,
    )
    return {"csr_offsets": offsets, "csr_edges": slots}


def _partial(context: dict[str, Any]) -> dict[str, Any]:
    """No graph or scan lists everything any more, so a missing row must not read as an absent thing."""
    inner = {key: _partial(item) if isinstance(item, dict) else item for key, item in context.items()}
    if "coverage" in inner and "failures" in inner:
        inner |= {"coverage": Coverage.PARTIAL.name, "failures": [*inner["failures"], "a part was selected."]}
    # The list is in step with the rows of the whole checks table.
    return {key: item for key, item in inner.items() if key != "checks"}


def _no_registries(context: dict[str, Any]) -> dict[str, Any]:
    return context | {"registries": {}} if "registries" in context else context
