"""Choose the assertions that a trace follows from a pinned version."""

import numpy as np

from pipewhy_arrow.kernels.csr import build_csr
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.traverse import reach
from pipewhy_arrow.ledger.assurance.claims import End


def from_versions(near: End, far: End, usable: Mask, start: int, state_count: int, node_count: int) -> Mask:
    """Which claims a path of ``usable`` ones leads to, from the version that ``start`` numbers.

    A claim that pins another version than the path arrived at is not on it. An end with no pin
    could be any version, so it rules nothing out.
    """
    # Beside each version, a dataset has two vertices: arriving at no known version, and leaving from any.
    arrived, leaving = state_count, state_count + node_count
    tails = np.where(near.pinned, near.state, leaving + near.dataset)
    heads = np.where(far.pinned, far.state, arrived + far.dataset)
    states = np.concatenate([near.state[near.pinned], far.state[far.pinned]])
    datasets = np.concatenate([near.dataset[near.pinned], far.dataset[far.pinned]])
    every = np.arange(node_count)
    sources = np.concatenate([tails[usable], states, arrived + datasets, arrived + every])
    targets = np.concatenate([heads[usable], leaving + datasets, states, leaving + every])
    offsets, order = build_csr(sources, leaving + node_count)
    return np.asarray(reach(offsets, targets.take(order), np.array([start])).take(tails))
