"""The figures of one column in some rows: shares, magnitudes, categories and times."""

import re
from collections.abc import Iterator
from typing import Final, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.baselines.loads import Figure, Floats
from pipewhy_arrow.capture.cells import hash_cells
from pipewhy_arrow.capture.layout import decoded, integers
from pipewhy_arrow.capture.types import TEXT_IDS
from pipewhy_arrow.schema.tables.baselines import Statistic

MOST_CATEGORIES: Final = 24
"""A column with more values than this in one load has no categories."""
FAR_DAYS: Final = 366
FAR_FACTOR: Final = 20
"""A number is far from the rest of its load if it is this many times larger or smaller than their median."""

_MEDIAN_ROWS: Final = 1000
_ISO_DATE: Final = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_PER_DAY: Final = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_LAST_DAY: Final = 2_932_896
"""The last day of the year 9999. Past it lie the infinities of DuckDB and PostgreSQL."""


def plain(array: pa.Array) -> pa.Array:
    """In a layout that every compute function takes."""
    array = decoded(array)
    return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array


def numbers_of(array: pa.Array) -> Floats | None:
    """With NaN for a NULL. None unless the column is numeric."""
    array = decoded(array)
    t = array.type
    if pa.types.is_decimal(t) and t.byte_width < 16:
        array = array.cast(pa.decimal128(t.precision, t.scale))
    elif not (pa.types.is_integer(t) or pa.types.is_floating(t) or pa.types.is_decimal(t)):
        return None
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def days_of(array: pa.Array) -> Floats | None:
    """Days since 1970, with NaN for a NULL. None unless it holds dates or timestamps, or their ISO text."""
    array = plain(array)
    t = array.type
    if t.id in TEXT_IDS:
        return _parsed(array)
    if not (pa.types.is_date(t) or pa.types.is_timestamp(t)):
        return None
    days = integers(array) / (1 if pa.types.is_date32(t) else _PER_DAY[getattr(t, "unit", "ms")])
    days[np.abs(days) > _LAST_DAY] = np.nan
    if array.null_count:
        days[array.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return np.asarray(days)


def categories_of(array: pa.Array) -> Floats:
    """A hash of each value, short enough for a float to hold."""
    return (hash_cells(array) >> np.uint64(12)).astype(np.float64)


def column_figures(column: int, array: pa.Array, *, is_key: bool = False) -> Iterator[Figure]:
    """A numeric key counts up, so only its NULLs are measured."""
    if not len(array):
        return
    array = plain(array)
    yield Figure(column, Statistic.NULLS, array.null_count / len(array), len(array))
    if array.null_count == len(array) or pa.types.is_nested(array.type):
        return
    present = array.drop_null() if array.null_count and not pa.types.is_interval(array.type) else array
    if (days := days_of(present)) is not None:
        yield from _times(column, days[~np.isnan(days)])
    elif pa.types.is_time(array.type):
        yield _time_of_day(column, integers(present) / _PER_DAY[array.type.unit])
    elif array.type.id in TEXT_IDS:
        yield from _texts(column, present)
        yield from () if is_key else _categories(column, present, listed=True)
    elif pa.types.is_boolean(array.type):
        yield from _categories(column, present, listed=True)
    elif not is_key and (numbers := numbers_of(present)) is not None:
        yield from _numbers(column, numbers, floats=pa.types.is_floating(array.type))
        yield from _categories(column, present, listed=pa.types.is_integer(array.type))


def state_figures(column: int, array: pa.Array) -> Iterator[Figure]:
    """The share of each value to which a text or a flag was modified, if there are few."""
    if not (array.type.id in TEXT_IDS or pa.types.is_boolean(array.type)):
        return
    if len(present := array.drop_null()) and days_of(present) is None:
        for each in _categories(column, present, listed=True):
            if each.statistic is Statistic.CATEGORY:
                yield each._replace(statistic=Statistic.SET_TO)


def typical(column: int, statistic: Statistic, sizes: Floats) -> Figure:
    """The geometric mean of positive numbers. Its spread is the standard deviation of their logarithms."""
    logs = np.log(sizes)
    mean = logs.sum() / len(logs)
    logs -= mean
    return Figure(column, statistic, np.exp(mean), len(logs), np.sqrt(np.square(logs).sum() / len(logs)))


def _share(column: int, statistic: Statistic, count: SupportsInt, rows: int) -> Figure:
    return Figure(column, statistic, int(count) / rows, rows)


def _numbers(column: int, numbers: Floats, *, floats: bool) -> Iterator[Figure]:
    if floats:
        finite = np.isfinite(numbers)
        yield _share(column, Statistic.NOT_FINITE, len(numbers) - np.count_nonzero(finite), len(numbers))
        numbers = numbers[finite]
    if len(numbers):
        sizes = np.abs(numbers[numbers != 0])
        yield _share(column, Statistic.ZEROS, len(numbers) - len(sizes), len(numbers))
        yield _share(column, Statistic.NEGATIVES, np.count_nonzero(numbers < 0), len(numbers))
        if len(sizes):
            yield typical(column, Statistic.MAGNITUDE, sizes)
            some = np.sort(sizes[:: len(sizes) // _MEDIAN_ROWS + 1])
            middle = float(some[len(some) // 2])
            far = (sizes > middle * FAR_FACTOR) | (sizes < middle / FAR_FACTOR)
            yield _share(column, Statistic.FAR_VALUES, np.count_nonzero(far), len(sizes))


def _texts(column: int, texts: pa.Array) -> Iterator[Figure]:
    lengths = pc.utf8_length(texts).to_numpy()
    filled = lengths[lengths > 0].astype(np.float64)
    blanks = len(texts) - len(filled) + pc.ascii_is_space(texts).true_count
    yield _share(column, Statistic.BLANKS, blanks, len(texts))
    if len(filled):
        yield typical(column, Statistic.LENGTH, filled)
        yield _share(column, Statistic.UPPER_CASE, pc.ascii_is_upper(texts).true_count, len(filled))
        yield _share(column, Statistic.LOWER_CASE, pc.ascii_is_lower(texts).true_count, len(filled))


def _categories(column: int, present: pa.Array, *, listed: bool) -> Iterator[Figure]:
    """The spread of the dominant value's share is the number of different values."""
    hashes, counts = np.unique(categories_of(present), return_counts=True)
    rows, top = len(present), counts.argmax()
    yield Figure(column, Statistic.DOMINANT, counts[top] / rows, rows, len(hashes), hashes[top])
    if listed and len(hashes) <= MOST_CATEGORIES:
        for category, count in zip(hashes.tolist(), counts.tolist(), strict=True):
            yield Figure(column, Statistic.CATEGORY, count / rows, rows, 0, category)


def _times(column: int, days: Floats) -> Iterator[Figure]:
    if not (rows := len(days)):
        return
    early, middle, late = np.sort(days)[[rows // 10, rows // 2, rows - 1 - rows // 10]].tolist()
    spread = (late - early) / 2
    yield Figure(column, Statistic.DATE, middle, rows, spread)
    yield _share(column, Statistic.FAR_DATES, np.count_nonzero(np.abs(days - middle) > FAR_DAYS), rows)
    if (days % 1).any():
        yield _time_of_day(column, days % 1)
        if late - early < 1:
            # Times that fill the day evenly have no usual hour, but the load still has a middle.
            yield Figure(column, Statistic.MIDPOINT, middle % 1 * 24, rows, spread * 30)


def _time_of_day(column: int, fractions: Floats) -> Figure:
    """The mean on the clock face, in hours. The less the times agree, the greater its spread."""
    mean = np.exp(2j * np.pi * fractions).mean()
    agreement, hours = max(abs(mean), 1e-6), 24 / (2 * np.pi)
    spread = np.sqrt(max(1 - agreement**2, 0)) / agreement * hours
    return Figure(column, Statistic.TIME_OF_DAY, np.angle(mean) * hours % 24, len(fractions), spread)


def _parsed(texts: pa.Array) -> Floats | None:
    first = texts.drop_null()[:1].cast(pa.large_binary()).to_pylist()
    if not first or not _ISO_DATE.fullmatch(first[0][:40].decode(errors="replace")):
        return None
    for zone in (None, "UTC"):
        try:
            return days_of(texts.cast(pa.timestamp("us", zone)))
        except pa.ArrowInvalid:
            continue
    return None
