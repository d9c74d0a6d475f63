"""fixtures/fingerprints/README.md in plain Python. It shares no code with the product, and uses no Arrow.

Types and values are written as in fixtures/fingerprints/README.md.
"""

import hashlib
import json
import math
import struct

WORD = 2**64


def mix(x):
    x ^= x >> 32
    for shift in (29, 32, 29):
        x = x * 0xBEA225F9EB34556D % WORD
        x ^= x >> shift
    return x


def digest(*texts):
    framed = b"".join(struct.pack("<Q", len(text.encode())) + text.encode() for text in texts)
    return struct.unpack_from("<Q", hashlib.sha256(framed).digest())[0]


NULL = digest("null")


def seed(name):
    return digest("type", name)


def name_weight(name):
    return digest("name", name) | 1


def weight(position):
    return mix((position + 1) * 0x9E3779B97F4A7C15 % WORD) | 1


def weighted(items, first=0):
    return sum(item * weight(position) for position, item in enumerate(items, first)) % WORD


def sequence(name, items, length):
    return mix((weighted(items) + length * 0xD1B54A32D192ED03) % WORD ^ seed(name))


def mixed_words(data):
    return [mix(int.from_bytes(data[at : at + 8], "little")) for at in range(0, len(data), 8)]


def string(name, data):
    return sequence(name, mixed_words(data), len(data))


def number(name, n):
    if -(2**63) <= n < 2**63:
        return mix(n % WORD ^ seed(name))
    return string(name, n.to_bytes(32, "little", signed=True))


def record(cells):
    return mix((seed("struct") + sum(hashed * name_weight(name) for name, hashed in cells.items())) % WORD)


def cell(kind, value, leaf=None):
    """``leaf`` hashes the values that hold no others, for another profile."""
    if value is None:
        return NULL
    match kind:
        case {"list": item}:
            return sequence("list", [cell(item, each, leaf) for each in value], len(value))
        case {"map": [key, item]}:
            entries = [record({"key": cell(key, k, leaf), "value": cell(item, v, leaf)}) for k, v in value]
            return sequence("map", entries, len(value))
        case {"struct": fields}:
            return record({name: cell(field, value[name], leaf) for name, field in fields.items()})
        case {"union": members}:
            name, inner = value
            hashed = cell(members[name], inner, leaf)
            return NULL if hashed == NULL else mix(hashed * name_weight(name) % WORD ^ seed("union"))
        case _ if leaf:
            return leaf(kind, value)
        case "text":
            return string(kind, value.encode())
        case "binary":
            return string(kind, bytes.fromhex(value))
        case "float":
            (bits,) = struct.unpack("<q", struct.pack("<d", float(value)))
            return number(kind, 0x7FF8000000000000 if math.isnan(float(value)) else bits)
        case "interval[day_time]":
            return number(kind, *struct.unpack("<q", struct.pack("<ii", *value)))
        case "interval[month_day_nano]":
            return string(kind, struct.pack("<iiq", *value))
    return number(kind, int(value))


def type_name(kind):
    match kind:
        case {"list": item}:
            return f"list<{type_name(item)}>"
        case {"map": [key, item]}:
            return f"map<{type_name(key)}, {type_name(item)}>"
        case {"struct": fields} | {"union": fields}:
            listed = (
                f"{json.dumps(name, ensure_ascii=False)}: {type_name(fields[name])}"
                for name in sorted(fields)
            )
            return f"{next(iter(kind))}<{', '.join(listed)}>"
    return kind


def table(kinds, rows, key=(), first_position=0, leaf=None):
    """Every sum of a table whose rows are dicts."""
    cells = [{name: cell(kind, row[name], leaf) for name, kind in kinds.items()} for row in rows]
    keys = [sequence("list", [row[name] for name in sorted(key)], len(key)) | 1 for row in cells]
    hashes = [record(row) for row in cells]
    columns = {}
    for name in kinds:
        column = [row[name] for row in cells]
        columns[name] = {
            "plain": sum(column) % WORD,
            "ordered": weighted(column, first_position),
            "keyed": sum(c * k for c, k in zip(column, keys, strict=True)) % WORD if key else None,
        }
    return {
        "count": len(rows),
        "plain": sum(hashes) % WORD,
        "ordered": weighted(hashes, first_position),
        "columns": columns,
    }


def partitions(kinds, rows, label_of):
    """The count, plain sum and ordered sum of the rows under each label."""
    found = {}
    for position, row in enumerate(rows):
        hashed = cell({"struct": kinds}, row)
        count, plain, ordered = found.get(label_of(row), (0, 0, 0))
        found[label_of(row)] = (
            count + 1,
            (plain + hashed) % WORD,
            (ordered + hashed * weight(position)) % WORD,
        )
    return found
