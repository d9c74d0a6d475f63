"""Restate a manifest of one dbt target under the names of another, such as dev under those of prod.

Its models then have the SQL that they would have there, so that only real edits tell the two apart.
"""

import re
from collections.abc import Mapping
from typing import Final

from pipewhy_arrow.formats.dbt.artifacts import Manifest, Node

Home = tuple[str | None, str, str]
"""A table's database, schema and name."""

_PART: Final = re.compile(r'"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[^.]+')


def tables_of(manifest: Manifest) -> dict[str, Node]:
    """The nodes that have a place in a database, by unique_id."""
    listed = manifest.nodes | (manifest.sources or {})
    return {k: n for k, n in listed.items() if n.resource_type in ("model", "snapshot", "seed", "source")}


def move(manifest: Manifest, homes: Mapping[str, Home]) -> None:
    """Put these nodes, by unique_id, in other places. The compiled SQL that names them follows."""
    relations = {}
    for key, node in tables_of(manifest).items():
        if (home := homes.get(key)) is None or node.dotted == ".".join(filter(None, home)):
            continue
        node.database, node.schema, node.identifier = home
        if node.relation_name:
            relations[node.relation_name] = moved = _spelled_like(node.relation_name, home)
            node.relation_name = moved
    if relations:
        named = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, relations))})(?!\w)")
        for node in manifest.nodes.values():
            if node.compiled:
                node.compiled_code = named.sub(lambda found: relations[found[0]], node.compiled)


def _spelled_like(relation: str, home: Home) -> str:
    """
    >>> _spelled_like('"shop"."dev".orders', ("shop", "main", "orders"))
    '"shop"."main".orders'
    """
    pairs = zip(reversed(_PART.findall(relation)), reversed(list(filter(None, home))), strict=False)
    parts = [
        old[0] + new.replace(old[-1], old[-1] * 2) + old[-1] if old[0] in '"`[' else new for old, new in pairs
    ]
    return ".".join(reversed(parts))
