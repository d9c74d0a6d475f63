"""Where a workspace is."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Final

from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.workspace.config.file import find_root
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME

WORKSPACE_VARIABLE: Final = "PIPEWHY_WORKSPACE"


class Located:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        given = os.environ.get(WORKSPACE_VARIABLE) or None if path is None else path
        self._search = given is None
        self._path = Path(given or "").expanduser().absolute()

    def __repr__(self) -> str:
        return f"Workspace({str(self._path)!r})"

    @property
    def root(self) -> Path:
        """The folder that holds the config. Raises ``ConfigError`` if there is none."""
        if self._search:
            return find_root(self._path)
        if not os.path.isfile(self._path / CONFIG_NAME):  # noqa: PTH113 (pathlib's raises on a denied folder)
            raise ConfigError(
                f"There is no {CONFIG_NAME} in {self._path}.", "Check the path, or run `pipewhy init` there."
            )
        return self._path

    def _in_use(self) -> AbstractContextManager[None]:
        """For a command that reads files after the view that named them has ended."""
        from pipewhy_arrow.store.store import Store

        return Store(self.root).in_use()
