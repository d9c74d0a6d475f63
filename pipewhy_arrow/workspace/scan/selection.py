"""A scan's lineage by name, before anything is read, and the datasets that ``--select`` takes from it."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.ledger.identity.resolve import Resolver, Scanned
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Payload
from pipewhy_arrow.schema.codes import BindingScheme, NodeKind
from pipewhy_arrow.schema.errors import NotFoundError
from pipewhy_arrow.workspace.scan.sources import ListedSource
from pipewhy_arrow.workspace.scan.stated import Stated

_SELECTOR: Final = re.compile(r"(?:(?P<up>[0-9]{0,9})\+)?(?P<name>.*?)(?:\+(?P<down>[0-9]{0,9}))?", re.DOTALL)


class Outline:
    """Nodes are numbered from 0: first the listed datasets, then those that only the lineage names."""

    def __init__(self, sources: Sequence[ListedSource], lineage: Sequence[Stated]) -> None:
        listed = [(source.name_of(dataset), dataset) for source in sources for dataset in source.datasets]
        self.listed = [name for name, _ in listed]
        draft = Draft(Ledger())
        namespaces = draft.intern([dataset.namespace for _, dataset in listed])
        bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, draft.intern(self.listed), namespaces)
        resolver = Resolver(
            draft, [Scanned(node, name, d.namespace, d.location) for node, (name, d) in enumerate(listed)]
        )
        self.masters: dict[tuple[str, str], int] = {}
        """The node of each master ID, by its payload's origin and its value."""
        self._edges: list[tuple[int, int]] = []
        for stated in lineage:
            self._add(resolver, stated.payload, stated.prefix)
        nodes = Nodes(draft)
        self.names: list[str] = nodes.names(np.arange(len(nodes.kinds))).to_pylist()

    def _add(self, resolver: Resolver, payload: Payload, prefix: str | None) -> None:
        ends = [(edge.source, edge.target) for edge in payload.dependencies]
        references = [*(model.node for model in payload.models), *(end for pair in ends for end in pair)]
        ids = {ref: found.artifact_id for ref, found in resolver.resolve(references, prefix).items()}
        self.masters |= {(payload.origin, ref.master.value): id_ for ref, id_ in ids.items() if ref.master}
        self._edges += [(ids[source], ids[target]) for source, target in ends]

    def select(self, selectors: Sequence[str], *, complete: bool = True) -> set[str]:
        """The listed datasets that any selector takes. Raises ``NotFoundError`` if one takes none.

        If the listing is not ``complete``, that is no error: it may mean a dataset that is missing.
        """
        chosen: set[str] = set()
        for text in selectors:
            # A name may itself have a space or a plus in it.
            for selector in [text] if self._index.matches(text) else text.split() or [text]:
                taken = {
                    self.listed[node] for node in self._nodes(selector, complete) if node < len(self.listed)
                }
                if complete and not taken:
                    raise NotFoundError(
                        f"--select {selector!r} is in the lineage, but takes no dataset of any source.",
                        "Build it first, or put + before it to scan what it reads.",
                    )
                chosen |= taken
        return chosen

    def _nodes(self, selector: str, complete: bool) -> set[int]:
        parts = _SELECTOR.fullmatch(selector)
        if parts is None or self._index.matches(selector):
            return {self._index.one(selector)}
        starts = self._named(parts["name"])
        if complete and not starts:
            raise NotFoundError(f"--select {selector!r} matches nothing.", self._suggestion(parts["name"]))
        return starts | self._reach(starts, parts["up"], 1) | self._reach(starts, parts["down"], 0)

    def _named(self, name: str) -> set[int]:
        if self._index.matches(name):
            return {self._index.one(name)}
        glob = re.compile(r"(?s:.*\.)?" + fnmatch.translate(name), re.IGNORECASE)
        names = [*enumerate(self.names), *((node, value) for (_, value), node in self.masters.items())]
        # dbt's name for a model with an alias is only in its unique_id.
        by_name = {node for node, full in names[: len(self.names)] if glob.match(full)}
        return by_name or {node for node, full in names if glob.match(full)}

    def _suggestion(self, name: str) -> str:
        nearest = self._index.suggestion(name.strip("*?"))
        return (
            nearest
            if nearest.endswith("?")
            else f"The sources have {self._index.listing(range(len(self.listed)))}."
        )

    def _reach(self, starts: set[int], steps: str | None, near: int) -> set[int]:
        """What lies within ``steps`` edges, or any number if that is empty, entering each at end ``near``."""
        if steps is None:
            return set()
        edges = np.array(self._edges, np.int64).reshape(-1, 2)
        reached = np.zeros(len(self.names), np.bool_)
        reached[list(starts)] = True
        for _ in range(int(steps) if steps else len(self.names)):
            ahead = edges[reached[edges[:, near]], 1 - near]
            if reached[ahead].all():
                break
            reached[ahead] = True
        return set(np.flatnonzero(reached).tolist())

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

    def by_dataset(self, origin: str, values: Mapping[str, object]) -> dict[str, str]:
        """Of some master IDs of one origin, those of listed datasets, each with its dataset's name."""
        nodes = {value: self.masters.get((origin, value), len(self.listed)) for value in values}
        return {value: self.listed[node] for value, node in nodes.items() if node < len(self.listed)}
