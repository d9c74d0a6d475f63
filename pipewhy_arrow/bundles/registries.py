"""Load the incident registry of an archive or a bundle, for a program that has no workspace."""

import os
from pathlib import Path

from pipewhy_arrow.bundles.archived import replayed
from pipewhy_arrow.bundles.consistency import check_package
from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.incidents.saved import listed_registries
from pipewhy_arrow.schema.errors import NotFoundError
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EVENTS


def load_registry(folder: str | os.PathLike[str], registry_id: str | None = None) -> IncidentRegistry:
    """Check every file of the folder, and replay its registry.

    A workspace starts another registry when its recurrence window changes; ``registry_id`` then picks one.
    Raises ``FormatError`` for a folder that is not sound, and ``NotFoundError`` unless one registry fits.
    """
    path = Path(folder)
    package = read_package(path)
    check_package(path, package)
    ids = list(listed_registries(package.tables[REGISTRY_EVENTS.kind]))
    if not ids:
        hint = "Run `pipewhy why` after two scans, and then `pipewhy incidents archive`."
        raise NotFoundError(f"{path} holds no registry.", hint)
    if registry_id is None and len(ids) == 1:
        registry_id = ids[0]
    if registry_id is None or registry_id not in ids:
        found = f"{len(ids)} registries" if registry_id is None else f"no registry {registry_id!r}"
        raise NotFoundError(f"{path} holds {found}.", f"Give one of these as registry_id: {', '.join(ids)}.")
    return replayed(package.tables, registry_id)
