"""The bundles and archives that a store keeps for other workspaces, each apart from all else."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Final

import pyarrow as pa

from pipewhy_arrow.formats.package.manifest import Manifest, PackageKind
from pipewhy_arrow.formats.package.read import TABLES_OF, Package
from pipewhy_arrow.schema.metadata import read_metadata, with_metadata
from pipewhy_arrow.schema.times import EPOCH
from pipewhy_arrow.schema.upgrade import absent_tables
from pipewhy_arrow.store.files import Files
from pipewhy_arrow.store.reader import IMPORTED, Reader
from pipewhy_arrow.store.writer import Writer

_MANIFEST: Final = "manifest"
_TICK: Final = timedelta(microseconds=1)


class _StoredTables(Mapping[str, pa.RecordBatch]):
    """Each is read when it is first asked for, which may be after the reader has closed."""

    def __init__(self, files: Files, digests: Mapping[str, str], kind: PackageKind) -> None:
        self._files, self._digests = files, digests
        self._read = absent_tables(kind, TABLES_OF[kind], digests)
        self._names = [*digests, *self._read]

    def __getitem__(self, name: str) -> pa.RecordBatch:
        if name not in self._read:
            self._read[name] = self._files.read_batch(self._digests[name])
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def imported_packages(reader: Reader) -> list[Package]:
    """Archives and bundles, by team. Their manifests list no files. With none, it costs one query."""
    packages = [_load(reader, owner) for owner in reader.imported()]
    return sorted(packages, key=lambda package: package.manifest.team)


def imported_archives(reader: Reader) -> list[Package]:
    return [package for package in imported_packages(reader) if package.manifest.kind is PackageKind.ARCHIVE]


def kept_manifest(reader: Reader, manifest: Manifest) -> Manifest | None:
    """That of the import which this one would replace."""
    owner = _owner(manifest)
    return _load(reader, owner).manifest if owner in reader.imported() else None


def keep(writer: Writer, package: Package) -> None:
    """Store it in place of any other of its kind and workspace."""
    manifest = package.manifest
    heading = pa.record_batch(
        {"team": [manifest.team], "created_at": [(manifest.created_at - EPOCH) // _TICK]}
    )
    heading = with_metadata(heading, _MANIFEST, manifest.context, manifest.limitations)
    writer.replace_named(_owner(manifest), {**package.tables, _MANIFEST: heading})


def _owner(manifest: Manifest) -> str:
    return f"{IMPORTED}{manifest.kind.value} {manifest.namespace}"


def _load(reader: Reader, owner: str) -> Package:
    digests = reader.live_files(owner)
    heading = reader.files.read_batch(digests.pop(_MANIFEST))
    metadata = read_metadata(heading.schema)
    kind, namespace = owner.removeprefix(IMPORTED).split(" ", 1)
    manifest = Manifest(
        kind=PackageKind(kind),
        namespace=namespace,
        team=heading["team"][0].as_py(),
        created_at=EPOCH + _TICK * heading["created_at"][0].as_py(),
        context=metadata.context,
        limitations=metadata.limitations,
    )
    return Package(manifest, _StoredTables(reader.files, digests, manifest.kind))
