"""The methods of ``Workspace`` for identity."""

from collections.abc import Sequence

from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.api.base import Located


class IdentityMethods(Located):
    """Each is the ``pipewhy lineage`` command of its name."""

    def lineage_resolve(self, name: str | None = None, *, namespace: str | None = None) -> Answer:
        """The node of a master ID or a name, with the evidence. With no name, every unresolved reference."""
        from pipewhy_arrow.workspace.lineage.identity import resolve

        return resolve(self.root, name, namespace)

    def lineage_alias(self, node: str, name: str, *, namespace: str | None = None) -> Answer:
        """Let another name select a dataset."""
        from pipewhy_arrow.workspace.lineage.identity import alias

        return alias(self.root, node, name, namespace)

    def lineage_rename(self, old: str, new: str, *, reason: str | None = None) -> Answer:
        """Declare a rename of a table or a column. It is a stitch, so it can be reversed."""
        from pipewhy_arrow.workspace.lineage.identity import rename

        return rename(self.root, old, new, reason)

    def lineage_stitch(
        self, node: str, other: str, *, relation: str = "same", reason: str | None = None
    ) -> Answer:
        """Relate two nodes. Of two that are the same, a scanned one stands for both, and else ``other``."""
        from pipewhy_arrow.workspace.lineage.identity import stitch_nodes

        return stitch_nodes(self.root, node, other, relation, reason)

    def lineage_unstitch(self, stitch_id: int, *, reason: str | None = None) -> Answer:
        """Reverse a stitch or a rename, and record the nodes that are left with no edge."""
        from pipewhy_arrow.workspace.lineage.identity import unstitch_nodes

        return unstitch_nodes(self.root, stitch_id, reason)

    def lineage_describe(
        self,
        node: str,
        *,
        master_id: str | None = None,
        level: str | None = None,
        dataset_ref: str | None = None,
        field_id: str | None = None,
        field_path: str | None = None,
        collection: str | None = None,
        members: Sequence[str] = (),
    ) -> Answer:
        """Add to what is known of a dataset or a column. What is not given stays as it was."""
        from pipewhy_arrow.workspace.lineage.identity import describe

        of_dataset = {
            "master_id": master_id,
            "level": level,
            "dataset_ref": dataset_ref,
            "collection": collection,
        }
        given = of_dataset | {"field_id": field_id, "field_path": field_path}
        return describe(self.root, node, [members] if isinstance(members, str) else members, given)
