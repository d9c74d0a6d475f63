"""How dbt turns a model's query into its table, which replay needs beside the compiled SQL.

After its first run, an incremental model's compiled SQL selects only the new rows. The SQL of a full
refresh is found by cutting the rendered ``is_incremental()`` blocks out of it, so that variables and
macros stay as dbt rendered them. After a full refresh, the blocks are put in instead.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final

from pipewhy_arrow.formats.dbt.artifacts import Node
from pipewhy_arrow.ledger.payload import Materialization

_OPENS: Final = ("if", "for", "call", "filter", "macro")
_TAG: Final = re.compile(r"\{#.*?#\}|\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_BLOCK: Final = re.compile(r"\{%[-+]?\s*(\w+)(.*?)[-+]?%\}", re.DOTALL)
_RELATION: Final = re.compile(r"\{\{-?\s*(?:ref|source)\s*\((?:[^()]*,)?\s*['\"]([^'\"]+)['\"]\s*\)\s*-?\}\}")
_THIS: Final = re.compile(r"\{\{-?\s*this\s*-?\}\}")
_WRITES_NOTHING: Final = re.compile(
    r"\{#.*|\{\{-?\s*config\s*\(.*|\{%[-+]?\s*(set\b[^%]*=|do\b).*", re.DOTALL
)

Relations = Callable[[str], str | None]
"""The relation that a parent of this name compiles to, if exactly one does."""


def materialization_of(
    node: Node, code: str, sql: str | None, relations: Relations, hooked: bool
) -> Materialization:
    """``code`` and ``sql`` are the node's own, with their secrets masked."""
    config = node.config or {}
    casts = bool((config.get("contract") or {}).get("enforced"))
    contract = _contract(node) if casts else ()
    # `dbt test` and `dbt parse` leave a snapshot, and a model that never ran here, with no compiled SQL.
    from_template = None if sql else full_refresh_sql(code, None, relations)
    if node.resource_type == "snapshot":
        names = config.get("snapshot_meta_column_names") or {}
        return Materialization(
            "snapshot",
            unique_key=_names(config.get("unique_key")),
            meta_columns=tuple((usual, own) for usual, own in sorted(names.items()) if isinstance(own, str)),
            open_ended=not config.get("dbt_valid_to_current"),
            full_sql=from_template,
            hooked=hooked,
        )
    if node.materialized != "incremental":
        # A file has types of its own, as a contract has.
        external = node.materialized == "external"
        return Materialization(
            full_sql=from_template,
            casts=casts or external,
            hooked=hooked,
            contract=contract,
            external=external,
        )
    strategy = str(config.get("incremental_strategy") or "default")
    return Materialization(
        "incremental",
        strategy,
        unique_key=_names(config.get("unique_key")) if strategy != "append" else (),
        updated_columns=_names(config.get("merge_update_columns")),
        kept_columns=_names(config.get("merge_exclude_columns")),
        full_sql=full_refresh_sql(code, None if strategy == "microbatch" else sql, relations),
        casts=True,
        contract=contract,
        hooked=hooked,
    )


def _contract(node: Node) -> tuple[tuple[str, str], ...]:
    typed = ((name, column.data_type) for name, column in (node.columns or {}).items())
    return tuple(sorted((name.casefold(), "".join(kind.lower().split())) for name, kind in typed if kind))


def _names(value: Any) -> tuple[str, ...]:
    return () if not value else tuple(map(str, value)) if isinstance(value, list) else (str(value),)


@dataclass
class _Branch:
    """An ``if is_incremental()`` block: what it holds on an incremental run, and on a full one."""

    incremental: list["str | None"] = field(default_factory=list)
    full: str = ""
    template: str = ""
    """The incremental branch, as it is written."""


def full_refresh_sql(code: str, compiled: str | None, relations: Relations) -> str | None:
    """What a template gives on a full refresh; None if that cannot be told without running dbt.

    >>> code = "select {{ x() }} from t {% if is_incremental() %} where d > {{ y() }} + 1 {% endif %}"
    >>> full_refresh_sql(code, "select a from t  where d > 7 + 1 ", {}.get)
    'select a from t   '
    """
    parts = list(_parts(code))
    if compiled is None:
        return _rendered("".join(_full_text(code)), relations)
    cuts, done = [], 0
    for at, part in enumerate(parts):
        if isinstance(part, str):
            if (found := _find(part, compiled, done)) is None:
                return None
            done = found[1]
        elif part is not None:
            span = _span(part, parts[at - 1] if at else "", parts[at + 1 :], compiled, done)
            if span is None:
                continue  # This run was itself a full refresh.
            if (text := _rendered(part.full, relations)) is None:
                return None
            cuts.append((*span, text))
            done = span[1]
    for start, end, text in reversed(cuts):
        compiled = compiled[:start] + text + compiled[end:]
    return compiled


def incremental_sql(code: str, full: str, this: str) -> str | None:
    """What a template gives on an incremental run, from its ``full`` SQL; None if only dbt can tell.

    >>> code = "(from {{ ref('t') }} {% if is_incremental() %} where d > (from {{ this }}) {% endif %})"
    >>> " ".join(incremental_sql(code, "(from db.t )", "own").split())
    '(from db.t where d > (from own) )'
    """
    parts, pieces, taken, done = list(_parts(code)), [], 0, 0
    for at, part in enumerate(parts):
        if isinstance(part, str):
            found = _find(part, full, done)
        elif part is None:
            continue
        else:
            text = _rendered(_THIS.sub(this, part.template), lambda _: None)
            found = _place(part, parts[at - 1] if at else "", parts[at + 1 :], full, done)
            if text is None or found is None:
                return None
            pieces += [full[taken : found[0]], text]
            taken = found[1]
        if found is None:
            return None if any(isinstance(each, _Branch) for each in parts) else full
        done = found[1]
    return "\n".join([*pieces, full[taken:]])


def _place(
    branch: _Branch, last: object, rest: list["str | _Branch | None"], full: str, done: int
) -> tuple[int, int] | None:
    """Where a block is in the SQL of a full refresh, searching from ``done``."""
    if branch.full.strip():
        return _find(branch.full, full, done)
    if last is not None:
        return done, done
    if not rest:
        return len(full), len(full)
    following = _find(rest[0], full, done) if isinstance(rest[0], str) else None
    return following and (following[0], following[0])


def _span(
    branch: _Branch, last: object, rest: list["str | _Branch | None"], compiled: str, done: int
) -> tuple[int, int] | None:
    """Where a block's incremental text is in the compiled SQL, searching from ``done``."""
    inner, start, end = branch.incremental, None, done
    for text in filter(None, inner):
        if (found := _find(text, compiled, end)) is None:
            return None
        start, end = found[0] if start is None else start, found[1]
    # A block that starts or ends with a rendered value reaches to the template's next plain text.
    if inner[:1] in ([None], []):
        start = done if isinstance(last, str) else None
    elif isinstance(last, str) and compiled[done:start].strip():
        return None
    if inner[-1:] == [None]:
        following = _find(rest[0], compiled, end) if rest and isinstance(rest[0], str) else None
        if rest and following is None:
            return None
        end = following[0] if following else len(compiled)
    return None if start is None or (not inner and branch.full.strip() in compiled) else (start, end)


def _find(text: str, compiled: str, start: int) -> tuple[int, int] | None:
    found = re.compile(r"\s*".join(map(re.escape, text.split()))).search(compiled, start)
    return found.span() if found else None


def _top_level(code: str) -> Iterator[tuple[str, Mapping[str, str] | None]]:
    """The template's outermost pieces. An ``if is_incremental()`` block comes with its two branches."""
    depth, done, opened, middle = 0, 0, None, None
    for tag in _TAG.finditer(code):
        word, rest = found.groups() if (found := _BLOCK.fullmatch(tag[0])) else ("", "")
        if not depth:
            yield code[done : tag.start()], None
            opened, middle, done = tag, None, tag.start()
        depth += (word in _OPENS or (word == "set" and "=" not in rest)) - word.startswith("end")
        middle = tag if depth == 1 and word == "else" else middle
        if depth <= 0 and opened:
            test = re.search(r"\bif\s+(not\s+)?is_incremental\(\s*\)", opened[0])
            first = code[opened.end() : (middle or tag).start()]
            second = code[middle.end() : tag.start()] if middle else ""
            names = ("full", "incremental") if test and test[1] else ("incremental", "full")
            yield code[done : tag.end()], dict(zip(names, (first, second), strict=True)) if test else None
            depth, done = 0, tag.end()
    yield code[done:], None


def _parts(code: str) -> Iterator["str | _Branch | None"]:
    """Plain text, a branch, or None for whatever dbt renders."""
    for text, branches in _top_level(code):
        if branches:
            inner = [None if isinstance(part, _Branch) else part for part in _parts(branches["incremental"])]
            yield _Branch(inner, branches["full"], branches["incremental"])
        elif not _TAG.match(text):
            yield from [text] if text.strip() else []
        elif not _WRITES_NOTHING.fullmatch(text):
            yield None


def _full_text(code: str) -> Iterator[str]:
    return (branches["full"] if branches else text for text, branches in _top_level(code))


def _rendered(template: str, relations: Relations) -> str | None:
    """A template that has nothing but ``ref``, ``source``, ``config`` and comments; else None."""

    def render(tag: re.Match[str]) -> str:
        found = _RELATION.fullmatch(tag[0])
        return "" if _WRITES_NOTHING.fullmatch(tag[0]) else (found and relations(found[1])) or tag[0]

    text = _TAG.sub(render, template)
    return None if _TAG.search(text) else text
