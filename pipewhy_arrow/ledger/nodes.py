"""What the artifacts are called, and how a name gets its artifact."""

from collections.abc import Sequence
from functools import cached_property
from typing import Final, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.kernels.rows import number_rows
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.tables.ledger import BINDINGS, NODES, TEXTS
from pipewhy_arrow.schema.text import code_names

Binding = tuple[int, BindingScheme, str, str | None, str]
"""An artifact, a scheme, a namespace, an environment and a name."""

_Ids = TypeVar("_Ids", Ids, Positions)

_NAMING: Final = (BindingScheme.REFERENCED, BindingScheme.QUALIFIED, BindingScheme.SCANNED)


class Nodes:
    """Each artifact's kind, parent and name, by artifact ID. A scanned name wins over any other."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.kinds = ledger.column(NODES, "kind")
        self.parent_ids: Ids = ledger.column(NODES, "parent_id")
        binding: Positions = np.zeros(len(self.kinds), np.int64)
        for scheme in _NAMING:
            rows = np.flatnonzero(ledger.column(BINDINGS, "scheme") == scheme.value)
            binding[ledger.column(BINDINGS, "artifact_id").take(rows)] = rows
        self.name_ids: Ids = ledger.column(BINDINGS, "name_id").take(binding)
        self.namespace_ids: Ids = ledger.column(BINDINGS, "namespace_id").take(binding)
        schemes = ledger.column(BINDINGS, "scheme").take(binding)
        self.scanned: Mask = schemes == BindingScheme.SCANNED.value
        self.qualified: Mask = schemes == BindingScheme.QUALIFIED.value

    @property
    def ledger(self) -> Ledger:
        return self._ledger

    def other_names(self, canonical: Ids) -> list[tuple[int, str, str]]:
        """The canonical ID, namespace and name of each alias, and of each dataset that another stands for."""
        ledger = self._ledger
        ids, schemes = ledger.column(BINDINGS, "artifact_id"), ledger.column(BINDINGS, "scheme")
        former = (canonical.take(ids) != ids) & (schemes != BindingScheme.MASTER.value)
        wanted = (former & (self.parent_ids.take(ids) == NULL_ID)) | (schemes == BindingScheme.ALIAS.value)
        rows = ledger.read(BINDINGS, np.flatnonzero(wanted)).to_pylist()
        return [(int(canonical[r["artifact_id"]]), r["namespace"], r["name"]) for r in rows if r["name"]]

    def names(self, artifact_ids: Ids | Positions | Sequence[int]) -> pa.StringArray:
        return self._ledger.texts(self.name_ids.take(np.asarray(artifact_ids, np.int64)))

    def name(self, artifact_id: int) -> str:
        return self._ledger.text(int(self.name_ids[artifact_id])) or ""

    @cached_property
    def source_names(self) -> dict[int, str]:
        """What its table and its SQL still call each column whose name is erased in that table alone."""
        ledger, found = self._ledger, dict[int, str]()
        for dataset_id in ledger.eraser.scopes:
            originals = ledger.eraser.within(dataset_id).originals(ledger.table(TEXTS)["text"])
            ids = np.flatnonzero(self.parent_ids == dataset_id).tolist()
            found |= {id_: originals[self.name(id_)] for id_ in ids if self.name(id_) in originals}
        return found

    def is_column(self, artifact_ids: Ids | Positions | Sequence[int]) -> Mask:
        return np.asarray(self.kinds.take(np.asarray(artifact_ids, np.int64)) == NodeKind.COLUMN.value)

    def dataset_names(self, artifact_ids: Ids | Positions) -> pa.StringArray:
        """Each one's name or, for a column, that of its dataset."""
        parents = self.parent_ids.take(artifact_ids)
        return self.names(np.where(self.is_column(artifact_ids), parents, artifact_ids.astype(np.uint64)))

    def column_names(self, artifact_ids: Ids | Positions) -> pa.StringArray:
        """Null for what is not a column."""
        name_ids = self.name_ids.take(artifact_ids)
        return self._ledger.texts(np.where(self.is_column(artifact_ids), name_ids, np.uint64(NULL_ID)))

    def full_names(self, artifact_ids: Ids | Positions) -> pa.StringArray:
        """Each one's name or, for a column, ``dataset.column``."""
        parts = self.dataset_names(artifact_ids), self.column_names(artifact_ids)
        return pc.binary_join_element_wise(*parts, pa.scalar(".", parts[0].type), null_handling="skip")

    def kind_names(self, artifact_ids: Ids) -> pa.StringArray:
        return code_names(NodeKind, self.kinds.take(artifact_ids))

    def by_name(self, artifact_ids: _Ids, *ranks: Positions) -> _Ids:
        """Sort artifacts by each of ``ranks``, which are indexed by artifact ID, and then by name."""
        ordered = artifact_ids.take(np.asarray(pc.sort_indices(self.full_names(artifact_ids))))
        return ordered.take(np.lexsort([rank.take(ordered) for rank in reversed(ranks)]))


def bind(
    draft: Draft,
    kind: NodeKind,
    scheme: BindingScheme,
    name_ids: Ids,
    namespace_ids: Ids,
    parent_ids: Ids | None = None,
) -> Ids:
    """The artifact of this kind, parent and name, for each name. One that is new is added.

    The namespace is recorded, but is no part of the identity: a table that moves from a CSV
    file to a database keeps its history if it keeps its name. A name that was given within
    a namespace is never taken over here.
    """
    count = len(name_ids)
    parents = np.full(count, NULL_ID, np.uint64) if parent_ids is None else parent_ids
    if kind is NodeKind.COLUMN:
        name_ids = draft.column_name_ids(parents, name_ids)
    nodes = Nodes(draft)
    artifact_ids, new = number_rows(
        [nodes.kinds, nodes.parent_ids, nodes.name_ids, nodes.qualified],
        [np.full(count, kind, np.uint8), parents, name_ids, np.zeros(count, np.bool_)],
    )
    draft.append(NODES, len(new), kind=kind, parent_id=parents.take(new))
    draft.ensure(
        BINDINGS,
        count,
        artifact_id=artifact_ids,
        scheme=scheme,
        namespace_id=namespace_ids,
        environment_id=NULL_ID,
        name_id=name_ids,
    )
    return artifact_ids.astype(np.uint64)


def add_bindings(draft: Draft, bindings: Sequence[Binding]) -> None:
    """Give nodes more names or master IDs. One that a node already has adds nothing."""
    if bindings:
        ids, schemes, namespaces, environments, names = zip(*bindings, strict=True)
        draft.ensure(
            BINDINGS,
            len(ids),
            artifact_id=np.array(ids, np.uint64),
            scheme=np.array(schemes, np.uint8),
            namespace_id=draft.intern(namespaces),
            environment_id=draft.intern(environments),
            name_id=draft.intern(names),
        )
