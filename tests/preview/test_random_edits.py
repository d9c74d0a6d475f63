"""The preview of a random edit, against really building it, scanning it and running ``diff``."""

import os
import random
from collections import Counter
from decimal import Decimal

import pytest

from tests.pipelines import Pipeline

SEEDS = range(int(os.environ.get("PIPEWHY_PREVIEW_TRIALS", "8")))
VALUES = (
    "a",
    "b",
    "a + b",
    "a * 2",
    "a * 2 + 0",
    "a - 1",
    "coalesce(b, 0)",
    "nullif(a, 3)",
    "least(a, 40)",
    "a + a",
)
FILTERS = ("true", "1 = 1", "a > 10", "a >= 11", "g <> 1", "b IS NOT NULL", "id % 4 > 0", "a < 0")
SHAPES = (
    "SELECT id, g, ({a})::BIGINT AS a, ({b})::BIGINT AS b{more} FROM {one} WHERE {where}",
    "SELECT g AS id, g % 2 AS g, sum({a})::BIGINT AS a, max({b})::BIGINT AS b{more} "
    "FROM {one} WHERE {where} GROUP BY {one}.g",
    "SELECT id, g, ({a})::BIGINT AS a, (sum({b}) OVER (PARTITION BY g ORDER BY id))::BIGINT AS b{more} "
    "FROM {one} WHERE {where}",
    "SELECT id, g, ({a})::BIGINT AS a, ({b})::BIGINT AS b{more} "
    "FROM (SELECT x.id, x.g, x.a, y.a AS b FROM {one} x LEFT JOIN {other} y ON x.id = y.id) WHERE {where}",
    "SELECT id, g, ({a})::BIGINT AS a, ({b})::BIGINT AS b{more} "
    "FROM (SELECT id, g, a, b FROM {one} UNION ALL SELECT id, g, a, b FROM {other}) WHERE {where}",
    "SELECT id, g, ({a})::BIGINT AS a, ({b})::BIGINT AS b{more} "
    "FROM {one} WHERE {where} "
    "QUALIFY row_number() OVER (PARTITION BY g ORDER BY id, {one}.a, {one}.b) <= 3",
)


def random_parts(rng, inputs):
    return {
        "shape": rng.choice(SHAPES),
        "kind": rng.choice(["TABLE", "TABLE", "VIEW"]),
        "one": rng.choice(inputs[-2:]),
        "other": rng.choice(inputs),
        "a": rng.choice(VALUES),
        "b": rng.choice(VALUES),
        "where": rng.choice(FILTERS[:-1]),
        "more": rng.choice(["", ", 1 AS c"]),
    }


def statements(models):
    return {
        name: f"CREATE OR REPLACE {parts['kind']} {name} AS {parts['shape'].format(**parts)}"
        for name, parts in models.items()
    }


def edit(rng, models):
    names = list(models)
    for name in rng.sample(names, rng.choice([1, 1, 2])):
        fresh = random_parts(rng, ["raw", *names[: names.index(name)]]) | {"where": rng.choice(FILTERS)}
        part = rng.choice(["a", "a", "b", "where", "where", "more", "one", "shape"])
        models[name] = models[name] | {part: fresh[part]}


def contents(pipeline, name):
    columns = [row[0] for row in pipeline.execute(f"DESCRIBE {name}")]
    return columns, Counter(pipeline.execute(f"SELECT id, g, a, b FROM {name}"))


def total(rows, place):
    return sum((row[place] or 0) * count for row, count in rows.items())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_preview_agrees_with_building_the_edit(seed, tmp_path, monkeypatch):
    if seed % 4 < 3:
        monkeypatch.setattr("pipewhy_arrow.preview.effects._LARGE_ROWS", 0)
    rng = random.Random(seed)
    pipeline = Pipeline(tmp_path, f'[datasets."*"]\nkey = {rng.choice([["id"], []])}\n')
    values = (
        f"({i}, {rng.randrange(4)}, {rng.randrange(60)}, {rng.choice(['NULL', 1, 2, 30])})" for i in range(40)
    )
    pipeline.execute("CREATE TABLE raw (id BIGINT, g BIGINT, a BIGINT, b BIGINT)")
    pipeline.execute(f"INSERT INTO raw VALUES {', '.join(values)}")
    models = {}
    for number in range(5):
        models[f"m{number}"] = random_parts(rng, ["raw", *models])
    pipeline.write(**statements(models))
    pipeline.build()
    pipeline.scan()
    if seed % 2:
        pipeline.workspace.check(models=True)
    before = {name: contents(pipeline, name) for name in models}

    edit(rng, models)
    pipeline.write(**statements(models))
    answer = pipeline.workspace.preview()
    found = {row["short_name"]: row for row in answer.batch.to_pylist()}
    about = {
        name.rpartition(".")[2]: each for name, each in answer.metadata.context["preview"]["datasets"].items()
    }

    pipeline.build()
    pipeline.scan()
    harmed = False
    for name in models:
        (old_columns, old), (new_columns, new) = before[name], contents(pipeline, name)
        really = Counter(pipeline.workspace.diff(name).batch["change"].to_pylist())
        assert {kind: found[name][f"rows_{kind}"] for kind in ("added", "removed", "modified")} == {
            kind: really[kind] for kind in ("added", "removed", "modified")
        }, name
        assert (found[name]["status"] == "CHANGED") == (old != new or old_columns != new_columns), name
        said = about.get(name, {"sums": [], "columns_added": [], "columns_removed": []})
        assert set(said["columns_added"]) == set(new_columns) - set(old_columns)
        assert set(said["columns_removed"]) == set(old_columns) - set(new_columns)
        sums = {each["column"]: (Decimal(each["before"]), Decimal(each["after"])) for each in said["sums"]}
        for place, column in ((2, "a"), (3, "b")):
            moved = total(old, place), total(new, place)
            assert sums.get(column) == (moved if moved[0] != moved[1] else None), name
        harmed |= old != new or bool(said["columns_removed"])
    assert answer.exit_code == harmed
