"""``sql --at`` and ``diff --where``."""

from decimal import Decimal

import pyarrow as pa
import pytest

from pipewhy_arrow.capture.numbers import ANY_SCALE
from pipewhy_arrow.schema.errors import PipeWhyError
from tests.pipelines import scanned_shop
from tests.store import histories

KEYED = '[datasets.raw]\nkey = ["id"]\n'


def changed(root, config=KEYED):
    shop = scanned_shop(root, config)
    shop.execute("UPDATE raw SET amount = 500 WHERE id IN (1, 2); DELETE FROM raw WHERE id = 4")
    shop.execute(
        'CREATE SCHEMA old; CREATE TABLE old.counts AS SELECT 7 AS n; CREATE TABLE "P/L" AS SELECT 1 AS m'
    )
    shop.build()
    shop.scan("second")
    return shop


def at(shop, scan, query):
    return [tuple(row.values()) for row in shop.workspace.sql(query, at=scan).batch.to_pylist()]


def test_tables_are_as_they_were_under_any_ending_of_their_names(tmp_path):
    shop = changed(tmp_path)
    query = "SELECT sum(a.amount), max(total) FROM shop.main.raw a, main.staged s, totals WHERE a.id = s.id"
    assert (at(shop, 1, query), at(shop, "second", query)) == ([(1080, 150)], shop.execute(query))
    assert at(shop, 2, 'FROM old.counts, "P/L"') == [(7, 1)]
    assert at(shop, 1, "SHOW TABLES") == [("counts",), ("raw",), ("staged",), ("totals",)]
    assert shop.run("sql", "SELECT count(*) AS n FROM RAW", "--at", "1", "--format", "csv").stdout == "n\n9\n"


def test_numbers_keep_their_digits_or_the_answer_says_so(tmp_path):
    fine, long = Decimal("1234567.123456789012345678"), Decimal(10**30)
    columns = {"fine": pa.array([fine, 0], ANY_SCALE), "long": pa.array([fine, long], ANY_SCALE)}
    workspace = histories.start(tmp_path)
    histories.scan(tmp_path, pa.table(columns))
    answer = workspace.sql("SELECT sum(fine) FROM t", at=1)
    assert answer.batch[0].to_pylist() == [fine]
    (note,) = answer.metadata.limitations
    assert note.code == "NUMBERS_ROUNDED" and note.message.endswith("floats: long.")


@pytest.mark.parametrize(
    ("config", "scan", "table", "message"),
    [
        ("", 1, "raws", "Scan 1 has no table 'raws'.*Did you mean raw"),
        ("", 9, "raw", "There is no scan 9"),
        ('[workspace]\nretain = "fingerprint"\n', 2, "raw", "did not retain the rows of raw"),
    ],
)
def test_a_table_that_is_not_there_says_why(tmp_path, config, scan, table, message):
    with pytest.raises(PipeWhyError, match=f"(?s){message}"):
        at(changed(tmp_path, config), scan, f"FROM {table}")


@pytest.mark.parametrize(
    ("where", "counts"),
    [
        ("shop = 1", (1, 1, 1)),
        ("amount = 500", (2, 0, 0)),
        ("amount = 10 -- as it was", (1, 0, 0)),
        ("id > 6", (0, 0, 2)),
    ],
)
def test_a_diff_of_the_rows_that_fit_on_either_side(tmp_path, where, counts):
    answer = changed(tmp_path).workspace.diff("raw", where=where)
    assert tuple(answer.metadata.context[name] for name in ("modified", "removed", "unchanged")) == counts
    assert (answer.batch.num_rows, answer.exit_code) == (sum(counts[:2]), any(counts[:2]))


@pytest.mark.parametrize(
    ("where", "code", "message"),
    [
        ("id > 99", 0, "No row fits"),
        ("amuont > 1", 2, "The columns are id, shop, amount"),
        ("true) OR (true", 2, "not one SQL expression"),
        ("id IN (FROM read_text('pipewhy.toml'))", 2, "needs a file"),
    ],
)
def test_a_predicate_that_cannot_help_says_why(tmp_path, where, code, message):
    result = changed(tmp_path).run("diff", "raw", "--where", where)
    assert result.exit_code == code and message in " ".join(result.output.split())


def test_without_rows_a_narrowed_diff_is_unknown(tmp_path):
    shop = changed(tmp_path, f'[workspace]\nretain = "sketch"\n{KEYED}')
    result = shop.run("diff", "raw", "--where", "id > 6")
    assert result.exit_code == 3 and "not kept" in result.output
