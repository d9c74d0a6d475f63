import duckdb
import pytest

from pipewhy_arrow.diff.side import side_of
from pipewhy_arrow.history.row_views import select_from

COLUMNS = """range::TINYINT AS a, (range / 7)::DECIMAL(5, 2) AS b, range > 1 AS c, DATE '2026-01-01' AS d,
    [range] AS e, {'x': range} AS f, 'text' AS g, range::FLOAT AS h, range::UBIGINT AS i"""


@pytest.mark.parametrize("copies", [1, 100])
def test_a_view_has_the_types_and_the_order_of_its_rows_at_any_size(copies):
    with duckdb.connect() as connection:
        table = connection.sql(f"SELECT {COLUMNS} FROM range(100), range({copies}) t(n)").to_arrow_table()
        query = select_from(connection, "rows", side_of(table), table.column_names)
        assert connection.sql(query).to_arrow_table().equals(table)
