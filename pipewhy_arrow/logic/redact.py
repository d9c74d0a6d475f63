"""Take credentials out of SQL before it is parsed or stored."""

import re
from typing import Final

from pipewhy_arrow.logic.words import rewritten
from pipewhy_arrow.schema.secrets import HIDDEN, SECRET_NAME

_SUSPECT: Final = re.compile(rf"://|{SECRET_NAME}", re.IGNORECASE)
_IN_TEXT: Final = re.compile(
    r"""(://[^/\s:@'"]*:)[^/\s'"]+(?=@)"""
    rf"|({SECRET_NAME}=)"
    r"""(?:''[^']*''|[^\s;&'"%{][^\s;&'"]*)""",
    re.IGNORECASE,
)
_OPTIONS: Final = frozenset(
    {"aws_secret_key", "aws_token", "azure_sas_token", "master_key", "secret_access_key", "session_token"}
    | {"password"}
)


def redact(sql: str, dialect: str) -> str:
    """Mask passwords in URLs and connection strings, and the keys that ``COPY`` takes as options.

    The ``dialect`` may also be "python", where double quotes hold text and not a name.

    >>> redact("FROM postgres_scan('host=db password=abc', 'public', 't')", "duckdb")
    "FROM postgres_scan('host=db password=***', 'public', 't')"
    """
    if not _SUSPECT.search(sql):
        return sql
    last_word = ""
    quotes = ("'", '"') if dialect == "python" else ("'",)

    def masked(match: re.Match[str]) -> str:
        nonlocal last_word
        if word := match["word"]:
            last_word = last_word if word == "=" else word.lower()
            return word
        if last_word in _OPTIONS and match[0].startswith(quotes):
            return f"'{HIDDEN}'"
        return _IN_TEXT.sub(rf"\1\2{HIDDEN}", match[0])

    return rewritten(sql, dialect, masked)
