"""The bundles and archives that a store keeps for other workspaces, each apart from all else."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Final

import pyarrow as pa

from pipewhy_arrow.formats.parcel.manifest import MANIFEST_NAME, Manifest, ParcelKind
from pipewhy_arrow.formats.parcel.read import Parcel, read_parcel
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.metadata import read_metadata, with_metadata
from pipewhy_arrow.schema.moments import EPOCH
from pipewhy_arrow.store.files import Files
from pipewhy_arrow.store.reader import IMPORTED, Reader
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.writer import Writer

_MANIFEST: Final = "manifest"
_TICK: Final = timedelta(microseconds=1)


class _StoredTables(Mapping[str, pa.RecordBatch]):
    """Each is read when it is first asked for, which may be after the reader has closed."""

    def __init__(self, files: Files, digests: Mapping[str, str]) -> None:
        self._files, self._digests = files, digests
        self._read: dict[str, pa.RecordBatch] = {}

    def __getitem__(self, name: str) -> pa.RecordBatch:
        if name not in self._read:
            self._read[name] = self._files.read_batch(self._digests[name])
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


def imported_parcels(reader: Reader) -> list[Parcel]:
    """Archives and bundles, by team. Their manifests list no files. With none, it costs one query."""
    parcels = [_load(reader, owner) for owner in reader.imported()]
    return sorted(parcels, key=lambda parcel: parcel.manifest.team)


def imported_archives(reader: Reader) -> list[Parcel]:
    return [parcel for parcel in imported_parcels(reader) if parcel.manifest.kind is ParcelKind.ARCHIVE]


def kept_manifest(reader: Reader, manifest: Manifest) -> Manifest | None:
    """That of the import which this one would replace."""
    owner = _owner(manifest)
    return _load(reader, owner).manifest if owner in reader.imported() else None


def keep(writer: Writer, parcel: Parcel) -> None:
    """Store it in place of any other of its kind and workspace."""
    manifest = parcel.manifest
    heading = pa.record_batch(
        {"team": [manifest.team], "created_at": [(manifest.created_at - EPOCH) // _TICK]}
    )
    heading = with_metadata(heading, _MANIFEST, manifest.context, manifest.limitations)
    writer.replace_named(_owner(manifest), {**parcel.tables, _MANIFEST: heading})


def open_bundle(root: Path, where: Path) -> Parcel:
    """The bundle in that folder, checked in full; or else the imported one of that team or namespace."""
    if (where / MANIFEST_NAME).exists():
        return _from_folder(where)
    with Store(root).read() as reader:
        bundles = [p for p in imported_parcels(reader) if p.manifest.kind is ParcelKind.BUNDLE]
    found = [p for p in bundles if where == Path(p.manifest.namespace)] or [
        p for p in bundles if where == Path(p.manifest.team)
    ]
    if len(found) > 1:
        each = "; ".join(f"{p.manifest.namespace}, of {p.manifest.created_at:%Y-%m-%d %H:%M}Z" for p in found)
        raise InvalidInputError(
            f"{len(found)} imported bundles have the team {where}: {each}.", "Name one by its namespace."
        )
    if not found and where.is_dir():
        return _from_folder(where)  # It is refused, with what it lacks.
    if not found:
        teams = list(dict.fromkeys(parcel.manifest.team for parcel in bundles))
        raise NotFoundError(
            f"There is no folder {where}, and no imported bundle of such a team.",
            f"Those imported are of {listing(teams)}." if teams else "Name the folder of a bundle.",
        )
    return found[0]


def _from_folder(folder: Path) -> Parcel:
    from pipewhy_arrow.workspace.sharing.consistency import check_parcel

    parcel = read_parcel(folder)
    if parcel.manifest.kind is not ParcelKind.BUNDLE:
        raise InvalidInputError(
            f"{folder} is an archive, which holds only incidents.", "Ask for a `pipewhy export` instead."
        )
    check_parcel(folder, parcel)
    return parcel


def _owner(manifest: Manifest) -> str:
    return f"{IMPORTED}{manifest.kind.value} {manifest.namespace}"


def _load(reader: Reader, owner: str) -> Parcel:
    digests = reader.live_files(owner)
    heading = reader.files.read_batch(digests.pop(_MANIFEST))
    metadata = read_metadata(heading.schema)
    kind, namespace = owner.removeprefix(IMPORTED).split(" ", 1)
    manifest = Manifest(
        kind=ParcelKind(kind),
        namespace=namespace,
        team=heading["team"][0].as_py(),
        created_at=EPOCH + _TICK * heading["created_at"][0].as_py(),
        context=metadata.context,
        limitations=metadata.limitations,
    )
    return Parcel(manifest, _StoredTables(reader.files, digests))
