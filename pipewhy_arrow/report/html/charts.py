"""For an unusual load, its statistic over recent scans beside the usual range. Nothing is escaped yet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.baselines.usual import HOURS
from pipewhy_arrow.baselines.wording import spelled, spelled_range
from pipewhy_arrow.report.html.words import plain
from pipewhy_arrow.schema.tables.baselines import Statistic

MOST_SCANS: Final = 30
_MOST_CHARTS: Final = 3


@dataclass(frozen=True)
class Point:
    """``height`` runs from 0 at the foot of the chart to 1 at its top."""

    scan: int
    text: str
    height: float
    unusual: bool


@dataclass(frozen=True)
class Chart:
    """The last point is the load itself. ``bands`` are the heights between which the usual range lies."""

    title: str
    usual: str
    bands: Sequence[tuple[float, float]]
    points: Sequence[Point]


def charts(statistics: Mapping[int, pa.RecordBatch], artifact_id: int, nodes: pa.RecordBatch) -> list[Chart]:
    """One for each unusual figure of the last scan in ``statistics`` that has a range and a past."""
    own = (pc.field("artifact_id") == pa.scalar(artifact_id, pa.uint64())) & (pc.field("cut") == 0)
    loads = {scan: pa.table(table).filter(own).to_pylist() for scan, table in sorted(statistics.items())}
    unusual = [
        figure
        for figure in loads[max(loads)]
        if figure["anomaly"]
        and all(
            figure[at] is not None and math.isfinite(figure[at])
            for at in ("value", "usual_low", "usual_high")
        )
    ]
    drawn = (_chart(figure, loads, nodes) for figure in unusual)
    return list(islice((chart for chart in drawn if len(chart.points) > 1), _MOST_CHARTS))


def _chart(figure: Mapping[str, Any], loads: Mapping[int, Sequence[Any]], nodes: pa.RecordBatch) -> Chart:
    statistic, low, high = Statistic(figure["statistic"]), figure["usual_low"], figure["usual_high"]
    series = {
        scan: each
        for scan, figures in loads.items()
        for each in figures
        if (each["column_id"], each["statistic"]) == (figure["column_id"], statistic)
        and (statistic is not Statistic.DOMINANT or each["category"] == figure["category"])
        and math.isfinite(each["value"])
    } | {max(loads): figure}
    # Usual hours may run past midnight.
    bands = [(low, 24), (0, high)] if statistic in HOURS and low > high else [(low, high)]
    values = [*(end for band in bands for end in band), *(each["value"] for each in series.values())]
    least, span = min(values), max(values) - min(values) or 1
    column = nodes["name"].filter(pc.equal(nodes["artifact_id"], pa.scalar(figure["column_id"], pa.uint64())))
    return Chart(
        ": ".join([*column.drop_null().to_pylist(), plain(statistic)]),
        spelled_range(statistic, low, high),
        [((start - least) / span, (end - least) / span) for start, end in bands],
        [
            Point(scan, spelled(statistic, each["value"]), (each["value"] - least) / span, each["anomaly"])
            for scan, each in series.items()
        ],
    )
