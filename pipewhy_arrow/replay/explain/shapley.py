"""Share a change out among causes that interact, by averaging over the orders in which they could come.

Routine causes always come first, so that a fault's effect is what it did on top of a normal day. Otherwise
the day's orders would take half the blame for the wrong payments that are joined to them.
"""

import random
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import accumulate, permutations
from math import isclose
from typing import Final

_MOST_EXACT: Final = 5
_SAMPLES: Final = 12
"""Pairs of orders, each the other backwards."""

Worth = Callable[[frozenset[int]], float | None]
"""The number with just these causes in place; None if the models cannot run that way."""


@dataclass(frozen=True)
class Shares:
    effects: list[float]
    sampled: bool = False


def shares(
    count: int, worth: Worth, same: Callable[[float, float], bool], routine: Collection[int] = ()
) -> Shares | None:
    """Effects that add up to what all the causes do. None if the models can run in no order of them."""
    every, none = frozenset(range(count)), frozenset[int]()
    start, end = worth(none), worth(every)
    assert start is not None and end is not None

    def idle(cause: int) -> bool:
        alone = worth(frozenset([cause]))
        rest = worth(every - {cause}) if alone is not None and same(alone, start) else None
        return rest is not None and same(rest, end)

    # A cause that does nothing first and nothing last is left out, if all such together do nothing.
    fixed = frozenset(filter(idle, every))
    if fixed and ((together := worth(fixed)) is None or not same(together, start)):
        fixed = none
    # Two faults may each hide the other, on rows that are not there at the start.
    rest = worth(every - fixed) if len(fixed.difference(routine)) > 1 else None
    if rest is not None and not same(rest, end):
        fixed = none
    causes = sorted(every - fixed)
    sampled = len(causes) > _MOST_EXACT
    orders = list(permutations(causes)) if not sampled else _some_orders(causes)
    orders = list(dict.fromkeys(tuple(sorted(order, key=lambda at: at not in routine)) for order in orders))

    steps: list[list[float]] = [[] for _ in range(count)]
    for order in orders:
        values = [start]
        for reached in accumulate(order, lambda have, cause: have | {cause}, initial=fixed):
            if (value := start if reached == fixed else worth(reached)) is None:
                break
            values.append(value)
        else:
            for cause, was, now in zip(order, values[1:], values[2:], strict=False):
                steps[cause].append(0 if same(was, now) else now - was)
    if causes and not steps[causes[0]]:
        return shares(count, worth, same) if routine else None
    alike = all(isclose(min(each), max(each), rel_tol=1e-9) for each in steps if each)
    return Shares([sum(each) / len(each) if each else 0 for each in steps], sampled and not alike)


def _some_orders(causes: list[int]) -> list[tuple[int, ...]]:
    rng = random.Random(0)
    orders = [tuple(causes), *(tuple(rng.sample(causes, len(causes))) for _ in range(_SAMPLES - 1))]
    return [each for order in orders for each in (order, order[::-1])]
