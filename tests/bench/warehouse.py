"""The pipeline of the benchmarks that run SQL: 20 models over TPC-H in a DuckDB file, growing 0.5% a day.

``create`` lays out a workspace, ``grow`` loads a day, and ``build`` runs the models. None of them scans.
``python -m tests.bench.warehouse ROOT [MODEL ...]`` builds them in a process of its own.
"""

import re
import subprocess
import sys
from pathlib import Path

import duckdb

from tests.bench.measure import BIN, DATA

DATABASE = "warehouse.duckdb"
DAYS = 200
"""The orders' dates are folded into this many days, so that a day of growth is like any earlier day."""

KEYS = {
    "region": ["r_regionkey"],
    "nation": ["n_nationkey"],
    "supplier": ["s_suppkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "customer": ["c_custkey"],
    "orders": ["o_orderkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
}

MODELS = {
    "stg_orders": """
SELECT o_orderkey AS order_id, o_custkey AS customer_id, o_orderdate AS order_date,
  CASE o_orderstatus WHEN 'F' THEN 'fulfilled' WHEN 'O' THEN 'open' ELSE 'partial' END AS status,
  lower(substr(o_orderpriority, 3)) AS priority, o_totalprice AS total
FROM orders""",
    "stg_lines": """
SELECT l_orderkey AS order_id, l_linenumber AS line_number, l_partkey AS part_id, l_suppkey AS supplier_id,
  l_quantity AS quantity, l_extendedprice * (1 - l_discount) AS net, l_tax AS tax_rate,
  l_returnflag = 'R' AS returned, lower(l_shipmode) AS ship_mode, l_shipdate AS shipped_on,
  l_receiptdate - l_commitdate AS days_late
FROM lineitem""",
    "dim_nations": """
SELECT n_nationkey AS nation_id, n_name AS nation, r_name AS region
FROM nation JOIN region ON n_regionkey = r_regionkey""",
    "dim_customers": """
SELECT c_custkey AS customer_id, c_name AS name, lower(c_mktsegment) AS segment, c_acctbal AS balance,
  n.nation, n.region
FROM customer JOIN dim_nations AS n ON c_nationkey = n.nation_id""",
    "dim_suppliers": """
SELECT s_suppkey AS supplier_id, s_name AS name, n.nation, n.region
FROM supplier LEFT JOIN dim_nations AS n ON s_nationkey = n.nation_id""",
    "dim_parts": """
SELECT p_partkey AS part_id, p_brand AS brand, split_part(p_type, ' ', 3) AS material,
  p_type LIKE 'PROMO%' AS promoted, p_retailprice AS list_price
FROM part""",
    "fct_sales": """
SELECT l.order_id, l.line_number, o.order_date, o.customer_id, l.part_id, l.supplier_id, l.quantity, l.net,
  l.net - l.quantity * ps_supplycost AS margin, l.returned
FROM stg_lines AS l
JOIN stg_orders AS o ON l.order_id = o.order_id
JOIN partsupp ON l.part_id = ps_partkey AND l.supplier_id = ps_suppkey""",
    "fct_orders": """
WITH lines AS (
  SELECT order_id, count(*) AS lines, sum(net) AS net, sum(net * tax_rate) AS tax, max(days_late) AS days_late
  FROM stg_lines GROUP BY order_id
)
SELECT o.order_id, o.customer_id, o.order_date, o.status, o.priority, l.lines, l.net, l.tax, l.days_late
FROM stg_orders AS o LEFT JOIN lines AS l ON o.order_id = l.order_id""",
    "daily_revenue": """
SELECT order_date, count(DISTINCT order_id) AS orders, sum(net) AS revenue, sum(margin) AS margin
FROM fct_sales WHERE NOT returned GROUP BY order_date""",
    "revenue_trend": """
SELECT order_date, revenue, revenue - lag(revenue) OVER (ORDER BY order_date) AS change,
  avg(revenue) OVER (ORDER BY order_date ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) AS week_mean
FROM daily_revenue""",
    "customer_value": """
SELECT c.customer_id, c.segment, c.region, count(o.order_id) AS orders, coalesce(sum(o.net), 0) AS spent,
  min(o.order_date) AS first_order, max(o.order_date) AS last_order
FROM dim_customers AS c LEFT JOIN fct_orders AS o ON c.customer_id = o.customer_id
GROUP BY c.customer_id, c.segment, c.region""",
    "top_customers": """
SELECT region, customer_id, spent, rank() OVER (PARTITION BY region ORDER BY spent DESC) AS place
FROM customer_value QUALIFY place <= 100""",
    "latest_orders": """
SELECT customer_id, order_id, order_date, net
FROM fct_orders
QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY order_date DESC, order_id DESC) = 1""",
    "cohorts": """
SELECT date_trunc('month', v.first_order)::DATE AS cohort,
  date_diff('month', v.first_order, o.order_date) AS months, count(DISTINCT o.customer_id) AS customers
FROM fct_orders AS o JOIN customer_value AS v ON o.customer_id = v.customer_id
GROUP BY 1, 2""",
    "brand_sales": """
SELECT p.brand, p.material, sum(s.quantity) AS quantity, sum(s.net) AS revenue,
  sum(s.net) FILTER (WHERE p.promoted) / sum(s.net) AS promoted_share
FROM fct_sales AS s JOIN dim_parts AS p ON s.part_id = p.part_id
GROUP BY p.brand, p.material""",
    "trade_flows": """
SELECT d.nation AS seller, c.nation AS buyer, date_trunc('month', s.order_date)::DATE AS month,
  sum(s.net) AS revenue
FROM fct_sales AS s
JOIN dim_suppliers AS d ON s.supplier_id = d.supplier_id
JOIN dim_customers AS c ON s.customer_id = c.customer_id
WHERE d.nation <> c.nation GROUP BY 1, 2, 3""",
    "supplier_scores": """
SELECT supplier_id, count(*) AS lines, avg(days_late) AS mean_days_late,
  avg(CASE WHEN returned THEN 1.0 ELSE 0 END) AS return_rate
FROM stg_lines GROUP BY supplier_id HAVING count(*) > 10""",
    "shipping": """
SELECT ship_mode, date_trunc('week', shipped_on)::DATE AS week, count(*) AS lines,
  median(days_late) AS median_days_late
FROM stg_lines GROUP BY ship_mode, week""",
    "urgent_returns": """
SELECT o.order_id, o.order_date, o.total
FROM stg_orders AS o
WHERE o.priority = 'urgent'
  AND EXISTS (SELECT 1 FROM stg_lines AS l WHERE l.order_id = o.order_id AND l.returned)""",
    "scorecard": """
SELECT 'revenue' AS measure, sum(revenue)::DOUBLE AS value FROM daily_revenue
UNION ALL SELECT 'repeat customers', count(*) FROM customer_value WHERE orders > 1
UNION ALL SELECT 'urgent returns', count(*) FROM urgent_returns
UNION ALL SELECT 'slow suppliers', count(*) FROM supplier_scores WHERE mean_days_late > 18""",
}
"""In the order of their builds."""

_LINES = """
SELECT l.* REPLACE (
  m.new_key AS l_orderkey, l_shipdate + m.shift AS l_shipdate,
  l_commitdate + m.shift AS l_commitdate, l_receiptdate + m.shift AS l_receiptdate
) FROM {} AS l JOIN moves AS m ON l.l_orderkey = m.old_key ORDER BY m.new_key, l_linenumber"""
_ORDERS = """
SELECT o.* REPLACE (m.new_key AS o_orderkey, o_orderdate + m.shift AS o_orderdate)
FROM {} AS o JOIN moves AS m ON o.o_orderkey = m.old_key ORDER BY m.new_key"""


def tpch(scale):
    """A folder with each TPC-H table as Parquet, generated on first use."""
    folder = DATA / f"sf{scale}"
    if missing := [name for name in KEYS if not (folder / f"{name}.parquet").exists()]:
        options = ["--scale-factor", str(scale), "--tables", ",".join(missing), "--output-dir", folder]
        subprocess.run([BIN / "tpchgen-cli", "parquet", *options], check=True)
    return folder


def create(root, scale, settings=""):
    """Load the sources, and write the models and the config. ``settings`` go under ``[workspace]``."""
    keys = "".join(f"\n[datasets.{name}]\nkey = {key}\n" for name, key in KEYS.items())
    inputs = f'[[sources]]\nuri = "{DATABASE}"\n\n[lineage]\nsql = ["models/*.sql"]\n'
    (root / "pipewhy.toml").write_text(f"[workspace]\n{settings}\n{inputs}{keys}")
    (root / "models").mkdir()
    for name, query in MODELS.items():
        write(root, name, query)
    folder = tpch(scale)
    with duckdb.connect(root / DATABASE) as database:
        for name in KEYS:
            database.register(f"{name}_file", database.read_parquet(str(folder / f"{name}.parquet")))
        database.execute(
            f"""CREATE TEMP TABLE moves AS
            SELECT o_orderkey AS old_key, row_number() OVER (ORDER BY o_orderdate, o_orderkey) AS new_key,
              (DATE '1998-01-01' - o_orderdate + (new_key - 1) * {DAYS} // count(*) OVER ())::INT AS shift
            FROM orders_file"""
        )
        for name in KEYS:
            query = {"orders": _ORDERS, "lineitem": _LINES}.get(name, "FROM {}")
            database.execute(f"CREATE TABLE {name} AS {query.format(f'{name}_file')}")


def write(root, name, query):
    """Put a model's SQL in its file. With another query than that of ``MODELS``, this is an edit."""
    (root / "models" / f"{name}.sql").write_text(f"CREATE OR REPLACE TABLE {name} AS\n{query.strip()};\n")


def grow(root):
    """Load the next day, and return its date: 0.5% more orders and lines, copied from recent ones."""
    with duckdb.connect(root / DATABASE) as database:
        count, last, day = database.execute(
            "SELECT count(*), max(o_orderkey), max(o_orderdate) + 1 FROM orders"
        ).fetchone()
        database.execute(
            f"""CREATE TEMP TABLE moves AS
            SELECT o_orderkey AS old_key, {last} + row_number() OVER (ORDER BY o_orderkey) AS new_key,
              (DATE '{day}' - o_orderdate)::INT AS shift
            FROM (
              FROM orders WHERE o_orderdate >= DATE '{day}' - 10
              ORDER BY hash(o_orderkey + {last}) LIMIT {max(1, count // DAYS)}
            )"""
        )
        database.execute(f"INSERT INTO lineitem {_LINES.format('lineitem')}")
        database.execute(f"INSERT INTO orders {_ORDERS.format('orders')}")
    return day


def above(model):
    """A model and all those that it is built from, in the order of their builds."""
    needed = {model}
    for name in reversed(MODELS):
        if name in needed:
            needed.update(re.findall(r"(?:FROM|JOIN) (\w+)", MODELS[name]))
    return [name for name in MODELS if name in needed]


def build(root, names=MODELS):
    """Run the files of these models, such as those ``above`` one."""
    with duckdb.connect(root / DATABASE) as database:
        for name in names:
            database.execute((root / "models" / f"{name}.sql").read_text())


if __name__ == "__main__":
    build(Path(sys.argv[1]), sys.argv[2:] or MODELS)
