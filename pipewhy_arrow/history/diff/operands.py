"""The two tables that a diff compares, and the one shape of its answer."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from pipewhy_arrow.capture.snapshot import DatasetRecord, Snapshot
from pipewhy_arrow.history.scans import Selector, select
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Outcome, ReadState
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import Limitation, with_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.findings import DIFF
from pipewhy_arrow.store.reader import Reader

_OUTCOMES = {True: Outcome.FOUND, False: Outcome.CLEAR, None: Outcome.INCONCLUSIVE}


@dataclass(frozen=True)
class Operand:
    """A dataset as one snapshot saw it. ``snapshot`` is None if there is no earlier one."""

    snapshot: Snapshot | None
    artifact_id: int
    name: str
    short_name: str

    @property
    def record(self) -> DatasetRecord:
        return self.snapshot.record(self.artifact_id) if self.snapshot else DatasetRecord(self.artifact_id)

    @property
    def state(self) -> ReadState:
        return ReadState(self.record.state)

    @property
    def row_count(self) -> int | None:
        if self.snapshot is None or self.state != ReadState.COMPLETE:
            return 0 if self.state == ReadState.ABSENT else None
        seen = self.snapshot.observations.columns
        return int(seen["row_count"][seen["artifact_id"] == self.artifact_id][0])

    def __str__(self) -> str:
        return f"{self.short_name} in scan {self.snapshot.number}" if self.snapshot else self.short_name

    def to_json(self) -> dict[str, Any]:
        return {
            "dataset": self.name,
            "short_name": self.short_name,
            "snapshot": self.snapshot and self.snapshot.number,
            "row_count": self.row_count,
        }


def operands(
    reader: Reader, dataset: str, other: str | None, before: Selector | None, after: Selector | None
) -> tuple[Operand, Operand, Ledger]:
    """By default one dataset is compared with its own last read, and two within one snapshot."""
    history = History(reader)
    entries, entry = history.entries, history.last
    entry = entry if after is None else select(entries, after)
    ledger = history.ledger_of(entry)
    last = history.snapshot(entry.number, ledger)
    nodes = Nodes(ledger)
    directory = Directory(nodes, last)
    ids = directory.dataset(dataset), directory.dataset(dataset if other is None else other)

    first: Snapshot | None = last
    if before is not None:
        number = select(entries, before).number
        if number > last.number or (number == last.number and other is None):
            raise InvalidInputError(
                f"Scan {number} is not earlier than scan {last.number}.",
                "Give --before the earlier one. List them with `pipewhy snapshots`.",
            )
        first = history.snapshot(number, ledger)
    elif other is None:
        numbers = [entry.number for entry in entries if entry.number < last.number]
        first = history.snapshot(numbers[-1], ledger) if numbers else None
        read_in = first.record(ids[0]).read_in if first else 0
        if read_in in numbers[:-1]:
            first = history.snapshot(read_in, ledger)
    old, new = (
        Operand(snapshot, id_, nodes.name(id_), directory.short_name(id_))
        for snapshot, id_ in zip((first, last), ids, strict=True)
    )
    return old, new, ledger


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
    columns_renamed: dict[str, str] = field(default_factory=dict)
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
