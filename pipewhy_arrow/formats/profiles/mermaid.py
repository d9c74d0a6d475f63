"""The ``mermaid`` profile: a flowchart of datasets."""

import re
from typing import Final

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.diagram import crosswalk, diagram
from pipewhy_arrow.formats.profiles.graph import heading_lines
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.metadata import Metadata

# A label is read as Markdown and then as HTML, so the only marks left alone are those inside a word.
# Mermaid itself stands U+FB02 and U+00B6 in for the ends of an entity.
_ACTIVE: Final = re.compile(r"[^\w .-]|\ufb02|(?<![^\W_])[ ._-]|[ ._-](?![^\W_])|(?<=www)\.|(?<=direction) ")


def _label(text: str) -> str:
    return '"' + _ACTIVE.sub(lambda found: f"#{ord(found[0])};", text) + '"'


def _write(extract: Extract, metadata: Metadata) -> bytes:
    boxes, arrows = diagram(extract)
    lines = [f"n{id_}[{_label(text)}]" for id_, text in boxes.items()]
    for arrow in arrows:
        line, label = "-.->" if arrow.dashed else "-->", arrow.label and f"|{_label(arrow.label)}|"
        lines.append(f"n{arrow.source} {line}{label} n{arrow.target}")
    lines += [f"%% {line}" for line in heading_lines(metadata)]
    return ("flowchart LR\n" + "".join(f"  {line}\n" for line in lines)).encode()


PROFILE: Final = Profile(crosswalk("mermaid", "Mermaid flowchart"), _write)
