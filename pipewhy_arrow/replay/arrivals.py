"""An input as a build saw it while it was still growing, which no scan saw.

Rows may arrive between a build and the scan after it. ``checks`` tries the input without its last rows
before it blames the model. Only a state that gives the table exactly clears it. Where several inputs
grew, there may be too many states to try, and a table that lies between them then gets no verdict.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product
from math import prod
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.replay.rows import RowSets
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.replay.trial import Difference
from pipewhy_arrow.replay.variation import far_outside

_LAST_ARRIVALS: Final = 8
_MOST_STATES: Final = 64
"""Up to this many states of several inputs are all tried."""
_ROW_COUNT: Final = ""

_Differ = Callable[[Mapping[int, Input]], Difference]
"""Gives the table's difference when some tables stand in for its inputs."""


def partly_loaded(
    sets: RowSets, was: Input, now: Input, found: Difference, differ: Callable[[Input], Difference]
) -> Iterator[Input]:
    """The likely states between two. ``differ`` gives the table's difference on one; ``found`` is today's."""
    grown = now.side.row_count - was.side.row_count
    if grown < 2 or not found.rows:
        return
    if found.missing and found.missing.row_count:
        few: Sequence[int] = range(1, _LAST_ARRIVALS + 1) if now.side.row_count < 100_000 else ()
        counts = dict.fromkeys([found.missing.row_count, *few])
        yield from (_without_last(now, count) for count in counts if count < grown)
    if count := _bisected(sets, grown, found, lambda count: differ(_without_last(now, count))):
        yield _without_last(now, count)


def while_several_grew(
    sets: RowSets, grown: Mapping[int, tuple[Input, int]], found: Difference, differ: _Differ
) -> Difference | None:
    """The table's difference without the last rows of several inputs, if those can account for ``found``.

    ``grown`` has each input as it is now, and how many rows it gained.
    """
    if len(grown) < 2 or not (found.missing and found.stored):
        return None
    if not (found.missing.row_count and found.stored.row_count):
        return None

    @lru_cache(maxsize=len(grown) + 2)
    def without(*counts: int) -> Difference:
        cut = zip(grown.items(), counts, strict=True)
        return differ({id_: _without_last(now, count) for (id_, (now, _)), count in cut if count})

    def alone(place: int, count: int) -> Difference:
        return without(*(count if at == place else 0 for at in range(len(grown))))

    most = [_unread(sets, gained, found, partial(alone, at)) for at, (_, gained) in enumerate(grown.values())]
    if sum(map(bool, most)) < 2:
        return None
    if (oldest := without(*most)).none:
        return oldest
    if not oldest.missing or sets.common(found.missing, oldest.missing).row_count:
        return None
    # Sums and counts lie between those of the extreme states, even where one input's rows are set
    # against another's. An average need not.
    extremes = [oldest, *(alone(at, count) for at, count in enumerate(most) if count)]
    signs = [_surplus(each) for each in extremes]
    between = [
        any(each.get(name) != sign for each in signs) for name, sign in _surplus(found).items() if sign
    ]
    if not 2 * sum(between) >= len(between) > 0:
        return None
    if prod(count + 1 for count in most) <= _MOST_STATES:
        states = (
            without(*counts) for counts in product(*(range(count + 1) for count in most)) if any(counts)
        )
        return next((each for each in states if not each.rows), None)
    halfway = without(*(count // 2 for count in most))
    given = [each.missing for each in (found, halfway, *extremes) if each.missing]
    return None if found.extra and far_outside(found.extra, given, margin=1) else oldest


def _unread(sets: RowSets, gained: int, found: Difference, without: Callable[[int], Difference]) -> int:
    """How many last rows of an input the table shows no sign of. 0 if they make no difference."""
    right = [name for name, sign in _surplus(found).items() if not sign]

    def were_read(count: int) -> bool:
        """Whether a row or a total of the table that is right with them is wrong without them."""
        extra, surplus = without(count).extra, _surplus(without(count))
        lost = extra and found.extra and sets.minus(extra, found.extra).row_count
        return bool(lost) or any(surplus.get(name) for name in right)

    if were_read(1):
        return 0
    count = bisect_left(range(1, gained + 1), True, lo=1, key=were_read)
    missing = without(count).missing
    return 0 if missing and found.missing and sets.equal(missing, found.missing) else count


def _without_last(now: Input, count: int) -> Input:
    return Input(now.side.less(np.arange(now.side.row_count - count, now.side.row_count)), now.columns)


def _bisected(sets: RowSets, grown: int, found: Difference, differ: Callable[[int], Difference]) -> int:
    """How many of the last rows the table was built without; 0 if that does not account for it.

    An aggregate does not show how many rows it lacks, but its totals move towards the table's.
    """
    if (oldest := differ(grown)).none:
        return grown
    if not (found.missing and oldest.missing) or sets.common(found.missing, oldest.missing).row_count:
        return 0  # The table lacks a row that the new ones have no bearing on.
    with_all, with_none = _surplus(found), _surplus(oldest)
    rising = {name: sign for name, sign in with_all.items() if sign and with_none.get(name, sign) != sign}
    low, high = 0, grown
    while rising and high - low > 1:
        middle = (low + high) // 2
        if (tried := differ(middle)).none:
            return middle
        surplus = _surplus(tried)
        too_many = next((sign == surplus[name] for name, sign in rising.items() if surplus.get(name)), None)
        if too_many is None:
            break
        low, high = (middle, high) if too_many else (low, middle)
    return 0


def _surplus(found: Difference) -> dict[str, int]:
    """For each total, 1 if the SQL gives more than the table has, and -1 if less. Floats come last."""
    if not (found.missing and found.extra):
        return {}
    given, stored = _totals(found.missing), _totals(found.extra)
    return {
        name: 0 if np.isclose(total, stored[name], rtol=1e-12, atol=0) else 1 if total > stored[name] else -1
        for name, total in given.items()
        if name in stored
    }


def _totals(side: Side) -> dict[str, float]:
    kinds = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_floating)
    names = [field.name for is_kind in kinds for field in side.schema if is_kind(field.type)]
    columns = side.fetch(np.arange(side.row_count), names) if names else {}
    return {_ROW_COUNT: side.row_count} | {
        name: pc.sum(values.cast(pa.float64(), safe=False)).as_py() or 0 for name, values in columns.items()
    }
