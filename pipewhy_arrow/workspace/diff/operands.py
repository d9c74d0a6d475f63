"""The two tables that ``diff`` is asked to compare."""

from dataclasses import dataclass
from typing import Any

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.workspace.snapshots import Selector, require_entries, select


@dataclass(frozen=True)
class Operand:
    """A dataset as one snapshot saw it. ``snapshot`` is None if there is no earlier one."""

    snapshot: Snapshot | None
    artifact_id: int
    name: str
    short_name: str

    @property
    def facts(self) -> dict[str, Any]:
        return self.snapshot.by_dataset.get(self.artifact_id, {}) if self.snapshot else {}

    @property
    def state(self) -> ReadState:
        return ReadState(self.facts.get("state", ReadState.NOT_SELECTED))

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
    entries = require_entries(reader)
    last = reader.snapshot((entries[-1] if after is None else select(entries, after)).number)
    ledger = reader.ledger()
    # A rename that was declared since the last scan counts at once.
    ledger = ledger if last.entry == entries[-1] else ledger.as_of(last.entry.ledger_position)
    last = stitched(last, ledger)
    nodes = Nodes(ledger)
    directory = Directory(nodes, last)
    ids = directory.dataset(dataset), directory.dataset(dataset if other is None else other)

    first: Snapshot | None = last
    if before is not None:
        number = select(entries, before).number
        if number > last.number or (number == last.number and other is None):
            raise InvalidInputError(
                f"Snapshot {number} is not earlier than snapshot {last.number}.",
                "Give --before the earlier one. List them with `pipewhy snapshots`.",
            )
        first = stitched(reader.snapshot(number), ledger)
    elif other is None:
        numbers = [entry.number for entry in entries if entry.number < last.number]
        first = stitched(reader.snapshot(numbers[-1]), ledger) if numbers else None
        read_in = first.by_dataset.get(ids[0], {}).get("read_in") if first else None
        if read_in in numbers[:-1]:
            first = stitched(reader.snapshot(read_in), ledger)
    old, new = (
        Operand(snapshot, id_, nodes.name(id_), directory.short_name(id_))
        for snapshot, id_ in zip((first, last), ids, strict=True)
    )
    return old, new, ledger
