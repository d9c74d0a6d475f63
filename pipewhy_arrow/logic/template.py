"""The comparable form of dbt code that has not been rendered: Jinja around SQL, or Python."""

import io
import re
import tokenize
from itertools import pairwise
from typing import Final

import msgspec

from pipewhy_arrow.logic.script import digest
from pipewhy_arrow.logic.words import BLOCK_TAG, VALUE_TAG, uses_clock_or_chance, words

PLACEHOLDER: Final = "__jinja__"
"""What an outline has where a value would be rendered."""

DECLARED: Final = "__jinja__declared"
"""The placeholder of a table that dbt knows about: ``ref()``, ``source()`` or ``this``."""

_CLOCK_NAMES: Final = frozenset({"run_started_at", "invocation_id"})
_CLOCK_CALLS: Final = frozenset({"now", "utcnow", "today", "current_timestamp"})


class Template(msgspec.Struct, frozen=True):
    """Unrendered code.

    ``names`` are what its Jinja refers to, as ``name`` or ``owner.name``. ``volatile_jinja``
    renders differently each time; ``volatile_sql`` has SQL that asks for the clock or chance.
    """

    digest: str
    names: tuple[str, ...]
    volatile_jinja: bool
    volatile_sql: bool


def read_template(code: str, dialect: str) -> Template:
    """Read Jinja and SQL. ``{{ config(...) }}`` is left out, as the manifest has its outcome."""
    text, tags = _split(code)
    sql_words = words(text, dialect)
    names = {
        f"{tag[at - 2]}.{token}" if tag[at - 1] == "." else token
        for tag in tags
        for at, token in enumerate(tag)
        if token.isidentifier()
    }
    volatile = not _CLOCK_NAMES.isdisjoint(names) or any(
        (token in _CLOCK_CALLS and following == "(") or (token, following) == ("|", "random")
        for tag in tags
        for token, following in pairwise(tag)
    )
    return Template(digest(sql_words, tags), tuple(sorted(names)), volatile, uses_clock_or_chance(sql_words))


def outline(code: str) -> str:
    """The SQL that is written out in a template, with every branch taken once.

    >>> outline("select {{ cents('a') }} from raw.t{% if x %} limit 1{% endif %}")
    'select __jinja__ from raw.t  limit 1 '
    """
    text, tags = _split(code)
    is_table = (tag[1:2] in (["ref"], ["source"], ["this"]) for tag in tags if tag[0] == VALUE_TAG)
    filled = re.sub(VALUE_TAG, lambda _: DECLARED if next(is_table, False) else PLACEHOLDER, text)
    return filled.replace(BLOCK_TAG, " ")


def python_digest(code: str) -> str:
    """Digest of a Python model, less its comments, blank lines and line breaks inside brackets."""
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(code.rstrip() + "\n").readline))
    except (tokenize.TokenError, SyntaxError):
        return digest(code)
    # Joined, and with no braces, because Python versions split an f-string in different ways.
    marks = {tokenize.INDENT: "\t", tokenize.DEDENT: "\b", tokenize.COMMENT: "", tokenize.NL: ""}
    return digest(re.sub("[{}]", "", "".join(marks.get(token.type, token.string) for token in tokens)))


def _split(code: str) -> tuple[str, list[list[str]]]:
    """The text with a mark for each tag, and the tokens of each tag."""
    from jinja2 import Environment, TemplateSyntaxError

    text: list[str] = []
    tags: list[list[str]] = []
    try:
        tokens = list(Environment().lex(code))
    except TemplateSyntaxError:
        return code, []
    for _, kind, value in tokens:
        if kind == "data":
            text.append(value)
        elif kind in ("variable_begin", "block_begin"):
            tags.append([VALUE_TAG if kind == "variable_begin" else BLOCK_TAG])
        elif kind in ("variable_end", "block_end"):
            if tags[-1][:3] == [VALUE_TAG, "config", "("]:
                tags.pop()
            else:
                text.append(tags[-1][0])
        elif kind == "string":
            tags[-1].append(f"'{value[1:-1]}'")
        elif kind in ("name", "operator", "integer", "float"):
            tags[-1].append(value)
    return "".join(text), tags
