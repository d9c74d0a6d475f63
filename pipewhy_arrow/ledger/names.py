"""Select dotted names by any of their endings, as plain names or by glob."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Final

from pipewhy_arrow.schema.errors import NotFoundError

_LISTED: Final = 8


def endings(name: str) -> list[str]:
    """The name, and what follows each of its dots.

    >>> endings("shop.main.orders")
    ['shop.main.orders', 'main.orders', 'orders']
    """
    parts = name.split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def has_wildcard(text: str) -> bool:
    """Whether a name or a path can be read as a glob."""
    return any(mark in text for mark in "*?[")


def shard_name(wildcard: str, name: str) -> str | None:
    """The ending of ``name`` that a wildcard table stands for, if any. Only the table's case matters.

    >>> shard_name("logs.day_*", "shop.logs.day_01"), shard_name("day_*", "day_01.orders")
    ('logs.day_01', None)
    """
    *schema, start = wildcard.removesuffix("*").split(".")
    *place, table = name.split(".")[-len(schema) - 1 :]
    fits = table.startswith(start) and ".".join(place).casefold() == ".".join(schema).casefold()
    return ".".join([*place, table]) if fits else None


@lru_cache(maxsize=4096)
def name_pattern(*globs: str) -> re.Pattern[str]:
    """Matches a name of which some ending fits one of the globs, or is spelled like it, in any case.

    ``--select``, ``include``, ``exclude``, ``[datasets."glob"]`` and ``subjects`` all go by it.

    >>> [bool(name_pattern("raw_*").match(name)) for name in ("shop.RAW_orders", "draw_orders")]
    [True, False]
    """
    forms = (f"{fnmatch.translate(glob)}|{re.escape(glob)}\\Z" for glob in globs)
    return re.compile(rf"(?s:.*\.)?(?:{'|'.join(forms) or '(?!)'})", re.IGNORECASE)


class NameIndex:
    """Finds names by position in ``names``."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._by_ending: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            for ending in endings(name.casefold()):
                self._by_ending[ending].append(position)

    def matches(self, text: str, *, exact_case: bool = False) -> list[int]:
        """The best matches: whole names before endings, and the case as typed before any other."""
        caseless = self._by_ending.get(text.casefold(), [])
        cased = [position for position in caseless if f".{self.names[position]}".endswith(f".{text}")]
        found = cased if cased or exact_case else caseless
        whole = [position for position in found if self.names[position].casefold() == text.casefold()]
        return whole or found

    def one(self, text: str) -> int:
        """The only match. ``NotFoundError`` lists the candidates, or the nearest names."""
        found = self.matches(text)
        if len(found) == 1:
            return found[0]
        if found:
            raise NotFoundError(f"{text!r} could be {self.listing(found)}.", "Give more of the name.")
        raise NotFoundError(f"Nothing is named {text!r}.", self.suggestion(text))

    def listing(self, positions: Sequence[int]) -> str:
        names = sorted(self.names[position] for position in positions)
        more = f" or {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        return " or ".join(names[:_LISTED]) + more

    def suggestion(self, text: str) -> str:
        """A next step for a name that matches nothing."""
        nearest = get_close_matches(text.casefold(), self._by_ending, n=1)
        if nearest:
            return f"Did you mean {self.listing(self._by_ending[nearest[0]])}?"
        return 'List the names with: pipewhy sql "SELECT kind, name FROM nodes"'
