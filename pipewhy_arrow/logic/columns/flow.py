"""What a value depends on, and tables of such values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Final

from pipewhy_arrow.logic.script import digest
from pipewhy_arrow.schema.ledger_codes import Subtype

_SUPPLYING: Final = (Subtype.AGGREGATION, Subtype.TRANSFORMATION)
_CHOOSING: Final = (
    Subtype.JOIN,
    Subtype.FILTER,
    Subtype.GROUP_BY,
    Subtype.WINDOW,
    Subtype.CONDITIONAL,
    Subtype.SORT,
)


class UnresolvedError(Exception):
    """A query's columns cannot be told. The message completes "its SQL ...", and quotes none of it."""


class Trait(IntFlag):
    NONE = 0
    CLOCK = 1
    CHANCE = 2
    UNRESOLVED = 4


@dataclass(frozen=True, slots=True)
class Flow:
    """The input columns behind a value, and the comparable ``form`` of how it is computed.

    ``steps`` says what is done with each input. A direct one that has no step is taken as it stands.
    """

    form: str = ""
    direct: frozenset[int] = frozenset()
    indirect: frozenset[int] = frozenset()
    traits: Trait = Trait.NONE
    steps: frozenset[tuple[int, Subtype]] = frozenset()

    def marked(self, mark: str) -> "Flow":
        """The same inputs by another route, such as the other side of a self-join."""
        return Flow(self.form + mark, self.direct, self.indirect, self.traits, self.steps)

    def used(self, step: Subtype) -> "Flow":
        """The same value as a key, with which all its inputs choose or order rows in this way."""
        steps = frozenset((number, step) for number in self.direct | self.indirect)
        return Flow(self.form, self.direct, self.indirect, self.traits, steps)

    def aggregated(self) -> "Flow":
        steps = self.steps.union((number, Subtype.AGGREGATION) for number in self.direct)
        return Flow(self.form, self.direct, self.indirect, self.traits, steps)

    def subtype(self, number: int) -> Subtype:
        """Of an input's steps, the one that says most."""
        kinds, otherwise = (
            (_SUPPLYING, Subtype.IDENTITY) if number in self.direct else (_CHOOSING, Subtype.UNKNOWN)
        )
        return next((step for step in kinds if (number, step) in self.steps), otherwise)


NOTHING: Final = Flow()
UNKNOWN: Final = Flow("?", traits=Trait.UNRESOLVED)

Named = tuple[str, Flow]
"""A column. Its name is case-folded, and empty where the engine makes one up."""


def blend(
    label: object, values: Iterable[Flow] = (), keys: Iterable[Flow] = (), *, unchanged: bool = False
) -> Flow:
    """A value that is made from ``values`` and chosen by ``keys``, in the way that ``label`` names.

    It is ``unchanged`` if it is always one of the values, as in a UNION.
    """
    values, keys = list(values), list(keys)
    parts = values + keys
    traits = Trait.NONE
    for trait in {part.traits for part in parts}:
        traits |= trait
    direct = frozenset[int]().union(*(part.direct for part in values))
    steps = {step for part in values for step in part.steps}
    steps.update(step for part in keys for step in part.steps if step[1] not in _SUPPLYING)
    if not unchanged:
        steps.update((number, Subtype.TRANSFORMATION) for number in direct)
    return Flow(
        digest(label, [part.form for part in values], [part.form for part in keys]),
        direct,
        frozenset().union(*(part.indirect for part in parts), *(part.direct for part in keys)),
        traits,
        frozenset(steps),
    )


def either(flows: Sequence[Flow]) -> Flow:
    """A value that is one of these, of which there is at least one."""
    return flows[0] if len(flows) == 1 else blend("either", flows, unchanged=True)


def grouping(flows: Iterable[Flow]) -> Flow:
    """Rows that are equal in these values become one. The bare time is the same in every row."""
    keys = [flow for flow in flows if flow.direct or flow.indirect or flow.traits != Trait.CLOCK]
    return blend("group", keys=sorted(keys, key=lambda flow: flow.form)).used(Subtype.GROUP_BY)


@dataclass(frozen=True)
class Rows:
    """A table or a query's result. ``choice`` decides which rows it has, and ``order`` their order.

    ``rest`` stands for further columns whose names and places only the data tells, as after a PIVOT.
    """

    columns: tuple[Named, ...]
    choice: Flow = NOTHING
    order: Flow = NOTHING
    rest: Flow | None = None

    @property
    def flows(self) -> list[Flow]:
        return [flow for _, flow in self.columns] + ([self.rest] if self.rest else [])

    def by_place(self) -> list[Flow]:
        if self.rest:
            raise UnresolvedError("takes columns by position, where only the data tells the positions")
        return self.flows

    def by_name(self) -> dict[str, Flow]:
        found: dict[str, Flow] = {}
        for name, flow in self.columns:
            found[name] = either([found[name], flow]) if name in found else flow
        return found

    def chosen(self, label: object, *keys: Flow) -> "Rows":
        return replace(self, choice=blend(label, keys=[self.choice, *keys]))

    def renamed(self, names: Sequence[str]) -> "Rows":
        """With new names for its first columns."""
        if not names:
            return self
        if len(names) > len(self.columns):
            raise UnresolvedError("names more columns than its inputs have")
        first = zip((name.casefold() for name in names), self.by_place(), strict=False)
        return replace(self, columns=(*first, *self.columns[len(names) :]))
