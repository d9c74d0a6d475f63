"""``pipewhy baseline``: what is routine for a dataset, and the usual range of each statistic."""

from dataclasses import asdict
from pathlib import Path

from pipewhy_arrow.baselines.loads import ROWS
from pipewhy_arrow.baselines.schedule import LEAST_LOADS
from pipewhy_arrow.baselines.summary import summary
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.measuring import Measurer
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.baselines import BASELINE
from pipewhy_arrow.store.store import Store

_YOUNG = Limitation(
    LimitationCode.BASELINE_YOUNG, f"The size of a load is judged once there have been {LEAST_LOADS}."
)


def baseline(root: Path, dataset: str) -> Answer:
    """With ``dataset.column``, only that column's rows."""
    measurer = Measurer(Store(root), load_config(root))
    pair = measurer.pair
    asked = pair.directory.one(dataset)
    artifact_id = int(pair.owners[asked])
    past = measurer.past(artifact_id)
    measurer.keep()
    rows = [
        asdict(each) | {"column": None if each.column == ROWS else pair.nodes.name(each.column)}
        for each in summary(past)
        if asked in (artifact_id, each.column)
    ]
    context = {
        "dataset": pair.nodes.name(artifact_id),
        "snapshot": pair.after.snapshot.number,
        "expect": pair.expectation(artifact_id).expect,
        "loads": sum(load.changed for load in past.loads),
        "cut_loads": sum(load.cut > 0 for load in past.loads),
    }
    young = sum(load.changed or load.cut > 0 for load in past.loads) < LEAST_LOADS
    return Answer(BASELINE.from_rows(rows, context, [_YOUNG] * young))
