"""Teams that each build a mart, and read the mart of the team before."""

import duckdb
import pyarrow as pa

from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.formats.package.write import table_parts, write_package
from tests.pipelines import RECORDING, Pipeline, pipewhy

FAULT = "UPDATE raw SET amount = amount * 100 WHERE id = 4"


def team(folder, name, config=""):
    (folder / name).mkdir()
    return Pipeline(folder / name, config + RECORDING)


def producer(folder, config="", name="payments"):
    """raw -> staged -> mart, and beside them stock -> stock_total. Built and scanned once."""
    made = team(folder, name, config)
    made.execute(
        "CREATE TABLE raw AS SELECT range AS id, range * 10 + 5 AS amount FROM range(9);"
        "CREATE TABLE stock AS SELECT range AS id, range AS units FROM range(4)"
    )
    made.write(
        staged="SELECT id, amount + 1 AS amount FROM raw",
        mart="SELECT id, amount * 2 AS total FROM staged",
        stock_total="SELECT sum(units)::BIGINT AS units FROM stock",
    )
    run(made)
    return made


def run(pipeline, sql="SELECT 1"):
    pipeline.execute(sql)
    pipeline.build()
    pipeline.scan()


def copy(source, target, name="feed", query="FROM theirs.mart"):
    attach = f"ATTACH '{source.root / 'shop.duckdb'}' AS theirs (READ_ONLY)"
    target.execute(f"{attach}; CREATE OR REPLACE TABLE {name} AS {query}")


def copy_as_parquet(source, path):
    with duckdb.connect(source.root / "shop.duckdb", read_only=True) as connection:
        connection.execute(f"COPY mart TO '{path}'")


def consumer(source, config="", name="feed", query="FROM theirs.mart", called="finance"):
    """A copy of the source's mart -> a mart of its own. Built and scanned once."""
    made = team(source.root.parent, called, config)
    copy(source, made, name, query)
    made.write(**{"report" if name == "mart" else "mart": f"SELECT id, total + 7 AS total FROM {name}"})
    run(made)
    return made


def export(pipeline, *options, name=None):
    folder = pipeline.root.parent / (name or f"{pipeline.root.name}-bundle")
    result = pipewhy(pipeline.root, "export", folder, *options)
    assert result.exit_code == 0, result.output
    return folder


def codes(answer):
    return [limitation.code for limitation in answer.metadata.limitations]


def roles(answer):
    """Each row that has a role, in order, as ``team:name ROLE``."""
    return [
        f"{row['team'] or 'we'}:{row['short_name']} {row['role']}"
        for row in answer.batch.to_pylist()
        if row["role"] != "NONE"
    ]


def rewrite(folder, table, change):
    """Change one table of a bundle, and give it the digest that a faulty writer would."""
    bundle = read_package(folder)
    tables = {**bundle.tables, table: change(bundle.tables[table])}
    target = folder.with_name("rewritten")
    write_package(target, bundle.manifest, table_parts(tables, "arrow"))
    return target


def with_first(batch, name, value):
    """The batch with another value in the first row of one column."""
    field = batch.schema.field(name)
    values = pa.array([value, *batch[name].to_pylist()[1:]], field.type)
    return batch.set_column(batch.schema.get_field_index(name), field, values)
