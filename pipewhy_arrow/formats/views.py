"""Lineage from the live definitions of a DuckDB database's views.

An unqualified name in a view is looked up in the view's schema, and then in ``main``.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pipewhy_arrow.formats.references import reference
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.payload import Dependency, Model, Payload, Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.record import sql_logic
from pipewhy_arrow.logic.script import Name, Script
from pipewhy_arrow.schema.codes import CaptureMethod, LogicOrigin
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.secrets import mask_sql


def read_views(
    views: Mapping[str, str],
    origin: str,
    dialect: str,
    parser: Parser,
    root: Path,
    tables: Iterable[str] = (),
) -> Payload:
    """Read ``views``, which maps ``catalog.schema.view`` to its ``CREATE VIEW`` text.

    ``tables`` are the other names in the database. A name in a view is looked up in the view's
    own schema and then in ``main``. Relative paths start at ``root``. A view that cannot be parsed
    keeps its logic, has no inputs, and is listed in ``problems``.
    """
    known = NameIndex([*tables, *views])
    models, dependencies, problems = [], [], []
    for name in sorted(views):
        sql = mask_sql(views[name], dialect)
        script = parser.parse(sql, dialect)
        view = Reference(name)
        logic = sql_logic(LogicOrigin.VIEW, sql, dialect, parser, stateful=False, opaque=script.opaque)
        models.append(Model(view, logic))
        catalog, schema = _home(name, script)
        for read in script.inputs:
            source = reference(read, root) if read.path else _resolve(read, catalog, schema, known)
            dependencies.append(Dependency(source, view))
        if not script.parsed:
            message = f"The view {name} could not be parsed, so its inputs are unknown."
            message += script.excess and f" It {script.excess}"
            problems.append(Limitation(LimitationCode.SQL_UNPARSED, message))
        elif script.opaque:
            hidden = ", ".join(function for statement in script.statements for function in statement.hidden)
            message = f"The view {name} uses {hidden}, whose inputs are unknown."
            problems.append(Limitation(LimitationCode.SQL_INPUTS_HIDDEN, message))
    edges = tuple(dict.fromkeys(dependencies))
    return Payload(origin, "views", CaptureMethod.PARSED, tuple(models), edges, tuple(problems))


def _home(name: str, script: Script) -> tuple[str, str]:
    """The view's catalog and schema. Any part may hold a dot, so the definition says where they end."""
    target = next((statement.target for statement in script.statements), None)
    if target is not None and target.parts:
        schema, view = ("main", *target.parts)[-2:]
        if name.endswith(f".{schema}.{view}"):
            return name.removesuffix(f".{schema}.{view}"), schema
    catalog, _, schema = name.rpartition(".")[0].rpartition(".")
    return catalog, schema


def _resolve(name: Name, catalog: str, schema: str, known: NameIndex) -> Reference:
    first, *rest = name.parts
    in_own_catalog = f".{catalog}".casefold().endswith(f".{first}".casefold())
    places: list[tuple[str, ...]]
    if not rest:
        places = [(catalog, schema, first), (catalog, "main", first)]
    elif len(rest) == 1:
        places = [(catalog, first, *rest)]
        places += [(catalog, schema, *rest), (catalog, "main", *rest)] if in_own_catalog else []
    else:
        places = [(catalog, *rest) if in_own_catalog else name.parts]
    candidates = [".".join(filter(None, place)) for place in places]
    # A missing table keeps a full name, so that it is not taken for a namesake in another source.
    matches = (known.matches(candidate, exact_case=name.exact_case) for candidate in candidates)
    found = (known.names[positions[0]] for positions in matches if positions)
    return Reference(next(found, candidates[0]), exact_case=name.exact_case)
