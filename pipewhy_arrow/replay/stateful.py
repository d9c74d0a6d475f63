"""Models that build on their own rows: incremental ones, scripts that add to a table, and dbt snapshots.

Such a table is not a function of its inputs alone, so it is checked as one step from its last scan.

A run between two scans may have taken a new row that then changed or went in the input, where no scan saw
it. Such a row leaves the model unverified, as ``UNSEEN_RUNS``, if old rows changed in the same way and the
model does not follow them. That needs a key, and the SQL for a full refresh.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.ledger.payload import Materialization
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.replay.rows import RowSets, as_table, named_like, only, shared, typed_alike, united
from pipewhy_arrow.replay.trial import Difference
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.text import quote_name

OWN_ROWS: Final = Name(("pipewhy_own_rows",))
"""The name under which an incremental step reads the table as it was."""

_BY_ROW: Final = ("default", "append", "merge", "delete+insert", "delete_insert")
_META: Final = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


# Incremental models


def step_program(program: Program | None, how: Materialization, columns: Sequence[str]) -> Program | None:
    """What one incremental run leaves of a table with these columns; None if it replaces whole batches."""
    if program is None or how.strategy not in _BY_ROW:
        return None
    own, new = OWN_ROWS.dotted, "SELECT * FROM pipewhy_new"
    old = f"SELECT * FROM {own}"
    if how.unique_key:
        key = f"({', '.join(how.unique_key)})"
        old += f" WHERE NOT coalesce({key} IN (SELECT {key} FROM pipewhy_new), false)"
        if kept := _never_updated(how, columns):
            values = ", ".join(
                f"CASE WHEN o.pipewhy_key IS NULL THEN n.{c} ELSE o.{c} END AS {c}" for c in kept
            )
            sides = (f"(SELECT *, {key} AS pipewhy_key FROM {table})" for table in ("pipewhy_new", own))
            joined = "{} AS n LEFT JOIN {} AS o USING (pipewhy_key)".format(*sides)
            new = f"SELECT n.* EXCLUDE (pipewhy_key) REPLACE ({values}) FROM {joined}"
    query = f"WITH pipewhy_new AS MATERIALIZED (\n{program.query}\n)\n{old} UNION ALL BY NAME {new}"
    return replace(program, query=query, tables=(*program.tables, OWN_ROWS))


def _never_updated(how: Materialization, columns: Sequence[str]) -> list[str]:
    updated, kept = (
        {name.strip('"').casefold() for name in names} for names in (how.updated_columns, how.kept_columns)
    )
    return [
        quote_name(name)
        for name in columns
        if how.strategy != "delete+insert"
        and (name.casefold() in kept or (updated and name.casefold() not in updated))
    ]


def beyond_any_run(
    sets: RowSets, step: Difference | None, full: Difference | None, was: Side, key: Sequence[str]
) -> Difference:
    """What no number of incremental runs and full refreshes between two scans would have left.

    A stored row may come from a ``step``, from a ``full`` refresh, or from what the table ``was``.
    """
    found = step or full
    assert found and found.stored and found.missing and found.extra
    was = typed_alike(only(was, found.stored.schema.names), found.stored, casts=True)[0]
    lost, added = sets.leftovers(was, found.stored)
    extra = sets.common(found.extra, added)
    if step is None:
        # Which batches ran is not known, so only a row that was there and still belongs there must stay.
        missing = sets.common(found.missing, lost)
    elif full and full.missing and full.extra:
        extra = sets.common(extra, full.extra)
        refreshed = sets.minus(found.extra, extra)
        by_key = (
            sets.minus(found.missing, only(refreshed, key))
            if key
            else sets.common(found.missing, full.missing)
        )
        missing = by_key if refreshed.row_count else found.missing
    else:
        missing = found.missing
    return replace(found, missing=missing, extra=extra, only_given=(), excused=True)


def missed_rows(
    sets: RowSets, full: Difference, was: Side, key: Sequence[str], without_arrivals: Callable[[], Side]
) -> Side:
    """The rows of a full refresh that the table lacks, and that are owed to input rows that just arrived."""
    assert full.given and full.missing and full.extra
    earlier = typed_alike(named_like(without_arrivals(), full.given.schema.names), full.given, casts=True)[0]
    lacking = sets.common(full.missing, sets.minus(full.given, earlier))
    # A run may have taken a row, and given it other values than a full refresh would.
    taken = sets.minus(full.extra, typed_alike(was, full.extra, casts=True)[0])
    if key:
        return sets.minus(lacking, only(taken, key))
    return lacking if lacking.row_count > taken.row_count else lacking.emptied()


def less_unseen_runs(
    sets: RowSets,
    how: Materialization,
    found: Difference,
    was: Side,
    results: tuple[Side, Side],
    key: Sequence[str],
) -> Difference:
    """A run may have taken a new row, which then changed or went in the input before any scan saw it.

    That is believed only as far as old rows did the same between the two scans, and the model is seen
    not to follow them. ``results`` are what a full refresh gives at those scans.
    """
    if not (found.stored and found.missing and found.extra and found.extra.row_count):
        return found
    names = found.stored.schema.names
    was, earlier, given = (
        typed_alike(only(named_like(each, names), names), found.stored, casts=True)[0]
        for each in (was, *results)
    )
    if not all(set(key) <= set(each.schema.names) for each in (was, earlier, given)):
        return found
    columns, vanish = _drift(sets, earlier, given, key)
    unseen = found.extra
    # A batch that is replaced whole may be replaced again, or never.
    if how.strategy in _BY_ROW:
        lagging, kept = _drift(sets, sets.minus(found.stored, found.extra), given, key)
        columns, vanish = columns & lagging, vanish and kept
        unseen = sets.minus(unseen, only(was, key))
    gone = sets.minus(sets.minus(unseen, only(given, key)), only(was, key)) if vanish else unseen.emptied()
    fresh = sets.minus(given, earlier).without(columns)
    excused = united(gone, sets.common(unseen, fresh)) if columns else gone
    if not excused.row_count:
        return found
    left = replace(
        found,
        missing=sets.minus(found.missing, only(excused, key)),
        extra=sets.minus(found.extra, excused),
        excused=True,
    )
    return left if any(left.size) else replace(left, doubt=ReplayReason.UNSEEN_RUNS)


def _drift(sets: RowSets, old: Side, new: Side, key: Sequence[str]) -> tuple[set[str], bool]:
    """The columns in which rows with the same key differ, and whether a key has gone."""
    lost, gained = sets.leftovers(old, new)
    gone = sets.minus(lost, only(gained, key))
    lost = sets.minus(lost, gone)
    gained = sets.common(gained, only(lost, key))
    columns = {name for name in shared(lost, gained) if not sets.equal(only(lost, [*key, name]), gained)}
    return columns, gone.row_count > 0


# dbt snapshots


def rewritten_history(sets: RowSets, how: Materialization, was: Side, now: Side) -> Difference:
    """A closed row must stay as it is, and a current one may only be closed."""
    was, now = typed_alike(only(was, now.schema.names), only(now, was.schema.names), casts=True)
    (current, closed), end = _current_and_closed(how, was), _meta(how, "dbt_valid_to", was)
    rest = sets.minus(now, closed)
    missing = united(sets.minus(closed, now), sets.minus(current, rest.without([end])))
    identity = [name for name in [_meta(how, "dbt_scd_id", was)] if name in was.schema.names]
    return Difference(
        was,
        now,
        missing,
        sets.common(rest, only(missing, identity)) if identity else now.emptied(),
        excused=True,
    )


def against_query(
    sets: RowSets, how: Materialization, given: Side, was: Side | None, now: Side
) -> Difference:
    """Each current row is one that the query gives or that was current before, and each key has one."""
    meta = [_meta(how, name, now) for name in _META]
    current = _current_and_closed(how, now)[0]
    if (deleted := _meta(how, "dbt_is_deleted", now)) in now.schema.names:
        table = as_table(current)
        current = side_of(table.filter(pc.not_equal(pc.utf8_lower(table[deleted].cast(pa.string())), "true")))
    given = named_like(given, [name for name in now.schema.names if name not in meta])
    names = shared(given, current.without(meta))
    given, current = typed_alike(only(given, names), only(current, names), casts=True)
    missing, extra = sets.leftovers(given, current)
    if was is None:
        return Difference(given, current, missing, extra)
    # Only a change to the columns that it watches makes dbt write a new version.
    carried = sets.common(extra, typed_alike(_current_and_closed(how, was)[0], current, casts=True)[0])
    key = [
        name for name in names if name.casefold() in {part.strip('"').casefold() for part in how.unique_key}
    ]
    return Difference(
        given, current, sets.minus(missing, only(carried, key)), sets.minus(extra, carried), excused=True
    )


def _meta(how: Materialization, usual: str, side: Side) -> str:
    name = dict(how.meta_columns).get(usual, usual)
    return next((own for own in side.schema.names if own.casefold() == name.casefold()), name)


def _current_and_closed(how: Materialization, side: Side) -> tuple[Side, Side]:
    table, end = as_table(side), _meta(how, "dbt_valid_to", side)
    if end not in table.column_names:
        return side, side.emptied()
    current = pc.is_null(table[end])
    if not how.open_ended:
        current = pc.or_kleene(current, pc.equal(table[end], pc.max(table[end])))
    return side_of(table.filter(current)), side_of(table.filter(pc.invert(current)))
