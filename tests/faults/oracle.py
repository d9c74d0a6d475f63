"""Which tables a day's faults are in, found by building the day in DuckDB with and without each one.

Nothing here calls PipeWhy.
"""

from collections import Counter
from dataclasses import dataclass

from tests.faults.tables import NEWER


@dataclass(frozen=True)
class Truth:
    """``effective`` says of each fault whether it changed any data."""

    entries: frozenset = frozenset()
    effective: tuple = ()
    behind: frozenset = frozenset()
    """Incremental models below a fault, which lack rows of earlier days that the fault gave their input."""


@dataclass(frozen=True)
class World:
    """Rows by table. For each incremental model, what its input has, and what a full refresh would add."""

    rows: dict
    inputs: dict
    lacking: dict


def rows_of(house, relation, columns):
    """Floats are cut to nine digits, so that the order of a sum does not count."""
    items = [f"printf('%.9g', {c.name}::DOUBLE)" if c.kind == "float" else f"{c.name}::TEXT" for c in columns]
    return Counter(house.db.execute(f"SELECT {', '.join(items)} FROM {relation}").fetchall())


def world(house, faults, tables):
    with house.supposing(faults) as queries:
        found = World({table.name: rows_of(house, table.name, table.columns) for table in tables}, {}, {})
        for table in house.models:
            if table.newer:
                (parent,) = table.parents
                identity = [column for column in parent.columns if column.name == (parent.unique or "day")]
                found.inputs[table.name] = rows_of(house, parent.name, identity)
                full = rows_of(house, f"({queries[table.name].replace(NEWER, '')})", table.columns)
                found.lacking[table.name] = full - rows_of(house, table.name, table.columns)
    return found


def fell_behind(real, other):
    return {
        name
        for name in real.inputs
        if real.inputs[name] - other.inputs[name] and real.lacking[name] - other.lacking[name]
    }


def truth_of(house, faults):
    """Call it after the day's load, and before its build."""
    if not faults:
        return Truth()
    tables = [fault.table for fault in faults]
    real, entries, behind = world(house, faults, tables), [], set()
    for fault in faults:
        without, name = (
            world(house, [other for other in faults if other is not fault], tables),
            fault.table.name,
        )
        if fault.late:
            entries.append(fell_behind(real, without))
        else:
            entries.append({name} if real.rows[name] != without.rows[name] else set())
            behind |= fell_behind(real, without)
    named = frozenset().union(*entries)
    return Truth(named, tuple(map(bool, entries)), frozenset(behind - named))
