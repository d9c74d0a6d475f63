"""The number that is asked about: a measure over some rows of one dataset."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Final

import pyarrow as pa

from pipewhy_arrow.diff.cell_text import is_number
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.logic.compose import is_one_expression
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.rows import FLOAT_TOLERANCE
from pipewhy_arrow.replay.sandbox import Input, Sandbox
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import InvalidInputError, NotReplayableError
from pipewhy_arrow.schema.text import listing, quote_name

TABLE: Final = "pipewhy_table"
"""What a query about the number calls its dataset."""

_LAST_BIT: Final = 1e-15
_FLOOR: Final = 1e-12
_EXAMPLES: Final = {"--where": "\"day = '2026-03-03'\"", "--measure": '"avg(amount)"'}

Value = float | None
"""None for NULL, as over no rows, and for what is not finite. In an effect it counts as 0."""


@dataclass(frozen=True)
class Number:
    """``measure`` and ``where`` are DuckDB's SQL, in which the dataset goes by the name ``table``."""

    dataset_id: int
    table: str
    measure: str = "count(*)"
    where: str = "true"
    tolerance: float = _LAST_BIT

    def over_rows(self, items: str, rest: str = "") -> str:
        """A query over the rows that it is about."""
        name = quote_name(self.table)
        own = f"WITH {name} AS NOT MATERIALIZED (SELECT * FROM {TABLE})"
        return f"SELECT * FROM ({own} SELECT {items} FROM {name} WHERE (\n{self.where}\n) {rest})"

    @property
    def query(self) -> str:
        return self.over_rows(f"(\n{self.measure}\n) AS value, count(*) AS matched")

    def same(self, one: Value, other: Value) -> bool:
        if one is None or other is None:
            return one is other
        return math.isclose(one, other, rel_tol=self.tolerance, abs_tol=_FLOOR)

    def change(self, old: Value, new: Value) -> float:
        return 0.0 if self.same(old, new) else (new or 0) - (old or 0)


def on_table(sandbox: Sandbox, query: str, table: Input) -> Side:
    """Run a query about the number on a stored table."""
    return sandbox.rows(Program(query, ()), {Name((TABLE,)): table})


def first(result: Side, column: str = "value") -> Value:
    value = result.reads[0]([column])[0][0].as_py()
    return float(value) if value is not None and math.isfinite(value) else None


def number_of(
    sandbox: Sandbox, number: Number, table: Input, column: str | None, where: str | None, measure: str | None
) -> Number:
    """``number`` with what the user asked for. Raises ``InvalidInputError`` unless ``table`` can give it."""
    for option, text in (("--where", where), ("--measure", measure)):
        if text is not None:
            require_type(option, text, str)
            if not is_one_expression(text):
                raise InvalidInputError(
                    f"{option} must be one SQL expression.", f"For example: {option} {_EXAMPLES[option]}"
                )
            if Program(text, ()).at(datetime(2000, 1, 1)).is_volatile:
                raise InvalidInputError(
                    f"{option} may give another answer each time that it runs, so no move can be traced.",
                    "Write a fixed value in place of a random one, or of the time.",
                )
    columns = f"{number.table} has {listing(table.side.schema.names, 12)}."
    if where is not None:
        number = replace(number, where=where)
        _tried(sandbox, number, table, "--where", f"Write text and dates in single quotes. {columns}")
    if measure is not None:
        number = replace(number, measure=measure)
    elif column is not None:
        number = replace(number, measure=_sum_of(table, column))
    hint = f"It must give one number for all the rows, as {_EXAMPLES['--measure']} does. {columns}"
    kind = _tried(sandbox, number, table, "--measure", hint)
    if not is_number(kind):
        raise InvalidInputError(f"--measure gives {kind}, and not a number.", hint)
    return replace(number, tolerance=FLOAT_TOLERANCE / 100) if pa.types.is_floating(kind) else number


def _sum_of(table: Input, column: str) -> str:
    name, schema = quote_name(column), table.side.schema
    if column not in schema.names:
        raise InvalidInputError(
            f"The scan kept no values of {column}.",
            "Name another column, or a scan that has it with --after.",
        )
    kind = schema.field(column).type
    if not (is_number(kind) or pa.types.is_boolean(kind)):
        plain = column if column.isidentifier() else name
        raise InvalidInputError(
            f"{column} is not a number, so it has no sum.",
            f"Say what to measure, as in --measure 'count(DISTINCT {plain})'.",
        )
    return f"sum({name})"


def _tried(sandbox: Sandbox, number: Number, table: Input, option: str, hint: str) -> pa.DataType:
    try:
        return on_table(sandbox, number.query, table).schema.field(0).type
    except NotReplayableError as error:
        on_a_value = error.reason is ReplayReason.FAILED
        cause = "it fails on a value, as when text is no date" if on_a_value else in_words(error)
        cause = error.detail or cause.replace("its SQL", "it")
        raise InvalidInputError(f"{option} cannot be run: {cause}.", hint) from None
