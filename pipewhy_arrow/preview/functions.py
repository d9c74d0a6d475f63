"""Give the working copy's SQL the database's functions, as the last scan saw them.

A scan puts the definition of each stored function before the SQL that calls it. A preview touches no
database, so it takes them from there.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Final

from pipewhy_arrow.findings.state import State
from pipewhy_arrow.formats.references import reference
from pipewhy_arrow.ledger.payload import Dependency, Logic, Payload
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.routines import Routine, Routines

_DEFINITION: Final = re.compile(r"CREATE FUNCTION (.+?)\((.*?)\) AS (TABLE )?(.*)", re.DOTALL)


def with_functions(payloads: list[Payload], scanned: State, parser: Parser, root: Path) -> list[Payload]:
    logics = scanned.logic(
        sorted({id_ for record in scanned.snapshot.records.values() for id_ in record.logic_ids})
    )
    found = [(logic.dialect, each) for logic in logics for each in _defined_before(logic, parser)]
    # One function may have been called by several names. The longest fits them all.
    by_length = sorted(found, key=lambda each: len(each[1].path))
    longest = {(dialect, replace(each, path=each.path[-1:])): each for dialect, each in by_length}
    routines = {
        dialect: Routines([each for (own, _), each in longest.items() if own == dialect], dialect, parser)
        for dialect in {dialect for dialect, _ in longest}
    }

    def completed(payload: Payload) -> Payload:
        models, edges = [], list(payload.dependencies)
        for model in payload.models:
            if model.logic and model.logic.dialect in routines:
                logic, called = routines[model.logic.dialect].with_definitions(model.logic)
                edges += [
                    Dependency(reference(name, root), model.node) for each in called for name in each.reads
                ]
                model = replace(model, logic=logic)
            models.append(model)
        return replace(payload, models=tuple(models), dependencies=tuple(dict.fromkeys(edges)))

    return list(map(completed, payloads)) if routines else payloads


def _defined_before(logic: Logic, parser: Parser) -> Iterator[Routine]:
    sql = logic.sql or ""
    for statement in parser.parse(sql, logic.dialect).statements if _DEFINITION.match(sql) else ():
        text = sql[statement.start : statement.end]
        if (found := _DEFINITION.fullmatch(text)) and text not in logic.code:
            path = tuple(part.strip('"') for part in found[1].split("."))
            yield Routine(
                path, tuple(filter(None, found[2].split(", "))), found[4], gives_table=bool(found[3])
            )
