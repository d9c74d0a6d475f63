"""The methods of ``Workspace`` that look after its store."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipewhy_arrow.workspace.api.base import Located

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer


class MaintenanceMethods(Located):
    """Each is the ``pipewhy`` command of its name."""

    def gc(
        self,
        *,
        keep_last: int | None = None,
        keep_within: str | None = None,
        keep_rows: int | str | None = None,
        drop_damaged: bool = False,
        dry_run: bool = False,
    ) -> Answer:
        """Delete old snapshots and rows, erased text and unused files, and say what that freed.

        Each ``keep_`` value replaces that of ``[gc]``. With none in either place, every snapshot stays.
        ``drop_damaged`` also deletes the snapshots, rows, result and imports that ``verify`` finds damaged.
        """
        from pipewhy_arrow.workspace.gc import gc

        return gc(self.root, keep_last, keep_within, keep_rows, drop_damaged, dry_run)

    def verify(self) -> Answer:
        """Check the whole store, and list what is damaged and what that affects. It changes nothing."""
        from pipewhy_arrow.workspace.verify import verify

        return verify(self.root)
