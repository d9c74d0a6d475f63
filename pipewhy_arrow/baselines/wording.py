"""An anomaly in words: the figure, the usual range, and what that rests on."""

import math
from datetime import date, timedelta
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.change import Change
from pipewhy_arrow.baselines.loads import OF_ADDED_ROWS, ROWS, WHOLE_TABLE, Anomaly
from pipewhy_arrow.baselines.usual import COUNTS, HOURS, SHARES
from pipewhy_arrow.baselines.values import FAR_FACTOR, categories_of, plain
from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.changes import LEAST_BATCH
from pipewhy_arrow.diff.samples import literals, shortened
from pipewhy_arrow.schema.tables.baselines import Statistic
from pipewhy_arrow.schema.text import counted

_S = Statistic
_KINDS: Final = {
    _S.CHANGED: "not refreshed: a load was due, and no new rows came",
    _S.ROWS_REMOVED: "{rows} removed, which is not routine",
    _S.ROWS_MODIFIED: "{rows} modified, which is not routine",
    _S.MODIFIED: "modified in {rows}, which is not routine",
    _S.OLD_PARTITIONS: "old partitions changed, which is not routine",
    _S.DROPPED: "dropped",
    _S.RETYPED: "has another type",
}
_FIGURES: Final = {
    _S.ROWS_ADDED: "{rows} added",
    _S.ROWS_MODIFIED: "{rows} modified",
    _S.ROWS_REMOVED: "{rows} removed",
    _S.NEWEST_REMOVED: "{value} of its {among} newest rows removed",
    _S.ROWS_REPEATED: "duplicates: {rows} repeated",
    _S.MODIFIED: "modified in {rows}",
    _S.AGE: "{verb} in rows up to {value} old",
    _S.MOVED: "modified values were typically multiplied by {value}",
    _S.CLEARED: "set to NULL in {value} of modified rows",
    _S.UNUSUAL_STATE: "set to one value{category} in {value} of modified rows",
    _S.NULLS: "NULL in {value} of new rows",
    _S.COPIES: "duplicates: {value} of new rows repeat another{apart}",
    _S.NOT_FINITE: "NaN or infinite in {value} of new rows",
    _S.BLANKS: "blank in {value} of new rows",
    _S.MAGNITUDE: "typically {value} in new rows",
    _S.FAR_VALUES: f"over {FAR_FACTOR} times larger or smaller than the rest in {{value}} of new rows",
    _S.ZEROS: "zero in {value} of new rows",
    _S.NEGATIVES: "negative in {value} of new rows",
    _S.UPPER_CASE: "upper case in {value} of new rows",
    _S.LOWER_CASE: "lower case in {value} of new rows",
    _S.NEW_CATEGORIES: "a new value{category} in {value} of new rows",
    _S.DOMINANT: "one value{category} in {value} of new rows",
    _S.LENGTH: "typically {value} characters long in new rows",
    _S.DATE: "around {value} in new rows",
    _S.TIME_OF_DAY: "around {value} in new rows",
    _S.MIDPOINT: "around {value} in new rows",
    _S.FAR_DATES: "over a year from the load's own dates in {value} of new rows",
    _S.ROWS_PER_ROW: "{value} new rows for each new row of its largest input",
    _S.NULLS_GAINED: "NULL in {value} of new rows",
    _S.NULLS_IN_TABLE: "NULL in {value} of all rows",
}


def spelled(statistic: Statistic, value: float) -> str:
    """A figure as people say it.

    >>> spelled(Statistic.NULLS, 0.9), spelled(Statistic.MAGNITUDE, 1873.4), spelled(Statistic.MIDPOINT, 13.5)
    ('90%', '1,870', '13:30')
    """
    if statistic in SHARES:
        return f"{value:.0%}"
    if statistic in HOURS:
        return "{:02}:{:02}".format(*divmod(round(value * 60) % 1440, 60))
    if statistic in (_S.DATE, _S.LOAD_DATE):
        return (date(1970, 1, 1) + timedelta(min(max(math.floor(value), -719_162), 2_932_896))).isoformat()
    if statistic is _S.AGE:
        return counted(round(value), "day")
    return f"{value:,.0f}" if statistic in COUNTS else _rounded(value, 3)


def spelled_range(statistic: Statistic, low: float, high: float) -> str:
    if statistic is _S.AGE:
        return f"at most {spelled(statistic, high)}"
    return " to ".join(dict.fromkeys([spelled(statistic, low), spelled(statistic, high)]))


def phrase(anomaly: Anomaly, column: str | None, change: Change | None, *, named: bool) -> str:
    """It starts with the column if that is to be ``named``."""
    figure, statistic = anomaly.figure, anomaly.statistic
    rows = counted(round(figure.value), "row") if statistic in COUNTS else ""
    if statistic is _S.ROWS_MODIFIED and not figure.rows:
        rows = "an unknown number of rows"
    lead = f"{column} " if named and column is not None else ""
    if anomaly.low is None or anomaly.high is None:
        if statistic is not _S.ROWS_REPEATED:
            return lead + _KINDS[statistic].format(rows=rows)
        return repeats(round(figure.value), keyed=bool(figure.category), copies=bool(figure.spread))
    template, category = _FIGURES[statistic], _category(anomaly, column, change)
    if statistic is _S.NEW_CATEGORIES and figure.spread > 1:
        template = template.replace("a new value", f"{figure.spread:.0f} new values")
        category = category.replace(",", ", such as", 1)
    if change is None and statistic in OF_ADDED_ROWS:
        # The figure is a difference of sums, which an edit of old rows moves too.
        template = template.replace("new rows", "new or edited rows")
    # A model that gained no rows counts as having gained half a row, so that its ratio has a logarithm.
    gained_none = statistic is _S.ROWS_PER_ROW and figure.value * figure.rows < 0.75
    what = template.format(
        rows=rows,
        among=f"{figure.rows:,.0f}",
        value=spelled(statistic, 0 if gained_none else figure.value),
        verb="removals" if anomaly.column == ROWS else "modified",
        apart=" but for its key" * bool(figure.category),
        category=category,
    )
    usual = spelled_range(statistic, anomaly.low, anomaly.high)
    return f"{lead}{what}, against {usual} {_basis(anomaly)}{_how_far(anomaly, anomaly.low, anomaly.high)}"


def repeats(count: int, *, keyed: bool, copies: bool) -> str:
    title = "duplicates" if copies or count >= LEAST_BATCH or not keyed else "repeated key"
    return (
        f"{title}: {counted(count, 'row')} repeat{'s' * (count == 1)} {'a key' if keyed else 'another row'}"
    )


def _basis(anomaly: Anomaly) -> str:
    if anomaly.cut == WHOLE_TABLE:
        return "in the table as a whole"
    loads = counted(anomaly.loads, "earlier load")
    return f"in {loads}, going by the table's dates" if anomaly.cut else f"in {loads}"


def _how_far(anomaly: Anomaly, low: float, high: float) -> str:
    if anomaly.statistic in HOURS:
        hours = round((anomaly.figure.value - low - (high - low) % 24 / 2 + 12) % 24 - 12)
        return f": about {counted(abs(hours), 'hour')} {'later' if hours > 0 else 'earlier'}"
    if anomaly.statistic is not _S.MAGNITUDE:
        return ""
    logs = math.log(anomaly.figure.value) - (math.log(low) + math.log(high)) / 2
    return f": about {_rounded(math.exp(min(abs(logs), 700)), 1)} times {'larger' if logs > 0 else 'smaller'}"


def _rounded(value: float, digits: int) -> str:
    short = float(f"{value:.{digits}g}")
    return f"{short:,.0f}" if 100 <= short < 1e15 else f"{short:.3g}"


def _category(anomaly: Anomaly, column: str | None, change: Change | None) -> str:
    """Only a hash of it is kept, so it is looked up in the rows."""
    if change is None or column is None or "{category}" not in _FIGURES[anomaly.statistic]:
        return ""
    rows = change.added if anomaly.statistic in OF_ADDED_ROWS else change.left.edits.new
    values = plain(rows.columns[column])
    places = np.flatnonzero(categories_of(values) == anomaly.figure.category)[:1].tolist()
    return "".join(f", {shortened(literals(values[at : at + 1], texts)[0])}," for at in places)
