"""Statements as a person writes them: ends by name, and every element as text."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import cache, partial
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.ledger.identity.lookup import Identities
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.log import Draft, masked
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.ledger.shared_rows import Columns, number
from pipewhy_arrow.ledger.statement_rules import ELEMENTS, Refusals
from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, TIME, U64, Column
from pipewhy_arrow.schema.errors import InvalidInputError, RuleError
from pipewhy_arrow.schema.ledger_codes import Known
from pipewhy_arrow.schema.secrets import mask_name, mask_text
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.schema.times import as_microseconds

ENDS: Final = ("source", "target")
FIELDS: Final = (*(f"{end}{part}" for end in ENDS for part in ("", "_column", "_namespace")), *ELEMENTS)

_YES_OR_NO: Final = {"TRUE": Known.YES, "FALSE": Known.NO, "1": Known.YES, "0": Known.NO}


def fields_of(names: Iterable[str], where: str) -> list[str]:
    """The field that each name means, whatever its case. Raises for one that is unknown or repeated."""
    fields: list[str] = []
    for name in names:
        field = "_".join(name.lower().replace("-", " ").split())
        if field not in FIELDS:
            nearest = get_close_matches(field, FIELDS, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else f"The fields are {', '.join(FIELDS)}."
            raise InvalidInputError(f"{where} has {name!r}, which is no field of an assertion.", hint)
        if field in fields:
            raise InvalidInputError(f"{where} has {field} twice.", "Keep one.")
        fields.append(field)
    return fields


def as_text(values: pa.Array, field: str) -> pa.Array:
    """Trimmed text, null where blank. A field that takes several values may be a list instead."""
    is_list = pa.types.is_list(values.type) or pa.types.is_large_list(values.type)
    try:
        if is_list and field in ELEMENTS and ELEMENTS[field].type == TEXTS:
            return values.cast(TEXTS)
        if pa.types.is_timestamp(values.type) and values.type.tz:
            values = values.cast(TIME, safe=False)
        text = pc.utf8_trim_whitespace(values.cast(TEXT))
    except pa.ArrowException as error:
        raise InvalidInputError(f"{field} has the type {values.type}.", "Give it as text.") from error
    return pc.if_else(pc.equal(text, ""), None, text)


def typed(written: Columns, refusals: Refusals) -> dict[str, pa.Array]:
    """The elements, in the types of a statement. Each distinct time or number is parsed once."""
    columns = {}
    for name, values in written.items():
        if column := ELEMENTS.get(name):
            if column.type == TEXTS:
                lists = _several(column, values)
                values = pa.ListArray.from_arrays(lists.offsets, masked(lists.values, mask_text))
            elif column.type != TEXT or column.codes:
                values = _each_distinct(values, partial(_value, column), column.type, refusals)
            else:
                values = masked(values, mask_text)
            columns[name] = values
    return columns


def resolve_ends(
    draft: Draft, written: Columns, refusals: Refusals, at_ns: int
) -> tuple[dict[str, pa.Array], list[str]]:
    """The IDs and asserted names of the ends that are given, and the names that no scan has seen.

    ``a.b`` is a dataset if one is called so, and else the column ``b`` if a dataset is called ``a``.
    """
    reference_of = cache(partial(_reference, Identities(draft)))
    ends = [end for end in ENDS if end in written]
    count = len(refusals.refused)
    distinct: list[Reference] = []
    places = {}
    for end in ends:
        parts = [written.get(end + part, pa.nulls(count, TEXT)) for part in ("", "_column", "_namespace")]
        parts = [draft.eraser.array(masked(part, mask_name)) for part in parts]
        numbers, first = number(parts, count)
        found = np.full(len(first), -1, np.int64)
        for at, names in enumerate(zip(*(part.take(first).to_pylist() for part in parts), strict=True)):
            try:
                distinct.append(reference_of(end, *names))
                found[at] = len(distinct) - 1
            except RuleError as error:
                refusals.add_error(numbers == at, error)
        places[end] = pa.array(found, mask=found < 0).take(numbers)

    resolved = resolve_references(draft, distinct, at_ns)
    columns = {}
    for end in ends:
        columns[f"{end}_id"] = pa.array([found.artifact_id for found in resolved], U64).take(places[end])
        for part in ("namespace", "name", "column"):
            columns[f"{end}_{part}"] = pa.array([getattr(ref, part) for ref in distinct], TEXT).take(
                places[end]
            )
    unknown = (ref for ref, found in zip(distinct, resolved, strict=True) if not found.known)
    return columns, sorted({".".join(filter(None, (ref.name, ref.column))) for ref in unknown})


def unregistered(producers: pa.Array, registered: Mapping[str, str], refusals: Refusals) -> None:
    """Refuse the statements of a producer that the ledger does not know."""
    for name in set(pc.unique(producers).drop_null().to_pylist()) - registered.keys():
        reason = f"{name!r} is not a registered producer. Use `pipewhy lineage declare producer`."
        refusals.add(pc.equal(producers, name), "producer", reason)


def _reference(
    known: Identities, end: str, name: str | None, column: str | None, namespace: str | None
) -> Reference:
    if name is None:
        raise RuleError("cardinality", f"The {end} is missing.", "Name a dataset, or dataset.column.")
    if namespace is not None:
        return Reference(name, namespace=namespace, column=column)
    dots = [] if column else [at for at, sign in enumerate(name) if sign == "." and name[at + 1 :].strip()]
    for table, own in [(name, column), *((name[:at], name[at + 1 :]) for at in reversed(dots))]:
        match = known.by_name(table)
        if match.candidates:
            names = listing(sorted(map(known.nodes.name, match.candidates)))
            raise RuleError("identity", f"{table!r} could be any of {names}.", "Give more of the name.")
        if match.artifact_id is not None:
            return Reference(table, column=own)
    return Reference(name, column=column)


def _several(column: Column, values: pa.Array) -> pa.Array:
    lists = values if values.type == TEXTS else pc.split_pattern(values, ";")
    items = pc.utf8_trim_whitespace(lists.flatten())
    kept = pc.not_equal(items, "").fill_null(False)
    sizes = np.bincount(pc.list_parent_indices(lists).filter(kept).to_numpy(), minlength=len(lists))
    items = pc.utf8_upper(items) if column.codes else items
    return pa.ListArray.from_arrays(pa.array(np.append(0, np.cumsum(sizes)), pa.int32()), items.filter(kept))


def _each_distinct(
    values: pa.Array, parse: Callable[[str], Any], kind: pa.DataType, refusals: Refusals
) -> pa.Array:
    encoded = values.dictionary_encode()
    parsed, errors = [], {}
    for at, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            parsed.append(parse(text))
        except RuleError as error:
            parsed.append(None)
            errors[at] = error
    for at, failure in errors.items():
        refusals.add_error(pc.equal(encoded.indices, at), failure)
    return pa.array(parsed, kind).take(encoded.indices)


def _value(column: Column, text: str) -> Any:
    if column.type == TIME:
        return as_microseconds(column.name, text)
    if column.type == I64:
        if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) < 2**63):
            raise RuleError("typing", f"{column.name} is {text!r}.", "Give a whole number from 0.")
        return int(text)
    code = "_".join(text.upper().replace("-", " ").split())
    return _YES_OR_NO.get(code, code) if column.codes is Known else code
