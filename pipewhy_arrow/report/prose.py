"""What the written answers share: wrapped paragraphs, and the limits under them."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final

from rich.style import Style

from pipewhy_arrow.report.escape import for_terminal
from pipewhy_arrow.schema.metadata import Limitation

_WIDEST: Final = 100
_NARROWEST: Final = 40


@dataclass(frozen=True)
class Page:
    """How text is laid out. Everything that passes through is escaped for the terminal."""

    width: int | None = None
    colour: bool = False

    def paragraph(self, text: str, lead: str = "", style: str = "") -> list[str]:
        """Wrap ``text`` after ``lead``, which is styled, and indent the rest to match."""
        lead = for_terminal(lead)
        room = self._room(lead)
        lines = textwrap.wrap(for_terminal(text), room, break_long_words=False, break_on_hyphens=False)
        return self.verbatim(lines, lead, style)

    def phrases(self, phrases: Sequence[str], lead: str = "", style: str = "") -> list[str]:
        """Set phrases apart on a line. One is split only if it is too long for a line of its own."""
        room = self._room(for_terminal(lead))
        lines: list[str] = []
        for phrase in map(for_terminal, phrases):
            if lines and len(joined := f"{lines[-1]}   {phrase}") <= room:
                lines[-1] = joined
            else:
                lines += textwrap.wrap(phrase, room, break_long_words=False, break_on_hyphens=False)
        return self.verbatim(lines, lead, style)

    def verbatim(self, lines: Sequence[str], lead: str = "", style: str = "") -> list[str]:
        """Put ``lines`` after ``lead`` without wrapping, so that they can be copied."""
        first, *rest = map(for_terminal, lines or [""])
        indent = " " * len(for_terminal(lead))
        return [(self.styled(lead, style) + first).rstrip(), *((indent + line).rstrip() for line in rest)]

    def _room(self, lead: str) -> int:
        return max(min(self.width or _WIDEST, _WIDEST) - len(lead), _NARROWEST)

    def styled(self, text: str, style: str) -> str:
        text = for_terminal(text)
        return Style.parse(style).render(text) if self.colour and style else text

    def limits(self, limitations: Iterable[Limitation]) -> list[str]:
        # One that ends in a name or a cause has no full stop, and would run into the next.
        text = " ".join(each.message + "." * each.message[-1:].isalnum() for each in limitations)
        return ["", *self.paragraph(text, "Limits: ", "bold")] if text else []
