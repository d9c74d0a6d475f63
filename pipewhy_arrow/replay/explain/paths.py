"""One way by which a cause gets to the number: through columns where their lineage is known."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.replay.explain.chain import Chain
from pipewhy_arrow.schema.codes import NodeKind


def path_of(states: StatePair, chain: Chain, dataset_id: int, columns: Sequence[str], node: int) -> list[str]:
    """From any of some ``columns`` of a dataset to ``node``, as short names."""
    own = states.children(dataset_id, NodeKind.COLUMN)
    starts = set(own[np.isin(states.nodes.names(own).to_pylist(), columns)].tolist())
    sources, targets = (states.index.graph.columns[name] for name in ("source_id", "target_id"))
    within = np.isin(states.owners.take(sources), [*chain.steps, dataset_id])
    within &= states.nodes.kinds.take(sources) == NodeKind.COLUMN.value
    sources, targets = sources[within], targets[within]

    def tables(reader: int) -> Iterable[int]:
        step = chain.steps.get(reader)
        return [*step.new.reads.values(), *step.old.reads.values()] if step else ()

    found = _shortest(starts, node, lambda id_: sources[targets == id_].tolist())
    return list(map(states.directory.short_name, found or _shortest({dataset_id}, chain.root, tables)))


def _shortest(starts: Collection[int], end: int, inputs: Callable[[int], Iterable[int]]) -> list[int]:
    paths, waiting = {end: [end]}, [end]
    for id_ in waiting:
        if id_ in starts:
            return paths[id_]
        for each in inputs(id_):
            if each not in paths:
                paths[each] = [each, *paths[id_]]
                waiting.append(each)
    return []
