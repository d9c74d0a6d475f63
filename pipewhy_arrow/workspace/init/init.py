"""``pipewhy init``: write a first config from what is in a folder."""

import os
import re
from pathlib import Path
from typing import Final

from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Result
from pipewhy_arrow.schema.tables.workspace import INIT
from pipewhy_arrow.workspace.init.config_text import config_text, suggest
from pipewhy_arrow.workspace.init.search import NOT_BUILT, TO_COMPLETE, Found, search

_DBT_PROJECT: Final = "dbt_project.yml"
_ROWS_RETAINED: Final = Limitation(
    LimitationCode.ROWS_RETAINED,
    'A scan copies the rows of your tables into .pipewhy/. To stop that, set retain = "fingerprint" '
    f"in {CONFIG_NAME}.",
)
_NO_SOURCES: Final = Limitation(
    LimitationCode.NO_SOURCES,
    f"No DuckDB file or data file was found, so {CONFIG_NAME} has only an example.",
)


def init(root: Path, path: Path | None = None) -> Result:
    """Write ``root``'s config from the folder or file at ``path``, which defaults to ``root``.

    The result has a row for each thing found, and a limitation for what could not be used.
    Raises ``ConfigError`` if there is a config already: it is never overwritten.
    """
    if path is not None and (url := re.search(r"(?:^|/)([a-z][a-z0-9+.-]+):/", path.as_posix())):
        raise ConfigError(
            f"init looks at files and folders, and this is a {url[1]} URL.",
            f"Run `pipewhy init`, and give the URL as a uri under [[sources]] in {CONFIG_NAME}.",
        )
    root = root.resolve()
    config = root / CONFIG_NAME
    try:
        if config.exists():
            raise ConfigError(
                f"{config} already exists.", "Edit it, or delete it and run `pipewhy init` again."
            )
        found = search(root, root if path is None else path)
        above = _project_above(root) if path is None else None
        if above and not found.sources:
            raise ConfigError(
                f"There is no data here, and this folder is inside the project of {above}.",
                f"Run `pipewhy {'scan' if above.name == CONFIG_NAME else 'init'}` in that file's folder. "
                "To start a workspace here all the same: pipewhy init .",
            )
        suggestions = suggest(root, found)
        text = config_text(found, suggestions).encode()
        root.mkdir(parents=True, exist_ok=True)
        with config.open("xb") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(
            f"Cannot use {error.filename or config}: {error.strerror}.", "Check the path and its permissions."
        ) from error
    rows = [{"kind": item.kind, "uri": item.uri, "note": item.note} for item in found.items]
    limitations = [*found.problems, *([] if found.sources else [_NO_SOURCES]), _ROWS_RETAINED]
    if above:
        message = f"This folder is inside the project of {for_terminal(str(above))}, but is now a workspace."
        limitations.insert(0, Limitation(LimitationCode.INSIDE_A_PROJECT, message))
    context = {
        "config": for_terminal(str(config)),
        "suggested": [each.name for each in suggestions],
        "before_scan": _before_scan(found),
    }
    return Result(INIT.from_rows(rows, context, limitations))


def _project_above(root: Path) -> Path | None:
    """The nearest config or dbt project in a folder above, unless this folder is a dbt project itself."""
    files = (folder / name for folder in root.parents for name in (CONFIG_NAME, _DBT_PROJECT))
    return None if (root / _DBT_PROJECT).exists() else next(filter(os.path.isfile, files), None)


def _before_scan(found: Found) -> str | None:
    if not found.sources:
        return f"fill in [[sources]] in {CONFIG_NAME}"
    if any(TO_COMPLETE in item.note for item in found.items):
        return f"complete [[sources]] in {CONFIG_NAME}"
    return "dbt build" if any(NOT_BUILT in item.note for item in found.items) else None
