"""What people do to a pipeline on a normal day. None of it changes a value that was there."""

import re


def some_models(house, models=None):
    models = models or house.models
    return house.rng.sample(models, house.rng.randint(1, min(5, len(models))))


def only_growth(house):
    pass


def shuffled_rows(house):
    for table in house.sources:
        rows = house.db.sql(f"FROM {table.name}").to_arrow_table()
        house.db.execute(f"DELETE FROM {table.name}")
        house.db.from_arrow(rows.take(house.rng.sample(range(len(rows)), len(rows)))).insert_into(table.name)


def reformatted_sql(house):
    for table in some_models(house):
        text = re.sub(r"\b[A-Z]{2,}\b", lambda word: word[0].lower(), table.query)
        text = re.sub(
            r"('[^']*')|\s+", lambda found: found[1] or house.rng.choice([" ", "\n\t", " /* tidy */ "]), text
        )
        house.queries[table.name] = f"-- Reformatted; it's the same query.\n{text}"


def refactor(house):
    """The query moves into a CTE, or a column is written in another way."""
    for table in some_models(house):
        column = house.rng.choice(table.of("int"))
        item = f"{column.expression} AS {column.name}"
        forms = [
            f"WITH done AS (\n{table.query}\n)\nSELECT {', '.join(c.name for c in table.columns)} FROM done",
            table.query.replace(item, f"coalesce({column.expression}, NULL) AS {column.name}"),
            table.query.replace(item, f"0 + ({column.expression}) AS {column.name}"),
        ]
        house.queries[table.name] = house.rng.choice([form for form in forms if form != table.query])


def new_column(house):
    """Not in an incremental model, whose table would have to be altered first."""
    for table in some_models(house, [table for table in house.models if not table.newer]):
        added = f"{house.rng.choice(table.of('int')).name} > 100 AS large_{table.name[1:3]}"
        house.queries[table.name] = f"SELECT *, {added} FROM (\n{table.query}\n) AS base"


HARMLESS = [only_growth, shuffled_rows, reformatted_sql, refactor, new_column]
