"""A bundle's folder: what is refused when it is read, and what is never written over."""

import hashlib
import json
import shutil
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa
import pytest
from msgspec.structs import replace

from pipewhy_arrow import Workspace
from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.formats.package import write
from pipewhy_arrow.formats.package.manifest import PackageKind
from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.formats.package.write import Part, table_parts, write_package
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.limits import Limit
from tests.pipelines import RECORDING, shop


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    pipeline = shop(tmp_path_factory.mktemp("shop"), RECORDING)
    pipeline.scan()
    pipeline.execute("UPDATE raw SET amount = 7 WHERE id = 4")
    pipeline.build()
    pipeline.scan()
    pipeline.workspace.why()
    pipeline.workspace.export(pipeline.root / "bundle", values=True)
    return pipeline.root


@pytest.fixture
def folder(source, tmp_path):
    return shutil.copytree(source / "bundle", tmp_path / "bundle")


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def sign(folder, file, data):
    """Replace a file, and make the manifest agree."""
    (folder / file).write_bytes(data)
    facts = {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    edit_manifest(folder, lambda m: next(e for e in m["files"] if e["file"] == file).update(facts))


def ipc(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("suffix", ["arrow", "parquet"])
def test_what_could_not_be_read_back_replaces_nothing(folder, monkeypatch, suffix):
    """As Parquet, the files are small and only their tables are too large."""
    bundle, before = read_package(folder), contents(folder)
    large = {"nodes": pa.record_batch({"name": [f"{number:04000}" for number in range(500)]})}
    monkeypatch.setattr(write, "PACKAGE", Limit(2**20, "bytes", "Export less."))
    with pytest.raises(InvalidInputError, match="over the limit of 1 MiB"):
        write_package(folder, bundle.manifest, table_parts(large, suffix))
    assert contents(folder) == before


@pytest.mark.parametrize("suffix", ["arrow", "parquet"])
@pytest.mark.parametrize("asked", [Request(values=True), Request(select=["counts"], sketches=True)])
def test_tables_round_trip_with_their_metadata(source, tmp_path, suffix, asked):
    bundle = gather(source, asked, partial(Workspace(source).why, record=False))
    written = write_package(tmp_path, bundle.manifest, table_parts(bundle.tables, suffix))
    back = read_package(tmp_path)
    assert back.manifest == written
    assert all(back.tables[name].equals(table, check_metadata=True) for name, table in bundle.tables.items())


@pytest.mark.parametrize("damage", ["truncated", "flipped", "missing"])
def test_damage_to_any_file_is_refused_by_its_name(folder, damage):
    for name, data in contents(folder).items():
        path, half = folder / name, len(data) // 2
        path.unlink()
        if damage == "truncated":
            path.write_bytes(data[:half])
        elif damage == "flipped":
            at = 0 if name == "manifest.json" else half
            path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(FormatError, match=name):
            read_package(folder)
        path.write_bytes(data)


@pytest.mark.parametrize(
    "edit",
    [
        lambda m: m.update(pipewhy_format=1000),
        lambda m: m.update(kind="other"),
        lambda m: m.update(created_at="0001-01-01T00:00:00+14:00"),
        lambda m: m.update(created_at="9999-12-31T23:00:00-14:00"),
        lambda m: m["files"].pop(),
        lambda m: m["files"].append(m["files"][0]),
        *(
            lambda m, file=file: m["files"][0].update(file=file)
            for file in ("../findings.arrow", "/findings.arrow", "a\\findings.arrow", "findings.arrow\n")
        ),
    ],
)
def test_a_bad_manifest_is_refused(folder, edit):
    shutil.copy(folder / "findings.arrow", folder.parent)
    edit_manifest(folder, edit)
    with pytest.raises(FormatError, match=r"manifest\.json"):
        read_package(folder)


@pytest.mark.parametrize("name", ["manifest.json", "edges.arrow"])
def test_a_link_is_not_followed(folder, name):
    (folder / name).symlink_to((folder / name).rename(folder.parent / name))
    with pytest.raises(FormatError, match=f"{name} is a link"):
        read_package(folder)


def _newer(table):
    return ipc(table.replace_schema_metadata(table.schema.metadata | {b"pipewhy.schema_version": b"2.0"}))


def _offsets_out_of_order(table):
    offsets = table["dataset"].chunk(0).buffers()[1].to_pybytes()[:12]
    return ipc(table).replace(offsets, offsets[:4] + b"\xff\xff\xff\x7f" + offsets[8:], 1)


@pytest.mark.parametrize(
    "spoil",
    [
        _newer,
        _offsets_out_of_order,
        lambda table: ipc(table).replace(b"shop.main.raw", b"shop.main.\xff\xfe\xfd"),
        lambda table: ipc(table)[:-20],
        lambda table: b"",
        lambda table: ipc(table.replace_schema_metadata(None)),
        lambda table: ipc(table.drop_columns("role")),
        lambda table: ipc(table.slice(1)),
        lambda table: ipc(table.set_column(0, "dataset", pa.nulls(len(table), pa.string()))),
        lambda table: ipc(table.set_column(0, "dataset", pa.array(range(len(table))))),
    ],
)
def test_an_unsound_table_is_refused_although_its_digest_matches(folder, spoil):
    table = pa.ipc.open_file((folder / "findings.arrow").read_bytes()).read_all()
    sign(folder, "findings.arrow", spoil(table))
    with pytest.raises(FormatError, match=r"findings\.arrow"):
        read_package(folder)


def test_only_a_bundle_is_replaced_and_other_files_stay(folder, tmp_path):
    bundle = read_package(folder)
    parts = list(table_parts(bundle.tables, "parquet"))
    (folder / "notes.txt").write_text("mine")
    (tmp_path / "file").write_text("mine")
    before = contents(folder)
    archive = replace(bundle.manifest, kind=PackageKind.ARCHIVE)
    for target, manifest in (
        (tmp_path, bundle.manifest),
        (tmp_path / "file", bundle.manifest),
        (folder, archive),
    ):
        with pytest.raises(InvalidInputError, match="left as it is"):
            write_package(target, manifest, parts)
    assert contents(folder) == before
    write_package(folder, bundle.manifest, parts)
    assert set(contents(folder)) == {"notes.txt", "manifest.json", *(part.file for part in parts)}


def test_a_failed_write_leaves_the_old_bundle(folder):
    def fail(path):
        raise OSError(28, "No space left on device")

    bundle, before = read_package(folder), contents(folder)
    parts = [*table_parts(bundle.tables, "arrow"), Part("more", "more.arrow", 0, fail)]
    with pytest.raises(InvalidInputError, match="No space left"):
        write_package(folder, replace(bundle.manifest, created_at=datetime.now(UTC)), parts)
    assert contents(folder) == before
