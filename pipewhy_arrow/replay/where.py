"""Narrow both sides of a diff to the rows that a user's predicate selects. It runs in the sandbox."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.logic.compose import is_one_expression
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.rows import as_table, numbered
from pipewhy_arrow.replay.sandbox import Input, Sandbox
from pipewhy_arrow.schema.errors import InvalidInputError, NotReplayableError
from pipewhy_arrow.schema.text import listing, quote_name

_ROW: Final = "pipewhy_row"
_OWN, _OTHER = Name(("pipewhy_own",)), Name(("pipewhy_other",))


def narrowed(sandbox: Sandbox, where: str, before: Side, after: Side, key: Sequence[str]) -> list[Side]:
    """A row stays if it fits on either side, so that one that an edit took out still shows as modified."""
    if not is_one_expression(where):
        raise InvalidInputError(
            "--where is not one SQL expression.", "For example: --where \"day > '2026-03-01'\""
        )
    query = f"SELECT {_ROW}[1] AS {_ROW} FROM {_OWN.dotted} WHERE ({where}\n)"
    if key:
        same = " AND ".join(f"a.{name} IS NOT DISTINCT FROM b.{name}" for name in map(quote_name, key))
        fitting = f"SELECT {', '.join(map(quote_name, key))} FROM {_OTHER.dotted} WHERE ({where}\n)"
        query += f" UNION SELECT {_ROW}[1] FROM {_OWN.dotted} AS a SEMI JOIN ({fitting}) AS b ON {same}"
    names = list(dict.fromkeys([*after.schema.names, *before.schema.names]))
    old, new = (
        Input(numbered(side, _ROW, np.arange(side.row_count)), [*names, _ROW]) for side in (before, after)
    )
    sides = []
    for side, inputs in ((before, {_OWN: old, _OTHER: new}), (after, {_OWN: new, _OTHER: old})):
        try:
            rows = as_table(sandbox.rows(Program(query, (_OWN, _OTHER)), inputs))[_ROW].to_numpy()
        except NotReplayableError as error:
            message = f"--where could not be applied: {in_words(error)}."
            raise InvalidInputError(message, f"The columns are {listing(names, 20)}.") from None
        sides.append(side.less(np.delete(np.arange(side.row_count), rows)))
    return sides
