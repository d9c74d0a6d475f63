"""Many bundles and archives as one: which of them speaks for each workspace."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.consistency import check_package
from pipewhy_arrow.formats.package.manifest import ASK_AGAIN, MANIFEST_NAME, PackageKind
from pipewhy_arrow.formats.package.read import Package, read_package
from pipewhy_arrow.history.lazy_tables import RESULT_KEYS
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata

# What only ever grows, without the texts that a disposition can erase.
_GROWING: Final = {
    "snapshots": ["snapshot", "started_at"],
    "incident_events": ["incident_id", "artifact_id", "action", "at"],
    "registry_events": ["observation_key_id", "timing_key_id", "incident_id"],
}


@dataclass(frozen=True, eq=False)
class Sender:
    """What came from one workspace, oldest first. The last has the history that the views show."""

    packages: Sequence[Package]

    @property
    def bundles(self) -> list[Package]:
        return [package for package in self.packages if package.manifest.kind is PackageKind.BUNDLE]

    @property
    def shown(self) -> list[Package]:
        """The last archive, and the last bundle of each result."""
        latest = {(package.manifest.kind, *result_keys(package)): package for package in self.packages}
        return [package for package in self.packages if package in latest.values()]

    def limitations(self) -> Iterator[Limitation]:
        """Those of what is shown, each with the team's name."""
        team = self.packages[-1].manifest.team
        if self.bundles and len(self.packages) > 1:
            yield Limitation(
                LimitationCode.LATEST_ONLY,
                f"{team}: of {len(self.packages)} folders, only the latest gives the scans and incidents, "
                "and only the latest bundle gives the lineage. A result that was exported twice is shown "
                "as last exported.",
            )
        for each in dict.fromkeys(each for package in self.shown for each in limitations_of(package)):
            yield Limitation(each.code, f"{team}: {each.message}")


def limitations_of(package: Package) -> list[Limitation]:
    """What the folder left out, and what a bundle's ``why`` does not know."""
    found = list(package.manifest.limitations)
    if package.manifest.kind is PackageKind.BUNDLE:
        found += read_metadata(package.tables["findings"].schema).limitations
    return list(dict.fromkeys(found))


def result_keys(package: Package) -> list[int | None]:
    """The result's ID and its two scans. An archive has none."""
    if package.manifest.kind is PackageKind.ARCHIVE:
        return [None] * len(RESULT_KEYS)
    values = [package.manifest.context.get(key.name) for key in RESULT_KEYS]
    if not all(value is None or (type(value) is int and 0 <= value < 2**63) for value in values):
        message = f"The {MANIFEST_NAME} from {package.manifest.team} does not number its result and scans."
        raise FormatError(message, ASK_AGAIN)
    return values


def senders(packages: Iterable[Package]) -> list[Sender]:
    """By team. No table is read of a workspace that sent only one."""
    groups: dict[str, list[Package]] = defaultdict(list)
    for package in packages:
        groups[package.manifest.namespace].append(package)
    found = [Sender(sorted(group, key=_progress) if len(group) > 1 else group) for group in groups.values()]
    return sorted(found, key=lambda sender: sender.packages[-1].manifest.team)


def _progress(package: Package) -> tuple[object, ...]:
    """A copy restored from an old archive has a new date, so the content goes first."""
    scans = pc.max(package.tables["snapshots"]["snapshot"]).as_py() or 0
    if package.manifest.kind is PackageKind.BUNDLE:
        # A bundle may hold a selection, so an archive of the same scan says more.
        return scans, False, package.manifest.created_at
    return scans, True, *(len(package.tables[name]) for name in _GROWING), package.manifest.created_at


def read_folders(given: Sequence[Path]) -> list[Sender]:
    """Read and check each bundle and archive at or below these folders.

    Raises ``InvalidInputError`` for two archives of one workspace of which neither contains the other.
    """
    folders = {found.resolve(): found for folder in given for found in _find(folder)}
    places = {read_package(folder): folder for folder in folders.values()}
    for package, folder in places.items():
        check_package(folder, package)
    found = senders(places)
    for sender in found:
        archives = [package for package in sender.packages if package.manifest.kind is PackageKind.ARCHIVE]
        for earlier in archives[:-1]:
            if not _contains(archives[-1], earlier):
                raise InvalidInputError(
                    f"{places[earlier]} and {places[archives[-1]]} come from copies of one workspace that "
                    "have gone different ways, so the same IDs mean different things in them.",
                    "Query them one at a time.",
                )
    return found


def _find(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        message = f"Cannot read the folder {error.filename}: {error.strerror}."
        raise FormatError(message, "Name a bundle, an archive, or a folder of them.") from error

    found, visited = [], set()
    for path, below, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(path)
        if MANIFEST_NAME in files:
            found.append(Path(path))
        elif {"snapshots.arrow", "snapshots.parquet", "nodes.arrow", "nodes.parquet"} & set(files):
            raise FormatError(f"{Path(path, MANIFEST_NAME)} is missing.", ASK_AGAIN)
        below[:] = [] if real in visited else sorted(name for name in below if not name.startswith("."))
        visited.add(real)
    if not found:
        raise FormatError(
            f"There is no {MANIFEST_NAME} in or below {folder}, so it holds no bundle and no archive.",
            "Write one with `pipewhy export` or `pipewhy incidents archive`.",
        )
    return found


def _contains(later: Package, earlier: Package) -> bool:
    for name, columns in _GROWING.items():
        whole = by_registry(later.tables[name]) if name == "registry_events" else {"": later.tables[name]}
        parts = by_registry(earlier.tables[name]) if name == "registry_events" else {"": earlier.tables[name]}
        for key, part in parts.items():
            if key not in whole or not whole[key].select(columns)[: len(part)].equals(part.select(columns)):
                return False
    return True


def by_registry(batch: pa.RecordBatch) -> dict[str, pa.RecordBatch]:
    ids = batch["registry_id"]
    return {id_.as_py(): batch.filter(pc.equal(ids, id_)) for id_ in ids.unique()}
