"""Compressed sparse rows, and walks over them."""

from typing import Final

import numpy as np

from pipewhy_arrow.kernels.ids import Mask, Positions, distinct

# The fixed cost of a numpy step is about that of a scalar loop over this many vertices or edges.
_WIDE: Final = 48


def build_csr(vertices: Positions, vertex_count: int) -> tuple[Positions, Positions]:
    """Group edge rows by their vertex, keeping their order. Returns the offsets and the rows.

    >>> [part.tolist() for part in build_csr(np.array([2, 0, 2]), 3)]
    [[0, 1, 1, 3], [1, 0, 2]]
    """
    # Sorting (vertex, row) packed into one word is several times faster than a stable argsort.
    row_bits = len(vertices).bit_length()
    keys = vertices << row_bits
    keys |= np.arange(len(vertices))
    keys.sort()
    offsets = np.zeros(vertex_count + 1, np.int64)
    np.cumsum(np.bincount(keys >> row_bits, minlength=vertex_count), out=offsets[1:])
    keys &= (1 << row_bits) - 1
    return offsets, keys


def keep_slots(offsets: Positions, neighbours: Positions, keep: Mask) -> tuple[Positions, Positions]:
    """The offsets and neighbours of the graph that has only the slots to ``keep``."""
    kept_before = np.zeros(len(keep) + 1, np.int64)
    np.cumsum(keep, out=kept_before[1:])
    return kept_before.take(offsets), neighbours[keep]


def neighbours_of(offsets: Positions, neighbours: Positions, vertices: Positions) -> Positions:
    """The far end of every edge of ``vertices``, with repeats."""
    starts = offsets.take(vertices)
    return neighbours.take(slots_of(starts, offsets.take(vertices + 1) - starts))


def slots_of(starts: Positions, lengths: Positions) -> Positions:
    """Every slot of these ranges, one range after another.

    >>> slots_of(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    slots = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    slots += np.arange(len(slots))
    return slots


def reach(offsets: Positions, neighbours: Positions, starts: Positions) -> Mask:
    """Which vertices a path leads to from ``starts``, which count as reached. Linear time."""
    unseen = np.ones(len(offsets) - 1, np.bool_)
    unseen[starts] = False
    frontier = starts
    while len(frontier):
        if len(frontier) < _WIDE:
            frontier = _walk(offsets, neighbours, frontier, unseen)
        frontier = _expand(offsets, neighbours, frontier, unseen)
    return ~unseen


def hops(offsets: Positions, neighbours: Positions, starts: Positions) -> Positions:
    """The fewest edges from any of ``starts`` to each vertex; -1 where no path leads.

    >>> hops(np.array([0, 1, 2, 2, 2]), np.array([1, 2]), np.array([0])).tolist()
    [0, 1, 2, -1]
    """
    depths = np.full(len(offsets) - 1, -1, np.int64)
    unseen = np.ones(len(depths), np.bool_)
    unseen[starts] = False
    depths[starts] = 0
    frontier = starts
    while len(frontier):
        if len(frontier) < _WIDE:
            frontier = _walk_levels(offsets, neighbours, frontier, unseen, depths)
        if len(frontier):
            depth = depths[frontier[0]]
            frontier = _expand(offsets, neighbours, frontier, unseen)
            depths[frontier] = depth + 1
    return depths


def _expand(offsets: Positions, neighbours: Positions, frontier: Positions, unseen: Mask) -> Positions:
    """Mark the unseen neighbours of ``frontier``, and return them in ascending order."""
    found = neighbours_of(offsets, neighbours, frontier)
    if len(found) > len(unseen) // 16:
        # With this many, a pass over all vertices removes the repeats faster than a sort.
        before = unseen.copy()
        unseen[found] = False
        return np.flatnonzero(before != unseen)
    found = distinct(found[unseen.take(found)])
    unseen[found] = False
    return found


def _walk(offsets: Positions, neighbours: Positions, frontier: Positions, unseen: Mask) -> Positions:
    """Follow edges one at a time until the work gets wide. Returns the vertices still to expand."""
    first_slot, last_slot, far_end, is_new = offsets.data, offsets[1:].data, neighbours.data, unseen.data
    stack = frontier.tolist()
    while stack:
        vertex = stack.pop()
        slot, end = first_slot[vertex], last_slot[vertex]
        if end - slot > 1 and end - slot + len(stack) > _WIDE:
            stack.append(vertex)
            break
        while slot < end:
            vertex = far_end[slot]
            if is_new[vertex]:
                is_new[vertex] = False
                stack.append(vertex)
            slot += 1
    return np.array(stack, np.int64)


def _walk_levels(
    offsets: Positions, neighbours: Positions, frontier: Positions, unseen: Mask, depths: Positions
) -> Positions:
    """Like ``_walk``, but a whole level at a time, so that what it returns has one depth."""
    first_slot, far_end, is_new, depth_of = offsets.data, neighbours.data, unseen.data, depths.data
    level = frontier.tolist()
    while level:
        found = []
        for vertex in level:
            found.append(far_end[first_slot[vertex] : first_slot[vertex + 1]])
        if sum(map(len, found)) > _WIDE:
            break
        depth, level = depth_of[level[0]] + 1, []
        for ends in found:
            for vertex in ends:
                if is_new[vertex]:
                    is_new[vertex] = False
                    depth_of[vertex] = depth
                    level.append(vertex)
    return np.array(level, np.int64)
