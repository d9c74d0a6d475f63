"""SQL without its literals, for output that may hold no values."""

import re
from collections.abc import Container
from functools import cache
from typing import Final

_PIECE: Final = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<literal>'(?:[^'\\]|\\.|'')*+(?:'|\\?\Z)|\$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z)|\d[\w.]*)
    |(?P<quote>["`])(?P<quoted>.*?)(?:(?P=quote)|\Z)
    |(?P<word>(?:\w|[^\x00-\x7f])+)""",
    re.VERBOSE | re.DOTALL,
)
_CUT_SHORT: Final = re.compile(r"\.\.\. and \d+ more lines")
# sqlglot's parser knows these by their spelling, and its tokenizer does not list them.
_SOFT_KEYWORDS: Final = "by cast config nulls of ref source to try_cast unbounded preceding following within"


def sql_shape(sql: str, names: Container[str]) -> str:
    """``?`` for each literal, and ``_`` for each word that is neither SQL's nor among ``names``.

    ``names`` are in lower case. Only known words are kept, so this is safe in any dialect, and for a
    fragment that starts inside a string.

    >>> sql_shape("WHERE email <> 'ceo@corp.example' AND vip_rank > 3 -- ask Ann", {"email"})
    'WHERE email <> ? AND _ > ? '
    """

    def shape(piece: re.Match[str]) -> str:
        if piece["comment"]:
            return ""
        if word := (piece["word"] or "").lower():
            if word in ("true", "false"):
                return "?"
            return piece[0] if word in names or word in _vocabulary() else "_"
        # Some dialects write text in double quotes.
        return piece[0] if piece["quote"] and piece["quoted"].lower() in names else "?"

    return _PIECE.sub(shape, sql)


def diff_shape(diff: str, names: Container[str]) -> str:
    """The same for what ``sql_diff`` gives. An edit to a literal shows as two lines that look alike."""
    return "\n".join(
        line if _CUT_SHORT.fullmatch(line) else line[:1] + sql_shape(line[1:], names)
        for line in diff.split("\n")
    )


@cache
def _vocabulary() -> frozenset[str]:
    from sqlglot.parser import Parser
    from sqlglot.tokens import Tokenizer

    return frozenset(" ".join([*Tokenizer.KEYWORDS, *Parser.FUNCTIONS, _SOFT_KEYWORDS]).lower().split())
