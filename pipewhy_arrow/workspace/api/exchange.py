"""The methods of ``Workspace`` for exchange and disposal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipewhy_arrow.workspace.api.base import Located

if TYPE_CHECKING:
    import os
    from collections.abc import Sequence
    from datetime import datetime

    from pipewhy_arrow.workspace.answer import Answer
    from pipewhy_arrow.workspace.lineage.lineage_export import Exported


class ExchangeMethods(Located):
    """Each is the ``pipewhy`` command of its name."""

    def lineage_import(self, *paths: str | os.PathLike[str]) -> Answer:
        """Take lineage from files, folders or globs, in one transaction. A rejected record is a row.

        Raises if a path is missing, or if a file that is named holds no lineage.
        """
        from pipewhy_arrow.workspace.importers.lineage_import import lineage_import

        return lineage_import(self.root, paths)

    def lineage_export(
        self,
        *nodes: str,
        profile: str = "arrow",
        as_of: str | datetime | None = None,
        redaction: str = "public",
    ) -> Exported:
        """Issue a payload of the lineage through ``nodes``, or of all. Its bytes are the answer's ``data``.

        What is classified above the ``redaction`` level is withheld, and marked so.
        """
        from pipewhy_arrow.workspace.lineage.lineage_export import lineage_export

        return lineage_export(self.root, nodes, profile, as_of, redaction)

    def lineage_dispose(
        self,
        *nodes: str,
        assertions: Sequence[int] = (),
        mode: str = "tombstone",
        trigger: str = "retention-expiry",
        reason: str,
        role: str,
    ) -> Answer:
        """Dispose of nodes and assertions, and list the holders downstream.

        ``"tombstone"`` moves the assertions, and all those at the nodes, to TOMBSTONED from now on.
        ``"redact"`` changes no state, and erases their text at every position. Raises ``RuleError``
        while an obligation keeps them, unless ``trigger`` is ``"lawful-erasure"``.
        """
        from pipewhy_arrow.workspace.lineage.dispose import lineage_dispose

        return lineage_dispose(self.root, nodes, assertions, mode, trigger, reason, role)
