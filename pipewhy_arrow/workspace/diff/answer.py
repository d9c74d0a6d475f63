"""The one shape of every answer of ``diff``, however much of it is known."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.metadata import Limitation, with_metadata
from pipewhy_arrow.schema.tables.diff import DIFF
from pipewhy_arrow.workspace.answer import Answer

_OUTCOMES = {True: Outcome.FOUND, False: Outcome.CLEAR, None: Outcome.INCONCLUSIVE}


class Described(Protocol):
    """A side of a diff, in this workspace or in a bundle."""

    def to_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Summary:
    """The context of a diff. None stands for unknown."""

    differs: bool | None
    method: str | None = None
    key: tuple[str, ...] = ()
    added: int | None = None
    removed: int | None = None
    modified: int | None = None
    unchanged: int | None = None
    repeated_keys: int | None = None
    modified_columns: dict[str, int] | None = None
    columns_added: list[str] = field(default_factory=list)
    columns_removed: list[str] = field(default_factory=list)
    columns_retyped: dict[str, tuple[str, str]] = field(default_factory=dict)
    pattern: str | None = None


def diff_answer(
    old: Described,
    new: Described,
    summary: Summary,
    limitations: Iterable[Limitation],
    columns: Mapping[str, pa.Array] | None = None,
) -> Answer:
    """Any column that is left out is all null."""
    columns = columns or {}
    count = len(columns.get("change", ()))
    arrays = [
        columns[each.name]
        if each.name in columns
        else pa.nulls(count, pa.null() if pa.types.is_struct(each.type) else each.type)
        for each in DIFF.schema
    ]
    schema = pa.schema(each.with_type(array.type) for each, array in zip(DIFF.schema, arrays, strict=True))
    context = {"before": old.to_json(), "after": new.to_json(), **asdict(summary)}
    batch = with_metadata(pa.RecordBatch.from_arrays(arrays, schema=schema), DIFF.kind, context, limitations)
    return Answer(batch, _OUTCOMES[summary.differs])
