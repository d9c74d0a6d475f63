"""Select a snapshot's datasets and columns by name, and name them briefly."""

from difflib import get_close_matches
from functools import cached_property

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.influence import current_columns
from pipewhy_arrow.ledger.names import NameIndex, endings
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import NULL_ID, NodeKind, ReadState
from pipewhy_arrow.schema.errors import NotFoundError
from pipewhy_arrow.schema.text import listing


class Directory:
    """Any unambiguous ending of a name selects. What is gone never hides what is there."""

    def __init__(self, nodes: Nodes, snapshot: Snapshot) -> None:
        self._nodes, self._snapshot = nodes, snapshot
        self._ids = list(snapshot.records)
        self._index = NameIndex(nodes.names(self._ids).to_pylist())
        self._names = dict(zip(self._ids, self._index.names, strict=True))
        self._canonical = canonical_ids(nodes.ledger)
        others = [(id_, name) for id_, _, name in nodes.other_names(self._canonical) if id_ in self._names]
        self._other_ids, self._others = [id_ for id_, _ in others], NameIndex([name for _, name in others])
        self._current = set(snapshot.in_state(ReadState.COMPLETE, ReadState.ERROR).tolist())
        self._current |= {id_ for id_, row in snapshot.records.items() if row.in_lineage}

    def matches(self, text: str) -> list[int]:
        """The datasets that a name could mean. An alias or a former name counts if no present one fits."""
        found = [self._ids[position] for position in self._index.matches(text)]
        found = found or sorted({self._other_ids[position] for position in self._others.matches(text)})
        current = [artifact_id for artifact_id in found if artifact_id in self._current]
        return current or list(dict.fromkeys(int(self._canonical[artifact_id]) for artifact_id in found))

    def dataset(self, text: str) -> int:
        """Raises ``NotFoundError``, with the candidates or the nearest name."""
        require_type("A node's name", text, str)
        found = self.matches(text)
        if not found and (owners := self._owners(text)) and self._columns_named(*owners[-1]):
            hint = f"Name its dataset: {self.short_name(owners[-1][0])}"
            raise NotFoundError(f"{text!r} is a column, and not a dataset.", hint)
        return found[0] if len(found) == 1 else self._ids[self._index.one(text)]

    def one(self, text: str) -> int:
        """A dataset or, if none has that name, ``dataset.column``. Raises as ``dataset`` does."""
        require_type("A node's name", text, str)
        owners = self._owners(text)
        if self.matches(text) or not owners:
            return self.dataset(text)
        found = [id_ for owner, column in owners for id_ in self._columns_named(owner, column)]
        current = [id_ for id_ in found if self._is_current[id_]]
        found = current or sorted({int(self._canonical[id_]) for id_ in found})
        if len(found) == 1:
            return found[0]
        if found:
            names = sorted(self._nodes.full_names(np.array(found, np.int64)).to_pylist())
            raise NotFoundError(f"{text!r} could be any of {listing(names)}.", "Give more of the name.")
        raise self._no_column(*owners[-1])

    def short_name(self, artifact_id: int) -> str:
        """The shortest ending that selects this dataset alone; for a column, ``that.column``."""
        if artifact_id not in self._names:
            owner = int(self._nodes.parent_ids[artifact_id])
            if owner == NULL_ID:
                return self._nodes.name(artifact_id)
            owner = owner if owner in self._names else int(self._canonical[owner])
            return f"{self.short_name(owner)}.{self._nodes.name(artifact_id)}"
        name = self._names[artifact_id]
        return next((end for end in reversed(endings(name)) if self.matches(end) == [artifact_id]), name)

    @cached_property
    def _is_current(self) -> Mask:
        return current_columns(self._nodes, self._snapshot)

    def _owners(self, text: str) -> list[tuple[int, str]]:
        """Each way to read ``text`` as a dataset and a column's name. Either may hold a dot."""
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "."]
        return [(owner, column) for start, column in splits for owner in self.matches(start)]

    def _columns(self, dataset: int) -> dict[str, int]:
        nodes = self._nodes
        ids = np.flatnonzero((nodes.parent_ids == dataset) & (nodes.kinds == NodeKind.COLUMN.value))
        return dict(zip(nodes.names(ids).to_pylist(), ids.tolist(), strict=True))

    def _columns_named(self, dataset: int, text: str) -> list[int]:
        columns = self._columns(dataset)
        if text in columns and self._is_current[columns[text]]:
            return [columns[text]]
        return [id_ for name, id_ in columns.items() if name.casefold() == text.casefold()]

    def _no_column(self, dataset: int, text: str) -> NotFoundError:
        owner = self.short_name(dataset)
        names = [name for name, id_ in self._columns(dataset).items() if self._is_current[id_]]
        if nearest := get_close_matches(text, names, n=1):
            hint = f"Did you mean {owner}.{nearest[0]}?"
        else:
            hint = f"It has {listing(names)}." if names else "No scan has read it, so name it alone."
        return NotFoundError(f"{owner} has no column named {text!r}.", hint)
