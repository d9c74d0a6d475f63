"""The datasets that ``--select`` takes from a graph: by name or pattern, and with ``+`` along its edges."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.ledger.names import NameIndex, name_pattern
from pipewhy_arrow.schema.errors import NotFoundError

_SELECTOR: Final = re.compile(r"(?:(?P<up>[0-9]{0,9})\+)?(?P<name>.*?)(?:\+(?P<down>[0-9]{0,9}))?", re.DOTALL)


class NamedGraph:
    """A node is a position in ``names``, and only the first nodes, those ``listed``, can be taken.

    ``master_ids`` has other names of nodes, which a pattern matches if it matches no name.
    """

    def __init__(
        self,
        names: Sequence[str],
        listed: Sequence[str],
        master_ids: Sequence[tuple[int, str]],
        edges: Sequence[tuple[int, int]],
    ) -> None:
        self.names, self.listed = names, listed
        self._master_ids, self._edges = master_ids, edges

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
        glob = name_pattern(name)
        # dbt's name for a model with an alias is only in its unique_id.
        by_name = {node for node, full in enumerate(self.names) if glob.match(full)}
        return by_name or {node for node, value in self._master_ids if glob.match(value)}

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
