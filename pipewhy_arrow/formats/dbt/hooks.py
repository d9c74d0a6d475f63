"""Which tables a dbt project's hooks write.

A manifest has hooks unrendered, so they are read as far as their text and the project's macros show.
Whatever is not understood may change the model's own table.

A post-hook that grants, indexes or writes another table leaves its model's column lineage and replay alone.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from pipewhy_arrow.formats.dbt.artifacts import Node
from pipewhy_arrow.logic.words import VALUE_TAG, words

HOOKS: Final = ("pre-hook", "post-hook", "pre_hook", "post_hook", "sql_header")

_MOST_CALLS: Final = 50
_TAG: Final = re.compile(r"\{#.*?#\}|\{\{-?(?P<value>.*?)-?\}\}|\{%[-+]?(?P<block>.*?)[-+]?%\}", re.DOTALL)
_CALL: Final = re.compile(r"(?:do\s+)?([\w.]+)\s*\((.*)\)", re.DOTALL)
_NAMED_RELATION: Final = re.compile(r"Relation\.create\s*\([^%]*?identifier\s*=\s*['\"](\w+)['\"]\s*[,)]")
_RUNS_NOTHING: Final = re.compile(r"(do\s+)?(log|print)\s*\(.*", re.DOTALL)
_LEAVES_ROWS: Final = re.compile(
    r"(grant|revoke|analyze|vacuum|comment|checkpoint|commit|set|create (unique )?index|drop index"
    r"|create schema|copy (\(|\S+ to)"
    r"|alter table \S+ (owner to|add (constraint|primary key|foreign key|unique)))(?!\S)|begin$"
)
_WRITES: Final = re.compile(
    r"(?<!\S)(?P<verb>insert (or \w+ )?into|merge into|update|delete from|truncate( table)?"
    r"|(alter|drop|create( or replace)?( \w+)?) (table|view))( if (not )?exists)?( only)?"
    r" (?!(on|set|,) )(?P<target>\S+)"
)


@dataclass(frozen=True)
class Writes:
    """``tables`` are other than the node's own, by as much of their names as is known."""

    own: bool = False
    tables: frozenset[str] = frozenset()


def hooks(config: Mapping[str, Any]) -> list[tuple[str, str]]:
    """When each hook or header runs, and its unrendered SQL."""
    found = []
    for key in HOOKS:
        value = config.get(key) or []
        for hook in value if isinstance(value, list) else [value]:
            found.append((key.replace("_", "-"), str(hook.get("sql") if isinstance(hook, dict) else hook)))
    return found


class HookReader:
    """``macro`` gives the code of a macro by its name and its caller's package, if there is just one."""

    def __init__(self, nodes: Iterable[Node], macro: Callable[[str, str], str | None], dialect: str) -> None:
        self._macro, self._dialect = macro, dialect
        self._tables: dict[str, set[str]] = {}
        for node in nodes:
            self._tables.setdefault(node.name, set()).add(node.dotted)

    def writes(self, node: Node, templates: Sequence[str]) -> Writes:
        own, tables = False, set[str]()
        for template in templates:
            for statement in self._statements(template, node):
                own |= not (_LEAVES_ROWS.match(statement) or _WRITES.match(statement))
                # The branches of an `if` follow each other with no semicolon between them.
                for write in _WRITES.finditer(statement):
                    if _LEAVES_ROWS.match(statement, write.start()):
                        continue
                    if _may_be(write["target"], node) or _reaches(write, node):
                        own = True
                    elif known := re.sub(f".*{VALUE_TAG}[^.]*[.]?", "", write["target"]):
                        tables.add(known)
        return Writes(own, frozenset(tables))

    def _statements(self, template: str, node: Node) -> list[str]:
        """In lower case, with a space between words, and with no quotes or literal text."""
        found = words(self._rendered(template, node, []), self._dialect)
        text = " ".join("''" if word.endswith("'") else word.strip('"`').casefold() for word in found)
        return [statement.strip() for statement in text.replace(" . ", ".").split(";") if statement.strip()]

    def _rendered(self, template: str, node: Node, calls: list[str]) -> str:
        """The SQL that it may run, with every branch taken, and a mark for each value that is not known."""

        def render(tag: re.Match[str]) -> str:
            code = (tag["value"] or tag["block"] or "").strip()
            if not code or _RUNS_NOTHING.fullmatch(code):
                return ""
            if tag["value"] or code.startswith("do"):
                return self._value(code, node, calls)
            if re.search(r"\b(run_query|execute)\s*\(", code):
                return f";{VALUE_TAG};"
            return ";" if re.fullmatch(r"endset|endcall|set\s+\w+|call\b.*", code, re.DOTALL) else " "

        return _TAG.sub(render, template)

    def _value(self, code: str, node: Node, calls: list[str]) -> str:
        own = {
            "this": node.dotted,
            "this.schema": node.schema,
            "this.database": node.database,
            **dict.fromkeys(("this.name", "this.identifier", "this.table"), node.alias or node.name),
        }
        if (call := _CALL.fullmatch(code)) is None:
            return own.get(code) or VALUE_TAG
        name, arguments = call.groups()
        if name in ("ref", "source"):
            found = self._tables.get(arguments.rpartition(",")[2].strip().strip("'\""), set())
            return next(iter(found)) if len(found) == 1 else VALUE_TAG
        calls.append(name)
        if len(calls) > _MOST_CALLS or (macro := self._macro(name, node.package_name)) is None:
            return VALUE_TAG
        if "return" in macro and (relation := _NAMED_RELATION.search(macro)):
            return f"{VALUE_TAG}.{relation[1]}"
        # What `run_query` is given by name has been read where it was set.
        for variable in re.findall(r"\bset\s+(\w+)\s*-?%\}", macro):
            macro = re.sub(rf"\{{[{{%]-?\s*(do\s+)?run_query\(\s*{variable}\s*\)\s*-?[%}}]\}}", "", macro)
        return self._rendered(macro, node, calls).strip()


def _may_be(target: str, node: Node) -> bool:
    """Whether a name, with a mark for each unknown piece, can be that of the node's table."""
    pairs = zip(
        reversed(target.casefold().split(".")), reversed(node.dotted.casefold().split(".")), strict=False
    )
    return all(
        (VALUE_TAG in written and own.endswith(written.rpartition(VALUE_TAG)[2])) or written == own
        for written, own in pairs
    )


def _reaches(write: re.Match[str], node: Node) -> bool:
    """Whether a statement may change a table that it names after its target, or one that depends on that."""
    verb, alias = write["verb"], re.escape((node.alias or node.name).casefold())
    through_alias = verb in ("update", "delete from") and "." not in write["target"]
    wide = through_alias or verb.startswith(("truncate", "alter", "drop"))
    return wide and bool(re.search(rf"\b(cascade|{alias})\b", write.string[write.end() :]))
