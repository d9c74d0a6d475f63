"""What the written answers share: users' text kept as text, wrapped paragraphs, and the limits under them."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final

from rich.style import Style

from pipewhy_arrow.schema.metadata import Limitation

# Controls, line separators, marks that reorder or hide text, and the lone surrogates that stand
# for undecodable bytes in a file's name.
_UNSAFE: Final = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)
# An underscore between two letters or digits has no meaning in Markdown, so raw_orders stays readable.
_MARKDOWN: Final = re.compile(
    r"[\\`*\[\]|~$&<>#@]|_(?:(?<![^\W_]_)|(?![^\W_]))|^[-+=](?=[-+=\s]|$)|[.)](?=\s|$)(?<=\d.)|:(?=//)"
)
_ENTITIES: Final = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_FORMULA: Final = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
_NUMBER: Final = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

_MOST_OF_A_KIND: Final = 2
_WIDEST: Final = 100
_NARROWEST: Final = 40


def for_terminal(text: str) -> str:
    r"""Spell out every character that a terminal would act on. The result is one line.

    Square brackets are kept: give the result to rich as ``Text``, never as markup.

    >>> print(for_terminal("a\n\x1b[31mb"))
    a\n\x1b[31mb
    """
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def for_markdown(text: str) -> str:
    r"""Return one line that renders as ``text``, in a table cell or in prose (not in a code span).

    >>> print(for_markdown("raw_orders | <b>"))
    raw_orders \| &lt;b&gt;
    """
    return _MARKDOWN.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), for_terminal(text))


def for_spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> for_spreadsheet("=1+1"), for_spreadsheet("-1.5")
    ("'=1+1", '-1.5')
    """
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def one_of_each(limitations: Iterable[Limitation]) -> list[str]:
    """Their messages. Of many with one code, the first stands for the rest, which are counted."""
    kinds: dict[str, list[str]] = {}
    for each in limitations:
        # One that ends in a name or a cause has no full stop, and would run into the next.
        kinds.setdefault(each.code, []).append(each.message + "." * each.message[-1:].isalnum())
    said = []
    for first, *rest in kinds.values():
        counted = f"{first} ({len(rest):,} more like it; --format json lists them.)"
        said += [first, *rest] if len(rest) < _MOST_OF_A_KIND else [counted]
    return said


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
        text = " ".join(one_of_each(limitations))
        return ["", *self.paragraph(text, "Limits: ", "bold")] if text else []
