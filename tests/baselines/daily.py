"""Daily loads through the real statistics and rules, with no store."""

from dataclasses import replace

import pyarrow as pa

from pipewhy_arrow.baselines.change import Change
from pipewhy_arrow.baselines.judge import MISSING, judge
from pipewhy_arrow.baselines.loads import ROWS, WINDOW, Figure, Load, Past
from pipewhy_arrow.baselines.routine import AMONG
from pipewhy_arrow.baselines.schedule import Timeline
from pipewhy_arrow.diff.changes import changes_of
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import side_of
from pipewhy_arrow.schema.tables.baselines import Statistic


def change_of(before, after, key=()):
    diff = RowDiff(side_of(before.combine_chunks()), side_of(after.combine_chunks()), key)
    return Change(changes_of(diff, None), {name: id_ for id_, name in enumerate(after.column_names)})


def load_of(change, scan):
    return Load.of([Figure(ROWS, Statistic.CHANGED, 1), *change.figures()], scan)


def appended(before, rows, scan):
    """The load of rows that are added to a table with no key."""
    if not len(rows):
        return Load.of([MISSING], scan)
    return load_of(change_of(before, pa.concat_tables([before, rows])), scan)


class Source:
    """One source's history. A scan's number is its day since 1970, and its nominal time."""

    def __init__(self, first, cut=(), among=1):
        self.loads, self.among, self.moments = list(cut), among, {first: first}
        self.past = Past(self.loads)

    def judge(self, load):
        self.moments[load.scan] = load.scan
        return judge(load, self.past, Timeline(self.moments, nominal=True), self.among)

    def take(self, load, accept=True):
        """Judge a load and add it to the history, as accepted if it alarms."""
        anomalies = self.judge(load)
        self.loads.append(replace(load, anomalies=anomalies, accepted=accept and bool(anomalies)))
        self.past = Past(self.loads[-WINDOW - AMONG :])
        return anomalies
