"""The datasets, their roles and the edges between them, as the picture's script reads them."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.report.findings_entry import Row
from pipewhy_arrow.report.html.words import MARKS, REPLAYS, UNKNOWN, caption, mark, plain, row_counts
from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.schema.text import listing

_MOST_NAMES: Final = 30


def graph(rows: Sequence[Row], nodes: pa.RecordBatch, edges: pa.RecordBatch) -> dict[str, Any]:
    """Node ``n`` is ``rows[n]``; after those come the datasets that only the lineage has.

    An edge is a pair of such positions. No ID is given, because JavaScript would round it.
    """
    pairs = _dataset_pairs(nodes, edges)
    judged = np.array([row["artifact_id"] for row in rows], np.uint64)
    others = np.setdiff1d(pairs, judged)
    names = nodes["name"].take(pc.index_in(pa.array(others), nodes["artifact_id"])).fill_null("(erased)")
    ids = np.concatenate([judged, others])
    order = np.argsort(ids)
    links = order[np.searchsorted(ids, pairs, sorter=order)]
    drawn = [*map(_judged, rows), *map(_unjudged, names.to_pylist())]
    for at in _below(np.array([bool(row.get("unresolved")) for row in rows] + [False] * len(others)), links):
        if drawn[at]["mark"] == "none":
            drawn[at] |= {"mark": "exposed", "caption": "Below an incident"}
    return {
        "marks": MARKS,
        "nodes": drawn,
        "edges": links.tolist(),
    }


def _below(starts: Mask, links: Positions) -> list[int]:
    reached = starts.astype(np.bool_)
    while len(more := links[reached[links[:, 0]] & ~reached[links[:, 1]], 1]):
        reached[more] = True
    return list(np.flatnonzero(reached).tolist())


def _dataset_pairs(nodes: pa.RecordBatch, edges: pa.RecordBatch) -> np.ndarray[Any, np.dtype[np.uint64]]:
    owners = pc.coalesce(nodes["parent_id"], nodes["artifact_id"])
    ends = {
        end: owners.take(pc.index_in(edges[end], nodes["artifact_id"])) for end in ("source_id", "target_id")
    }
    distinct = pa.table(ends).drop_null().group_by(list(ends), use_threads=False).aggregate([])
    return np.column_stack([distinct[end].to_numpy() for end in ends])


def _judged(row: Row) -> dict[str, Any]:
    facts: Mapping[str, str | None] = {
        "Evidence": row["detail"],
        "Explanation": ", ".join(map(plain, row["explanations"])),
        "Columns": listing(row["changed_columns"], _MOST_NAMES),
        "Partitions": listing(row["partitions"], _MOST_NAMES),
        "Rows": row_counts(row),
        "Replay": REPLAYS.get(row["replay"]),
        "Pattern": row["pattern"],
        "Owner": row["owner"],
    }
    incident = row.get("unresolved") if row["incident_id"] is None else row["incident_id"]
    step = (row["next_step"] or "").strip("\n")
    return {
        "name": for_terminal(row["dataset"]),
        "label": for_terminal(row["short_name"]),
        "columns": [for_terminal(name) for name in row["changed_columns"]],
        "mark": mark(row),
        "caption": caption(row),
        "facts": [[label, for_terminal(text)] for label, text in facts.items() if text],
        "incident": None if incident is None else str(incident),
        "step": "\n".join(map(for_terminal, step.split("\n"))),
    }


def _unjudged(name: str) -> dict[str, Any]:
    name = for_terminal(name)
    return {"name": name, "label": name, "mark": UNKNOWN, "caption": MARKS[UNKNOWN][0], "facts": []}
