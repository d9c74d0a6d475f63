"""The values of ``[governance]`` that are more than text."""

import re
from typing import Final

from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.workspace.config.durations import nanoseconds

_DAY: Final = 86_400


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
