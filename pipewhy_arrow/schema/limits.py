"""The limits on what PipeWhy reads, far above real use. docs/compatibility.md states each of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Final

from pipewhy_arrow.schema.errors import FormatError, PipeWhyError

_MIB: Final = 2**20
_GIB: Final = 2**30


@dataclass(frozen=True)
class Limit:
    """At most ``most`` of ``unit``. ``advice`` says what to do about more.

    >>> Limit(4 * 2**20, "bytes", "Split it.").check(10**9, "a.json")
    Traceback (most recent call last):
    pipewhy_arrow.schema.errors.FormatError: a.json is over the limit of 4 MiB. Split it.
    """

    most: int
    unit: str
    advice: str

    def __str__(self) -> str:
        for name, size in (("GiB", _GIB), ("MiB", _MIB)):
            if self.unit == "bytes" and self.most % size == 0:
                return f"{self.most // size} {name}"
        return f"{self.most:,} {self.unit}"

    @property
    def passed(self) -> str:
        """The end of a sentence about what is too large."""
        return f"is over the limit of {self}"

    def check(self, amount: int, subject: object, error: type[PipeWhyError] = FormatError) -> None:
        if amount > self.most:
            raise error(f"{subject} {self.passed}.", self.advice)


CONFIG_FILE: Final = Limit(4 * _MIB, "bytes", 'One section can cover many datasets: [datasets."raw_*"].')
NESTING: Final = Limit(100, "levels of nesting", "Flatten its values.")
SETTINGS: Final = Limit(1_000_000, "values", "Use fewer values, and fewer aliases that repeat them.")

DBT_ARTIFACT: Final = Limit(2 * _GIB, "bytes", "Split the dbt project, and list each part's manifest.")
DBT_YAML: Final = Limit(4 * _MIB, "bytes", "Move some of its settings to other files.")
DBT_SETTING: Final = Limit(4096, "characters", "Shorten it.")

EVENT: Final = Limit(128 * _MIB, "bytes", "Send fewer facets, and one event on each line.")
EVENT_PAIRS: Final = Limit(
    1_000_000, "pairs of an input and an output", "Report its steps as runs of their own."
)
EVENT_DOCUMENT: Final = Limit(_GIB, "bytes", "Write it as JSON Lines, which may be of any length.")
BAD_EVENTS: Final = Limit(100_000, "rejected events", "The rest was not read. Take out what is no event.")
REQUEST: Final = Limit(16 * _MIB, "bytes", "Send fewer events or facets at once.")
REQUEST_EVENTS: Final = Limit(50_000, "events", "Send smaller batches.")

SQL_TEXT: Final = Limit(8 * _MIB, "bytes", "Split it, and leave out statements that only hold data.")
SQL_STATEMENT: Final = Limit(1_000_000, "characters", "Split it into steps.")
SQL_PARSING: Final = Limit(50_000, "spare steps of parsing", "Nest less, and give each JOIN its ON.")
QUERY_NESTING: Final = Limit(25, "nested queries", "Write some of them as CTEs.")
COLUMN_TERMS: Final = Limit(2_000_000, "expanded terms", "Split it into steps.")

PROV_FILE: Final = Limit(64 * _MIB, "bytes", "Split the document.")
PROV_READINGS: Final = Limit(1000, "combinations of values", "State each relation by itself.")
STATEMENT_FILE: Final = Limit(256 * _MIB, "bytes", "Split it, and assert each part.")
LINEAGE_EXPORT: Final = Limit(_GIB, "bytes", "Have it exported in parts, by naming nodes.")
PACKAGE_MANIFEST: Final = Limit(16 * _MIB, "bytes", "Have it written anew.")
PACKAGE: Final = Limit(4 * _GIB, "bytes", "Have less of it exported.")

CSV_HEADER: Final = Limit(131_071, "characters", "Check its line endings.")
CSV_LINE: Final = Limit(8_000_000, "bytes", "Look for a quote that is not closed.")
JSON_LINE: Final = Limit(16 * _MIB, "bytes", "Write one object on each line.")
JSON_KEYS: Final = Limit(10_000, "different keys", "Use keys only as the names of columns.")


def _members(value: Any) -> Collection[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def check_settings(
    root: Any,
    subject: object,
    error: type[PipeWhyError] = FormatError,
    members: Callable[[Any], Collection[Any]] = _members,
) -> None:
    """Hold a tree to ``NESTING`` and ``SETTINGS``. A shared part counts each time that it appears."""
    level, count, depth = [root], 0, 0
    while level:
        NESTING.check(depth, subject, error)
        below: list[Any] = []
        for found in filter(None, map(members, level)):
            count += len(found)
            SETTINGS.check(count, subject, error)
            below += found
        level, depth = below, depth + 1
