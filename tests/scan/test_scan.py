import subprocess
import sys
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import PipeWhyError, Workspace
from tests.pipelines import roles_of, shop


def folder(root, config='[[sources]]\nuri = "data"\n', **tables):
    (root / "data").mkdir(exist_ok=True)
    (root / "pipewhy.toml").write_text(config)
    for name, values in tables.items():
        pq.write_table(pa.table({"id": values}), root / "data" / f"{name}.parquet")
    return Workspace(root)


def statuses(answer):
    return {row["dataset"]: row["status"] for row in answer.batch.to_pylist()}


@contextmanager
def locked(path):
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", hold, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        yield


def test_a_truncated_file_is_unknown_and_the_scan_goes_on(tmp_path):
    workspace = folder(tmp_path, good=[1], bad=[1, 2])
    workspace.scan()
    path = tmp_path / "data/bad.parquet"
    path.write_bytes(path.read_bytes()[:-20])
    scan = workspace.scan()
    assert scan.exit_code == 3
    assert [(row["dataset"], row["row_count"], bool(row["error"])) for row in scan.batch.to_pylist()] == [
        ("bad", None, True),
        ("good", 1, False),
    ]
    why = workspace.why()
    assert (statuses(why), why.exit_code) == ({"bad": "UNKNOWN", "good": "SAME"}, 3)


def test_a_locked_database_hides_no_change(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    with locked(tmp_path / "shop.duckdb"):
        assert pipeline.scan().exit_code == 3
    assert set(statuses(pipeline.workspace.why()).values()) == {"UNKNOWN"}
    assert pipeline.query("SELECT count(*) FROM assertions WHERE state <> 'ASSERTED'") == [(0,)]

    pipeline.execute("UPDATE totals SET total = 0")
    pipeline.scan()
    why = pipeline.workspace.why()
    assert roles_of(why.batch.to_pylist()) == {"totals": "ENTRY_POINT UNEXPLAINED"}
    assert "OLDER_BASELINE" in {limitation.code for limitation in why.limitations}


def test_a_source_that_was_never_listed_is_an_observation(tmp_path):
    workspace = folder(tmp_path, '[[sources]]\nuri = "data"\n[[sources]]\nuri = "gone.duckdb"\n', good=[1])
    assert [workspace.scan().exit_code, workspace.scan().exit_code, workspace.why().exit_code] == [3, 3, 3]
    unread = workspace.sql("SELECT DISTINCT dataset, fingerprint FROM observations WHERE error IS NOT NULL")
    assert unread.batch.to_pylist() == [{"dataset": "gone.duckdb", "fingerprint": None}]


def test_only_a_listed_source_can_lose_a_table(tmp_path):
    workspace = folder(tmp_path, kept=[1], dropped=[1])
    workspace.scan()
    (tmp_path / "data/dropped.parquet").unlink()
    folder(tmp_path, '[[sources]]\nuri = "./data/"\n').scan()
    assert statuses(workspace.why()) == {"dropped": "REMOVED", "kept": "SAME"}

    folder(tmp_path, '[[sources]]\nuri = "data"\nprefix = "prod"\n').scan()
    why = workspace.why()
    assert (statuses(why), why.exit_code) == ({"kept": "UNKNOWN", "prod.kept": "ADDED"}, 0)
    assert "NOT_SELECTED" in {limitation.code for limitation in why.limitations}


def test_a_name_that_is_gone_makes_no_other_ambiguous(tmp_path):
    folder(tmp_path, '[[sources]]\nuri = "data"\nprefix = "old"\n', orders=[1]).scan()
    workspace = folder(tmp_path, '[[sources]]\nuri = "data"\nprefix = "new"\n')
    workspace.scan()
    assert workspace.trace("orders").metadata.context["node"] == "new.orders"


def test_same_named_tables_need_a_prefix(tmp_path):
    two = '[[sources]]\nuri = "data"\n[[sources]]\nuri = "data/orders.parquet"\n'
    with pytest.raises(PipeWhyError, match="prefix"):
        folder(tmp_path, two, orders=[1]).scan()
    assert folder(tmp_path, two + 'prefix = "copy"').scan().batch["dataset"].to_pylist() == [
        "copy.orders",
        "orders",
    ]


def test_the_value_of_a_variable_is_not_stored(tmp_path, monkeypatch):
    workspace = folder(tmp_path, '[[sources]]\nuri = "${WHERE}"\n', orders=[1])
    secret = tmp_path / "s3cr3t-folder"
    (tmp_path / "data").rename(secret)
    (secret / "broken.parquet").write_text("no")
    monkeypatch.setenv("WHERE", str(secret))
    assert workspace.scan().batch["row_count"].to_pylist() == [None, 1]
    texts = workspace.sql("SELECT text FROM stored_ledger_texts").batch["text"].to_pylist()
    assert "${WHERE}" in texts
    assert not [text for text in texts if "s3cr3t" in text]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[datasets.raw]\nkey = ["idd"]', "idd"),
        ('[datasets.raw]\npartition_by = "month(id)"', "id"),
        ("[[sources]]\nuri = '${PIPEWHY_UNSET}'", "PIPEWHY_UNSET"),
        (
            '[[sources]]\nuri = "shop.duckdb"\nprefix = "b"\n[[edges]]\nsource = "raw"\ntarget = "x"',
            "could be",
        ),
    ],
)
def test_a_bad_config_leaves_the_store_as_it_was(tmp_path, config, message):
    pipeline = shop(tmp_path)
    pipeline.scan()
    before = {path: path.read_bytes() for path in (tmp_path / ".pipewhy").rglob("*") if path.is_file()}
    pipeline.execute("UPDATE raw SET amount = 1")
    pipeline.configure(config)
    result = pipeline.run("scan")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert {
        path: path.read_bytes() for path in (tmp_path / ".pipewhy").rglob("*") if path.is_file()
    } == before


def test_a_source_is_not_written_to(tmp_path):
    pipeline = shop(tmp_path)
    before = (tmp_path / "shop.duckdb").read_bytes()
    pipeline.scan()
    assert (tmp_path / "shop.duckdb").read_bytes() == before
    assert {path.name for path in tmp_path.iterdir()} == {"shop.duckdb", "models", "pipewhy.toml", ".pipewhy"}


def test_progress_reaches_every_row(tmp_path):
    seen = []
    folder(tmp_path, a=[1, 2], b=[1, 2, 3]).scan(on_progress=seen.append)
    assert {(now.dataset, now.position, now.dataset_count): now.rows for now in seen} == {
        ("a", 0, 2): 2,
        ("b", 1, 2): 3,
    }
