"""The methods of ``Workspace`` for assurance."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pipewhy_arrow.workspace.api.base import Located

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer


class AssuranceMethods(Located):
    """Each is the ``pipewhy lineage`` command of its name."""

    def lineage_validate(self, file: str | os.PathLike[str] | None = None) -> Answer:
        """List the violations, hold what breaks a blocking rule, and issue a validation report.

        With a ``file``, list only that file's violations. That needs no workspace, and changes none.
        """
        if file is not None:
            from pipewhy_arrow.workspace.lineage.validate_file import validate_file

            return validate_file(Path(file).expanduser())

        from pipewhy_arrow.workspace.lineage.validate import validate

        return validate(self.root)

    def lineage_waive(self, *assertion_ids: int, role: str, reason: str) -> Answer:
        """Waive the blocking rules that these assertions break now, and release those that are held."""
        from pipewhy_arrow.workspace.lineage.validate import waive

        return waive(self.root, assertion_ids, role, reason)
