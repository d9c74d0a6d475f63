"""What the store holds when a scan begins."""

from collections.abc import Mapping, Sequence

import msgspec

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.records import COMMITS
from pipewhy_arrow.store.reader import Reader


class Past(msgspec.Struct, frozen=True, eq=False):
    """All of the store that a new snapshot is made from, so that making it needs no lock.

    ``reads`` are the snapshots in which the datasets of ``previous`` were last read, by number.
    """

    namespace: str
    next_scan: int
    ledger: Ledger
    previous: Snapshot | None
    reads: Mapping[int, Snapshot]
    notes: Sequence[Limitation]
    version: object

    def stands(self, reader: Reader) -> bool:
        """Whether no other command has changed any of it."""
        return self.version == _version(reader)


def read_past(reader: Reader) -> Past:
    previous, reads = reader.last_sound_snapshot(), {}
    if previous:
        older = set(previous.datasets["read_in"].to_pylist()) - {0, previous.number}
        reads = {number: reader.snapshot(number) for number in older} | {previous.number: previous}
    notes = reader.passed_over(previous)
    return Past(
        reader.namespace, reader.next_scan(), reader.ledger(), previous, reads, notes, _version(reader)
    )


def _version(reader: Reader) -> object:
    # Whatever adds to the ledger adds a commit.
    return reader.namespace, reader.next_scan(), reader.segments(COMMITS.kind), reader.snapshot_files()
