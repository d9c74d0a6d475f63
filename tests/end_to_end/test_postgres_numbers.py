"""PostgreSQL's NUMERIC with no scale, from the scan to replay."""

import pytest

from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.databases import postgres as source
from pipewhy_arrow.sources.databases.postgres_types import select, select_text
from tests.pipelines import pipewhy, roles_of, rows_of
from tests.sources.postgres_server import database, execute

SALES = """CREATE TABLE sales AS SELECT n::numeric AS id, n % 3 AS shop, n + 0.25 AS amount
    FROM generate_series(1, 20) AS n;
    CREATE VIEW totals AS SELECT shop, sum(amount) AS total, avg(amount) / 7 AS share FROM sales GROUP BY 1;
    CREATE VIEW doubled AS SELECT shop, total * 2 AS total, share * share AS square, share FROM totals"""


def start(postgres, root, config=""):
    uri = database(postgres, SALES)
    (root / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{uri}"\n{config}')
    return uri


def why(root):
    assert pipewhy(root, "scan").exit_code == 0
    return pipewhy(root, "why", "--format", "json")


def test_numbers_are_compared_described_and_replayed(postgres, tmp_path):
    uri = start(postgres, tmp_path)
    pipewhy(tmp_path, "scan")
    execute(uri, "UPDATE sales SET amount = amount * 1.0")
    result = why(tmp_path)
    assert (result.exit_code, roles_of(rows_of(result))) == (0, {})
    assert "READ_AS_TEXT" not in result.output

    execute(uri, "UPDATE sales SET amount = amount * 100")
    found = {row["short_name"]: row for row in rows_of(why(tmp_path))}
    assert found["sales"]["role"] == "ENTRY_POINT"
    assert "multiplied by 100" in str(found["sales"])
    models = rows_of(pipewhy(tmp_path, "check", "--models", "--format", "json"))
    assert [row["status"] for row in models] == ["REPRODUCED"] * 2

    execute(uri, "UPDATE sales SET amount = 'NaN' WHERE id = 20")
    result = why(tmp_path)
    assert result.exit_code == 1
    assert "sales.amount is read as text" in result.output


def scan_as_text(root, monkeypatch):
    """Scan as the releases did that read these numbers as text."""
    listed = source._dataset

    def noted(transaction, relation, *rest):
        dataset = listed(transaction, relation, *rest)
        message = "{}.{} is read as text: no decimal type fits its NUMERIC."
        for column in relation.columns:
            if column.has_any_scale:
                note = Limitation(LimitationCode.READ_AS_TEXT, message.format(relation.name, column.name))
                dataset.notes.append(note)
        return dataset

    with monkeypatch.context() as patch:
        patch.setattr(source, "select", lambda c: (select_text if c.has_any_scale else select)(c))
        patch.setattr(source, "_dataset", noted)
        assert pipewhy(root, "scan").exit_code == 0


@pytest.mark.parametrize(
    "setting", ["", 'profile = "logical"', 'retain = "fingerprint"', 'retain = "sketch"']
)
def test_an_upgrade_raises_no_alarm(postgres, tmp_path, monkeypatch, setting):
    start(postgres, tmp_path, f"[workspace]\n{setting}")
    scan_as_text(tmp_path, monkeypatch)
    result = why(tmp_path)
    assert set(roles_of(rows_of(result)).values()) <= ({"UNKNOWN"} if "retain" in setting else set())
    assert result.exit_code == 0, result.output
    assert why(tmp_path).exit_code == 0


def test_a_change_during_an_upgrade_is_found(postgres, tmp_path, monkeypatch):
    uri = start(postgres, tmp_path)
    scan_as_text(tmp_path, monkeypatch)
    execute(uri, "UPDATE sales SET amount = 0 WHERE id = 7")
    found = {row["short_name"]: row for row in rows_of(why(tmp_path))}
    assert (found["sales"]["role"], found["sales"]["rows_modified"]) == ("ENTRY_POINT", 1)
    assert found["totals"]["role"] == "DOWNSTREAM"
    assert len(rows_of(pipewhy(tmp_path, "diff", "sales", "--format", "json"))) == 1


def test_a_column_that_really_was_text_is_retyped(postgres, tmp_path):
    uri = start(postgres, tmp_path)
    execute(uri, "CREATE TABLE t AS SELECT 1 AS id, '1.5' AS v")
    pipewhy(tmp_path, "scan")
    execute(uri, "ALTER TABLE t ALTER v TYPE numeric USING v::numeric")
    assert why(tmp_path).exit_code == 1
