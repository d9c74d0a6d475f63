"""``pipewhy demo``: grow a small shop for two weeks, give it one bad load, and ask why.

The days are nominal and the rows are computed, so every run gives the same answer.
"""

import shutil
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Final, Protocol

import duckdb

from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.sources.duckdb_engine import CONFIG

_PROJECT: Final = Path(__file__).with_name("demo_project")
_GOOD_DAYS: Final = 14
_FIRST_DAY: Final = date(2026, 3, 2)
"""As in ``load.sql``."""
_BAD_DAY: Final = _FIRST_DAY + timedelta(_GOOD_DAYS)
_FAULT: Final = f"UPDATE raw_payments SET amount = amount * 100 WHERE method = 'card' AND day = '{_BAD_DAY}'"

NUMBER: Final = "daily_revenue.revenue"
WHERE: Final = f"day = '{_BAD_DAY}'"
"""The number that the bad load spoils, for ``explain``."""


class Scan(Protocol):
    def __call__(self, label: str | None, *, nominal_time: date) -> Answer: ...


def demo(root: Path, narrate: Callable[[str], None], scan: Scan, why: Callable[[], Answer]) -> Answer:
    """Fill a new or empty folder, and return its findings. The exit code is 0, since they were meant."""
    try:
        if root.exists() and any(root.iterdir()):
            raise InvalidInputError(f"{root} is not empty.", "Give the demo a new or an empty folder.")
        shutil.copytree(_PROJECT, root, copy_function=shutil.copyfile, dirs_exist_ok=True)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot build the demo in {root}: {error.strerror}.",
            "Give it a new folder that you can write to.",
        ) from error

    narrate(f"1. A shop loads new customers, orders and payments for {_GOOD_DAYS} days. Each day is scanned.")
    for day in range(_GOOD_DAYS):
        _run_pipeline(root)
        scan("good" if day == _GOOD_DAYS - 1 else None, nominal_time=_FIRST_DAY + timedelta(day))
    # One `why` examines every scan since the last.
    so_far = why()
    verdict = "raises no alarm." if so_far.exit_code is Outcome.CLEAR else f"says:\n{so_far}"
    narrate(f"2. PipeWhy was not told what to expect. It examines those days, and {verdict}")

    _run_pipeline(root, _FAULT)
    scan("bad", nominal_time=_BAD_DAY)
    narrate("3. The next day, card payments arrive 100 times too large. No job fails.\n\n$ pipewhy why")
    return Answer(why().batch)


def _run_pipeline(root: Path, *faults: str) -> None:
    """Load one more day, and rebuild the models."""
    files = [root / "load.sql", *sorted((root / "models").glob("*.sql"))]
    load, *models = (file.read_text(encoding="utf-8") for file in files)
    with duckdb.connect(root / "shop.duckdb", config=CONFIG) as connection:
        connection.execute(";\n".join([load, *faults, *models]))
