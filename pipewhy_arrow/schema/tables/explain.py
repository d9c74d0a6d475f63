"""What ``explain`` answers."""

import pyarrow as pa

from pipewhy_arrow.schema.codes import CauseKind
from pipewhy_arrow.schema.declare import BOOL, I64, TEXT, TEXTS, U64, Column, TableSpec

_OWN_COLUMNS = pa.struct([])
"""Stands for a struct of the listed tables' own columns, or the null type if there are none to give."""

CAUSES = TableSpec(
    "causes",
    "One row for each cause of a number's change, largest first. The effects add up to the change.",
    Column("kind", TEXT, "What the cause is.", codes=CauseKind),
    Column("dataset", TEXT, "Where it is."),
    Column("snapshot", I64, "The scan that saw it."),
    Column("effect", pa.float64(), "Its part of the change; null if the number never moved.", True),
    Column("rows", I64, "How many of its rows reach the number; null if it is not about rows.", True),
    Column("pattern", TEXT, "What those rows share, or the segments that carry most of the effect.", True),
    Column("verified", BOOL, "Whether replay confirmed it."),
    Column("routine", BOOL, "Whether it is the kind of change that its dataset usually has."),
    Column("detail", TEXT, "What happened, in words, if it is not about rows.", True),
    Column("rows_added", I64, "How many of its rows were added.", True),
    Column("rows_removed", I64, "How many were removed.", True),
    Column("rows_modified", I64, "How many were modified.", True),
    Column("samples", TEXTS, "The first of them, a line each."),
    Column("logic_diff", TEXT, "An edit, as a unified diff.", True),
    Column("value_without", pa.float64(), "The number with this cause alone put back, if known.", True),
    Column("path", TEXTS, "One way by which it gets to the number."),
    Column("incident_id", I64, "The incident that it belongs to.", True),
    Column("short_name", TEXT, "The shortest ending that selects its dataset."),
    Column("artifact_id", U64, "Its dataset's ID."),
)

CAUSE_ROWS = TableSpec(
    "cause_rows",
    "One row for each source row that reaches a number, in the order of the causes.",
    Column("dataset", TEXT, "Its table."),
    Column("snapshot", I64, "The scan that saw it change."),
    Column("cause", I64, "Its row among the causes, from 0."),
    Column("routine", BOOL, "Whether its change is the kind that its table usually has."),
    Column("change", TEXT, "modified, removed or added; null if the number never moved.", True),
    Column("key", _OWN_COLUMNS, "Its key columns; null if there is no key.", True),
    Column("columns", TEXTS, "The columns in which a modified row differs.", True),
    Column("old", _OWN_COLUMNS, "The whole row as it was. The columns of other tables are null.", True),
    Column("new", _OWN_COLUMNS, "The whole row as it is; null if it was removed.", True),
)
