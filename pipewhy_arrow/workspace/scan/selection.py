"""A scan's lineage by name, before anything is read, for ``--select`` to choose from."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipewhy_arrow.ledger.identity.resolve import Resolver, Scanned
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Payload
from pipewhy_arrow.ledger.selectors import NamedGraph
from pipewhy_arrow.schema.codes import BindingScheme, NodeKind
from pipewhy_arrow.workspace.scan.sources import ListedSource
from pipewhy_arrow.workspace.scan.stated import Stated


class Outline(NamedGraph):
    """Nodes are numbered from 0: first the listed datasets, then those that only the lineage names."""

    def __init__(self, sources: Sequence[ListedSource], lineage: Sequence[Stated]) -> None:
        listed = [(source.name_of(dataset), dataset) for source in sources for dataset in source.datasets]
        listed_names = [name for name, _ in listed]
        draft = Draft(Ledger())
        namespaces = draft.intern([dataset.namespace for _, dataset in listed])
        bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, draft.intern(listed_names), namespaces)
        resolver = Resolver(
            draft, [Scanned(node, name, d.namespace, d.location) for node, (name, d) in enumerate(listed)]
        )
        self.masters: dict[tuple[str, str], int] = {}
        """The node of each master ID, by its payload's origin and its value."""
        edges = [edge for stated in lineage for edge in self._add(resolver, stated.payload, stated.prefix)]
        nodes = Nodes(draft)
        names = nodes.names(np.arange(len(nodes.kinds))).to_pylist()
        master_ids = [(node, value) for (_, value), node in self.masters.items()]
        super().__init__(names, listed_names, master_ids, edges)

    def _add(self, resolver: Resolver, payload: Payload, prefix: str | None) -> list[tuple[int, int]]:
        """Note a payload's master IDs, and return its edges."""
        ends = [(edge.source, edge.target) for edge in payload.dependencies]
        references = [*(model.node for model in payload.models), *(end for pair in ends for end in pair)]
        ids = {ref: found.artifact_id for ref, found in resolver.resolve(references, prefix).items()}
        self.masters |= {(payload.origin, ref.master.value): id_ for ref, id_ in ids.items() if ref.master}
        return [(ids[source], ids[target]) for source, target in ends]

    def by_dataset(self, origin: str, values: Mapping[str, object]) -> dict[str, str]:
        """Of some master IDs of one origin, those of listed datasets, each with its dataset's name."""
        nodes = {value: self.masters.get((origin, value), len(self.listed)) for value in values}
        return {value: self.listed[node] for value, node in nodes.items() if node < len(self.listed)}
