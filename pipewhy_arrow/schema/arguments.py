"""Checks on what a caller hands to the library. Each names the argument or the row at fault."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum, StrEnum
from typing import Any, Final, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError, RuleError
from pipewhy_arrow.schema.metadata import check_version
from pipewhy_arrow.schema.result import read_only

IdsLike: TypeAlias = npt.NDArray[np.integer[Any]] | pa.Array | Iterable[int]
TableLike: TypeAlias = Any
"""A dict of columns, a pyarrow Table or RecordBatch, or anything with ``__arrow_c_stream__``."""

_Code = TypeVar("_Code", bound=Enum)
_Word = TypeVar("_Word", bound=StrEnum)
_ID_RANGE: Final = "An ID is from 0 to 2^64 - 2."


def require_type(name: str, value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise InvalidTypeError(f"{name} must be of type {expected.__name__}, not {type(value).__name__}.")


def require_text(name: str, value: str) -> None:
    require_type(name, value, str)
    if not value.strip():
        raise InvalidInputError(f"{name} is empty.", "Give it some text.")
    if _escaped(value) != value:
        raise InvalidInputError(f"{name} is {value!a}, which is not valid Unicode.", "Decode it as UTF-8.")


def as_tuple(name: str, values: Iterable[Any]) -> tuple[Any, ...]:
    """Text is refused, because it would be taken for a list of its characters."""
    scalar = not isinstance(values, Iterable) or (isinstance(values, np.ndarray) and values.ndim == 0)
    if scalar or isinstance(values, str | bytes | bytearray):
        raise InvalidTypeError(f"{name} must be a sequence, not {type(values).__name__}.", "Wrap it in [].")
    return tuple(values)


def as_texts(name: str, values: Iterable[str]) -> tuple[str, ...]:
    """Messages for people. One may quote a file name that is not valid Unicode, which gets escaped."""
    texts = tuple(_escaped(text) if isinstance(text, str) else text for text in as_tuple(name, values))
    for row, text in enumerate(texts):
        require_text(f"{name}[{row}]", text)
    return texts


def as_code(name: str, value: object, codes: type[_Code]) -> _Code:
    """The member of ``codes`` with this value. ``True`` and ``1.0`` do not pass for 1."""
    hint = f"Use one of {', '.join(f'{codes.__name__}.{code.name}' for code in codes)}."
    foreign = isinstance(value, Enum) and not isinstance(value, codes)
    if foreign or not (isinstance(value, str) or _is_integer(value)):
        raise InvalidTypeError(f"{name} is {value!r}, which is no {codes.__name__}.", hint)
    try:
        return codes(value)
    except ValueError:
        raise InvalidInputError(f"{name} is {value!r}, which is no {codes.__name__}.", hint) from None


def as_id(name: str, value: int) -> int:
    if isinstance(value, pa.Scalar) and pa.types.is_integer(value.type):
        value = value.as_py()
    if not _is_integer(value):
        raise InvalidTypeError(f"{name} must be an integer ID, not {type(value).__name__}.")
    if not 0 <= int(value) < NULL_ID:
        # Python refuses to print an integer of thousands of digits.
        shown = value if int(value).bit_length() <= 128 else "far out of range"
        raise InvalidInputError(f"{name} is {shown}.", _ID_RANGE)
    return int(value)


def as_ids(name: str, values: IdsLike) -> npt.NDArray[np.uint64]:
    """A read-only array of IDs. A contiguous uint64 array, numpy or Arrow, is not copied."""
    values = _fitted(name, values, 64)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if values.type != pa.uint64():
            raise InvalidTypeError(f"{name} has the type {values.type}.", "Cast it to uint64.")
        if values.null_count:
            row = values.is_null().index(True).as_py()
            raise InvalidInputError(f"{name} is null in row {row}.", "Drop the nulls.")
        ids = values.to_numpy()
    elif isinstance(values, np.ndarray):
        if values.dtype != np.uint64:
            raise InvalidTypeError(f"{name} has the dtype {values.dtype}.", "Cast it to uint64.")
        if values.ndim != 1:
            raise InvalidInputError(f"{name} has {values.ndim} dimensions.", "Pass a flat array.")
        if np.ma.is_masked(values):
            row = np.ma.getmaskarray(values).argmax()
            raise InvalidInputError(f"{name} is null in row {row}.", "Drop the masked values.")
        ids = np.require(np.asarray(values), requirements=["C", "A"])
    else:
        items = enumerate(as_tuple(name, values))
        ids = np.array([as_id(f"{name}[{row}]", item) for row, item in items], np.uint64)
    refuse_null_id(name, ids)
    return read_only(ids)


def refuse_null_id(name: str, ids: npt.NDArray[np.uint64]) -> None:
    if len(ids) and ids.max() == NULL_ID:
        raise InvalidInputError(f"{name} is NULL_ID in row {ids.argmax()}.", _ID_RANGE)


def sorted_unique(name: str, ids: npt.NDArray[np.uint64]) -> npt.NDArray[np.uint64]:
    """``ids`` in ascending order, copied only if they were not. An ID that repeats is an error."""
    if (ids[1:] > ids[:-1]).all():
        return ids
    ordered = np.sort(ids)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeats):
        first, second = np.flatnonzero(ids == repeats[0])[:2]
        raise InvalidInputError(
            f"{name} has the duplicate ID {repeats[0]}, in rows {first} and {second}.", "List each ID once."
        )
    return ordered


def _escaped(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def named_code(name: str, written: str, codes: type[_Word]) -> _Word:
    """A code as a flag spells it: in any case, and with hyphens."""
    try:
        return codes(str(written).upper().replace("-", "_"))
    except ValueError:
        known = ", ".join(code.lower().replace("_", "-") for code in codes)
        raise RuleError("vocabulary", f"{name} cannot be {written!r}.", f"It can be {known}.") from None


def as_uint64(name: str, value: object, least: int = 0, bits: int = 64) -> int:
    """``value`` as a Python integer from ``least`` to 2^bits - 1. ``True`` and ``1.0`` do not pass for 1."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InvalidTypeError(f"{name} must be an integer, not {type(value).__name__}.")
    if not least <= int(value) < 2**bits:
        raise InvalidInputError(f"{name} is out of range.", f"Use {least} to 2^{bits} - 1.")
    return int(value)


def as_flat(name: str, values: Any, bits: int = 64) -> npt.NDArray[Any]:
    """A read-only array. One that is contiguous and of the right type, numpy or Arrow, is not copied."""
    dtype = np.dtype(f"uint{bits}")
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if values.type != pa.from_numpy_dtype(dtype):
            raise InvalidTypeError(f"{name} has the type {values.type}.", f"Cast it to {dtype}.")
        if values.null_count:
            raise InvalidInputError(f"{name} is null in row {values.is_null().index(True).as_py()}.")
        return read_only(values.to_numpy())
    if isinstance(values, bytes | bytearray | memoryview):
        values = np.asarray(memoryview(values))
    if not isinstance(values, np.ndarray):
        items = enumerate(as_tuple(name, values))
        values = np.array([as_uint64(f"{name}[{row}]", item, bits=bits) for row, item in items], dtype)
    if values.dtype != dtype:
        raise InvalidTypeError(f"{name} has the dtype {values.dtype}.", f"Cast it to {dtype}.")
    if values.ndim != 1:
        raise InvalidInputError(f"{name} has {values.ndim} dimensions.", "Pass a flat array.")
    if np.ma.is_masked(values):
        raise InvalidInputError(f"{name} is null in row {np.ma.getmaskarray(values).argmax()}.")
    return read_only(np.require(np.asarray(values), requirements=["C", "A"]))


def require_names(name: str, found: Mapping[str, Any], names: Collection[str]) -> None:
    """Refuse a mapping that has any other keys than exactly ``names``."""
    require_type(name, found, Mapping)
    hint = f"It needs exactly {list(names)}."
    if missing := [each for each in names if each not in found]:
        raise InvalidInputError(f"{name} lacks {missing}.", hint)
    if unknown := [each for each in found if each not in names]:
        raise InvalidInputError(f"{name} has the unknown fields {unknown}.", hint)


def flat_columns(prefix: str, arrays: Mapping[str, Any]) -> dict[str, npt.NDArray[np.uint64]]:
    """uint64 columns of one length. An error calls a column by ``prefix`` and its name."""
    columns = {name: as_flat(prefix + name, values) for name, values in arrays.items()}
    first = next(iter(columns))
    for name, values in columns.items():
        if len(values) != len(columns[first]):
            raise InvalidInputError(
                f"{prefix}{name} has {len(values)} rows, but {prefix}{first} has {len(columns[first])}.",
                "Pass columns of one length.",
            )
    return columns


def as_batch(name: str, data: object) -> pa.RecordBatch:
    """Any Arrow table as one batch, with its metadata. A stream is read to its end."""
    if isinstance(data, pa.RecordBatch):
        return data
    try:
        table = pa.RecordBatchReader.from_stream(data).read_all()
    except (TypeError, pa.ArrowException) as error:
        raise InvalidTypeError(
            f"{name} is of type {type(data).__name__}, and cannot be read as an Arrow table: {error}",
            "Pass a pyarrow Table or RecordBatch, or a table that has __arrow_c_stream__.",
        ) from error
    # pandas exports an index that is not a plain range as a column.
    return one_batch(
        table.drop_columns([each for each in table.schema.names if each.startswith("__index_level_")])
    )


def one_batch(table: pa.Table) -> pa.RecordBatch:
    """All of a table's rows, with its metadata. A column that is in one piece is not copied."""
    arrays = [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]
    return pa.RecordBatch.from_arrays(arrays, schema=table.schema)


def as_integer_table(spec: TableSpec, data: TableLike, optional: str) -> pa.RecordBatch:
    """A valid batch of a table of unsigned integers, from columns of any integer types that fit.

    In the ``optional`` column, a null stands for NULL_ID. What already has its type is not copied.
    """
    if not isinstance(data, Mapping):
        batch = as_batch(spec.kind, data)
        repeats = len(set(batch.schema.names)) < batch.num_columns
        if repeats or (batch.schema.equals(spec.schema) and not batch[optional].null_count):
            spec.validate(batch)
            return batch
        check_version(batch.schema)
        data = dict(zip(batch.schema.names, batch.columns, strict=True))
    require_names(spec.kind, data, spec.schema.names)
    arrays: list[pa.Array] = []
    for field in spec.schema:
        name, bits = f"{spec.kind}.{field.name}", field.type.bit_width
        values = _fitted(name, data[field.name], bits)
        values = _none_as_null_id(name, values) if field.name == optional else values
        arrays.append(pa.array(as_flat(name, values, bits)))
        if len(arrays[-1]) != len(arrays[0]):
            raise InvalidInputError(
                f"{name} has {len(arrays[-1])} rows, but {spec.columns[0].name} has {len(arrays[0])}.",
                "Pass columns of one length.",
            )
    batch = pa.RecordBatch.from_arrays(arrays, schema=spec.schema)
    spec.validate(batch)
    return batch


def _none_as_null_id(name: str, values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.fill_null(NULL_ID) if values.type == pa.uint64() and values.null_count else values
    if isinstance(values, np.ndarray):
        return values
    return [NULL_ID if item is None else item for item in as_tuple(name, values)]


def _fitted(name: str, values: Any, bits: int) -> Any:
    """An array of another integer type as unsigned integers of this width. Anything else is as it was."""
    dtype = np.dtype(f"uint{bits}")
    if isinstance(values, pa.Array | pa.ChunkedArray):
        wanted = pa.from_numpy_dtype(dtype)
        if pa.types.is_integer(values.type) and values.type != wanted:
            _fitted(name, values.fill_null(0).to_numpy(), bits)
            return values.cast(wanted)
        return values.cast(wanted) if pa.types.is_null(values.type) else values
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iu" or values.dtype == dtype:
        return values
    flat = np.asarray(values).ravel()
    if (beyond := (flat < 0) | (flat > min(np.iinfo(dtype).max, np.iinfo(flat.dtype).max))).any():
        row = beyond.argmax()
        raise InvalidInputError(f"{name} is {flat[row]} in row {row}.", f"Use 0 to 2^{bits} - 1.")
    return values.astype(dtype)
