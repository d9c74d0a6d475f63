"""Split SQL into words without parsing it.

Digests of these words are stored and cannot be made again, since the macros behind them are not
kept. So they depend on no library's version, and they work on text that no parser accepts.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Final

from pipewhy_arrow.schema.secrets import BACKSLASH_DIALECTS

VALUE_TAG: Final = "\ue000"
"""Stands for ``{{ ... }}``. It joins the word that it touches, as its value will."""

BLOCK_TAG: Final = "\ue001"
"""Stands for ``{% ... %}``."""

_CLOCK_KEYWORDS: Final = frozenset(
    {"current_date", "current_datetime", "current_time", "current_timestamp", "localtime", "localtimestamp"}
    | {"sysdate", "systimestamp"}
)
_VOLATILE_FUNCTIONS: Final = frozenset(
    {"now", "today", "yesterday", "curdate", "curtime", "getdate", "getutcdate", "sysdatetime"}
    | {"sysutcdatetime", "utc_timestamp", "current_localtime", "current_localtimestamp", "timeofday"}
    | {"get_current_time", "get_current_timestamp", "clock_timestamp", "statement_timestamp"}
    | {"transaction_timestamp", "rand", "randn", "random", "uuid", "uuidv4", "uuidv7", "newid", "nextval"}
    | {"gen_random_uuid", "generate_uuid", "generateuuidv4", "uuid_generate_v4", "uuid_string", "ago"}
)
_ORDER_SENSITIVE: Final = frozenset(
    {"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value", "any_value", "arbitrary"}
    | {"first", "last", "list", "array_agg", "string_agg", "listagg", "group_concat", "json_group_array"}
    | {"json_group_object", "arg_max", "arg_min", "argmax", "argmin", "max_by", "min_by", "mode"}
)


def _pattern(string: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<comment>--[^\n]*|/\*.*?\*/)
        |(?P<quoted>[eE]'(?:[^'\\]|\\.|'')*+'|{string}|"[^"]*"|`[^`]*`|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
        |(?P<word>[\w{VALUE_TAG}]+|\S)""",
        re.VERBOSE | re.DOTALL,
    )


_STANDARD: Final = _pattern(r"'(?:[^']|'')*+'")
_BACKSLASH: Final = _pattern(r"'(?:[^'\\]|\\.|'')*+'")
_OPENER: Final = re.compile(r"""/\*|\$\w*\$|['"`]""")
_REST: Final = re.compile(r"(?P<quoted>.*)|(?P<comment>)|(?P<word>)", re.DOTALL)
_UNCLOSED_TRIES: Final = 100
_LONGEST_CALL: Final = 2000


def pieces(sql: str, dialect: str) -> Iterator[re.Match[str]]:
    """Each ``comment``, ``quoted`` text or name, and ``word``.

    What is opened and never closed costs a search to the end. After many, the rest counts as quoted.
    """
    unclosed = 0
    for match in (_BACKSLASH if dialect in BACKSLASH_DIALECTS else _STANDARD).finditer(sql):
        yield match
        if match["word"] in ("/", "$", "'", '"', "`") and _OPENER.match(sql, match.start()):
            unclosed += 1
            if unclosed > _UNCLOSED_TRIES and (rest := _REST.match(sql, match.end())) and rest[0]:
                yield rest
                return


def code_pieces(sql: str, dialect: str) -> Iterator[re.Match[str]]:
    """The ``pieces`` that are not comments."""
    return (piece for piece in pieces(sql, dialect) if piece["comment"] is None)


def rewritten(sql: str, dialect: str, rewrite: Callable[[re.Match[str]], str]) -> str:
    """``sql`` with other text for each match, which is a ``comment``, something ``quoted`` or a ``word``."""
    parts: list[str] = []
    done = 0
    for match in pieces(sql, dialect):
        parts += (sql[done : match.start()], rewrite(match))
        done = match.end()
    return "".join(parts) + sql[done:]


def words(sql: str, dialect: str) -> list[str]:
    """Words and signs in lower case, and quoted text as it is. Comments are left out.

    >>> words("SELECT 'A -- b' -- c", "duckdb")
    ['select', "'A -- b'"]
    """
    found = []
    for match in pieces(sql, dialect):
        if match["comment"] is None:
            found.append(match["quoted"] or match["word"].lower())
        elif tags := re.findall(f"[{VALUE_TAG}{BLOCK_TAG}]", match["comment"]):
            # Jinja still runs inside an SQL comment, but what it writes there is lost.
            found += ["--", *tags, "--"]
    return found


def uses_clock_or_chance(sql_words: Sequence[str]) -> bool:
    """Whether these words call for the time or a random value. A column named ``uuid`` does not."""
    return not _CLOCK_KEYWORDS.isdisjoint(sql_words) or any(
        (
            following == "("
            and (word in _VOLATILE_FUNCTIONS or (word == "age" and call_arguments(sql_words, at)[0] == 1))
        )
        or (word, following) in (("(", "'now'"), (",", "'now'"), ("using", "sample"))
        or word == "tablesample"
        for at, (word, following) in enumerate(pairwise(sql_words), 1)
    )


def call_arguments(sql_words: Sequence[str], opening: int) -> tuple[int, int]:
    """How many arguments follow the bracket at ``opening``, and where it closes.

    >>> call_arguments(words("age(least(a, b))", "duckdb"), 1)
    (1, 8)
    """
    depth = commas = 0
    for at in range(opening, min(len(sql_words), opening + _LONGEST_CALL)):
        depth += (sql_words[at] in ("(", "[", "{")) - (sql_words[at] in (")", "]", "}"))
        commas += depth == 1 and sql_words[at] == ","
        if not depth:
            break
    return commas + (at > opening + 1), at


def may_tie(sql_words: Sequence[str]) -> bool:
    """Whether SQL has anything whose result can depend on the order of its input."""
    return any(
        (word in _ORDER_SENSITIVE and following == "(")
        or (word, following) in (("distinct", "on"), ("rows", "between"), ("rows", "unbounded"))
        or (word in ("limit", "top", "fetch") and following != ",")
        for word, following in pairwise(sql_words)
    )
