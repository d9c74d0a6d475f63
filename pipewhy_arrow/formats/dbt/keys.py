"""The keys that a dbt manifest declares."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from pipewhy_arrow.formats.dbt.artifacts import read_json
from pipewhy_arrow.schema.errors import FormatError

Key = tuple[str, ...]


class _Constraint(msgspec.Struct):
    type: str = ""
    columns: list[str] | None = None


class _Column(msgspec.Struct):
    constraints: list[_Constraint] | None = None


class _Test(msgspec.Struct):
    name: str = ""
    kwargs: dict[str, Any] | None = None


class _DependsOn(msgspec.Struct):
    nodes: list[str] | None = None


class _Node(msgspec.Struct):
    resource_type: str = ""
    config: dict[str, Any] | None = None
    columns: dict[str, _Column] | None = None
    constraints: list[_Constraint] | None = None
    test_metadata: _Test | None = None
    attached_node: str | None = None
    depends_on: _DependsOn | None = None


class _Manifest(msgspec.Struct):
    nodes: dict[str, _Node]


def read_dbt_keys(path: Path, label: str) -> dict[str, list[Key]]:
    """The keys of each node that has any, by unique_id, the most binding first.

    That is a primary_key constraint, unique tests, unique_combination_of_columns, and unique_key.
    A snapshot's is dbt_scd_id.
    Raises ``FormatError``, which calls the file ``label``.
    """
    try:
        nodes = msgspec.convert(read_json(path, label), _Manifest).nodes
    except (OSError, ValueError, msgspec.ValidationError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise FormatError(f"The keys in {label} cannot be read: {cause}.", "Run dbt again.") from error
    ranked: dict[str, set[tuple[int, Key]]] = defaultdict(set)
    for unique_id, node in nodes.items():
        for owner, rank, columns in _declared(unique_id, node):
            if key := _names(columns):
                ranked[owner].add((rank, key))
    return {
        owner: list(dict.fromkeys(key for _, key in sorted(keys, key=_preference)))
        for owner, keys in ranked.items()
    }


def _declared(unique_id: str, node: _Node) -> Iterator[tuple[str, int, object]]:
    config = node.config or {}
    if test := node.test_metadata:
        parents = (node.depends_on and node.depends_on.nodes) or []
        owner = node.attached_node or (parents[0] if len(parents) == 1 else None)
        arguments = test.kwargs or {}
        # A filtered test says nothing of the other rows.
        if owner and not config.get("where") and config.get("enabled", True):
            if test.name == "unique":
                yield owner, 1, arguments.get("column_name")
            elif test.name == "unique_combination_of_columns":
                yield owner, 2, arguments.get("combination_of_columns")
        return
    yield from ((unique_id, 0, rule.columns) for rule in node.constraints or () if rule.type == "primary_key")
    columns = (node.columns or {}).items()
    yield unique_id, 0, [n for n, c in columns if any(r.type == "primary_key" for r in c.constraints or ())]
    if node.resource_type == "model":
        yield unique_id, 3, config.get("unique_key")
    elif node.resource_type == "snapshot":  # It has a row for each version of its unique_key.
        names = config.get("snapshot_meta_column_names")
        yield unique_id, 0, (isinstance(names, dict) and names.get("dbt_scd_id")) or "dbt_scd_id"


def _names(columns: object) -> Key:
    """Column names without their quotes; none if one of them is an expression."""
    written = columns.split(",") if isinstance(columns, str) else columns
    if not isinstance(written, list) or not all(isinstance(name, str) for name in written):
        return ()
    if any(mark in name for name in written for mark in "(|'{"):
        return ()
    return tuple(name.strip().strip('"`') for name in written if name.strip())


def _preference(ranked: tuple[int, Key]) -> tuple[int, bool, bool, Key]:
    rank, key = ranked
    first = key[0].casefold()
    return rank, first != "id", not first.endswith("_id"), key
