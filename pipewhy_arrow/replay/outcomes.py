"""What replay found for each model in each scan, so that it runs once, and so that later scans know.

An outcome holds codes and digests, and no text or value.
"""

from collections.abc import Iterator

import msgspec
import pyarrow as pa

from pipewhy_arrow.schema.codes import ReplayReason, ReplayStatus
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.tables.findings import REPLAYS
from pipewhy_arrow.store.reader import REPLAYED, Reader
from pipewhy_arrow.store.writer import Writer


class Outcome(msgspec.Struct, frozen=True):
    """A row of ``replays``, which describes each field."""

    artifact_id: int
    status: ReplayStatus
    reason: ReplayReason | None
    order_dependent: bool
    logic_ids: tuple[int, ...]
    version: str | None
    digest: str | None


class Outcomes:
    """The stored outcomes, and those that are new. A damaged file counts as none."""

    def __init__(self, reader: Reader) -> None:
        self._files, self._digests = reader.files, reader.live_files(REPLAYED)
        self._scans: dict[int, dict[int, Outcome]] = {}
        self._changed: set[int] = set()

    def get(self, scan: int, artifact_id: int) -> Outcome | None:
        return self._of(scan).get(artifact_id)

    def earlier(self, scan: int, artifact_id: int, most: int) -> Iterator[tuple[int, Outcome]]:
        """Newest first, among the last ``most`` scans up to this one that have any outcome."""
        numbers = sorted({*map(int, self._digests), *self._changed}, reverse=True)
        for number in [number for number in numbers if number <= scan][:most]:
            if outcome := self.get(number, artifact_id):
                yield number, outcome

    def add(self, scan: int, outcome: Outcome) -> None:
        if self.get(scan, outcome.artifact_id) != outcome:
            self._of(scan)[outcome.artifact_id] = outcome
            self._changed.add(scan)

    def keep(self, writer: Writer) -> None:
        kept = {entry.number for entry in writer.entries()}
        writer.update_named(REPLAYED, {str(scan): self._table(scan) for scan in sorted(self._changed & kept)})

    def _table(self, scan: int) -> pa.RecordBatch:
        return REPLAYS.from_rows([msgspec.structs.asdict(each) for _, each in sorted(self._of(scan).items())])

    def _of(self, scan: int) -> dict[int, Outcome]:
        if scan not in self._scans:
            try:
                digest = self._digests.get(str(scan))
                rows = self._files.read_batch(digest).to_pylist() if digest else []
            except DamageError:
                rows = []
            self._scans[scan] = {each.artifact_id: each for each in msgspec.convert(rows, list[Outcome])}
        return self._scans[scan]
