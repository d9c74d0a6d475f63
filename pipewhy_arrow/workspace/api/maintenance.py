"""The methods of ``Workspace`` that look after its store."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipewhy_arrow.workspace.api.base import Located

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer


class MaintenanceMethods(Located):
    """Each is the ``pipewhy`` command of its name."""

    def gc(self) -> Answer:
        """Remove erased text and unused files from the store, and say what that freed."""
        from pipewhy_arrow.workspace.gc import gc

        return gc(self.root)

    def verify(self) -> Answer:
        """Check the whole store, and list what is damaged and what that affects. It changes nothing."""
        from pipewhy_arrow.workspace.verify import verify

        return verify(self.root)
