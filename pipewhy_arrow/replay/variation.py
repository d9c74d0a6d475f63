"""Which differences between a query's rows and a table's are only another valid result of the query.

Ties, the clock and chance let one query give several results. The caller runs it in several ways:
``samples`` are results that it could really give, and ``bounds`` are extremes, such as every tied row
or none. A row that all of them have is certain, and is never excused.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.replay.rows import RowSets, as_table, only, united

_Change = tuple[Side, Side]
"""The rows that a variant loses from the plain result, and those that it gains."""


@dataclass(frozen=True, eq=False)
class Unexcused:
    """What is left of a difference."""

    missing: Side
    extra: Side
    varies: bool
    """Whether the variants differ at all."""
    guessed: bool = False
    """Whether some stored row was in no variant, and was excused because only its varying cells differ."""


def unexcused(
    sets: RowSets, plain: Side, missing: Side, extra: Side, samples: Sequence[Side], bounds: Sequence[Side]
) -> Unexcused:
    """``missing`` are the rows of ``plain`` that the table lacks, and ``extra`` those that only it has."""
    sampled, bounded = ([sets.leftovers(plain, each) for each in group] for group in (samples, bounds))
    changes = [change for change in (*sampled, *bounded) if change[0].row_count or change[1].row_count]
    if not changes:
        return Unexcused(missing, extra, False)
    certain, unknown = missing, extra
    for lost, gained in changes:
        certain, unknown = sets.minus(certain, lost), sets.minus(unknown, gained)
    uncertain = sets.minus(missing, certain)

    in_place = [change for change in changes if change[0].row_count == change[1].row_count]
    steady = _steady_columns(
        sets, [(_with_lengths(lost), _with_lengths(gained)) for lost, gained in in_place]
    )
    steady = plain.schema.names if steady is None else steady
    left = unknown
    if unknown.row_count and not _lists_every_candidate(sets, sampled, bounded):
        left = only(
            sets.minus(_with_lengths(unknown), only(_with_lengths(uncertain), steady)), plain.schema.names
        )
    if left.row_count or (missing.row_count > extra.row_count and _as_many_rows(sampled)):
        # Some rows are wrong or gone in any order. The steady columns tell which.
        partners = sets.minus(uncertain, only(sets.minus(extra, left), steady))
        return Unexcused(united(certain, partners), left, True)
    if certain.row_count:
        return Unexcused(certain, left, True)
    if _breaks_what_never_varies(sets, missing, extra, sampled):
        return Unexcused(missing, extra, True)
    return Unexcused(certain, left, True, guessed=bool(unknown.row_count))


def far_outside(rows: Side, results: Sequence[Side], margin: float = 1e-6) -> bool:
    """Whether a number in ``rows`` is further from its column's range in the results than that is wide.

    It may be further by ``margin`` times the largest number in the range.
    """
    for name in rows.schema.names:
        own, *given = (_ends(side, name) for side in (rows, *results))
        if own and (ends := [end for each in given for end in each]):
            low, high = min(ends), max(ends)
            room = high - low + margin * max(abs(low), abs(high))
            if own[0] < low - room or own[1] > high + room:
                return True
    return False


def _ends(side: Side, name: str) -> list[float]:
    """The least and the greatest of a column's numbers, if it has any."""
    kind = side.schema.field(name).type
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        return []
    ends = pc.min_max(as_table(only(side, [name]))[name].cast(pa.float64(), safe=False)).as_py()
    return [] if ends["min"] is None else [ends["min"], ends["max"]]


def _steady_columns(sets: RowSets, changes: Sequence[_Change]) -> list[str] | None:
    """Columns that together stay the same in every variant, and so tell which row is which."""
    if not changes:
        return None
    varying = {name for change in changes for name in sets.differing_columns(*change)}
    steady: list[str] = []
    for name in changes[0][0].schema.names:
        tried = [*steady, name]
        if name not in varying and all(sets.equal(only(lost, tried), gained) for lost, gained in changes):
            steady = tried
    return steady


def _with_lengths(side: Side) -> Side:
    """Listing the same values in another order keeps the length of the text or the list."""
    table = as_table(side)
    for field in side.schema:
        if pa.types.is_list(field.type) or pa.types.is_large_list(field.type):
            table = table.append_column(f"\0{field.name}", pc.list_value_length(table[field.name]))
        elif pa.types.is_string(field.type) or pa.types.is_large_string(field.type):
            table = table.append_column(f"\0{field.name}", pc.binary_length(table[field.name]))
    return side_of(table)


def _lists_every_candidate(sets: RowSets, sampled: Sequence[_Change], bounded: Sequence[_Change]) -> bool:
    """Whether ties only choose among rows, all of which one bound has."""
    return any(
        gained.row_count
        and not lost.row_count
        and not any(sets.minus(new, gained).row_count for _, new in sampled)
        for lost, gained in bounded
    )


def _as_many_rows(sampled: Sequence[_Change]) -> bool:
    return bool(sampled) and all(lost.row_count == gained.row_count for lost, gained in sampled)


def _breaks_what_never_varies(sets: RowSets, missing: Side, extra: Side, sampled: Sequence[_Change]) -> bool:
    """Where every sample has as many rows, or only moves values between rows, the table must too."""
    if not _as_many_rows(sampled):
        return False
    if missing.row_count != extra.row_count:
        return True
    moved = [change for change in sampled if change[0].row_count]
    only_moves = len(moved) > 1 and not any(sets.differing_columns(*change) for change in moved)
    return only_moves and bool(sets.differing_columns(missing, extra))
