"""The methods of ``Workspace`` for assertions."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipewhy_arrow.workspace.api.base import Located

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer


class AssertionsMethods(Located):
    """Each is the ``pipewhy lineage`` command of its name."""

    def lineage_assert(
        self,
        source: str | None = None,
        target: str | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        **fields: Any,
    ) -> Answer:
        """State that ``target`` is made from ``source``, or state every row of ``file``, in one transaction.

        ``fields`` are elements, such as ``confidence="high"``; with a file, they fill its blanks. The
        answer has each statement's verdict. A single statement that is refused raises ``RuleError``.
        """
        from pipewhy_arrow.workspace.lineage.assert_lineage import assert_lineage

        return assert_lineage(
            self.root, _with_ends(source, target, fields), None if file is None else Path(file)
        )

    def lineage_supersede(
        self,
        assertion_id: int,
        source: str | None = None,
        target: str | None = None,
        *,
        reason: str,
        agent: str | None = None,
        **fields: Any,
    ) -> Answer:
        """Replace an assertion with one that has these ends or ``fields``, and is otherwise the same.

        ``agent`` defaults to the login name. Raises ``RuleError`` for a tombstone.
        """
        from pipewhy_arrow.workspace.lineage.correct_lineage import supersede

        return supersede(self.root, assertion_id, _with_ends(source, target, fields), reason, agent)

    def lineage_retract(
        self, *assertion_ids: int, edge: tuple[str, str] | None = None, reason: str, agent: str | None = None
    ) -> Answer:
        """Withdraw these assertions, or all those of an ``edge``: a source and a target by name."""
        from pipewhy_arrow.workspace.lineage.correct_lineage import retract

        return retract(self.root, assertion_ids, edge, reason, agent)


def _with_ends(source: str | None, target: str | None, fields: dict[str, Any]) -> dict[str, Any]:
    given = {"source": source, "target": target, **fields}
    return {name: value for name, value in given.items() if value is not None}
