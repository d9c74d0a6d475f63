"""Take the time and the ID of dbt's run out of an edit, for ``effects`` to run and ``answer`` to show."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Final

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.compare import DATES_AHEAD

_RENDERED: Final = re.compile(
    r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
)
_ID_LENGTH: Final = 36


def at_the_old_run(new: Logic, old: Logic, since_scan: timedelta) -> Callable[[str], str]:
    """What puts the values that dbt wrote into the old SQL in the places of today's, in any form of the new.

    A date that moved back, or further than the clock did, is somebody's choice and stays.
    """
    was, swaps = _by_length(old), dict[str, str]()
    for length, texts in _by_length(new).items():
        if len(texts) == len(was.get(length, ())):
            pairs = zip(texts, was[length], strict=True)
            swaps |= (pair for pair in pairs if length == _ID_LENGTH or _moved_on(*pair, since_scan))
    return lambda sql: _RENDERED.sub(lambda found: swaps.get(found[0], found[0]), sql)


def _by_length(logic: Logic) -> dict[int, list[str]]:
    sql = (logic.materialization and logic.materialization.full_sql) or logic.sql or ""
    found: dict[int, list[str]] = {}
    for text in dict.fromkeys(_RENDERED.findall(sql)):
        if text not in logic.code:
            found.setdefault(len(text), []).append(text)
    return found


def _moved_on(now: str, was: str, since_scan: timedelta) -> bool:
    """A time of day to the microsecond is the clock's, however long ago the table was built."""
    try:
        moved = date.fromisoformat(now[:10]) - date.fromisoformat(was[:10])
    except ValueError:
        return False
    return "." in now or timedelta() <= moved <= since_scan + DATES_AHEAD
