"""The driver at hand is the one inside DuckDB."""

import importlib.util
import sys
from decimal import Decimal

import duckdb
import pytest

from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.sources.databases.adbc import open_adbc
from pipewhy_arrow.sources.dataset import SourceOptions
from tests.services import need
from tests.sources.reading import failure_of, rows_of


def through_duckdb(path):
    need("adbc_driver_manager")
    options = {"entrypoint": "duckdb_adbc_init", "path": str(path)}
    return open_adbc("", SourceOptions(driver=importlib.util.find_spec("_duckdb").origin, options=options))


def test_tables_keys_and_a_broken_view(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("""CREATE TABLE "a""b" (n DECIMAL(38, 2) UNIQUE, id INT PRIMARY KEY);
            INSERT INTO "a""b" VALUES (1.25, 1); CREATE VIEW broken AS SELECT error('no luck')::INT AS n""")
    with through_duckdb(tmp_path / "shop.duckdb") as datasets:
        table, view = sorted(datasets, key=lambda dataset: dataset.name)
        assert "no luck" in failure_of(view)
        assert (table.name, table.keys) == ('shop.main.a"b', (("id",), ("n",)))
        assert rows_of(table) == [{"n": Decimal("1.25"), "id": 1}]


def test_an_error_repeats_no_option(tmp_path):
    with pytest.raises(ReadError, match=r"\*\*\*") as caught, through_duckdb(tmp_path / "hunter2" / "x.db"):
        pass
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("driver", "error", "text"),
    [("no_such_driver", ReadError, "is installed"), ("adbc_driver_sqlite", ConfigError, "Leave out driver")],
)
def test_a_driver_that_cannot_be_used(driver, error, text):
    need("adbc_driver_manager")
    with pytest.raises(error, match=text), open_adbc("shop", SourceOptions(driver=driver)):
        pass


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_manager", None)
    with pytest.raises(ConfigError, match=r"\.\[adbc\]"), open_adbc("shop", SourceOptions(driver="any")):
        pass
