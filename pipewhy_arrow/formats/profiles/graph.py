"""An extract as the text profiles see it: the assertions that hold, between datasets with lasting names."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.metadata import Metadata

Row = dict[str, Any]

_LISTED: Final = (NodeKind.DATASET.name, NodeKind.EPHEMERAL.name, NodeKind.EXPOSURE.name)
_ALWAYS: Final = ("assertion_id", "withheld")
_END_PARTS: Final = [f"{end}_{part}" for end in ("source", "target") for part in ("id", "namespace", "name")]


@dataclass(frozen=True)
class Dataset:
    """One name of a node. Those with the same ``canonical_id`` are one dataset.

    A ``local`` name means something only in its workspace, as a scanned table's does. Any other is
    as its producer gave it. A withheld name is replaced by one made from the node's ID.
    """

    namespace: str
    name: str
    local: bool
    canonical_id: int
    kind: str
    in_scope: bool
    withheld: tuple[str, ...]


@dataclass(frozen=True)
class End:
    """A dataset, or a column of it."""

    dataset: Dataset
    column: str | None = None
    withheld: tuple[str, ...] = ()


@dataclass(frozen=True)
class Link:
    """An assertion that holds. ``facts`` has its ID, its ``withheld`` marks and the columns asked for."""

    source: End
    target: End
    facts: Row


class Graph:
    """``names`` has every name of each dataset by canonical ID, the canonical node's own first.

    No two datasets share a name, so a reader that goes by names finds no path that is not there.
    """

    def __init__(self, extract: Extract, facts: Sequence[str] = ()) -> None:
        self._nodes = {row["artifact_id"]: row for row in extract.nodes.to_pylist()}
        self._by_spelling: dict[tuple[str, str, bool, int], Dataset] = {}
        self._taken: set[tuple[str, str, bool]] = set()
        self._ends: dict[tuple[int, str | None, str | None], End] = {}
        self.names: dict[int, list[Dataset]] = defaultdict(list)
        listed = [node for node in self._nodes.values() if node["kind"] in _LISTED]
        for node in sorted(listed, key=lambda node: node["artifact_id"] != node["canonical_id"]):
            self._dataset(node)
        held = extract.assertions.filter(extract.assertions["holds"])
        self.links = [
            Link(self._end(row, "source"), self._end(row, "target"), row)
            for row in held.select([*_ALWAYS, *_END_PARTS, *facts]).to_pylist()
        ]

    def flows(self) -> dict[tuple[int, int], list[Link]]:
        """The links between each two datasets or their columns, by canonical IDs, source first."""
        flows = defaultdict(list)
        for link in self.links:
            flows[link.source.dataset.canonical_id, link.target.dataset.canonical_id].append(link)
        return flows

    def _end(self, row: Row, end: str) -> End:
        key = id_, namespace, name = row[f"{end}_id"], row[f"{end}_namespace"], row[f"{end}_name"]
        if key not in self._ends:
            node = self._nodes[id_]
            if node["kind"] == NodeKind.COLUMN.name:
                dataset = self._dataset(self._nodes[node["parent_id"]], namespace, name)
                self._ends[key] = End(dataset, _own_name(node), tuple(node["withheld"]))
            else:
                self._ends[key] = End(self._dataset(node, namespace, name))
        return self._ends[key]

    def _dataset(self, node: Row, namespace: str | None = None, name: str | None = None) -> Dataset:
        spelling = self._spelling(node, namespace, name)
        key = (*spelling, node["canonical_id"])
        if key not in self._by_spelling:
            namespace, name, local = spelling
            while (namespace, name, local) in self._taken:
                name = f"{name} ({node['artifact_id']})"
            self._taken.add((namespace, name, local))
            marks = tuple(node["withheld"])
            dataset = Dataset(namespace, name, local, key[-1], node["kind"], node["in_scope"], marks)
            self._by_spelling[key] = dataset
            self.names[dataset.canonical_id].append(dataset)
        return self._by_spelling[key]

    def _spelling(self, node: Row, namespace: str | None, name: str | None) -> tuple[str, str, bool]:
        if node["parent_id"] is not None:
            namespace, name, local = self._spelling(self._nodes[node["parent_id"]], None, None)
            return namespace, f"{name}/{_own_name(node)}", local
        if node["name"] is None or node["namespace"] is None:
            return "withheld", f"withheld-{node['canonical_id']}", True
        # SQL may give only the ending of a scanned name, which is no name to hand on. A file's path is one.
        if namespace and name and (node["qualified"] or namespace != node["namespace"] or name[0] == "/"):
            return namespace, name, False
        return node["namespace"], node["name"], not node["qualified"]


def _own_name(node: Row) -> str:
    return f"withheld-{node['artifact_id']}" if node["name"] is None else str(node["name"])


def heading(metadata: Metadata) -> dict[str, Any]:
    """The payload's facts, crosswalk and limitations."""
    limits = [{"code": limit.code, "message": limit.message} for limit in metadata.limitations]
    return {**metadata.context, "limitations": limits}


def heading_json(metadata: Metadata) -> str:
    return json.dumps(heading(metadata), separators=(",", ":"))


def heading_lines(metadata: Metadata) -> list[str]:
    """For comments. They hold none of a user's text."""
    facts = metadata.context
    mapped = [row for row in facts["crosswalk"]["mappings"] if row["term"]]
    return [
        f"PipeWhy payload {facts['sequence']} of workspace {facts['namespace']}, {facts['emitted_at']}",
        f"Digest: {facts['content_digest']}",
        *[f"Follows: {facts['follows']}"] * bool(facts["follows"]),
        *(f"Limit: {limit.message}" for limit in metadata.limitations),
        *(f"Crosswalk: {row['element']} is {row['term']} ({row['fidelity'].lower()})" for row in mapped),
        f"Lost: {' '.join(facts['lost'])}",
    ]
