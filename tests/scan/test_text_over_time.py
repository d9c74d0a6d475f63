"""A text file is read the same way from scan to scan."""

import sqlite3
from contextlib import closing

import pytest

from pipewhy_arrow import Workspace

CONFIG = '[workspace]\nfloat_tolerance = 1e-9\n[[sources]]\nuri = "data"\n'


@pytest.fixture
def scan(tmp_path):
    """Save the file, and scan it. Gives the read error, or else the exit code of ``why``."""

    def run(text, name="t.csv", options=""):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text)
        (tmp_path / "pipewhy.toml").write_text(CONFIG + options)
        workspace = Workspace(tmp_path)
        [error] = workspace.scan().batch["error"].to_pylist()
        return error or workspace.why().exit_code

    return run


@pytest.mark.parametrize(
    ("dates", "flipped", "first"),
    [("13/01/2024", "01/13/2024", "day"), ("01/13/2024", "13/01/2024", "month")],
)
def test_the_order_of_day_and_month_is_kept(scan, tmp_path, dates, flipped, first):
    scan(f"id,d\n1,{dates}\n2,02/03/2024\n")
    for _ in range(2):
        error = scan(f"id,d\n1,{flipped}\n2,02/03/2024\n")
        assert f"on line 2, the value of 'd' is not a date with the {first} first" in error
    iso = "2024-03-02" if first == "day" else "2024-02-03"
    assert scan(f"id,d\n1,2024-01-13\n2,{iso}\n") == 0
    assert scan(f"id,d\n2,{iso}\n") == 1
    assert scan("id,d\n2,02/03/2024\n") == 0
    other = "%m/%d/%Y" if first == "day" else "%d/%m/%Y"
    assert scan("id,d\n2,03/02/2024\n", options=f'date_format = "{other}"') == 0
    assert Workspace(tmp_path).verify().exit_code == 0


@pytest.mark.parametrize(
    ("name", "layout"), [("t.csv", "id,v\n1,{}\n2,{}\n"), ("t.jsonl", '{{"id":1,"v":{}}}\n{{"id":2,"v":{}}}')]
)
@pytest.mark.parametrize("as_float", [False, True])
def test_ten_on_a_large_balance_is_a_change(scan, name, layout, as_float):
    first = layout.format("12345678901.25", "1.10")
    # A float, as an earlier release would have read it.
    scan(first, name, 'types = { v = "DOUBLE" }' * as_float)
    assert scan(first, name) == 0
    assert scan(layout.format("12345678901.25", "1.1"), name) == 0
    assert scan(layout.format("12345678911.25", "1.1"), name) == 1


def test_a_longer_fraction_changes_only_its_row(scan, tmp_path):
    scan("id,v\n1,1.5\n2,2.5\n")
    assert scan("id,v\n1,1.5\n2,2.125\n") == 1
    why = Workspace(tmp_path).why().batch
    assert "2.5 -> 2.125" in str(why.to_pylist())
    assert "SCHEMA_CHANGED" not in str(why.to_pylist())


def test_noise_in_computed_floats_is_still_tolerated(scan):
    scan("id,v\n1,0.30000000000000004\n2,0.3333333333333333\n")
    assert scan("id,v\n1,0.3\n2,0.3333333333333333\n") == 0


def test_empty_columns_at_the_end_come_and_go(scan):
    scan("id,v,,\n1,a,,\n")
    assert [scan(text) for text in ("id,v,\n1,a,\n", "id,v\n1,a\n", "id,v,,,\n1,a,,,\n")] == [0, 0, 0]


@pytest.mark.parametrize(("declared", "exit_code"), [("DECIMAL(15,2)", 1), ("REAL", 0)])
def test_a_sqlite_decimal_is_exact_too(tmp_path, declared, exit_code):
    (tmp_path / "pipewhy.toml").write_text(CONFIG)
    made = f"CREATE TABLE t (id INT, v {declared}); INSERT INTO t VALUES (1, 12345678901.25)"
    for script in (made, "UPDATE t SET v = v + 10"):
        with closing(sqlite3.connect(tmp_path / "data")) as connection:
            connection.executescript(script)
        Workspace(tmp_path).scan()
    assert Workspace(tmp_path).why().exit_code == exit_code
