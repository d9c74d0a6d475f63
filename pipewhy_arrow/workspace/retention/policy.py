"""How much of the past is wanted, from flags and from ``[gc]``."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipewhy_arrow.capture.snapshot import SnapshotEntry
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError
from pipewhy_arrow.workspace.config.durations import nanoseconds
from pipewhy_arrow.workspace.config.sections import GcSection


@dataclass(frozen=True)
class Limit:
    """The last ``count`` snapshots, or else those that finished within ``span_ns``."""

    name: str
    count: int = 0
    span_ns: int = 0

    def takes(self, entries: Sequence[SnapshotEntry], now_ns: int) -> set[int]:
        if self.count:
            return {entry.number for entry in entries[-self.count :]}
        return {entry.number for entry in entries if entry.finished_at_ns >= now_ns - self.span_ns}


@dataclass(frozen=True)
class Policy:
    """A snapshot stays if any of ``snapshots`` takes it. With no limit, everything stays."""

    snapshots: tuple[Limit, ...] = ()
    rows: Limit | None = None


def policy_of(section: GcSection, **given: int | str | None) -> Policy:
    """Each value that is given replaces the section's. Raises ``InvalidInputError`` for a bad one."""
    values = {key: getattr(section, key) if value is None else value for key, value in given.items()}
    limits = {key: _limit(key, value) for key, value in values.items() if value is not None}
    rows = limits.pop("keep_rows", None)
    return Policy(tuple(limits.values()), rows)


def _limit(key: str, value: int | str) -> Limit:
    flag, text = key.replace("_", "-"), str(value)
    is_count = text.isascii() and text.isdecimal() and len(text) < 19 and int(text) > 0
    if is_count and key != "keep_within":
        return Limit(f"{flag} {text}", count=int(text))
    count, span = "a number of snapshots, from 1", "a length of time with its unit, such as 36h, 90d or 12w"
    wanted = {"keep_last": count, "keep_within": span}.get(key, f"{count}, or {span}")
    refusal = InvalidInputError(f"--{flag} cannot be {value!r}.", f"Give {wanted}.")
    if key == "keep_last":
        raise refusal
    try:
        return Limit(f"{flag} {text}", span_ns=nanoseconds(text))
    except ConfigError:
        raise refusal from None
