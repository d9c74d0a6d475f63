"""The ``mermaid`` and ``dot`` profiles: a box for each dataset, and an arrow for each flow between two."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Final

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.graph import Graph, heading_lines
from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.codes import DependencyMode, Relation
from pipewhy_arrow.schema.metadata import Metadata
from pipewhy_arrow.schema.text import visible

# A label is read as Markdown and then as HTML, so the only marks left alone are those inside a word.
# Mermaid itself stands U+FB02 and U+00B6 in for the ends of an entity.
_ACTIVE: Final = re.compile(r"[^\w .-]|\ufb02|(?<![^\W_])[ ._-]|[ ._-](?![^\W_])|(?<=www)\.|(?<=direction) ")

# Graphviz expands both backslash sequences and HTML entities in a quoted label.
_ESCAPES: Final = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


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


def _label(text: str) -> str:
    return '"' + _ACTIVE.sub(lambda found: f"#{ord(found[0])};", text) + '"'


def _mermaid(extract: Extract, metadata: Metadata) -> bytes:
    boxes, arrows = diagram(extract)
    lines = [f"n{id_}[{_label(text)}]" for id_, text in boxes.items()]
    for arrow in arrows:
        line, label = "-.->" if arrow.dashed else "-->", arrow.label and f"|{_label(arrow.label)}|"
        lines.append(f"n{arrow.source} {line}{label} n{arrow.target}")
    lines += [f"%% {line}" for line in heading_lines(metadata)]
    return ("flowchart LR\n" + "".join(f"  {line}\n" for line in lines)).encode()


MERMAID: Final = Profile(crosswalk("mermaid", "Mermaid flowchart"), _mermaid)


def _dot(extract: Extract, metadata: Metadata) -> bytes:
    boxes, arrows = diagram(extract)
    lines = ["rankdir=LR;", "node [shape=box];"]
    lines += [f'n{id_} [label="{text.translate(_ESCAPES)}"];' for id_, text in boxes.items()]
    for arrow in arrows:
        style = "dashed" if arrow.dashed else "solid"
        lines.append(f'n{arrow.source} -> n{arrow.target} [label="{arrow.label}", style={style}];')
    lines += [f"// {line}" for line in heading_lines(metadata)]
    return ("digraph lineage {\n" + "".join(f"  {line}\n" for line in lines) + "}\n").encode()


DOT: Final = Profile(crosswalk("dot", "Graphviz DOT"), _dot)
