"""Lineage that comes only from OpenLineage events meets the scanned data."""

import shlex

import duckdb
import pytest

from pipewhy_arrow.schema.errors import ConfigError
from tests.importers.events import event, write_events
from tests.pipelines import Pipeline

TABLES = {
    "raw": "SELECT range AS id, range % 3 AS shop, range * {factor} AS amount FROM range(9)",
    "rates": "SELECT range AS shop, {rate} AS rate FROM range(3)",
    "mart": "SELECT shop, sum(amount * rate) AS total FROM raw JOIN rates USING (shop) GROUP BY shop",
}


def build(pipeline, kind="duckdb", factor=10, rate=1):
    root = pipeline.root
    with duckdb.connect(root / "shop.duckdb" if kind == "duckdb" else ":memory:") as connection:
        for name, sql in TABLES.items():
            connection.execute(f"CREATE OR REPLACE TABLE {name} AS {sql.format(factor=factor, rate=rate)}")
            if kind == "parquet":
                path = root / "lake" / ("mart/part-0" if name == "mart" else name)
                path.parent.mkdir(exist_ok=True)
                connection.execute(f"COPY {name} TO '{path}.parquet'")


def spellings(root, kind):
    if kind == "duckdb":
        return (
            ("duckdb://shop.duckdb", "shop.main.raw"),
            (f"duckdb://{root}/shop.duckdb", "main.rates"),
            ("duckdb://./shop.duckdb", "SHOP.MAIN.MART"),
        )
    return (
        ("file", f"{root}/lake/raw.parquet"),
        ("file", "lake/rates.parquet"),
        ("file://", (root / "lake/mart/part-0.parquet").as_uri()),
    )


def roles(pipeline):
    return {name: role.split()[0] for name, role in pipeline.roles().items()}


def notes(answer, code):
    return [each.message for each in answer.limitations if each.code == code]


@pytest.mark.parametrize("when", ["before", "between", "after"])
@pytest.mark.parametrize("kind", ["duckdb", "parquet"])
def test_why_follows_events(tmp_path, kind, when):
    pipeline = Pipeline(tmp_path)
    if kind == "parquet":
        (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "lake"\n')
    raw, rates, mart = spellings(tmp_path, kind)
    file = write_events(tmp_path / "events", event([raw, rates], mart, TOTAL=[(raw, "AMOUNT")]))
    for step, factor in (("before", 10), ("between", 11), ("after", None)):
        if step == when:
            assert pipeline.workspace.lineage_import(file).exit_code == 0
        if factor:
            build(pipeline, kind, factor)
            pipeline.scan()
    assert roles(pipeline) == {"raw": "ENTRY_POINT", "mart": "DOWNSTREAM"}
    assert set(pipeline.query("SELECT source_namespace, source_name FROM assertions")) == {raw, rates}
    assert pipeline.workspace.lineage_resolve().batch.to_pylist() == []


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("gap", ["a column's source", "an input"])
def test_incomplete_column_lineage_accuses_no_innocent_table(tmp_path, gap, when):
    pipeline = Pipeline(tmp_path)
    raw, rates, mart = spellings(tmp_path, "duckdb")
    if gap == "an input":
        stated = event([raw], mart, shop=[(rates, "shop")])
    else:
        stated = event([raw, rates], mart, total=[(raw, "amount")], shop=[(raw, "shop")])
    file = write_events(tmp_path / "events", stated)
    for step, rate in (("before", 1), (None, 2), ("after", None)):
        if step == when:
            pipeline.workspace.lineage_import(file)
        if rate:
            build(pipeline, rate=rate)
            pipeline.scan()
    assert roles(pipeline) == {"rates": "ENTRY_POINT", "mart": "DOWNSTREAM"}
    commits = pipeline.query("SELECT count(*) FROM commits")
    pipeline.scan()
    assert pipeline.query("SELECT count(*) FROM commits") == commits


def test_an_ambiguous_name_says_how_to_settle_it(tmp_path):
    for folder in ("dev", "prod"):
        (tmp_path / folder).mkdir()
        build(Pipeline(tmp_path / folder))
    pipeline = Pipeline(tmp_path)
    sources = (f'[[sources]]\nuri = "{each}/shop.duckdb"\nprefix = "{each}"\n' for each in ("dev", "prod"))
    (tmp_path / "pipewhy.toml").write_text("".join(sources))
    pipeline.scan()
    stated = event(
        [("duckdb://shop.duckdb", "shop.main.raw")], ("duckdb://dev/shop.duckdb", "shop.main.mart")
    )
    (note,) = notes(pipeline.workspace.lineage_import(write_events(tmp_path / "e", stated)), "AMBIGUOUS_NAME")
    (row,) = pipeline.workspace.lineage_resolve().batch.to_pylist()
    assert (row["cause"], row["candidates"]) == ("AMBIGUOUS", ["dev.shop.main.raw", "prod.shop.main.raw"])
    assert pipeline.run(*shlex.split(note.partition("run: pipewhy ")[2])).exit_code == 0
    assert pipeline.workspace.lineage_resolve().batch.num_rows == 0
    assert not notes(pipeline.scan(), "AMBIGUOUS_NAME")


@pytest.mark.parametrize("alias_first", [True, False])
def test_an_alias_covers_every_spelling_of_its_address(tmp_path, alias_first):
    pipeline = Pipeline(tmp_path)
    build(pipeline)
    pipeline.scan()
    file = write_events(tmp_path / "e", event([("s3a://lake", "/raw/")], ("duckdb://shop.duckdb", "mart")))
    steps = [("alias", "raw", "raw", "--namespace", "s3://lake"), ("import", file)]
    for step in steps if alias_first else reversed(steps):
        assert pipeline.run("lineage", *step).exit_code == 0
    build(pipeline, factor=11)
    pipeline.scan()
    assert roles(pipeline) == {"raw": "ENTRY_POINT", "mart": "DOWNSTREAM"}


def test_a_scan_takes_each_configured_file_once(tmp_path):
    pipeline = Pipeline(tmp_path, '[lineage]\nopenlineage = ["events", "later/*.json"]\n')
    build(pipeline)
    with pytest.raises(ConfigError, match="'events' does not exist"):
        pipeline.scan()
    raw, rates, mart = spellings(tmp_path, "duckdb")
    file = write_events(tmp_path / "events/a", event([raw], mart))
    (tmp_path / "events/README").write_text("Events land here.")
    pipeline.scan()
    file = file.rename(tmp_path / "events/b")
    pipeline.scan()
    assert pipeline.query("SELECT count(*) FROM commits") == [(1,)]
    assert pipeline.query("SELECT count(*) FROM taken_files") == [(1,)]

    write_events(file, event([raw], mart), {"eventTime": 7}, event([rates], mart))
    build(pipeline, rate=2)
    assert "line 2" in notes(pipeline.scan(), "EVENTS_REJECTED")[0]
    assert roles(pipeline) == {"rates": "ENTRY_POINT", "mart": "DOWNSTREAM"}
    assert notes(pipeline.scan(), "EVENTS_REJECTED")
