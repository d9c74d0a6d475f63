"""What another team shared with this workspace is not passed on."""

from collections import Counter
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.workspace.sharing.editing import column, replaced, with_columns, without

OTHER_TEAMS: Final = Limitation(
    "OTHER_TEAMS_LEFT_OUT",
    "The answer was followed into other teams' bundles, whose rows, names and limitations are left out. "
    "A source that is shown as downstream changed in one of them.",
)

_CROSSED: Final = "the same data as another team's dataset, which changed"
_ABOUT_OTHERS: Final = (
    *("THEIR_", "MATCHED_", "DIRECTION_UNKNOWN", "FOLLOWED_BY_DATASET", "MORE_CROSSINGS", "OWN_BUNDLE"),
)
"""How the codes start that ``--against`` adds, besides those that say why something was not followed."""
_NOT_FOLLOWED: Final = " was not followed: "


def own_findings(findings: pa.RecordBatch) -> pa.RecordBatch:
    """The findings without all that ``why --against`` took from bundles. If it ran, they say so first."""
    metadata = read_metadata(findings.schema)
    context = dict(metadata.context)
    if "crossings" not in context:
        return findings
    own = findings.filter(findings["team"].is_null())
    crossed = _among(own, [crossing["source"] for crossing in context.pop("crossings")])
    own = with_columns(
        own,
        detail=replaced(own["detail"], crossed, _CROSSED),
        next_step=without(own["next_step"], _among(own, context.pop("not_followed"))),
    )
    limitations = [
        each
        for each in metadata.limitations
        if not each.code.startswith(_ABOUT_OTHERS) and _NOT_FOLLOWED not in each.message
    ]
    context["roles"] = Counter(own["role"].to_pylist())
    return with_metadata(own, metadata.kind, context, [OTHER_TEAMS, *limitations])


def _among(own: pa.RecordBatch, places: list[dict[str, Any]]) -> Mask:
    ids = [int(place["artifact_id"]) for place in places if place["team"] is None]
    return np.isin(column(own, "artifact_id"), np.array(ids, np.uint64))
