"""Whether a dataset's logic was edited, and what that logic is like.

Each function takes all the records that one dataset had at one time: a dbt model, SQL files, a
live view.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Final

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.routines import has_definitions, without_definitions
from pipewhy_arrow.logic.words import words
from pipewhy_arrow.schema.codes import LogicOrigin

_MOMENT: Final = re.compile(
    r"(\d{4})([-/]?)(\d\d)\2(\d\d)(?!\d)(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
    r"|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
)
DATES_AHEAD: Final = timedelta(7)
"""How much further than the time between two scans a rendered date may move, and still be no edit."""

Times = tuple[datetime, datetime]
"""When the two versions were seen."""


class LogicChange(StrEnum):
    """How two versions of a dataset's logic compare.

    RENDERED is other SQL from the same code. DATED differs only in dates that moved on, and is no edit.
    """

    UNCHANGED = "UNCHANGED"
    EDITED = "EDITED"
    RENDERED = "RENDERED"
    DATED = "DATED"
    UNKNOWN = "UNKNOWN"


def governing(logics: Sequence[Logic]) -> list[Logic]:
    """The records that decide the data: a view's live definition if there is one, else all."""
    return _of(LogicOrigin.VIEW, logics) or list(logics)


def is_volatile(logics: Sequence[Logic]) -> bool:
    """Whether the same inputs can give other rows, because of the clock or of chance."""
    # A view that dbt made holds the time of the run as a constant; only the model shows its origin.
    return any(logic.volatile for logic in governing(logics) + _of(LogicOrigin.DBT, logics))


def is_stateful(logics: Sequence[Logic]) -> bool:
    """Whether the dataset's rows depend on the rows that it had before."""
    return any(logic.stateful for logic in governing(logics))


def is_opaque(logics: Sequence[Logic]) -> bool:
    """Whether there is no logic, or it may read inputs that the lineage does not list."""
    return not logics or any(logic.opaque for logic in governing(logics))


def compare_logic(
    before: Sequence[Logic], after: Sequence[Logic], parser: Parser, times: Times | None = None
) -> LogicChange:
    """Compare two versions, origin by origin. The order of the records does not matter.

    Logic that appeared or vanished is UNKNOWN, unless another origin shows an edit. No logic on
    either side is UNCHANGED. SQL that another version of the parser digested is parsed again.
    """
    if any(logic.materialization and logic.materialization.external for logic in after):
        # Its view only reads the file back, though older scans recorded it.
        before = _of(LogicOrigin.DBT, before)
    changes = {
        origin: _compare_origin(_of(origin, before), _of(origin, after), parser, times)
        for origin in LogicOrigin
    }
    if _of(LogicOrigin.VIEW, before) and _of(LogicOrigin.VIEW, after):
        live = changes[LogicOrigin.VIEW]
        # dbt's view holds what dbt rendered, and only the model shows where that came from.
        rendered = changes[LogicOrigin.DBT] in (LogicChange.RENDERED, LogicChange.DATED)
        return changes[LogicOrigin.DBT] if rendered and live is LogicChange.EDITED else live
    by_weight = (
        LogicChange.EDITED,
        LogicChange.UNKNOWN,
        LogicChange.RENDERED,
        LogicChange.DATED,
        LogicChange.UNCHANGED,
    )
    return min(changes.values(), key=by_weight.index)


def retyped_columns(before: Sequence[Logic], after: Sequence[Logic]) -> set[str]:
    """The columns, in lower case, to which the two versions' contracts give different types."""
    old, new = (
        dict(pair for logic in side if logic.materialization for pair in logic.materialization.contract)
        for side in (before, after)
    )
    return {name for name in old.keys() & new.keys() if old[name] != new[name]}


def _of(origin: LogicOrigin, logics: Sequence[Logic]) -> list[Logic]:
    return [logic for logic in logics if logic.origin == origin]


def _compare_origin(
    before: list[Logic], after: list[Logic], parser: Parser, times: Times | None
) -> LogicChange:
    if set(before) == set(after):
        return LogicChange.UNCHANGED
    if not before or not after:
        return LogicChange.UNKNOWN
    if {logic.config_digest for logic in before} != {logic.config_digest for logic in after}:
        return LogicChange.EDITED
    functions = [
        {x.materialization.functions for x in side if x.materialization} - {""} for side in (before, after)
    ]
    if retyped_columns(before, after) or (all(functions) and functions[0] != functions[1]):
        return LogicChange.EDITED
    if any(map(has_definitions, before)) != any(map(has_definitions, after)):
        # What only one version knows of its functions is no edit.
        before, after = ([*map(without_definitions, side)] for side in (before, after))
    same_code = {logic.code_digest for logic in before} == {logic.code_digest for logic in after}
    if any(logic.sql is None for logic in before + after):
        return LogicChange.UNCHANGED if same_code else LogicChange.EDITED
    if {logic.sql for logic in before} == {logic.sql for logic in after}:
        return LogicChange.UNCHANGED
    dialect = after[0].dialect
    old, new = ({_sql_digest(logic, dialect, parser) for logic in side} for side in (before, after))
    is_dbt = after[0].origin == LogicOrigin.DBT
    if None in old | new:
        if not is_dbt:
            return LogicChange.UNCHANGED if same_code else LogicChange.UNKNOWN
        return LogicChange.UNKNOWN if same_code else LogicChange.EDITED
    if old == new:
        return LogicChange.UNCHANGED
    if len(before) == len(after) == 1 and same_code and is_dbt:
        return _compare_renderings(before[0], after[0], times)
    # Outside dbt a date in SQL is somebody's choice, unless it is the date of the run itself.
    if times and len(before) == len(after) == 1 and not is_dbt:
        moves = _moved_dates(before[0].sql, after[0].sql, dialect)
        if moves and all(old < new and abs(new - times[1].date()).days <= 1 for old, new in moves):
            return LogicChange.DATED
    return LogicChange.RENDERED if same_code and is_dbt else LogicChange.EDITED


def _compare_renderings(before: Logic, after: Logic, times: Times | None) -> LogicChange:
    """Two compiled forms of one dbt model. A first run differs from the next in ``is_incremental()``."""
    old, new = (
        logic.materialization.full_sql if logic.materialization else None for logic in (before, after)
    )
    flipped = old and new and (old == before.sql) != (new == after.sql)
    if not flipped:
        old, new = before.sql, after.sql
    if (moves := _moved_dates(old, new, after.dialect)) is None:
        return LogicChange.RENDERED
    if flipped and words(old or "", after.dialect) == words(new or "", after.dialect):
        return LogicChange.UNCHANGED
    most = DATES_AHEAD + (abs(times[1] - times[0]) if times else timedelta())
    # With no date among them, only the ID of a run differs.
    follows_clock = (
        all(timedelta() <= moved - was <= most for was, moved in moves) if moves else after.volatile
    )
    return LogicChange.DATED if follows_clock else LogicChange.RENDERED


def _moved_dates(old: str | None, new: str | None, dialect: str) -> list[tuple[date, date]] | None:
    """The dates that differ between two texts; None if anything else does, but for times and run IDs."""
    first, second = (" ".join(words(text or "", dialect)) for text in (old, new))
    if _MOMENT.sub("", first) != _MOMENT.sub("", second):
        return None
    pairs = zip(_MOMENT.finditer(first), _MOMENT.finditer(second), strict=False)
    try:
        return [(_date(was), _date(now)) for was, now in pairs if was[0] != now[0] and was[1] and now[1]]
    except ValueError:
        return None  # It is a number that looks like a date.


def _date(found: re.Match[str]) -> date:
    return date(int(found[1]), int(found[3]), int(found[4]))


def _sql_digest(logic: Logic, dialect: str, parser: Parser) -> str | None:
    if logic.sql is None or (logic.parser, logic.dialect) == (parser.version, dialect):
        return logic.sql_digest
    return parser.parse(logic.sql, dialect).digest
