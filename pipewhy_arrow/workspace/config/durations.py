"""Lengths of time, as people write them."""

import re
from typing import Final

from pipewhy_arrow.schema.errors import ConfigError

_NANOSECONDS: Final = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9} | {
    unit: seconds * 10**9 for unit, seconds in {"m": 60, "h": 3600, "d": 86400, "w": 604800}.items()
}
_PART: Final = r"([0-9]{1,20}) ?(ns|us|ms|s|m|h|d|w) ?"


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
