"""Where a script looks for a table that it does not name in full, after ``USE`` or ``SET search_path``.

``statements`` keeps one ``SearchPath`` as it reads a script.
"""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Final

from msgspec.structs import replace
from sqlglot import Dialect, exp

from pipewhy_arrow.logic.inputs import folded
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.logic.words import code_pieces

_Parts = tuple[str, ...]

_COMMAND: Final = re.compile(
    r"""(use(\ (?P<kind>schema|database|catalog)(?=\ [^.]))?
    |(set(\ (session|local|global))?|alter\ session\ set)
     \ (?P<setting>search_path|(current[_\ ])?schema|catalog)(\ (=|to))?
    |(?P<reset>reset(\ (session|local|global))?\ (search_path|schema|all))
    |(?P<computed>select\ (pg_catalog\ \.\ )?set_config\ \(\ 'search_path'))(?=\ |$)""",
    re.VERBOSE,
)
_OTHER_USES: Final = ("role", "warehouse", "secondary")
_DEFAULT_SCHEMAS: Final = {"duckdb": "main", "snowflake": "PUBLIC", "tsql": "dbo", "fabric": "dbo"}
"""In these dialects ``USE name`` names a catalog, or in DuckDB's may do so. In the rest it names a schema."""
_NO_SCHEMAS: Final = ("$user", "pg_temp", "pg_catalog", "")
_IN_A_STRING: Final = re.compile(r'"[^"]*"|[^\s,."]+|[,.]')


@dataclass(frozen=True)
class SearchPath:
    """``schemas`` are tried in order. Each is a list of the qualifiers that its name could stand for."""

    catalog: str | None = None
    schemas: tuple[tuple[_Parts, ...], ...] = ()

    def find(self, name: Name, *, creates: bool = False) -> Name:
        """The name in the first place, with its other places. A new table goes in the first schema."""
        places: list[_Parts] = []
        if len(name.parts) == 1:
            places = [place for schema in self.schemas[: 1 if creates else None] for place in schema]
        elif len(name.parts) == 2 and self.catalog:
            places = [(self.catalog,)]
        if not places:
            return name
        first, *others = (place + name.parts for place in places)
        return replace(name, parts=first, elsewhere=tuple(others), written=name.parts)


def changed_by(statement: str, path: SearchPath, dialect: Dialect, dialect_name: str) -> SearchPath | None:
    """The path after a statement that sets it, or else None. Raises ``ValueError`` if it is computed."""
    code = (piece[0] for piece in code_pieces(statement, dialect_name))
    first = list(islice(code, 8))
    command = _COMMAND.match(" ".join(first).lower())
    is_variable = dialect_name in ("bigquery", "snowflake") and command and command["setting"]
    if not command or is_variable:
        return None
    rest = [*first, *code][command[0].count(" ") + 1 :]
    if command["computed"]:
        raise ValueError(statement)
    if command["reset"] or (command["setting"] and [word.lower() for word in rest] == ["default"]):
        return SearchPath(path.catalog)
    if command[0] == "use" and len(rest) > 1 and rest[0].lower() in _OTHER_USES:
        return path
    names = _names(rest, dialect, dialect_name)
    kind, default = command["kind"] or command["setting"], _DEFAULT_SCHEMAS.get(dialect_name)
    if len(names) == len(names[0] if names else ()) == 1 and dialect_name != "duckdb":
        (name,) = names[0]
        if kind == "catalog" or (default and kind in (None, "database")):
            return SearchPath(name, (((name, default or "default"),),))

    def qualifiers(parts: _Parts) -> tuple[_Parts, ...]:
        if len(parts) > 1:
            return (parts,)
        own = (path.catalog, *parts) if path.catalog else parts
        return (own, (*parts, "main")) if dialect_name == "duckdb" else (own,)

    # In DuckDB the first of two parts may itself be a catalog, so such names stay as they are written.
    named = names[0][0] if names and len(names[0]) == 2 and dialect_name != "duckdb" else path.catalog
    return SearchPath(named, tuple(map(qualifiers, names)))


def _names(found: list[str], dialect: Dialect, dialect_name: str) -> list[_Parts]:
    """The dotted names in a list of them. Only DuckDB reads a list inside one string."""
    if dialect_name == "duckdb" and len(found) == 1 and found[0].startswith("'"):
        found = _IN_A_STRING.findall(found[0][1:-1]) or ["''"]
    text = re.sub(r"\[\0(.*?)\0\]", lambda name: '"' + name[1].replace("\0", " ") + '"', "\0".join(found))
    names = []
    for name in text.split("\0,\0"):
        parts = name.split("\0.\0")
        if len(parts) > 2 or not all(re.fullmatch(r"\w+|(['\"`])[^\0]*\1", part) for part in parts):
            raise ValueError(name)
        identifiers = (exp.to_identifier(each.strip("'\"`"), quoted=each[0] in "'\"`") for each in parts)
        names.append(tuple(folded(identifier, dialect)[0] for identifier in identifiers))
    return [name for name in names if name[-1] not in _NO_SCHEMAS]
