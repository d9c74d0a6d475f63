"""Which tables and files outside its own database file a dbt project uses."""

import re
from collections.abc import Iterator
from contextlib import suppress
from string import Template
from typing import Any, Final

from pipewhy_arrow.formats.dbt.artifacts import Manifest, load_manifest
from pipewhy_arrow.formats.dbt.profile import DbtProject, read_yaml, render_setting
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.secrets import mask_sql

_PART: Final = r"""(?:\w+|"[^"]+"|`[^`]+`)"""
_TABLE: Final = rf"{_PART}(?:\.{_PART}){{0,2}}"
_TABLES: Final = re.compile(
    rf"\b(?:from|join|using)\s+(?:only\s+)?((?:{_TABLE}(?:\s+(?:as\s+)?{_PART})?\s*,\s*)*{_TABLE})",
    re.IGNORECASE,
)
_QUALIFIED: Final = re.compile(rf"{_PART}(?:\.{_PART}){{1,2}}")
_FIELD: Final = re.compile(r"\{(\w+)\}|%\((\w+)\)s")


def table_patterns(manifest: Manifest) -> list[str]:
    """Globs for each schema that it builds in, each of its sources, and what its SQL names with a schema."""
    found = {source.dotted for source in (manifest.sources or {}).values()}
    for node in manifest.nodes.values():
        if node.resource_type in ("model", "seed", "snapshot"):
            listed = ",".join(_TABLES.findall(node.compiled or node.code))
            found |= {re.sub('["`]', "", name) for name in _QUALIFIED.findall(listed)}
            if not node.has_no_table:
                found.add(".".join(filter(None, (node.database, node.schema, "*"))))
    whole = {name[:-2] for name in found if name.endswith(".*")}
    return sorted(name for name in found if name.endswith(".*") or name.rpartition(".")[0] not in whole)


def external_paths(project: DbtProject) -> list[str]:
    """The files, globs and URLs that its dbt-duckdb sources read. Before dbt has run, its YAML says."""
    try:
        sources = load_manifest(project.manifest, project.manifest.name).sources or {}
        relations = [source.relation_name or "" for source in sources.values()]
    except FormatError:
        relations = list(_declared_relations(project))
    parser = Parser({})
    queries = (mask_sql(f"SELECT * FROM {each}", "duckdb") for each in relations if "'" in each)
    names = (name for query in queries for name in parser.parse(query, "duckdb").inputs)
    return list(dict.fromkeys(name.path for name in names if name.path))


def _declared_relations(project: DbtProject) -> Iterator[str]:
    for path in sorted(path for folder in project.models for path in folder.rglob("*.y*ml")):
        with suppress(FormatError):
            for source in _mappings(read_yaml(path).get("sources")):
                for table in _mappings(source.get("tables")):
                    with suppress(FormatError):
                        yield _relation(project, source, table)


def _mappings(value: Any) -> list[dict[Any, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _relation(project: DbtProject, source: dict[Any, Any], table: dict[Any, Any]) -> str:
    """A source's ``external_location`` as it stands in SQL. Raises ``FormatError`` if it has none."""
    fields = {
        "name": table.get("name"),
        "identifier": table.get("identifier") or table.get("name"),
        "schema": source.get("schema") or source.get("name"),
    }
    for level in (source, table):
        (config,) = _mappings([level.get("config")]) or [{}]
        for settings in _mappings([level.get("meta"), config.get("meta"), config]):
            fields |= settings
    location = render_setting(project.variables, fields.get("external_location"), "external_location")
    if fields.get("formatter") == "template":
        location = Template(location).safe_substitute(fields)
    else:
        location = _FIELD.sub(lambda field: str(fields.get(field[1] or field[2], field[0])), location)
    return location if "(" in location or location.startswith("'") else f"'{location}'"
