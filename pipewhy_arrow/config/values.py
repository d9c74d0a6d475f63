"""The settings that are more than text: lengths of time, memory, ``partition_by`` and retention."""

import re
from typing import Final

from pipewhy_arrow.capture.captured import Partitioning
from pipewhy_arrow.schema.errors import ConfigError

_NANOSECONDS: Final = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9} | {
    unit: seconds * 10**9 for unit, seconds in {"m": 60, "h": 3600, "d": 86400, "w": 604800}.items()
}
_PART: Final = r"([0-9]{1,20}) ?(ns|us|ms|s|m|h|d|w) ?"

_PARTITION_BY: Final = re.compile(r"(year|month|day|hour)\s*\((.+)\)|([^()]+)", re.IGNORECASE)

_DAY: Final = 86_400


def nanoseconds(text: str) -> int:
    """A positive length that fits in 64 bits. Raises ``ConfigError``.

    >>> nanoseconds("1h 30m") == 5400 * 10**9
    True
    """
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    total = sum(int(count) * _NANOSECONDS[unit] for count, unit in parts)
    if not 0 < total < 2**64:
        raise ConfigError(
            f"{text!r} is not a length of time above 0 and under 584 years.",
            'Write a whole number and a unit (s, m, h, d or w), such as "24h" or "1h 30m".',
        )
    return total


def byte_count(text: str) -> int:
    """An amount of memory, from 16 MB. Raises ``ConfigError``.

    >>> byte_count("1.5 GB")
    1500000000
    """
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,3})?) ?([MGT])(i?)B", text.strip(), re.IGNORECASE)
    size = (
        float(match[1]) * (1024 if match[3] else 1000) ** (2 + "MGT".index(match[2].upper())) if match else 0
    )
    if size < 16e6:
        raise ConfigError(f"{text!r} is not an amount of memory from 16MB.", 'Write it as "512MB" or "4GB".')
    return int(size)


def parse_partition_by(text: str) -> Partitioning:
    """Read ``column``, or ``year``, ``month``, ``day`` or ``hour`` of one.

    >>> parse_partition_by("month(order_date)")
    Partitioning(columns=('order_date',), grain='month')
    """
    match = _PARTITION_BY.fullmatch(text.strip())
    column = (match[2] or match[3]).strip() if match else ""
    if not match or not column:
        raise ConfigError(
            f"partition_by cannot be {text!r}.",
            'Write a column\'s name, or year, month, day or hour of one: "month(order_date)".',
        )
    return Partitioning((column,), match[1].lower() if match[1] else None)


def retention_seconds(text: str) -> int:
    """Years count as many leap days as they could hold, so that a period never ends early.

    >>> [retention_seconds(text) // 86_400 for text in ("7y", "90d")]
    [2557, 90]
    """
    if years := re.fullmatch(r"([1-9][0-9]{0,2}) ?y", text):
        return (int(years[1]) * 365 + (int(years[1]) + 3) // 4) * _DAY
    try:
        return -(-nanoseconds(text) // 10**9)
    except ConfigError:
        raise ConfigError(
            f"retention cannot be {text!r}.",
            'Write a whole number of years or days, such as "7y" or "90d". The unit m is minutes.',
        ) from None
