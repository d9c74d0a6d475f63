"""Inject a fault into a random growing pipeline, let days pass, and ask ``explain`` about cells it moved.

What is right is found by really building the models, and uses nothing of PipeWhy.
"""

import math
import random
import time
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from unittest.mock import patch

import pyarrow as pa

from pipewhy_arrow import Workspace
from tests.faults.faults import SOURCE_FAULTS, edited_sql, hand_delete, hand_update
from tests.faults.generator import generate
from tests.faults.warehouse import Warehouse

FAULTS = [*SOURCE_FAULTS, edited_sql, edited_sql, hand_update, hand_delete]
CELLS = 3
SMALL = 30
"""Up to this many edited rows, the listed ones are checked by brute force."""


@dataclass(frozen=True)
class Cell:
    table: object
    column: str
    group: str
    value: str | None

    @property
    def where(self):
        return f"{self.group} IS NULL" if self.value is None else f"{self.group} = '{self.value}'"


@dataclass(frozen=True)
class Verdict:
    """``outweighs`` says that the fault moved the cell over twice as far as that day's growth did."""

    seed: int
    fault: str
    question: str
    outweighs: bool
    first: bool
    first_unusual: bool
    adds_up: bool
    rows_exact: bool | None
    answer: list


def close(one, other, scale=0):
    if one is None or other is None:
        return one is other
    return math.isclose(one, other, rel_tol=1e-10, abs_tol=1e-9 * max(scale, 1))


def built_with(house, cell, source, rows):
    """The cell, were today's models built with these rows in one source."""
    schema = house.db.sql(f"FROM {source.name} LIMIT 0").to_arrow_table().schema
    house.db.begin()
    try:
        house.db.execute(f"DELETE FROM {source.name}")
        house.db.from_arrow(pa.Table.from_pylist(rows, schema)).insert_into(source.name)
        for model in house.models:
            if model is cell.table or model.name in cell.table.ancestors:
                house.db.execute(model.script(house.as_run(model, model.query)))
        query = f"SELECT sum({cell.column})::DOUBLE FROM {cell.table.name} WHERE {cell.where}"
        return house.db.execute(query).fetchone()[0]
    finally:
        house.db.rollback()


def reaching(house, cell, source, was, now):
    """By brute force, the edited rows that move the cell when each alone is put back, or alone applied."""
    edits = edits_of(source, was, now)
    if len(edits) > SMALL:
        return None

    def value(rows, out=None, back=None):
        rows = rows - Counter([out]) + Counter([back] if back else [])
        return built_with(house, cell, source, list(map(dict, rows.elements())))

    faulty, sound = value(now), value(was)
    return Counter(
        (old, new)
        for old, new in edits
        if not close(value(now, new, old), faulty) or not close(value(was, old, new), sound)
    )


def rows_of(house, table):
    return Counter(map(frozen, house.db.sql(f"FROM {table.name}").to_arrow_table().to_pylist()))


def frozen(row):
    return row and tuple(row.items())


def edits_of(table, was, now):
    """Pairs of an old and a new row. Without a key that both have, one of the two is None."""
    gone, came, edits = list((was - now).elements()), list((now - was).elements()), []
    for old in gone:
        same_key = (new for new in came if table.unique and dict(new)["id"] == dict(old)["id"])
        edits.append((old, new := next(same_key, None)))
        if new:
            came.remove(new)
    return edits + [(None, new) for new in came]


def sums(house, cells):
    """Every sum of some columns by some group, as a value for each ``Cell``."""
    found = {}
    for table, column, group in cells:
        query = f"SELECT {group}::TEXT, sum({column})::DOUBLE FROM {table.name} GROUP BY 1 ORDER BY 1"
        found |= {
            (table.name, column, group, value): total for value, total in house.db.execute(query).fetchall()
        }
    return found


def scan(house, *, ask):
    """Half an hour after the build, by the simulated clock."""
    real = time.time_ns
    offset = int((house.now + timedelta(minutes=30)).timestamp()) * 10**9 - real()
    with patch("time.time_ns", lambda: real() + offset):
        Workspace(house.root).scan()
        if ask:
            Workspace(house.root).why()


def run_trial(seed, root):
    """The verdicts on up to three cells. There are none if the fault moved no sum."""
    rng, workspace, ask = random.Random(seed), Workspace(root), seed % 2
    house, kind = Warehouse(root, generate(rng), rng, dbt=rng.random() < 0.4), FAULTS[seed % len(FAULTS)]
    with house:
        house.create()
        house.run()
    # Growth is not declared, and half of the pipelines never run `why`.
    config = root / "pipewhy.toml"
    config.write_text(config.read_text().replace('expect = "append"\n', ""))

    def days(count, faults=()):
        for _ in range(count):
            with house:
                house.next_day()
                house.run(faults)
            scan(house, ask=ask)

    scan(house, ask=ask)
    days(quiet := rng.randint(0, 1))
    with house:
        fault, tied = kind(house), {table.name for table in house.models if table.tied}
        below = [
            table for table in house.models if table is fault.table or fault.table.name in table.ancestors
        ]
        # Below a tie, a cell has no one value to be right about.
        asked = [
            (table, column.name, rng.choice(groups).name)
            for table in below
            if (groups := table.of("ref", "text", "date")) and tied.isdisjoint({table.name, *table.ancestors})
            for column in table.of("int", "float")
        ]
        asked = rng.sample(asked, min(len(asked), 30))
        yesterday = sums(house, asked)
        house.next_day()
        with house.supposing([]):
            clean, was = sums(house, asked), rows_of(house, fault.table)
        with house.supposing([fault]):
            faulty, now = sums(house, asked), rows_of(house, fault.table)
        moved = [
            key
            for key in faulty | clean
            if not any(close(faulty.get(key) or 0, other.get(key) or 0) for other in (clean, yesterday))
        ]
        if not moved:
            return []
        tables = {table.name: table for table in below}
        cells = {key: Cell(tables[key[0]], *key[1:]) for key in rng.sample(moved, min(len(moved), CELLS))}
        reached = {
            key: reaching(house, cell, fault.table, was, now)
            for key, cell in cells.items()
            if kind in SOURCE_FAULTS
        }
        house.run([fault])
    scan(house, ask=ask)
    # An edit stays. The next build would undo a write by hand, so that is asked about on its day.
    if kind in SOURCE_FAULTS or fault.query:
        days(rng.randint(1, 2), [fault] * bool(fault.query))

    expected = "SOURCE_ROWS" if kind in SOURCE_FAULTS else "LOGIC" if fault.query else "NOT_REPRODUCED"
    injected, verdicts = (expected, fault.table.name, quiet + 2), []
    for key, cell in cells.items():
        node = f"{cell.table.name}.{cell.column}"
        answer = workspace.explain(node, where=cell.where)
        causes, context = answer.batch.to_pylist(), answer.metadata.context
        named = [(row["kind"], row["short_name"], row["snapshot"]) for row in causes]
        unusual = [name for name, row in zip(named, causes, strict=True) if not row["routine"]]
        start, middle, end = (each.get(key) or 0 for each in (yesterday, clean, faulty))
        ends = [context[f"{side}_value"] or 0 for side in ("before", "after")]
        is_that_day = (
            context["after_snapshot"] == injected[2] and close(ends[0], start) and close(ends[1], end)
        )
        exact = (
            None if reached.get(key) is None else reached[key] == listed(workspace, node, cell, fault.table)
        )
        verdicts.append(
            Verdict(
                seed,
                fault.description,
                f"{node} where {cell.where}",
                abs(end - middle) > 2 * abs(middle - start),
                is_that_day and named[:1] == [injected] and not causes[0]["routine"],
                is_that_day and unusual[:1] == [injected],
                close(sum(row["effect"] or 0 for row in causes), ends[1] - ends[0], max(map(abs, ends))),
                exact,
                [
                    (*name, row["effect"], row["rows"], row["routine"], row["detail"])
                    for name, row in zip(named, causes, strict=True)
                ],
            )
        )
    return verdicts


def listed(workspace, node, cell, table):
    def own(row):
        return row and tuple((column.name, row[column.name]) for column in table.columns)

    return Counter(
        (own(row["old"]), own(row["new"]))
        for row in workspace.explain(node, where=cell.where, rows=True).batch.to_pylist()
        if not row["routine"] and row["dataset"].endswith(f".{table.name}")
    )
