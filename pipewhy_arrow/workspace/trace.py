"""``pipewhy trace``: everything downstream, or upstream, of a node, now or as it was known earlier."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Final

import numpy as np

from pipewhy_arrow.history.ledger import LedgerAsOf, ledger_as_of
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.traverse import build_csr, hops
from pipewhy_arrow.ledger.assurance.claims import GRADES, Claims, claims_of
from pipewhy_arrow.ledger.collections import rolled_up
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.governance.in_force import perimeter_status
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.influence import current_columns, influence
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.pins import SCAN_PIN
from pipewhy_arrow.ledger.projection import from_versions, project
from pipewhy_arrow.ledger.qualifications import cut_short, leaving, perimeter_limits
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.ledger.trace_rows import Walk, trace_columns
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.schema.arguments import as_id, require_text
from pipewhy_arrow.schema.codes import AssertionState, Direction, NodeKind
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError, RuleError
from pipewhy_arrow.schema.ledger_codes import Caveat
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.workspace import TRACE
from pipewhy_arrow.schema.text import counted, listing

_GRANULARITIES: Final = ("dataset", "column")


@dataclass(frozen=True)
class TraceOptions:
    """As the arguments of ``Workspace.trace``."""

    up: bool = False
    depth: int | None = None
    granularity: str | None = None
    as_of: str | datetime | None = None
    version: str | None = None
    min_confidence: str | None = None


def trace(root: Path, node: str, options: TraceOptions) -> Answer:
    options = _checked(options)
    known = ledger_as_of(root, options.as_of)
    ledger, nodes = known.ledger, Nodes(known.ledger)
    start = int(canonical_ids(ledger)[_find(known, nodes, node)])
    from_column = bool(nodes.is_column([start])[0])
    granularity = options.granularity or ("column" if from_column else "dataset")

    state = states(ledger)
    claims = claims_of(ledger, np.arange(len(state)))
    valid = claims.valid_at(known.moment)
    holds = valid & (state == AssertionState.ASSERTED.value)
    # A disposition reaches back: what it erased is not shown in the past either.
    erased = known.tombstoned & (holds | (state == AssertionState.TOMBSTONED.value))
    holds &= ~erased
    sure = claims.grade >= GRADES.index(options.min_confidence or GRADES[0])
    on_path = _on_path(known, claims, nodes, holds, start, options)
    keep = holds & sure & on_path
    graph = project(
        ledger, known.namespace, known.snapshot.lineage_failures, valid_at=known.moment, keep=keep
    )

    rolled: list[Limitation] = []
    if granularity == "dataset" and not from_column:
        graph, rolled = rolled_up(ledger, graph, np.array([start]), options.up)
    if granularity == "column":
        walk = _by_column(known, nodes, graph, start, options.up)
    else:
        walk = _by_dataset(known, nodes, graph, start, options.up)
    walk, limitations = _within(walk, options.depth)
    onward = leaving(ledger, walk.open, options.up)
    if granularity == "dataset":
        onward &= claims.source.kind != NodeKind.COLUMN.value
    limitations += cut_short(onward & valid & (state == AssertionState.HELD.value), onward & erased)
    limitations += _filtered(claims, onward & holds, sure, on_path, options)
    perimeter = perimeter_status(ledger)
    limitations += [*rolled, *known.limitations, *perimeter_limits(perimeter[walk.depth >= 0])]

    context: dict[str, Any] = {
        "node": nodes.full_names(np.array([start]))[0].as_py(),
        "direction": (Direction.REVERSE if options.up else Direction.FORWARD).value,
        "granularity": granularity,
        "as_of": known.as_of,
        "ledger_position": str(ledger.position),
        "max_depth": options.depth,
        "version": options.version,
        "min_confidence": options.min_confidence,
        "graph": graph.context.to_json(),
    }
    near = claims.target if options.up else claims.source
    columns = trace_columns(nodes, walk, claims, keep, perimeter, np.flatnonzero(onward & erased), near.node)
    limitations += _marked(columns["caveats"].flatten().drop_null().to_pylist())
    return Answer(TRACE.batch(columns, context, [*graph.context.limitations, *limitations]))


def _marked(caveats: list[str]) -> list[Limitation]:
    notes = (
        (Caveat.RUN_FAILED, LimitationCode.RUN_FAILED, "Stated only by runs that failed or were aborted"),
        (Caveat.MANUAL_STEP, LimitationCode.MANUAL_STEPS, "Done partly by hand"),
    )
    return [
        Limitation(code, f"{what}: {counted(count, 'edge')}.")
        for caveat, code, what in notes
        if (count := sum(caveat in each for each in caveats))
    ]


def _checked(options: TraceOptions) -> TraceOptions:
    if options.depth is not None and as_id("depth", options.depth) == 0:
        raise InvalidInputError("A depth of 0 would list nothing.", "Give 1 or more.")
    if options.version is not None:
        require_text("version", options.version)
        if options.version.startswith(SCAN_PIN):
            hint = "For the lineage of that scan, give its time to --as-of."
            raise InvalidInputError("What a scan read from a definition holds for every version.", hint)
    return replace(
        options,
        granularity=_one_of("granularity", options.granularity, _GRANULARITIES),
        min_confidence=_one_of("confidence", options.min_confidence, GRADES),
    )


def _one_of(name: str, given: str | None, codes: tuple[str, ...]) -> str | None:
    if given is None:
        return None
    if found := [code for code in codes if code.lower() == str(given).lower()]:
        return found[0]
    raise RuleError("vocabulary", f"{name} cannot be {given!r}.", f"It can be {', '.join(codes).lower()}.")


def _find(known: LedgerAsOf, nodes: Nodes, name: str) -> int:
    if not len(nodes.kinds):
        if known.as_of != "present":
            raise NotFoundError(f"Nothing had been recorded by {known.as_of}.", "Give a later time.")
        raise NotFoundError("This workspace has no lineage and no scan yet.", "Run `pipewhy scan`.")
    return Directory(nodes, known.snapshot).one(name)


def _on_path(
    known: LedgerAsOf, claims: Claims, nodes: Nodes, holds: Mask, start: int, options: TraceOptions
) -> Mask:
    if options.version is None:
        return holds
    near, far = (claims.target, claims.source) if options.up else (claims.source, claims.target)
    dataset = int(nodes.parent_ids[start]) if nodes.is_column([start])[0] else start
    ends = [(end, holds & end.pinned & (end.dataset == dataset)) for end in (near, far)]
    states_ = np.concatenate([end.state[own] for end, own in ends])
    pins = np.concatenate([end.version[own] for end, own in ends])
    wanted = states_[pins.astype(np.uint64) == known.ledger.text_id(options.version)]
    if not len(wanted):
        pinned = known.ledger.texts(np.unique(pins).astype(np.uint64)).to_pylist()
        raise NotFoundError(
            f"No assertion pins {nodes.name(dataset)} at {options.version!r}.",
            f"Its versions are {listing(pinned)}." if pinned else "It has no pinned version; leave that out.",
        )
    return from_versions(near, far, holds, int(wanted[0]), claims.state_count, len(nodes.kinds))


def _walk(graph: LineageGraph, edges: Mask | slice, starts: Positions, up: bool) -> Walk:
    near, far = graph.source_positions[edges].astype(np.int64), graph.target_positions[edges].astype(np.int64)
    if up:
        near, far = far, near
    offsets, order = build_csr(near, len(graph.artifact_ids))
    depth = hops(offsets, far.take(order), starts)
    return Walk(near, far, up, depth, depth >= 0)


def _by_column(known: LedgerAsOf, nodes: Nodes, graph: LineageGraph, start: int, up: bool) -> Walk:
    """A dataset starts the walk together with all its columns."""
    columns = np.flatnonzero(current_columns(nodes, known.snapshot) & (nodes.parent_ids == start))
    whole = influence(LineageIndex(graph), nodes, known.snapshot).graph
    return _walk(whole, slice(None), np.append(columns, start), up)


def _by_dataset(known: LedgerAsOf, nodes: Nodes, graph: LineageGraph, start: int, up: bool) -> Walk:
    """From a column, only the datasets that its own lineage reaches are listed."""
    is_column = nodes.kinds == NodeKind.COLUMN.value
    if not is_column[start]:
        tables = ~is_column.take(graph.source_positions) & ~is_column.take(graph.target_positions)
        return _walk(graph, tables, np.array([start]), up)
    fine = _by_column(known, nodes, graph, start, up)
    owners = np.where(is_column, nodes.parent_ids.astype(np.int64), np.arange(len(is_column)))
    taken = fine.open.take(fine.near) & (owners.take(fine.near) != owners.take(fine.far))
    near, far = owners.take(fine.near[taken]), owners.take(fine.far[taken])
    offsets, order = build_csr(near, len(owners))
    depth = hops(offsets, far.take(order), owners[start : start + 1])
    return Walk(near, far, up, depth, depth >= 0)


def _within(walk: Walk, most: int | None) -> tuple[Walk, list[Limitation]]:
    if most is None:
        return walk, []
    beyond = walk.depth > most
    cut = replace(walk, depth=np.where(beyond, -1, walk.depth), open=walk.open & (walk.depth < most))
    message = f"The trace stops at depth {most}, short of {counted(int(beyond.sum()), 'more node')}."
    return cut, [Limitation(LimitationCode.DEPTH_LIMITED, message)] if beyond.any() else []


def _filtered(
    claims: Claims, onward: Mask, sure: Mask, on_path: Mask, options: TraceOptions
) -> list[Limitation]:
    unpinned = ~(claims.target if options.up else claims.source).pinned & (options.version is not None)
    notes = (
        (
            LimitationCode.BELOW_CONFIDENCE,
            onward & ~sure,
            f"Left out for a confidence below {options.min_confidence}",
        ),
        (LimitationCode.OTHER_VERSIONS, onward & ~on_path, "Left out for pinning other versions"),
        (
            LimitationCode.VERSION_UNPINNED,
            onward & sure & on_path & unpinned,
            "Followed with no version to go by",
        ),
    )
    return [
        Limitation(code, f"{what}: {counted(int(mask.sum()), 'assertion')}.")
        for code, mask, what in notes
        if mask.any()
    ]
