"""Name types and columns as fingerprints spell them, find a column by name, and rewrite nested types."""

import difflib
import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.errors import InvalidTypeError, NotFoundError
from pipewhy_arrow.schema.text import listing

_T: Final = pa.lib
TEXT_IDS: Final = frozenset({_T.Type_STRING, _T.Type_LARGE_STRING, _T.Type_STRING_VIEW})
BINARY_IDS: Final = frozenset(
    {_T.Type_BINARY, _T.Type_LARGE_BINARY, _T.Type_BINARY_VIEW, _T.Type_FIXED_SIZE_BINARY}
)
LIST_IDS: Final = frozenset(
    {_T.Type_LIST, _T.Type_LARGE_LIST, _T.Type_FIXED_SIZE_LIST, _T.Type_LIST_VIEW, _T.Type_LARGE_LIST_VIEW}
)

_PLAIN_NAMES: Final[dict[int, str]] = {
    _T.Type_NA: "null",
    _T.Type_BOOL: "bool",
    _T.Type_DATE32: "date[day]",
    _T.Type_DATE64: "date[ms]",
    # pyarrow has names for these two only from version 27, so they go by Arrow's own type IDs.
    21: "interval[month]",
    22: "interval[day_time]",
    _T.Type_INTERVAL_MONTH_DAY_NANO: "interval[month_day_nano]",
    **dict.fromkeys(TEXT_IDS, "text"),
    **dict.fromkeys(BINARY_IDS, "binary"),
}


def value_type(t: pa.DataType) -> pa.DataType:
    """The type under any dictionary, run-end and extension wrappers."""
    if isinstance(t, pa.BaseExtensionType):
        return value_type(t.storage_type)
    if pa.types.is_dictionary(t) or pa.types.is_run_end_encoded(t):
        return value_type(t.value_type)
    return t


def canonical_type(t: pa.DataType) -> str:
    """Name a type without its layout. The text is stored and hashed, so it never changes.

    >>> canonical_type(pa.large_list(pa.dictionary(pa.int8(), pa.string())))
    'list<text>'
    >>> canonical_type(pa.struct({"b": pa.uint8(), "a": pa.decimal128(9, 2)}))
    'struct<"a": decimal[scale=2], "b": integer>'
    """
    t = value_type(t)
    if t.id in _PLAIN_NAMES:
        return _PLAIN_NAMES[t.id]
    if pa.types.is_integer(t):
        return "integer"
    if pa.types.is_floating(t):
        return "float"
    if pa.types.is_decimal(t):
        return f"decimal[scale={t.scale}]"
    if pa.types.is_timestamp(t):
        return f"timestamp[{t.unit}, {_quoted(t.tz)}]" if t.tz else f"timestamp[{t.unit}]"
    if pa.types.is_time(t):
        return f"time[{t.unit}]"
    if pa.types.is_duration(t):
        return f"duration[{t.unit}]"
    if t.id in LIST_IDS:
        return f"list<{canonical_type(t.value_type)}>"
    if pa.types.is_map(t):
        return f"map<{canonical_type(t.key_type)}, {canonical_type(t.item_type)}>"
    if pa.types.is_struct(t) or pa.types.is_union(t):
        fields = sorted(zip(field_names(t), (canonical_type(field.type) for field in t), strict=True))
        listed = ", ".join(f"{_quoted(name)}: {text}" for name, text in fields)
        return f"struct<{listed}>" if pa.types.is_struct(t) else f"union<{listed}>"
    raise InvalidTypeError(f"The Arrow type {t} has no fingerprint.", "Cast the column, or ignore it.")


def field_names(t: pa.DataType) -> list[str]:
    """The unique names of a struct's or a union's fields."""
    return unique_names(field.name for field in t)


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name, skipping any number that another column really has.

    >>> unique_names(["a", "a", "a#2", "a"])
    ['a', 'a#3', 'a#2', 'a#4']
    """
    given = list(names)
    taken = set(given)
    last_number: dict[str, int] = {}
    unique = []
    for name in given:
        number = last_number.get(name, 0) + 1
        while number > 1 and f"{name}#{number}" in taken:
            number += 1
        last_number[name] = number
        unique.append(name if number == 1 else f"{name}#{number}")
    return unique


def matching_columns(names: Sequence[str], wanted: str) -> list[str]:
    """The column called ``wanted`` or, if there is none, all that differ from it only by case."""
    if wanted in names:
        return [wanted]
    return [name for name in names if name.casefold() == wanted.casefold()]


def find_column(names: Sequence[str], wanted: str) -> str:
    """Spell ``wanted`` as ``names`` does: an exact match, else the only caseless one.

    Raises ``NotFoundError``, with the candidates, if there is none or more than one.

    >>> find_column(["ID", "amount"], "id")
    'ID'
    """
    matches = matching_columns(names, wanted)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise NotFoundError(
            f"The column {wanted!r} could be any of {_listed(matches)}.", "Write it in its exact case."
        )
    if nearest := difflib.get_close_matches(wanted, names):
        hint = f"Did you mean {' or '.join(map(repr, nearest))}?"
    else:
        hint = f"The columns are {_listed(names)}." if names else "The table has no columns."
    raise NotFoundError(f"There is no column {wanted!r}.", hint)


def text_digest(*texts: str) -> int:
    """Digest a sequence of texts to 64 bits.

    SHA-256 takes each text as its UTF-8 length, in 8 bytes, and then its UTF-8 bytes. The result is
    the first 8 bytes of the digest. Both numbers are little-endian.

    >>> text_digest("a", "bc") == text_digest("ab", "c")
    False
    """
    digest = hashlib.sha256()
    for text in texts:
        # A file name that is not valid Unicode reaches Python with lone surrogates.
        data = text.encode("utf-8", "surrogatepass")
        digest.update(len(data).to_bytes(8, "little") + data)
    return int.from_bytes(digest.digest()[:8], "little")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _listed(names: Sequence[str]) -> str:
    return listing([*map(repr, names)], 12)


def replace_leaves(kind: pa.DataType, replace: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """``kind`` with ``replace`` applied to all that is not a struct, a map or a list.

    >>> str(replace_leaves(pa.list_(pa.int8()), lambda leaf: pa.bool_()))
    'list<item: bool>'
    """

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(replace_leaves(field.type, replace))

    if pa.types.is_struct(kind):
        return pa.struct([inner(field) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field), kind.keys_sorted)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(inner(kind.value_field), kind.list_size)
    if pa.types.is_list(kind):
        return pa.list_(inner(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(inner(kind.value_field))
    return replace(kind)
