"""Real Delta and Iceberg tables, scanned and compared through a workspace."""

import json
import re
import shutil
import struct
import sys
import zlib
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.tables.capture import SNAPSHOT_DATASETS
from tests.services import need

ROWS = pa.table({"id": [1, 2, 3], "note": ["é", None, "c"], "amount": [10, 20, 30]})
AWKWARD = pa.table(
    {
        "price": pa.array([Decimal("9" * 36 + ".01"), None], pa.decimal128(38, 2)),
        "at": [datetime(2024, 3, 31, 1, tzinfo=UTC), None],
        "tags": [["東京", None], []],
        "point": [{"x": 1.5, "raw": b"\0"}, None],
    }
)
NO_ROWS = '[datasets."*"]\nretain = "fingerprint"\nkey = ["id"]\n'


def configure(root, uri, more=""):
    (root / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{uri}"\n{more}')
    return Workspace(root)


def query(workspace, sql):
    return [tuple(row.values()) for row in workspace.sql(sql).batch.to_pylist()]


def scanned(workspace):
    return {row["dataset"]: row["error"] or row["row_count"] for row in workspace.scan().batch.to_pylist()}


def seen(workspace, column):
    sql = f"SELECT {column} FROM observations WHERE level = 'dataset' ORDER BY snapshot, dataset"
    return [value for (value,) in query(workspace, sql)]


def changes(workspace, name):
    return [(row["change"], row["old"], row["new"]) for row in workspace.diff(name).batch.to_pylist()]


def stitches(workspace):
    return query(
        workspace,
        "SELECT a.name AS old, b.name FROM stored_ledger_stitches s JOIN nodes a USING (artifact_id) "
        "JOIN nodes b ON b.artifact_id = canonical_id "
        "WHERE stitch_id NOT IN (SELECT stitch_id FROM stored_ledger_unstitches) ORDER BY stitch_id",
    )


@pytest.fixture
def delta():
    need("deltalake")
    import deltalake

    return deltalake


def sql_catalog(root, warehouse, **more):
    need("pyiceberg", "sqlalchemy")
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("lake", uri=f"sqlite:///{root}/catalog.db", warehouse=warehouse, **more)
    catalog.create_namespace("shop")
    return catalog


@pytest.fixture
def catalog(tmp_path):
    catalog = sql_catalog(tmp_path, tmp_path.as_uri())
    catalog.create_table("shop.orders", ROWS.schema).append(ROWS)
    yield catalog
    catalog.close()


def through_catalog(root, more=""):
    return configure(root, "iceberg://lake", f'options = {{ uri = "sqlite:///{root}/catalog.db" }}\n{more}')


def commit(folder, number, *actions):
    (folder / "_delta_log" / f"{number:020}.json").write_text("\n".join(map(json.dumps, actions)))


def first_action(folder, kind):
    lines = (folder / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    return next(action[kind] for action in map(json.loads, lines) if kind in action)


def rename(table, old, new):
    with table.update_schema() as update:
        update.rename_column(old, new)


def test_the_same_rows_have_one_fingerprint_in_every_format(tmp_path, delta, catalog):
    catalog.create_table("shop.odd", AWKWARD.schema).append(AWKWARD)
    catalog.create_table("shop.empty", AWKWARD.schema)
    shutil.rmtree(tmp_path / "shop/orders")
    delta.write_deltalake(tmp_path / "shop/delta", AWKWARD)
    pq.write_table(AWKWARD, tmp_path / "shop/plain.parquet")
    workspace = configure(tmp_path, "shop")
    assert scanned(workspace) == {"delta": 2, "empty": 0, "odd": 2, "plain": 2}
    in_delta, _, in_iceberg, plain = seen(workspace, "fingerprint")
    assert in_delta == in_iceberg == plain


def test_delta_pins_versions_and_diff_reads_them_until_a_vacuum(tmp_path, delta):
    delta.write_deltalake(tmp_path / "orders", ROWS, partition_by=["amount"])
    table, workspace = delta.DeltaTable(tmp_path / "orders"), configure(tmp_path, "orders", NO_ROWS)
    workspace.scan()
    table.delete("id = 2")
    workspace.scan()
    table.delete("id = 3")
    assert seen(workspace, "version") == ["0", "1"]
    assert query(workspace, "SELECT master_id FROM nodes WHERE name = 'orders'") == [(table.metadata().id,)]
    assert changes(workspace, "orders") == [("removed", ROWS.to_pylist()[1], None)]
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    answer = workspace.diff("orders")
    assert answer.batch.num_rows == 0
    assert "VERSION_NOT_READ" in [each.code for each in answer.limitations]


def test_diff_does_not_take_a_rebuilt_table_for_the_old_one(tmp_path, delta):
    workspace = configure(tmp_path, "orders", NO_ROWS)
    for rows in (ROWS, ROWS.slice(1)):
        shutil.rmtree(tmp_path / "orders", ignore_errors=True)
        delta.write_deltalake(tmp_path / "orders", rows)
        assert scanned(workspace) == {"orders": rows.num_rows}
    assert "does not hold the rows" in workspace.diff("orders").limitations[0].message


def test_a_deletion_vector_hides_its_row(tmp_path, delta):
    folder = tmp_path / "orders"
    delta.write_deltalake(folder, ROWS, configuration={"delta.enableDeletionVectors": "true"})
    workspace = configure(tmp_path, "orders", NO_ROWS)
    workspace.scan()
    # delta-rs cannot write one. This is a portable Roaring bitmap that holds position 1.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    file = folder / "vector.bin"
    file.write_bytes(struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 1}
    add = first_action(folder, "add")
    remove = {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}
    commit(folder, 1, {"remove": remove}, {"add": add | {"deletionVector": vector}})
    assert scanned(workspace) == {"orders": 2}
    assert changes(workspace, "orders") == [("removed", ROWS.to_pylist()[1], None)]


def test_a_mapped_delta_column_and_its_table_are_followed_through_a_rename(tmp_path, delta):
    delta.write_deltalake(tmp_path / "lake/orders", ROWS, configuration={"delta.columnMapping.mode": "name"})
    workspace = configure(tmp_path, "lake")
    workspace.scan()
    folder = (tmp_path / "lake/orders").rename(tmp_path / "lake/sales")
    metadata = first_action(folder, "metaData")
    metadata["schemaString"] = metadata["schemaString"].replace('"amount"', '"total"')
    commit(folder, 1, {"metaData": metadata})
    assert scanned(workspace) == {"sales": 3}
    assert stitches(workspace) == [("orders", "sales"), ("amount", "total")]
    assert changes(workspace, "sales") == []


def test_a_copy_of_a_table_is_not_a_rename(tmp_path, delta):
    delta.write_deltalake(tmp_path / "lake/orders", ROWS, configuration={"delta.columnMapping.mode": "name"})
    workspace = configure(tmp_path, "lake")
    workspace.scan()
    shutil.copytree(tmp_path / "lake/orders", tmp_path / "lake/backup")
    workspace.scan()
    shutil.rmtree(tmp_path / "lake/orders")
    workspace.scan()
    assert stitches(workspace) == []


def test_iceberg_renames_keep_history_and_diff_reads_the_old_schema(tmp_path, catalog):
    workspace = through_catalog(tmp_path, NO_ROWS)
    assert scanned(workspace) == {"lake.shop.orders": 3}
    table = catalog.rename_table("shop.orders", "shop.sales")
    first = table.current_snapshot().snapshot_id
    rename(table, "amount", "total")
    table.delete("id = 3")
    assert scanned(workspace) == {"lake.shop.sales": 2}
    assert seen(workspace, "version") == [str(first), str(table.current_snapshot().snapshot_id)]
    masters = dict(query(workspace, "SELECT name, master_id FROM nodes"))
    assert (masters["lake.shop.sales"], masters["total"]) == (str(table.metadata.table_uuid), "3")
    assert changes(workspace, "sales") == [("removed", {"id": 3, "note": "c", "total": 30}, None)]
    table.maintenance.expire_snapshots().by_id(first).commit()
    assert "has expired" in workspace.diff("sales").limitations[0].message


def test_a_column_renamed_back_and_then_a_name_used_again(tmp_path, catalog):
    from pyiceberg.types import LongType

    table, workspace = catalog.load_table("shop.orders"), through_catalog(tmp_path)
    workspace.scan()
    for old, new in (("amount", "total"), ("total", "amount")):
        rename(table, old, new)
        workspace.scan()
        assert stitches(workspace)[-1] == (old, new)
        assert changes(workspace, "orders") == []
    workspace.scan()
    assert len(stitches(workspace)) == 2
    with table.update_schema() as update:
        update.add_column("total", LongType())
    workspace.scan()
    assert stitches(workspace) == []


def test_a_folder_gives_the_newest_metadata_unless_two_tables_wrote_there(tmp_path, catalog):
    table = catalog.load_table("shop.orders")
    older = table.metadata_location
    table.append(ROWS)
    assert scanned(configure(tmp_path, older)) == {"orders": 3}
    assert scanned(configure(tmp_path, "shop/orders")) == {"orders": 6}
    catalog.drop_table("shop.orders")
    catalog.create_table("shop.orders", ROWS.schema)
    assert "which metadata file is current" in scanned(Workspace(tmp_path))["orders"]


def test_a_broken_table_spares_the_others_and_patterns_choose_among_them(tmp_path, catalog):
    catalog.create_namespace("shop.old")
    catalog.create_table("shop.old.lost", ROWS.schema)
    shutil.rmtree(next(tmp_path.rglob("lost")))
    found = scanned(through_catalog(tmp_path))
    assert found["lake.shop.orders"] == 3
    assert "Cannot read the Iceberg table" in found["lake.shop.old.lost"]
    for pattern in ('exclude = ["old.*"]', 'include = ["orders"]'):
        assert scanned(through_catalog(tmp_path, pattern)) == {"lake.shop.orders": 3}


@contextmanager
def rest_catalog(catalog, forbidden):
    """The URL of a REST catalog of the same tables, which refuses the ``forbidden`` namespaces."""

    def answer(path):
        match path.partition("?")[0].strip("/").split("/")[1:]:
            case ["config"]:
                return {"defaults": {}, "overrides": {}}
            case ["namespaces"]:
                return {"namespaces": [] if "parent=" in path else catalog.list_namespaces()}
            case ["namespaces", space, "tables"]:
                return {
                    "identifiers": [{"namespace": [space], "name": n} for _, n in catalog.list_tables(space)]
                }
        *_, space, _, name = path.partition("?")[0].split("/")
        table = catalog.load_table((space, name))
        return {
            "metadata-location": table.metadata_location,
            "metadata": json.loads(table.metadata.model_dump_json()),
        }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            refused = not forbidden.isdisjoint(re.split("[/=?&]", self.path))
            error = {"error": {"message": "no entry", "type": "ForbiddenException", "code": 403}}
            self.send_response(403 if refused else 200)
            self.end_headers()
            self.wfile.write(json.dumps(error if refused else answer(self.path)).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_forbidden_namespace_fails_only_itself(tmp_path, catalog):
    catalog.create_namespace("hr")
    catalog.create_table("hr.pay", ROWS.schema).append(ROWS)
    forbidden = set()
    with rest_catalog(catalog, forbidden) as url:

        def scan(more=""):
            return scanned(configure(tmp_path, "iceberg://lake", f'options = {{ uri = "{url}" }}\n{more}'))

        assert scan() == {"lake.hr.pay": 3, "lake.shop.orders": 3}
        forbidden.add("hr")
        found = scan()
        assert found.pop("lake.shop.orders") == 3
        assert found.keys() == {"lake.hr.*", "lake.hr.pay"}
        assert all("Iceberg namespace lake.hr: ForbiddenException" in error for error in found.values())
        for patterns in ('include = ["shop.*"]', 'exclude = ["hr.*"]'):
            assert scan(patterns) == {"lake.shop.orders": 3}
        forbidden.clear()
        assert scan()["lake.hr.pay"] == 3
    assert Workspace(tmp_path).why().exit_code == 0


def test_a_catalog_error_repeats_no_secret(tmp_path, catalog):
    workspace = configure(tmp_path, "iceberg://lake", 'options = { uri = "nosuch://me:hunter22@/db" }')
    (error,) = scanned(workspace).values()
    assert "Cannot read the Iceberg catalog" in error
    assert "hunter22" not in error


@pytest.mark.parametrize(
    ("module", "file", "extra"),
    [("deltalake", "_delta_log/0.json", "delta"), ("pyiceberg", "metadata/v1.metadata.json", "iceberg")],
)
def test_a_missing_extra_names_its_command(tmp_path, monkeypatch, module, file, extra):
    (tmp_path / "t" / file).parent.mkdir(parents=True)
    (tmp_path / "t" / file).touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match=rf"pip install \"\.\[{extra}\]\""):
        configure(tmp_path, "t").scan()


def test_both_formats_on_s3(tmp_path, delta, s3):
    from pyarrow.fs import S3FileSystem

    S3FileSystem(endpoint_override=s3, region="us-east-1", allow_bucket_creation=True).create_dir("lakes")
    storage = {"aws_endpoint_url": s3, "aws_allow_http": "true"}
    delta.write_deltalake("s3://lakes/shop/sales", ROWS, storage_options=storage)
    catalog = sql_catalog(tmp_path, "s3://lakes", **{"s3.endpoint": s3, "s3.region": "us-east-1"})
    catalog.create_table("shop.orders", ROWS.schema).append(ROWS)
    catalog.close()
    endpoint = f'endpoint = "{s3}"\n'
    workspace = through_catalog(tmp_path, f'{endpoint}[[sources]]\nuri = "s3://lakes/shop"\n{endpoint}')
    assert scanned(workspace) == {"lake.shop.orders": 3, "orders": 3, "sales": 3}
    assert len(set(seen(workspace, "fingerprint"))) == 1
    assert all(seen(workspace, "version"))


def test_a_delta_table_that_cannot_be_read_says_why(tmp_path, delta):
    delta.write_deltalake(tmp_path / "lake/t", ROWS)
    for name in ("a b", "a%20b"):
        shutil.copytree(tmp_path / "lake/t", tmp_path / "lake" / name)
    (tmp_path / "lake/t/_delta_log" / f"{1:020}.json").write_text("{x")
    found = scanned(configure(tmp_path, "lake"))
    assert found["a b"] == 3
    assert "Rename the folder" in found["a%20b"]
    assert "Json error" in found["t"]
    assert " 0: " not in found["t"]


def test_a_snapshot_from_before_versions_were_kept_is_still_read(tmp_path, delta, monkeypatch):
    delta.write_deltalake(tmp_path / "orders", ROWS)
    workspace = configure(tmp_path, "orders", NO_ROWS)
    earlier = [column for column in SNAPSHOT_DATASETS.columns if column.name != "version"]
    with monkeypatch.context() as patch:
        spec = TableSpec(SNAPSHOT_DATASETS.kind, "", *earlier)
        patch.setattr("pipewhy_arrow.capture.snapshot.SNAPSHOT_DATASETS", spec)
        workspace.scan()
    delta.write_deltalake(tmp_path / "orders", ROWS, mode="append")
    workspace.scan()
    assert seen(workspace, "version") == [None, "1"]
    assert workspace.diff("orders").limitations[0].code == "ROWS_NOT_RETAINED"
