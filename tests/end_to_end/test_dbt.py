"""A dbt-duckdb project, built by dbt, with no command but init, scan and why."""

import shutil
from pathlib import Path

import duckdb
import pytest

from tests.pipelines import pipewhy, roles_of, rows_of

PROJECT = Path(__file__).parents[2] / "fixtures/dbt_shop"
DOWNSTREAM = "DOWNSTREAM UPSTREAM_CHANGED"


@pytest.fixture(scope="module")
def scanned(dbt, tmp_path_factory):
    root = shutil.copytree(PROJECT, tmp_path_factory.mktemp("dbt") / "shop")
    (root / "warehouse").mkdir()
    dbt(root, "build")
    assert [pipewhy(root, command).exit_code for command in ("init", "scan")] == [0, 0]
    return root.rename(root.with_name("scanned"))


@pytest.fixture
def project(scanned):
    """Always where it was built, because dbt's cache of the parsed project holds the seeds' paths."""
    root = shutil.copytree(scanned, scanned.with_name("shop"))
    yield root
    shutil.rmtree(root)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def why(root):
    assert pipewhy(root, "scan").exit_code == 0
    result = pipewhy(root, "why", "--format", "json")
    return result.exit_code, roles_of(rows_of(result))


def test_a_rebuild_is_quiet_and_a_direct_write_is_unexplained(dbt, project):
    edit(project / "models/orders.sql", "select paid.id,", "-- One row per order.\nSELECT\n  paid.id,")
    dbt(project, "build")
    assert why(project) == (0, {})
    with duckdb.connect(project / "warehouse/shop.duckdb") as warehouse:
        warehouse.execute("UPDATE orders SET amount = 0 WHERE id = 1")
    exposed = dict.fromkeys(["order_counts", "finance_dashboard"], "EXPOSED") | {"customers": "EXPOSED STALE"}
    assert why(project) == (1, {"orders": "ENTRY_POINT UNEXPLAINED", **exposed})


@pytest.mark.parametrize(
    ("path", "old", "new", "entry"),
    [
        (
            "seeds/raw_payments.csv",
            "2,2,250",
            "2,2,25000",
            {"raw_payments": "ENTRY_POINT SOURCE_CHANGED", "stg_payments": DOWNSTREAM},
        ),
        ("seeds/raw_orders.csv", "3,2,paid", "3,1,paid", {"raw_orders": "ENTRY_POINT SOURCE_CHANGED"}),
        (
            "seeds/raw_payments.csv",
            "3,3,700",
            "3,1,700",
            {
                "raw_payments": "ENTRY_POINT SOURCE_CHANGED",
                "stg_payments": DOWNSTREAM,
                "order_counts": DOWNSTREAM,
            },
        ),
        ("models/orders.sql", "sum(amount)", "sum(amount * 2)", {"orders": "ENTRY_POINT LOGIC_CHANGED"}),
        (
            "models/paid_orders.sql",
            "id, customer_id",
            "id, customer_id % 2 as customer_id",
            {"orders": "ENTRY_POINT LOGIC_CHANGED"},
        ),
        ("macros/dollars.sql", "0.01", "0.1", {"stg_payments": "ENTRY_POINT LOGIC_CHANGED"}),
    ],
    ids=[
        "seed through a view",
        "seed through an ephemeral",
        "join key in a seed",
        "model",
        "ephemeral model",
        "macro in a view",
    ],
)
def test_an_edit_is_the_one_entry_point(dbt, project, path, old, new, entry):
    edit(project / path, old, new)
    dbt(project, "build")
    below = {
        "orders": DOWNSTREAM,
        "customers": DOWNSTREAM,
        "order_counts": "EXPOSED",
        "finance_dashboard": "EXPOSED",
    }
    assert why(project) == (1, below | entry)


def test_why_names_the_models_that_failed_or_were_skipped(dbt, project):
    edit(project / "seeds/raw_payments.csv", "2,2,250", "2,2,25000")
    edit(project / "models/orders.sql", "sum(amount)", "sum(no_such_column)")
    dbt(project, "build", succeeds=False)
    assert why(project)[1]["orders"] == "EXPOSED STALE"
    rows = rows_of(pipewhy(project, "why", "--format", "json"))
    details = {
        row["short_name"]: row["detail"].rpartition("; ")[2]
        for row in rows
        if "dbt run" in (row["detail"] or "")
    }
    skipped = dict.fromkeys(["customers", "order_counts"], "skipped in the last dbt run")
    assert details == {"orders": "failed in the last dbt run", **skipped}
    shown = " ".join(pipewhy(project, "why").stdout.split())
    assert "Failed in the last dbt run, and so possibly stale: orders." in shown
    assert "skipped models" in shown
    limits = pipewhy(project, "why", "raw_orders", "--format", "json").stdout
    assert "MODEL_FAILED" not in limits


def test_a_broken_manifest_leaves_no_snapshot(project):
    manifest = project / "target/manifest.json"
    manifest.write_bytes(manifest.read_bytes()[:5000])
    result = pipewhy(project, "scan")
    assert (result.exit_code, "manifest.json" in result.stderr) == (2, True)
    assert pipewhy(project, "why").exit_code == 3
