"""The ``partition_by`` setting."""

import re
from typing import Final

from pipewhy_arrow.capture.settings import Partitioning
from pipewhy_arrow.schema.errors import ConfigError

_FORM: Final = re.compile(r"(year|month|day|hour)\s*\((.+)\)|([^()]+)", re.IGNORECASE)


def parse_partition_by(text: str) -> Partitioning:
    """Read ``column``, or ``year``, ``month``, ``day`` or ``hour`` of one.

    >>> parse_partition_by("month(order_date)")
    Partitioning(columns=('order_date',), grain='month')
    """
    match = _FORM.fullmatch(text.strip())
    column = (match[2] or match[3]).strip() if match else ""
    if not match or not column:
        raise ConfigError(
            f"partition_by cannot be {text!r}.",
            'Write a column\'s name, or year, month, day or hour of one: "month(order_date)".',
        )
    return Partitioning((column,), match[1].lower() if match[1] else None)
