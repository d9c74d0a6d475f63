"""Strongly connected components, in topological order."""

import numpy as np

from pipewhy_arrow.kernels.ids import Mask, Positions, distinct
from pipewhy_arrow.kernels.traverse import build_csr, neighbours_of


def strong_components(offsets: Positions, neighbours: Positions) -> Positions:
    """Label each vertex with its component, from 0 up, so that no edge leads to a lower label.

    Two vertices share a label if each leads to the other. numpy peels off what lies above and
    below all cycles. Only the rest, and chains too long for peeling to pay, take a scalar loop.
    The time is linear, and nothing recurses.

    >>> strong_components(np.array([0, 1, 2, 3]), np.array([1, 0, 0])).tolist()
    [1, 1, 0]
    """
    count = len(offsets) - 1
    sources = np.repeat(np.arange(count), np.diff(offsets).astype(np.int64, copy=False))
    targets = neighbours.astype(np.int64, copy=False)
    # A self-edge joins nothing, and would stop the peeling.
    proper = sources != targets
    sources, targets = sources[proper], targets[proper]

    left = np.ones(count, np.bool_)
    top = _peel(*_subgraph(sources, targets, left), left)
    bottom = _peel(*_subgraph(targets, sources, left), left)
    core = np.flatnonzero(left)

    labels = np.empty(count, np.int64)
    labels[top] = np.arange(len(top))
    labels[core] = len(top) + _tarjan(*_subgraph(sources, targets, left), core)
    first_below = len(top) + len(distinct(labels[core]))
    labels[bottom[::-1]] = first_below + np.arange(len(bottom))
    return labels


def _subgraph(sources: Positions, targets: Positions, vertices: Mask) -> tuple[Positions, Positions]:
    inside = vertices.take(sources) & vertices.take(targets)
    offsets, rows = build_csr(sources[inside], len(vertices))
    return offsets, targets[inside].take(rows)


def _peel(offsets: Positions, neighbours: Positions, left: Mask) -> Positions:
    """Take vertices with no inputs out of ``left``, layer by layer. Returns them in that order."""
    inputs = np.bincount(neighbours, minlength=len(left))
    layer = np.flatnonzero(left & (inputs == 0))
    layers = [layer[:0]]
    # Past this many layers, numpy's cost per call adds up to more than the scalar loop's.
    most_layers = 256 + (len(left) + len(neighbours)) // 128
    while len(layer) and len(layers) <= most_layers:
        layers.append(layer)
        found = neighbours_of(offsets, neighbours, layer)
        np.subtract.at(inputs, found, 1)
        layer = distinct(found[inputs.take(found) == 0])
    peeled = np.concatenate(layers)
    left[peeled] = False
    return peeled


def _tarjan(offsets: Positions, neighbours: Positions, vertices: Positions) -> Positions:
    """Tarjan's algorithm on an explicit stack. Returns the labels of ``vertices``, sources first."""
    count = len(offsets) - 1
    labels = np.full(count, -1, np.int64)
    label, far_end, last_slot, next_slot = labels.data, neighbours.data, offsets[1:].data, offsets.copy().data
    # A vertex's rank is its height on the stack of unlabelled vertices, and 0 before its visit.
    rank, lowest = np.zeros(count, np.int64).data, np.zeros(count, np.int64).data
    unlabelled: list[int] = []
    components = 0
    for root in vertices.tolist():
        path = [] if rank[root] else [root]
        while path:
            vertex = path[-1]
            if not rank[vertex]:
                unlabelled.append(vertex)
                rank[vertex] = lowest[vertex] = len(unlabelled)
            for slot in range(next_slot[vertex], last_slot[vertex]):
                other = far_end[slot]
                if not rank[other]:
                    # The slot is read again on the way back, to take over the child's lowest rank.
                    next_slot[vertex] = slot
                    path.append(other)
                    break
                if label[other] < 0 and lowest[other] < lowest[vertex]:
                    lowest[vertex] = lowest[other]
            else:
                path.pop()
                if lowest[vertex] == rank[vertex]:
                    while len(unlabelled) >= rank[vertex]:
                        label[unlabelled.pop()] = components
                    components += 1
    # Components are completed sinks first.
    return components - 1 - labels.take(vertices)
