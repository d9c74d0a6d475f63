"""Times as ISO 8601 text over their whole range, and times as users and files give them."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.schema.errors import RuleError

_DIGITS: Final = {"s": 0, "ms": 3, "us": 6, "ns": 9}

EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST: Final = datetime.min.replace(tzinfo=UTC)
_LAST: Final = datetime.max.replace(tzinfo=UTC)


def time_texts(array: pa.Array) -> list[str | None]:
    """Spell each value of a temporal array. A zoned timestamp is given in UTC, with a Z."""
    kind = array.type
    if pa.types.is_interval(kind):
        return _each(array, _interval)
    ticks = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    if pa.types.is_duration(kind):
        return _each(ticks, lambda value: f"PT{_seconds(value, kind.unit)}S")
    if pa.types.is_time(kind):
        return _each(ticks, lambda value: _clock(value, kind.unit))
    return _instants(ticks, kind)


def _each(array: pa.Array, spell: Callable[[Any], str]) -> list[str | None]:
    return [None if value is None else spell(value) for value in array.to_pylist()]


def _interval(value: Any) -> str:
    """Each of Arrow's three interval types has only some of these parts."""
    months, days, milliseconds, nanoseconds = (
        getattr(value, part, 0) for part in ("months", "days", "milliseconds", "nanoseconds")
    )
    return f"P{months}M{days}DT{_seconds(milliseconds * 10**6 + nanoseconds, 'ns')}S"


def _seconds(ticks: int, unit: str, pad: int = 1) -> str:
    whole, fraction = divmod(abs(ticks), 10 ** _DIGITS[unit])
    text = f"{'-' if ticks < 0 else ''}{whole:0{pad}}"
    return f"{text}.{fraction:0{_DIGITS[unit]}}".rstrip("0") if fraction else text


def _clock(ticks: int, unit: str) -> str:
    minutes, rest = divmod(ticks, 60 * 10 ** _DIGITS[unit])
    return f"{minutes // 60:02}:{minutes % 60:02}:{_seconds(rest, unit, pad=2)}"


def _instants(ticks: pa.Array, kind: pa.DataType) -> list[str | None]:
    numbers = ticks.fill_null(0).to_numpy().astype(np.int64)
    if pa.types.is_timestamp(kind):
        zone = "Z" if kind.tz else ""
        spelled = np.datetime_as_string(numbers.view(f"datetime64[{kind.unit}]")).tolist()
        if kind.unit != "s":
            spelled = [text.rstrip("0").rstrip(".") for text in spelled]
        texts = np.array([text + zone for text in spelled], object)
    else:
        unit = "D" if pa.types.is_date32(kind) else "ms"
        texts = np.datetime_as_string(numbers.view(f"datetime64[{unit}]"), "D").astype(object)
    # DuckDB and PostgreSQL keep the extremes of the integer for their infinities.
    largest = 2 ** (kind.bit_width - 1) - 1
    texts[numbers == largest] = "infinity"
    texts[numbers <= -largest] = "-infinity"
    texts[ticks.is_null().to_numpy(zero_copy_only=False)] = None
    return list(texts)


def as_microseconds(name: str, moment: str | datetime) -> int:
    """Microseconds since the Unix epoch. A time with no offset is refused, never taken for UTC.

    >>> as_microseconds("at", "1970-01-01T01:00:01+01:00")
    1000000
    """
    try:
        parsed = moment if isinstance(moment, datetime) else datetime.fromisoformat(moment.strip().upper())
    except (ValueError, AttributeError):
        raise RuleError(
            "timestamp", f"{name} is {moment!r}, not a time.", "Write it as 2026-01-31T09:00:00Z."
        ) from None
    if parsed.tzinfo is None:
        written = parsed.isoformat()
        raise RuleError(
            "timestamp",
            f"{name} is {written}, which has no zone offset.",
            f"Add one, as in {written}Z or {written}+01:00.",
        )
    if not _FIRST <= parsed <= _LAST:
        raise RuleError("timestamp", f"{name} is outside the years 1 to 9999 in UTC.", "Correct it.")
    return (parsed - EPOCH) // timedelta(microseconds=1)
