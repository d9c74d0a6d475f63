"""The result that an export or a report is about."""

from pathlib import Path

from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.snapshots import require_entries
from pipewhy_arrow.workspace.why.why import why


def refresh_result(root: Path) -> None:
    """Run ``why``, recording no incident, if it has never run or a scan has overtaken it.

    A result for which the user chose an earlier scan stays.
    """
    with Store(root).read() as reader:
        last, result = require_entries(reader)[-1], reader.latest_result()
        if result:
            context = read_metadata(reader.files.read(result.digests[FINDINGS.kind]).schema).context
            if result.after_snapshot == last.number or not context["latest"]:
                return
    why(root, record=False)
