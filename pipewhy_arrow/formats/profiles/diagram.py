"""What the two diagram profiles draw: a box for each dataset, and an arrow for each flow between two."""

from collections import Counter
from dataclasses import dataclass

from pipewhy_arrow.formats.profiles.graph import Graph
from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.codes import DependencyMode, Relation
from pipewhy_arrow.schema.text import visible


@dataclass(frozen=True)
class Arrow:
    """It is ``dashed`` if the source supplies no values, and only decides which rows there are."""

    source: int
    target: int
    label: str
    dashed: bool


def diagram(extract: Extract) -> tuple[dict[int, str], list[Arrow]]:
    """Each box's label by ID, and the arrows. A label is one line, with controls spelled out."""
    graph = Graph(extract, ("relation", "mode"))
    uses = Counter(names[0].name for names in graph.names.values())
    boxes = {}
    for id_, (dataset, *_) in graph.names.items():
        notes = [dataset.namespace] * (uses[dataset.name] > 1) + ["outside the scope"] * (
            not dataset.in_scope
        )
        boxes[id_] = visible(f"{dataset.name} ({', '.join(notes)})" if notes else dataset.name)
    arrows = []
    for (source, target), links in graph.flows().items():
        notes = sorted({link.facts["relation"] for link in links} - {Relation.DERIVED.name})
        if marks := sorted({mark for link in links for mark in link.facts["withheld"]}):
            notes.append(f"withheld {' and '.join(marks)}")
        dashed = all(link.facts["mode"] == DependencyMode.INDIRECT.name for link in links)
        arrows.append(Arrow(source, target, ", ".join(notes).lower(), dashed))
    return boxes, arrows


def crosswalk(profile: str, standard: str) -> Crosswalk:
    return Crosswalk(
        profile,
        standard,
        lossless=dict.fromkeys(("epi-digest", "sac-mapping"), "a comment"),
        lossy={
            "dni-namespace-binding": "a box's label",
            "cnr-canonical-node": "a box",
            "des-relation-type": "an arrow's label",
            "des-dependency-mode": "an arrow's line",
        },
        conflicts=["Lineage between columns is drawn between their datasets."],
    )
