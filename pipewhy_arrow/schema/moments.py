"""A moment as a person or a file gives it."""

from datetime import UTC, datetime, timedelta
from typing import Final

from pipewhy_arrow.schema.errors import RuleError

EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST: Final = datetime.min.replace(tzinfo=UTC)
_LAST: Final = datetime.max.replace(tzinfo=UTC)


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
