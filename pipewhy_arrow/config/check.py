"""Turn parsed TOML into a ``Config``, or say what is wrong with it and where."""

import re
from collections.abc import Callable, Collection
from datetime import date
from difflib import get_close_matches
from functools import cache, partial
from typing import Any, Final, TypeVar, get_args

import msgspec
from msgspec import inspect

from pipewhy_arrow.config.sections import (
    CONFIG_NAME,
    Config,
    DatasetSection,
    EdgeSection,
    GcSection,
    GovernanceSection,
    IncidentsSection,
    LineageSection,
    NotifySection,
    ReplaySection,
    Section,
    SourceSection,
    WorkspaceSection,
)
from pipewhy_arrow.config.values import byte_count, nanoseconds, parse_partition_by, retention_seconds
from pipewhy_arrow.schema.errors import ConfigError, RuleError
from pipewhy_arrow.schema.times import as_microseconds

_S = TypeVar("_S", bound=Section)

_HEADERS: Final[dict[type[Section], str]] = {
    WorkspaceSection: "[workspace]",
    SourceSection: "[[sources]]",
    LineageSection: "[lineage]",
    DatasetSection: "[datasets.NAME]",
    EdgeSection: "[[edges]]",
    IncidentsSection: "[incidents]",
    GcSection: "[gc]",
    GovernanceSection: "[governance]",
}
_DECLARATIONS: Final[dict[str, type[Section]]] = {
    field.name: get_args(field.type)[0] for field in msgspec.structs.fields(GovernanceSection)
}
_PARSERS: Final[dict[str, Callable[[Any], object]]] = {
    "partition_by": parse_partition_by,
    "memory": byte_count,
    "recurrence_window": nanoseconds,
    "keep_within": nanoseconds,
    "keep_rows": lambda value: value if isinstance(value, int) else nanoseconds(value),
    "retention": retention_seconds,
    "until": partial(as_microseconds, "until"),
}
_CONTROL: Final = re.compile(r"[\x00-\x1f]")


def to_config(document: dict[str, Any]) -> Config:
    """Check every section. One text is taken for a list of one. Raises ``ConfigError``."""
    for key in document:
        if key not in Config.__struct_fields__:
            raise _unknown_key("top level", key, Config.__struct_fields__)
    return Config(
        workspace=_section(WorkspaceSection, "[workspace]", document.get("workspace", {})),
        sources=tuple(_section(SourceSection, *entry) for entry in _entries(document, "sources")),
        lineage=_section(LineageSection, "[lineage]", document.get("lineage", {})),
        datasets={
            name: _dataset(name, table)
            for name, table in _table("[datasets.NAME]", document.get("datasets", {})).items()
        },
        edges=tuple(_edge(*entry) for entry in _entries(document, "edges")),
        incidents=_section(IncidentsSection, "[incidents]", document.get("incidents", {})),
        replay=_section(ReplaySection, "[replay]", document.get("replay", {})),
        notify=_section(NotifySection, "[notify]", document.get("notify", {})),
        gc=_section(GcSection, "[gc]", document.get("gc", {})),
        governance=_governance(_table("[governance]", document.get("governance", {}))),
    )


def to_declaration(kind: str, table: dict[str, Any]) -> Section:
    """Check a declaration that a command gave. Raises ``RuleError``."""
    try:
        return _section(_DECLARATIONS[f"{kind}s"], kind, table)
    except ConfigError as error:
        message = error.message.removeprefix(f"{CONFIG_NAME}, ")
        hint = re.sub(r'^Add a line (\w+) = "\.\.\."', r"Add \1=VALUE", error.hint)
        raise RuleError("declaration", message, hint) from None


def _governance(table: dict[str, Any]) -> GovernanceSection:
    declared: dict[str, Any] = {}
    for key in table:
        if key not in _DECLARATIONS:
            raise _unknown_key("[governance]", key, _DECLARATIONS)
        named = {}
        for where, entry in _entries(table, key, "governance."):
            section = _section(_DECLARATIONS[key], where, entry)
            if entry["name"] in named:
                raise _error(where, f"{entry['name']!r} is declared twice.", "Join the two, or rename one.")
            named[entry["name"]] = section
        declared[key] = tuple(named.values())
    return GovernanceSection(**declared)


def _error(where: str, problem: str, hint: str) -> ConfigError:
    return ConfigError(f"{CONFIG_NAME}, {where}: {problem}", hint)


def _table(header: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _error(header, "this is not a section.", f"Write {header}, in single brackets, above its keys.")
    return value


def _entries(document: dict[str, Any], key: str, parent: str = "") -> list[tuple[str, dict[str, Any]]]:
    entries, name = document.get(key, []), parent + key
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise _error(
            name,
            "this is not a list of sections.",
            f"Start each one with a line [[{name}]], in double brackets, and put its keys below.",
        )
    return [(f"[[{name}]] number {number}", entry) for number, entry in enumerate(entries, 1)]


def _dataset(name: str, table: Any) -> DatasetSection:
    where = f"[datasets.{msgspec.json.encode(name).decode()}]"
    if not isinstance(table, dict):
        raise _error("[datasets]", f"{name!r} is not a section.", "Put settings under [datasets.NAME].")
    parts, inner = [name], table
    while nested := [key for key, value in inner.items() if isinstance(value, dict)]:
        parts.append(nested[0])
        inner = inner[nested[0]]
    if len(parts) > 1:
        dotted = ".".join(parts)
        raise _error(
            f"[datasets.{dotted}]", "a name with dots needs quotes.", f'Write [datasets."{dotted}"].'
        )
    return _section(DatasetSection, where, table)


def _edge(where: str, table: dict[str, Any]) -> EdgeSection:
    edge = _section(EdgeSection, where, table)
    if edge.relation == "transform" and edge.rule is None:
        raise _error(
            where,
            "a transform needs a rule.",
            'Add rule = "cents_to_dollars_v1", or use relation = "derived".',
        )
    if edge.relation == "copy" and edge.rule is not None:
        raise _error(where, "a copy takes no rule.", 'Remove the rule, or use relation = "transform".')
    if edge.rule == "cents_to_dollars_v1" and (edge.key is None or edge.amount is None):
        raise _error(
            where,
            f"{edge.rule} needs a key and an amount.",
            'Name their columns: key = "id", amount = "amount".',
        )
    return edge


def _section(kind: type[_S], where: str, table: Any) -> _S:
    fields = _fields(kind)
    values = {}
    for key, value in _table(where, table).items():
        if key not in fields:
            raise _unknown_key(where, key, fields)
        values[key] = _value(where, fields[key], value)
    for key, field in fields.items():
        if field.required and key not in values:
            raise _error(where, f"{key} is missing.", f'Add a line {key} = "...".')
    return kind(**values)


@cache
def _fields(kind: type[Section]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(kind)}


@cache
def _shape(field_type: Any) -> inspect.Type:
    """The type of a key's value. TOML has no None, so that half of a union is dropped."""
    shape = inspect.type_info(field_type)
    return shape.types[0] if isinstance(shape, inspect.UnionType) else shape


def _value(where: str, field: msgspec.structs.FieldInfo, value: Any) -> Any:
    shape = _shape(field.type)
    if isinstance(value, date) and field.name == "until":
        value = value.isoformat()
    if isinstance(value, str) and isinstance(shape, inspect.VarTupleType):
        value = [value]
    try:
        converted = msgspec.convert(value, field.type)
    except msgspec.ValidationError:
        raise _wrong_value(where, field.name, shape, value) from None
    for text in value if isinstance(value, list) else [value]:
        if text == "":
            raise _error(where, f"{field.name} is empty.", "Give it a value, or remove it.")
        # "data\new" is valid TOML, and holds a line break.
        if isinstance(text, str) and _CONTROL.search(text) and (field.name, text) != ("delimiter", "\t"):
            raise _error(
                where,
                f"{field.name} holds a control character, which a backslash in double quotes makes.",
                "Write a path with / or in 'single quotes'.",
            )
    if field.name in _PARSERS:
        try:
            _PARSERS[field.name](converted)
        except (ConfigError, RuleError) as error:
            raise _error(where, error.message, error.hint) from None
    return converted


def _wrong_value(where: str, key: str, shape: inspect.Type, value: Any) -> ConfigError:
    if isinstance(shape, inspect.VarTupleType) and value == []:
        return _error(where, f"{key} is empty.", "Give it a value, or remove it.")
    if isinstance(shape, inspect.VarTupleType) and isinstance(shape.item_type, inspect.LiteralType):
        shape = shape.item_type
    if isinstance(shape, inspect.LiteralType):
        allowed = ", ".join(f'"{choice}"' for choice in shape.values)
        return _error(where, f"{key} cannot be {value!r}.", f"It can be {allowed}.")
    if isinstance(shape, inspect.FloatType):
        return _error(where, f"{key} cannot be {value!r}.", "Write a number from 0 to below 1, such as 1e-9.")
    if isinstance(shape, inspect.IntType):
        hint = f"Write a whole number, {shape.ge or 0} or more, without quotes."
        return _error(where, f"{key} cannot be {value!r}.", hint)
    if isinstance(shape, inspect.DictType):
        return _error(where, f"{key} has the wrong type.", f'Write it as {key} = {{ name = "text" }}.')
    example = '["text", "more text"]' if isinstance(shape, inspect.VarTupleType) else '"text"'
    return _error(where, f"{key} has the wrong type.", f"Write it as {key} = {example}.")


def _unknown_key(where: str, key: str, known: Collection[str]) -> ConfigError:
    homes = [header for kind, header in _HEADERS.items() if key in kind.__struct_fields__]
    # A key that another section has is taken for a typo only if it is very close, as source to sources.
    if nearest := get_close_matches(key.lower(), known, n=1, cutoff=0.9 if homes else 0.6):
        hint = f"Did you mean {nearest[0]!r}?"
    elif homes:
        hint = f"It belongs under {' or '.join(homes)}."
    else:
        hint = f"The keys here are {', '.join(known)}."
    return _error(where, f"unknown key {key!r}.", hint)
