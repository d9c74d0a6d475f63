"""Random pipelines of 15 to 30 models.

Most models are functions of their inputs' rows, but for the last bits of float sums, so no float is a key
or a filter. Each pipeline also has some that are incremental, that break ties by chance, and that read the
clock.
"""

from dataclasses import replace

from tests.faults.tables import NEWER, ROWS, Column, Edit, Table

REFS = 24
MAX_ROWS = 2000
ALWAYS = ("raw_0", "raw_1", "raw_accounts")
FIELDS = {
    "account_ref": "ref",
    "region": "text",
    "status": "text",
    "quantity": "int",
    "cents": "int",
    "price": "float",
    "day": "date",
}


def generate(rng):
    """Sources that are read, then models in build order. Each shape occurs; the last closes a diamond."""
    tables = sources(rng)
    count = rng.randint(15, 30)
    shapes = rng.sample(PLAIN, len(PLAIN)) + rng.choices(PLAIN + SPECIAL, k=count - len(PLAIN + SPECIAL) - 1)
    for shape in SPECIAL:
        shapes.insert(rng.randint(4, len(shapes)), shape)
    view = rng.choice([number for number, shape in enumerate(shapes) if shape in PLAIN])
    for number, shape in enumerate(shapes):
        usable = [table for table in tables if table.of("ref") and table.size <= MAX_ROWS]
        if number < 4:
            parent = tables[-1] if number else tables[0]
        else:
            fit = [table for table in usable if NEEDS.get(shape, bool)(table)]
            parent = rng.choice(fit[-5:] if rng.random() < 0.5 else fit)
        others = [table for table in usable if table is not parent]
        waiting = [table for table in others if not table.query and table.name not in read(tables)]
        other = rng.choice([table for table in waiting if table.name in ALWAYS] or waiting or others)
        model = shape(rng, f"m{number:02}_{shape.__name__}", parent, other)
        while number < 4 and not model.of("ref"):
            model = shape(rng, model.name, parent, other)
        model.view = shape in PLAIN and (number == view or rng.random() < 0.2)
        tables.append(model)
    models = [table for table in tables if table.query and table.of("ref")]
    forks = [(a, b) for a in models for b in models if a is not b and a.ancestors & b.ancestors]
    shape = rng.choice([inner_join, left_join, union])
    tables.append(shape(rng, f"m{count - 1}_diamond", *rng.choice(forks)))
    return [table for table in tables if table.query or table.name in read(tables)]


def read(tables):
    return {parent.name for table in tables for parent in table.parents}


def sources(rng):
    """Growing sources with a key and without, a fixed lookup table, and up to two others."""
    keyed = [True, False, *(rng.random() < 0.6 for _ in range(rng.randint(0, 2)))]
    tables = []
    for number, has_key in enumerate(keyed):
        fields = ({"id": "id"} if has_key else {}) | FIELDS
        tables.append(
            Table(
                f"raw_{number}",
                [Column(*field) for field in fields.items()],
                rng.randint(60, 300),
                unique="id" if has_key else None,
                constrained=has_key and rng.random() < 0.5,
                growing=number < 3 or rng.random() < 0.5,
                churning=number == 2,
                steady=number != 2,
            )
        )
    rng.shuffle(tables)
    fields = {"id": "ref", "tier": "text", "seats": "int", "rate": "float"}
    columns = [Column(*field) for field in fields.items()]
    # Some references have no account, so that inner and left joins differ.
    return [*tables, Table("raw_accounts", columns, REFS - 4, "id", constrained=rng.random() < 0.5)]


def reads(table, *columns):
    return frozenset((table.name, column.name) for column in columns)


def rows_of(*tables):
    return frozenset((table.name, ROWS) for table in tables)


def carried(table, column, alias="a", name=None):
    return Column(name or column.name, column.kind, f"{alias}.{column.name}", reads(table, column))


def some(rng, table):
    """Most of a table's columns, always with a join key and a number."""
    needed = [rng.choice(table.of("ref")), rng.choice(table.of("int"))]
    share = min(0.8, 7 / len(table.columns))
    return [carried(table, column) for column in table.columns if column in needed or rng.random() < share]


def model(
    name,
    columns,
    body,
    parents,
    keys=frozenset(),
    *,
    head="",
    mistakes=(),
    size=None,
    unique=None,
    steady=True,
):
    """``keys`` are the join, filter and group keys. ``mistakes`` are replacements that change the rows."""

    def select(items):
        listed = ",\n  ".join(f"{column.expression} AS {column.name}" for column in items)
        return f"{head}SELECT\n  {listed}\n{body}"

    table = Table(name, columns, size or parents[0].size, query=select(columns), parents=parents)
    table.unique = unique if unique in table.everything else None
    table.steady = steady and all(parent.steady for parent in parents)
    table.row_reads = keys | rows_of(*parents)
    table.edits = [Edit(table.query.replace(old, new, 1), table.everything) for old, new in mistakes]
    for column in table.of("int", "float", "text"):
        form = {"int": "({}) + 1", "float": "({}) * 100", "text": "({}) || '_x'"}[column.kind]
        wrong = replace(column, expression=form.format(column.expression))
        table.edits.append(Edit(select([wrong if c is column else c for c in columns]), {column.name}))
    return table


def derived(rng, name, table):
    a, b = rng.choice(table.of("int")), rng.choice(table.of("int", "float"))
    kind, expression = rng.choice(
        [
            (b.kind, f"a.{a.name} + a.{b.name}"),
            ("float", f"a.{b.name} / (coalesce(a.{a.name}, 0) + 1.0)::DOUBLE"),
            (b.kind, f"CASE WHEN a.{a.name} % 2 = 0 THEN a.{b.name} ELSE 0 END"),
        ]
    )
    return Column(f"calc_{name[1:3]}", kind, expression, reads(table, a, b))


def project(rng, name, parent, _):
    columns = [*some(rng, parent), derived(rng, name, parent)]
    if rng.random() < 0.25:
        columns = [*(carried(parent, column) for column in parent.columns), columns[-1]]
        table = model(name, columns, f"FROM {parent.name} AS a", (parent,), unique=parent.unique)
        star = f"SELECT a.*, {{}} AS {columns[-1].name}\nFROM {parent.name} AS a"
        table.query = star.format(columns[-1].expression)
        table.edits = [Edit(star.format(f"({columns[-1].expression}) * 100"), {columns[-1].name})]
        return table
    return model(name, columns, f"FROM {parent.name} AS a", (parent,), unique=parent.unique)


def filtered(rng, name, parent, _):
    """A filter in a CTE."""
    tested = rng.choice(parent.of("int", "ref"))
    head = f"WITH kept AS (SELECT * FROM {parent.name} WHERE {tested.name} % 7 <> 3)\n"
    return model(
        name,
        some(rng, parent),
        "FROM kept AS a",
        (parent,),
        reads(parent, tested),
        head=head,
        mistakes=[("<> 3", "<> 1"), ("<> 3", "= 3")],
        unique=parent.unique,
    )


def join(rng, name, left, right, how):
    """To a lookup table, or else to the other table's totals by its join key, in a CTE."""
    own, theirs = rng.choice(left.of("ref")), rng.choice(right.of("ref"))
    if right.unique == theirs.name:
        head, target = "", right.name
        offered = right.of("text", "int", "float")
        extra = [
            carried(right, column, "b", f"{column.kind}_{name[1:3]}_{number}")
            for number, column in enumerate(rng.sample(offered, min(2, len(offered))))
        ]
    else:
        summed, target = rng.choice(right.of("int", "float")), "totals"
        head = (
            f"WITH totals AS (SELECT {theirs.name}, {total(summed, summed.name)} AS total "
            f"FROM {right.name} GROUP BY {theirs.name})\n"
        )
        extra = [Column(f"total_{name[1:3]}", summed.kind, "b.total", reads(right, summed))]
    body = f"FROM {left.name} AS a\n{how} JOIN {target} AS b ON a.{own.name} = b.{theirs.name}"
    mistakes = [
        (f"{how} JOIN", "LEFT JOIN" if how == "INNER" else "INNER JOIN"),
        (f"ON a.{own.name} =", f"ON a.{own.name} + 1 ="),
    ]
    keys = reads(left, own) | reads(right, theirs)
    columns = some(rng, left) + extra
    return model(
        name,
        columns,
        body,
        (left, right),
        keys,
        head=head,
        mistakes=mistakes,
        unique=left.unique,
        steady=not head and not right.query,
    )


def inner_join(rng, name, parent, other):
    return join(rng, name, parent, other, "INNER")


def left_join(rng, name, parent, other):
    return join(rng, name, parent, other, "LEFT")


def total(column, argument, over=""):
    return f"sum({argument}){over}" if column.kind == "float" else f"(sum({argument}){over})::BIGINT"


def aggregate(rng, name, parent, _):
    offered = parent.of("ref", "text", "date")
    groups = rng.sample(offered, min(len(offered), rng.randint(1, 2)))
    if rng.random() < 0.5:
        groups = [rng.choice(parent.of("ref"))]
    columns = [*(carried(parent, column) for column in groups), Column(f"n_{name[1:3]}", "int", "count(*)")]
    for number, column in enumerate(parent.of("float")[:2] + parent.of("int")[:2]):
        argument = f"a.{column.name}"
        kind, expression = rng.choices(
            [
                (column.kind, total(column, argument)),
                (column.kind, f"max({argument})"),
                ("float", f"avg({argument})"),
            ],
            [3, 1, 1],
        )[0]
        columns.append(Column(f"agg_{name[1:3]}_{number}", kind, expression, reads(parent, column)))
    body = f"FROM {parent.name} AS a\nGROUP BY {', '.join(f'a.{column.name}' for column in groups)}"
    return model(
        name,
        columns,
        body,
        (parent,),
        reads(parent, *groups),
        mistakes=[(body, f"{body}\nHAVING count(*) > 4")],
        size=min(parent.size, REFS * len(groups) ** 3),
        unique=groups[0].name if len(groups) == 1 else None,
        steady=False,
    )


def window(rng, name, parent, _):
    group, order = rng.choice(parent.of("ref", "text")), rng.choice(parent.of("int", "date", "id"))
    value = rng.choice(parent.of("int", "float"))
    over = f" OVER (PARTITION BY a.{group.name} ORDER BY a.{order.name})"
    running = total(value, f"a.{value.name}", over)
    columns = [
        *some(rng, parent),
        Column(f"rank_{name[1:3]}", "int", f"rank(){over}", reads(parent, group, order)),
        Column(f"running_{name[1:3]}", value.kind, running, reads(parent, group, order, value)),
    ]
    table = model(name, columns, f"FROM {parent.name} AS a", (parent,), unique=parent.unique, steady=False)
    table.edits.append(Edit(table.query.replace(over, f"{over[:-1]} DESC)", 1), {columns[-2].name}))
    return table


def union(rng, name, parent, other):
    distinct = rng.random() < 0.25
    columns, seconds = [], []
    for column in some(rng, parent):
        if other.of(column.kind) and not (distinct and column.kind == "float"):
            second = rng.choice(other.of(column.kind))
            columns.append(replace(column, reads=column.reads | reads(other, second)))
            seconds.append(f"b.{second.name}")
    operator = "UNION" if distinct else "UNION ALL"
    body = f"FROM {parent.name} AS a\n{operator}\nSELECT {', '.join(seconds)} FROM {other.name} AS b"
    keys = frozenset().union(*(column.reads for column in columns if distinct))
    mistakes = [(body, f"{body} WHERE {seconds[0]} IS NULL")]
    table = model(
        name, columns, body, (parent, other), keys, mistakes=mistakes, size=parent.size + other.size
    )
    if distinct:
        table.edits = [Edit(edit.query, table.everything) for edit in table.edits]
    return table


def with_day(rng, parent):
    columns = [column for column in some(rng, parent) if column.name not in ("day", parent.unique)]
    return [*(carried(parent, c) for c in parent.columns if c.name in ("day", parent.unique)), *columns]


def incremental(rng, name, parent, _):
    """It appends new days, or merges the last two by key, or replaces the totals of the last one."""
    (day,) = parent.of("date")
    how = rng.choice(["append", "totals", *["merge"] * bool(parent.unique)])
    columns, body = [*with_day(rng, parent), derived(rng, name, parent)], f"FROM {parent.name} AS a {NEWER}"
    if how == "totals":
        summed = rng.choice(parent.of("int", "float"))
        columns = [
            carried(parent, day),
            Column(f"n_{name[1:3]}", "int", "count(*)"),
            Column(f"sum_{name[1:3]}", summed.kind, total(summed, f"a.{summed.name}"), reads(parent, summed)),
        ]
        body += "\nGROUP BY a.day"
    key = {"append": None, "merge": parent.unique, "totals": "day"}[how]
    mistakes = [
        (f"FROM {parent.name} ", f"FROM (SELECT * FROM {parent.name} WHERE {parent.of('ref')[0].name} > 5) ")
    ]
    table = model(name, columns, body, (parent,), reads(parent, day), mistakes=mistakes, unique=key)
    test = {"append": "a.day", "merge": "a.day + 2", "totals": "a.day + 1"}[how]
    table.newer = f"WHERE {test} > (SELECT coalesce(max(day), DATE '2000-01-01') FROM {{this}})"
    return table


def tied(table):
    table.tied, table.steady = True, False
    return table


def tied_rows(rng, name, parent, _):
    """One row of each group, or the first rows of all, by an order that has ties."""
    group, order = rng.choice(parent.of("ref")), rng.choice(parent.of("int"))
    by = f"ORDER BY a.{order.name} % 3"
    ending = rng.choice(
        [f"QUALIFY row_number() OVER (PARTITION BY a.{group.name} {by}) = 1", f"{by} LIMIT 15"]
    )
    body, keys = f"FROM {parent.name} AS a\n{ending}", reads(parent, group, order)
    return tied(
        model(name, some(rng, parent), body, (parent,), keys, mistakes=[(by, f"{by} DESC")], size=REFS)
    )


def tied_cells(rng, name, parent, _):
    """Rows numbered by an order that has ties, or aggregates with no order."""
    group, value = rng.choice(parent.of("ref")), rng.choice(parent.of("int"))
    body, read = f"FROM {parent.name} AS a", reads(parent, group, value)
    if rng.random() < 0.4:
        number = f"row_number() OVER (PARTITION BY a.{group.name} ORDER BY a.{value.name} % 3)"
        columns = [*some(rng, parent), Column(f"place_{name[1:3]}", "int", number, read)]
        return tied(model(name, columns, body, (parent,), unique=parent.unique))
    columns = [
        carried(parent, group),
        Column(f"n_{name[1:3]}", "int", "count(*)"),
        Column(f"any_{name[1:3]}", "int", f"any_value(a.{value.name})", read),
        Column(f"all_{name[1:3]}", "text", f"string_agg(a.{value.name}::TEXT, ',')", read),
    ]
    body += f"\nGROUP BY a.{group.name}"
    mistakes = [(body, f"{body}\nHAVING count(*) > 4")]
    return tied(
        model(
            name,
            columns,
            body,
            (parent,),
            reads(parent, group),
            mistakes=mistakes,
            size=REFS,
            unique=group.name,
        )
    )


def clock_cells(rng, name, parent, _):
    """The time of the build, and the age of each row."""
    columns = [
        *some(rng, parent),
        Column(f"built_{name[1:3]}", "time", "now()"),
        Column(f"age_{name[1:3]}", "int", "current_date - a.day", reads(parent, *parent.of("date"))),
    ]
    return model(name, columns, f"FROM {parent.name} AS a", (parent,), unique=parent.unique, steady=False)


def clock_rows(rng, name, parent, _):
    """The rows of the last few days."""
    since = rng.choice(["current_date - 5", "now() - INTERVAL 5 DAY"])
    body, keys = f"FROM {parent.name} AS a\nWHERE a.day >= {since}", reads(parent, *parent.of("date"))
    mistakes = [(since, since.replace("5", days)) for days in "28"]
    return model(
        name,
        with_day(rng, parent),
        body,
        (parent,),
        keys,
        mistakes=mistakes,
        unique=parent.unique,
        steady=False,
    )


def dated(table):
    return bool(table.of("date"))


PLAIN = [project, filtered, inner_join, left_join, aggregate, window, union]
SPECIAL = [incremental, incremental, tied_rows, tied_cells, clock_cells, clock_rows]
NEEDS = {
    incremental: lambda table: dated(table) and table.steady,
    clock_cells: dated,
    clock_rows: dated,
}
