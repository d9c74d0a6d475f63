"""The statistics of each scan's change, and what ``baseline`` answers."""

from enum import StrEnum

import pyarrow as pa

from pipewhy_arrow.schema.declare import BOOL, I64, TEXT, TIME, U64, Column, TableSpec

_FLOAT = pa.float64()


class Statistic(StrEnum):
    """What is measured of a change. Those from NULLS to FAR_DATES are of the added rows."""

    CHANGED = "CHANGED"
    ROWS = "ROWS"
    ROWS_ADDED = "ROWS_ADDED"
    ROWS_MODIFIED = "ROWS_MODIFIED"
    ROWS_REMOVED = "ROWS_REMOVED"
    ROWS_REPEATED = "ROWS_REPEATED"
    OLD_PARTITIONS = "OLD_PARTITIONS"
    NEWEST_REMOVED = "NEWEST_REMOVED"
    LOAD_DATE = "LOAD_DATE"
    MODIFIED = "MODIFIED"
    AGE = "AGE"
    MOVED = "MOVED"
    CLEARED = "CLEARED"
    SET_TO = "SET_TO"
    UNUSUAL_STATE = "UNUSUAL_STATE"
    DROPPED = "DROPPED"
    RETYPED = "RETYPED"
    NULLS = "NULLS"
    COPIES = "COPIES"
    NOT_FINITE = "NOT_FINITE"
    BLANKS = "BLANKS"
    MAGNITUDE = "MAGNITUDE"
    FAR_VALUES = "FAR_VALUES"
    ZEROS = "ZEROS"
    NEGATIVES = "NEGATIVES"
    UPPER_CASE = "UPPER_CASE"
    LOWER_CASE = "LOWER_CASE"
    NEW_CATEGORIES = "NEW_CATEGORIES"
    CATEGORY = "CATEGORY"
    DOMINANT = "DOMINANT"
    LENGTH = "LENGTH"
    DATE = "DATE"
    TIME_OF_DAY = "TIME_OF_DAY"
    MIDPOINT = "MIDPOINT"
    FAR_DATES = "FAR_DATES"
    ROWS_PER_ROW = "ROWS_PER_ROW"
    NULLS_GAINED = "NULLS_GAINED"
    NULLS_IN_TABLE = "NULLS_IN_TABLE"
    BEHIND = "BEHIND"
    EDITED = "EDITED"


STATISTICS = TableSpec(
    "statistics",
    "One row for each figure of each dataset's change in a scan. It holds no text from the data.",
    Column("artifact_id", U64, "The dataset."),
    Column("column_id", U64, "The column; null for a figure of its rows.", True),
    Column("statistic", TEXT, "What was measured.", codes=Statistic),
    Column("value", _FLOAT, "The figure: a count, a share, a typical value, an hour, or days since 1970."),
    Column("row_count", I64, "The rows that it rests on."),
    Column("spread", _FLOAT, "How much those rows differ among themselves; 0 if that is not measured."),
    Column("category", I64, "A hash of the value that a share is of; 0 for none."),
    Column("cut", I64, "0 for this change; n for the n-th past load cut from the table; -1 for all of it."),
    Column("anomaly", BOOL, "It is unusual, or breaks the routine."),
    Column("usual_low", _FLOAT, "For an anomaly, the least that was usual, if it has a range.", True),
    Column("usual_high", _FLOAT, "The most.", True),
)

NOMINAL_TIMES = TableSpec(
    "nominal_times",
    "One row for each scan that was given a nominal time.",
    Column("snapshot", I64, "The scan."),
    Column("nominal_time", TIME, "The time that its load stands for."),
)

BASELINE = TableSpec(
    "baseline",
    "One row for each kind of change that a dataset has shown, and for each statistic of its loads.",
    Column("column", TEXT, "The column; null for the rows.", True),
    Column("statistic", TEXT, "What is measured.", codes=Statistic),
    Column("routine", BOOL, "For a kind of change, whether it is routine; null for any other row.", True),
    Column("usual", TEXT, "The usual range, in words."),
    Column("low", _FLOAT, "The least that a usual load showed.", True),
    Column("high", _FLOAT, "The most.", True),
    Column("loads", I64, "How many loads that rests on."),
)
