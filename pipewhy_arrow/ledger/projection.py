"""The ledger as a graph: one edge for each dependency that some assertion still states."""

from collections.abc import Sequence

from pipewhy_arrow.capture.snapshot import SCOPE
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.edges import held_edges
from pipewhy_arrow.ledger.governance.in_force import is_closed_world
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.lineage.context import LineageContext
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import Coverage
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, NODES, TRANSFORMS
from pipewhy_arrow.schema.tables.lineage import EDGES


def project(
    ledger: Ledger,
    namespace: str,
    failures: Sequence[str] = (),
    *,
    valid_at: int | None = None,
    keep: Mask | None = None,
) -> LineageGraph:
    """The graph of every artifact. An edge's evidence is its oldest assertion that holds.

    Only assertions count that are valid at ``valid_at`` (microseconds; by default now) and are in
    ``keep``, a mask by assertion ID. An edge of a stitched node goes to its canonical node.

    ``failures`` say what lineage could not be read. With none, the coverage is still UNKNOWN,
    unless closed-world perimeters take in everything and ``keep`` leaves nothing out.
    """
    held = holding(ledger, valid_at)
    columns, version = held_edges(ledger, held if keep is None else held & keep)
    complete = not failures and is_closed_world(ledger) and (keep is None or keep[held].all())
    context = LineageContext(
        namespace,
        version,
        SCOPE,
        Coverage.COMPLETE_WITHIN_SCOPE if complete else Coverage.PARTIAL if failures else Coverage.UNKNOWN,
        () if complete else tuple(failures) or ("nothing declares it complete.",),
    )
    return LineageGraph(
        context,
        ledger.column(NODES, "artifact_id"),
        EDGES.batch(columns),
        # All of them, since consecutive IDs are checked without a hash table.
        ledger.column(ASSERTIONS, "assertion_id"),
        ledger.column(TRANSFORMS, "transform_id"),
    )
