import re

import pytest

from pipewhy_arrow.report.text import Page
from pipewhy_arrow.schema.metadata import Limitation
from tests.pipelines import RECORDING, Pipeline, rows_of, shop


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    pipeline = shop(tmp_path_factory.mktemp("lists"), RECORDING)
    pipeline.scan()
    pipeline.scan()
    pipeline.execute("UPDATE raw SET amount = 5 WHERE id = 4")
    pipeline.build()
    pipeline.scan()
    pipeline.run("why")
    return pipeline


def cells(result):
    header, _, *rows = result.stdout.partition("\n\n")[0].splitlines()
    return [re.split(r"  +", line.strip()) for line in (header, *rows)]


def test_incidents_are_plain_text(broken):
    header, row = cells(broken.run("incidents"))
    opened = rows_of(broken.run("incidents", "--format", "json"))[0]["opened_at"][:19] + "Z"
    assert header == ["incident", "dataset", "state", "role", "explanations", "times_seen", "opened"]
    assert row == ["1", "shop.main.raw", "OPEN", "ENTRY_POINT", "SOURCE_CHANGED", "1", opened]


def test_a_trace_has_a_line_for_each_edge(broken):
    command = ("trace", "totals.total", "--up")
    edges = [
        [".".join(filter(None, [row["dataset"], row["column"]])), str(row["depth"]), *filter(None, edge)]
        for row in rows_of(broken.run(*command, "--format", "json"))
        for edge in zip(row["via"], row["method"], row["confidence"], row["assertion_ids"], strict=True)
    ]
    assert len(edges) > len({edge[0] for edge in edges})
    assert cells(broken.run(*command))[1:] == edges


def test_impact_leaves_out_a_column_only_while_it_is_empty(broken):
    assert cells(broken.run("impact", "raw.amount"))[:2] == [
        ["node", "depth", "status", "reason"],
        ["shop.main.staged.amount", "1", "CHANGED", "VALUE_CHANGED"],
    ]
    assert cells(broken.run("impact", "raw.amount", "--drop"))[1][-1] == "INPUT_DROPPED"


def test_an_empty_list_says_so_unless_a_limit_emptied_it(broken):
    assert broken.run("trace", "raw", "--up").stdout.startswith(
        "Nothing was found upstream of shop.main.raw."
    )
    assert "add --up" in broken.run("trace", "totals").stdout
    assert "Nothing was found" not in broken.run("trace", "raw", "--limit", 0).stdout


@pytest.mark.parametrize("command", ["snapshots", "verify", "gc --keep-last 1 --dry-run"])
def test_the_terminal_calls_a_scan_a_scan(broken, command):
    text = broken.run(*command.split()).stdout.lower()
    assert "scan" in text
    assert "snapshot" not in text


def test_gc_says_only_what_it_does(broken):
    text = broken.run("gc", "--keep-last", 1, "--dry-run").stdout
    assert re.match(r"Would free [\d.]+ kB\.\n  scans deleted +scan 1\n", text)
    assert "rewritten" not in text


def test_a_scan_that_read_nothing_does_not_report_no_change(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    assert pipeline.run("scan", "--select", "raw").stdout.endswith("No change was seen in what was read.\n")
    (tmp_path / "shop.duckdb").write_text("half written")
    assert pipeline.run("scan").stdout.endswith("Next: put that right, and scan again.\n")


def test_a_scan_counts_its_new_tables(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    for sql, says in [
        ("CREATE TABLE a AS FROM raw; CREATE TABLE b AS FROM raw LIMIT 0", "2 new, with nothing to compare"),
        ("CREATE TABLE c AS FROM raw; DELETE FROM a", "1 changed, 1 new. Next: pipewhy why"),
        ("DROP TABLE c", "1 changed. Next: pipewhy why"),
        ("SELECT 1", "No change was seen."),
    ]:
        pipeline.execute(sql)
        assert pipeline.run("scan").stdout.splitlines()[-1].startswith(says)


def test_a_scan_counts_its_notes_of_one_kind(tmp_path):
    pipeline = Pipeline(tmp_path, "".join(f'[datasets.t{n}]\nkey = ["a"]\n' for n in range(12)))
    pipeline.execute(";".join(f"CREATE TABLE t{n} AS SELECT 1 AS a FROM range(2)" for n in range(12)))
    text = " ".join(pipeline.run("scan").stdout.split())
    assert text.count("is not unique") == 1
    assert "(11 more like it; --format json lists them.)" in text


def test_an_unusual_load_is_headed_by_one_statistic(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE t (id INT, day DATE, price INT, size INT, weight INT)")
    for day in range(8):
        values = "NULL, 0, -20" if day == 7 else "10 + range % 5, 1 + range % 7, 20 + range % 3"
        pipeline.execute(
            f"INSERT INTO t SELECT {day}00 + range, DATE '2026-03-02' + {day}, {values} FROM range(100)"
        )
        pipeline.workspace.scan(nominal_time=f"2026-03-0{day + 2}")
    headline, also = pipeline.run("why").stdout.split("\n\n")[1].split("\n    also ")
    assert re.split(r"\s\s+", headline.strip()) == [
        "t",
        "price NULL in 100% of new rows, against 0% in 6 earlier loads",
        "100 rows added to 700",
    ]
    assert also.lstrip().startswith("size zero in 100% of new rows, against 0%")
    assert "all in day" not in also


def test_a_load_that_came_twice_is_headed_by_its_duplicates_and_not_its_size(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE t (id INT PRIMARY KEY, reference TEXT)")
    for day in range(1, 10):
        rows = f"SELECT {day}000 + range, md5('{day}' || range % 100) FROM range({200 if day == 9 else 100})"
        pipeline.execute(f"INSERT INTO t {rows}")
        pipeline.workspace.scan(nominal_time=f"2026-03-0{day}")
    headline, also = pipeline.run("why").stdout.split("\n\n")[1].split("\n    also ")
    assert headline.split()[:2] == ["t", "duplicates:"]
    assert also.lstrip().startswith("200 rows added, against 100 ")


def test_a_diff_of_the_schema_alone_does_not_read_as_no_change(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    pipeline.execute("ALTER TABLE totals ADD COLUMN extra INT")
    pipeline.scan()
    assert (
        "the schema differs; no other difference in the shared columns of 3 rows\n"
        in pipeline.run("diff", "totals").stdout
    )


def test_limits_do_not_run_into_each_other():
    limits = [Limitation("A", "Unread: orders"), Limitation("B", "It may lack edges.")]
    assert Page().limits(limits) == ["", "Limits: Unread: orders. It may lack edges."]
