"""Each notebook runs in a real kernel, and shows what its text says that it shows."""

import json
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def run(name):
    """The last output of each cell that has one, by the cell's ID."""
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    # Not tmp_path, which can be too long for the name of a socket.
    with tempfile.TemporaryDirectory() as folder:
        kernel = AsyncKernelManager(transport="ipc", ip=f"{folder}/kernel")
        NotebookClient(notebook, kernel, timeout=120, coalesce_streams=True).execute(
            cwd=folder, cleanup_kc=True
        )
    return {cell.id: cell.outputs[-1] for cell in notebook.cells if cell.get("outputs")}


def rows(output, *columns):
    table = ElementTree.fromstring(output.data["text/html"])
    names, *body = (["".join(cell.itertext()) for cell in row] for row in table.iter("tr"))
    return [tuple(row[names.index(column)] for column in columns) for row in body]


def prose(output):
    """The command's own text, on one line."""
    return " ".join(ElementTree.fromstring(output.data["text/html"]).find("pre").text.split())


def limits(output):
    return " ".join(item.text for item in ElementTree.fromstring(output.data["text/html"]).iter("li"))


def test_investigate_an_incident():
    shown = run("investigate_an_incident")
    assert dict(rows(shown["findings"], "short_name", "role")) == {
        "raw_payments": "ENTRY_POINT",
        **dict.fromkeys(["stg_payments", "daily_revenue", "orders", "customers"], "DOWNSTREAM"),
        "order_counts": "EXPECTED",
        "finance_dashboard": "EXPOSED",
    }
    assert prose(shown["why"]).startswith("1 entry point for shop.main.daily_revenue.revenue")
    assert "typically 2,880 to 3,300" in prose(shown["usual"])
    assert rows(shown["explain"], "kind", "dataset") == [("SOURCE_ROWS", "shop.main.raw_payments")]
    assert "99% of the effect in method = 'card'" in prose(shown["explain"])
    assert "Lineage is declared" in limits(shown["findings"])
    assert rows(shown["impact"], "status")[-1] == ("UNKNOWN",)
    fixed = rows(shown["fix"], "role", "explanations")
    assert (fixed[0], {role for role, _ in fixed}) == (("EXPECTED", "[RESTORED]"), {"EXPECTED"})
    assert rows(shown["history"], "action") == [("SEEN",), ("ACKNOWLEDGED",), ("RESTORED",), ("RESOLVED",)]


def test_exchange_between_teams():
    shown = run("exchange_between_teams")
    assert ("analytics.main.order_totals", "ENTRY_POINT") in rows(shown["alone"], "dataset", "role")
    assert "'billing.main.payments', 'role': 'ENTRY_POINT', 'rows_modified': 1" in shown["plain"].text
    assert "7000" not in shown["plain"].text
    entered = [row for row in rows(shown["across"], "team", "dataset", "role") if "ENTRY_POINT" in row]
    assert entered == [("billing", "billing.main.payments", "ENTRY_POINT")]
    assert sorted(rows(shown["sketch"], "change", "key")) == [
        ("modified", "{order_id: 30}"),
        ("removed", "{order_id: 12}"),
    ]


def test_query_a_year_of_archives():
    shown = run("query_a_year_of_archives")
    assert rows(shown["teams"], "team", "bad_months") == [("billing", "12"), ("logistics", "12")]
    frequent = [name for (name,) in rows(shown["frequent"], "dataset")]
    assert set(frequent[:2]) == {"billing.main.payments", "logistics.main.shipments"}
    assert not [name for name in frequent if name.endswith("summary")]
    hours = [
        (float(usual), float(most)) for usual, most in rows(shown["resolve"], "median_hours", "max_hours")
    ]
    assert min(usual for usual, _ in hours) >= 1
    assert max(most for _, most in hours) > 28 * 24
    assert {month[:5] for (month,) in rows(shown["repeats"], "first_seen")} == {"2025-"}
    for team, count in rows(shown["teams"], "team", "incidents"):
        assert re.search(rf"archives/{team}-q4/incidents.parquet\W+{count}\b", shown["plain"].text)


def test_use_the_contract_api():
    shown = run("use_the_contract_api")
    assert shown["check"].text == "FAIL DIFFERENT\n"
    assert shown["candidates"].text.startswith("2 ['INCOMING_FAILED']\n3 ")
    assert "status=AMBIGUOUS" in shown["ranking"].data["text/plain"]
    assert shown["registry"].text == "['NEW_EPISODE', 'NEW_EPISODE']\n['REPEATED', 'REPEATED']\n"


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_run_here_and_its_saved_outputs_hold_no_error_or_path(path):
    assert f"test_{path.stem}" in globals()
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "error"] == []
    assert re.findall(r"""[\s"'>(]/\w+/\w+""", json.dumps(outputs)) == []
