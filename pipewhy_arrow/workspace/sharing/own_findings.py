"""What another team shared with this workspace is not passed on."""

from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.workspace.sharing.editing import noted

OTHER_TEAMS: Final = Limitation(
    "OTHER_TEAMS_LEFT_OUT", "The answer went on into another team's bundle. That team's rows are left out."
)


def own_findings(findings: pa.RecordBatch) -> tuple[pa.RecordBatch, int]:
    """The findings without those that ``why --against`` took from a bundle, and how many those were."""
    own = findings.filter(findings["team"].is_null())
    if len(own) == len(findings):
        return findings, 0
    return noted(own, OTHER_TEAMS), len(findings) - len(own)
