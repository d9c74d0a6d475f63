"""Seeded changes to a real input, most of which keep enough of its form to get past the first check."""

import copy
import re

import pyarrow as pa

TEXTS = [
    *(
        "",
        " ",
        ".",
        "..",
        "a.b.c.d.e",
        "*",
        "[",
        "/",
        "~nobody/x",
        "\0",
        "a\nb",
        "é\u202e\U0001f600",
        "\ud800",
        "x" * 300,
    ),
    *(
        "'",
        '"',
        "${",
        "${UNSET}",
        "{{",
        "{{ x }}",
        "{% if",
        "%s",
        "\\",
        "file://[",
        "a://b:c@",
        "-1",
        "1e999",
    ),
    *(
        "9" * 30,
        "٣",
        "²",
        "NaN",
        "0001-01-01T00:00:00+14:00",
        "9999-12-31T23:59:59-14:00",
        "99999999999y",
        "{}",
    ),
]
NUMBERS = [0, 1, -1, 2, 255, 2**31, 2**63 - 1, 2**63, 2**64 - 1, 10**30, -(2**63), 0.5, 1e308, float("nan")]
_TOKEN = re.compile(r"""\s*(?:"[^"\n]*"|'[^'\n]*'|\w+|\S)|\s+""")


def tree(rng, root):
    """Decoded JSON, TOML or YAML, with a few values replaced, dropped, renamed or taken from elsewhere."""
    root = copy.deepcopy(root)
    for _ in range(rng.choice((1, 1, 2, 4))):
        if not (places := list(_places(root))):
            break
        (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
        value, roll = holder[key], rng.random()
        if roll < 0.12:
            del holder[key]
        elif roll < 0.2 and isinstance(holder, dict):
            holder[rng.choice([*TEXTS, str(other_key)])] = holder.pop(key)
        elif roll < 0.35:
            namesakes = [found[name] for found, name in places if name == key]
            holder[key] = copy.deepcopy(rng.choice([other[other_key], rng.choice(namesakes)]))
        elif roll < 0.75 and isinstance(value, str):
            holder[key] = text(rng, value) if rng.random() < 0.5 else rng.choice(TEXTS)
        elif roll < 0.75 and isinstance(value, int | float):
            holder[key] = rng.choice(NUMBERS)
        else:
            doubled = [value, copy.deepcopy(value)]
            holder[key] = rng.choice([None, True, [], {}, doubled, {"a": value}, rng.choice(NUMBERS), "a"])
    return root


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def text(rng, original, donor=""):
    """A few runs of tokens dropped, repeated, replaced or spliced in from it or from the donor."""
    tokens = _TOKEN.findall(original) or [""]
    pool = tokens + _TOKEN.findall(donor)
    for _ in range(rng.choice((1, 1, 2, 3))):
        at, start = rng.randrange(len(tokens) + 1), rng.randrange(len(pool))
        end, borrowed = at + rng.choice((0, 1, 1, 1, 2, 5)), pool[start : start + rng.choice((1, 1, 3, 8))]
        tokens[at:end] = rng.choice([[], tokens[at:end] * 2, borrowed, borrowed, [rng.choice(TEXTS)]])
    return "".join(tokens)


def damaged(rng, data):
    """Bytes that are cut short, or have a few changed."""
    if not data or rng.random() < 0.2:
        return data[: rng.randrange(len(data) + 1)]
    changed = bytearray(data)
    for _ in range(rng.choice((1, 2, 8))):
        changed[rng.randrange(len(data))] = rng.choice((0, 1, 127, 255, rng.randrange(256)))
    return bytes(changed)


def table(rng, batch):
    """Other rows, another cell or other metadata; seldom other columns."""
    roll, count = rng.random(), batch.num_rows
    if roll < 0.15 and count:
        rows = [rng.randrange(count) for _ in range(rng.choice((0, 1, count, count + 1)))]
        kept = [at for at in range(count) if at != rows[0]] if rows else []
        return batch.take(pa.array(rng.choice([rows, kept, [*range(count), *rows[:1]]]), pa.int64()))
    at = rng.randrange(batch.num_columns)
    field = batch.schema.field(at)
    if roll < 0.2 or not count:
        other = batch[rng.randrange(batch.num_columns)]
        return rng.choice([batch.remove_column(at), batch.set_column(at, field.name, other)])
    stored = pa.int64() if pa.types.is_timestamp(field.type) else field.type
    for _ in range(20):
        try:
            cells = batch[at].cast(stored).to_pylist()
            if rng.random() < 0.3:
                cells[rng.randrange(count)] = rng.choice([None, *cells])
            else:
                cells = tree(rng, cells)
            return batch.set_column(at, field, pa.array(cells, stored).cast(field.type))
        except (pa.ArrowException, ValueError, TypeError, OverflowError):
            continue  # The column's type has no such value.
    return batch
