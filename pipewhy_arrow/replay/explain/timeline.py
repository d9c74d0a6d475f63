"""Follow a number back through the retained scans."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipewhy_arrow.replay.explain.number import Number, Value, first, on_table
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.sandbox import Sandbox
from pipewhy_arrow.replay.scans import Scan
from pipewhy_arrow.replay.verdicts import Replayer
from pipewhy_arrow.schema.codes import ReadState, ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError


@dataclass(frozen=True, eq=False)
class Move:
    """A change of the number from one scan to the next in which it is known."""

    before: Scan
    after: Scan
    values: tuple[Value, Value]


class Timeline:
    """``unknown`` gains each scan that was passed over, with the reason."""

    def __init__(self, sandbox: Sandbox, replayer: Replayer, number: Number) -> None:
        self._sandbox, self._replayer, self._number = sandbox, replayer, number
        self._values: dict[str | None, Value] = {}
        self.unknown: dict[int, str] = {}
        self.matched = False
        """Whether it is about any row, in any scan that was looked at."""

    def value(self, scan: Scan) -> Value:
        """Raises ``NotReplayableError`` if that scan cannot give it."""
        id_ = self._number.dataset_id
        if (content := scan.content(id_)) not in self._values:
            result = on_table(self._sandbox, self._number.query, scan.input(id_))
            self._values[content] = first(result)
            self.matched |= bool(first(result, "matched"))
        return self._values[content]

    def moves(self, last: Scan, earliest: int = 0) -> Iterator[Move]:
        """Newest first, back to the scan ``earliest``."""
        later = scan = last
        while (earlier := self._replayer.scan(scan.number - 1)) and earlier.number >= earliest:
            record = (scan := earlier).snapshot.record(self._number.dataset_id)
            if record.state != ReadState.COMPLETE and (
                record.state == ReadState.ABSENT or not record.read_in
            ):
                return
            try:
                values = self.value(scan), self.value(later)
            except NotReplayableError as error:
                failed = error.reason is ReplayReason.FAILED
                self.unknown[scan.number] = (
                    "it lacks a column, or has another type" if failed else in_words(error)
                )
                continue
            if not self._number.same(*values):
                yield Move(scan, later, values)
            later = scan
