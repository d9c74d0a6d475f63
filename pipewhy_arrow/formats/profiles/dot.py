"""The ``dot`` profile: a Graphviz graph of datasets."""

from typing import Final

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.diagram import crosswalk, diagram
from pipewhy_arrow.formats.profiles.graph import heading_lines
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.metadata import Metadata

# Graphviz expands both backslash sequences and HTML entities in a quoted label.
_ESCAPES: Final = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _write(extract: Extract, metadata: Metadata) -> bytes:
    boxes, arrows = diagram(extract)
    lines = ["rankdir=LR;", "node [shape=box];"]
    lines += [f'n{id_} [label="{text.translate(_ESCAPES)}"];' for id_, text in boxes.items()]
    for arrow in arrows:
        style = "dashed" if arrow.dashed else "solid"
        lines.append(f'n{arrow.source} -> n{arrow.target} [label="{arrow.label}", style={style}];')
    lines += [f"// {line}" for line in heading_lines(metadata)]
    return ("digraph lineage {\n" + "".join(f"  {line}\n" for line in lines) + "}\n").encode()


PROFILE: Final = Profile(crosswalk("dot", "Graphviz DOT"), _write)
