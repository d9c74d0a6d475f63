"""What a proposal does to one dataset, summed up so that its rows need not be kept."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, localcontext
from enum import StrEnum
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.layout import decoded
from pipewhy_arrow.diff.cell_text import is_number
from pipewhy_arrow.diff.changes import RowChanges
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.preview.runs import Compared
from pipewhy_arrow.replay.rows import shared

_MOST_FOR_A_PATTERN: Final = 1_000_000
"""Seeking one holds every row that differs in memory once more, and the edit itself is shown anyway."""
_SAMPLES: Final = 3
_INTEGER_DIGITS: Final = 20
_DIGITS: Final = 160
"""Room for two of Arrow's widest decimals, at any scales."""


class Kind(StrEnum):
    """What becomes of a dataset. docs/preview.md has the meaning of each."""

    CHANGED = "CHANGED"
    WIDENED = "WIDENED"
    SAME = "SAME"
    NEW = "NEW"
    DELETED = "DELETED"
    FAILS = "FAILS"
    SKIPPED = "SKIPPED"
    UNKNOWN = "UNKNOWN"
    EXPOSED = "EXPOSED"
    OTHER_INPUT = "OTHER_INPUT"


@dataclass(frozen=True)
class Sum:
    """A column's sum on both sides, as exact text."""

    column: str
    before: str
    after: str


@dataclass(frozen=True)
class Effect:
    kind: Kind
    detail: str | None = None
    """Why it fails or is not known, or what else there is to say."""
    by_edit: bool = False
    """Whether its own edit changes data, and not only those above it."""
    replayed: bool = True
    mixed: bool = False
    """Whether inputs that differ may have made some of the change."""
    old: CapturedTable | None = None
    """None where the scan's own fingerprints stand."""
    new: CapturedTable | None = None
    changes: RowChanges | None = None
    sums: Sequence[Sum] = ()
    added: Sequence[str] = ()
    dropped: Sequence[str] = ()
    retyped: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    recased: Mapping[str, str] = field(default_factory=dict)
    """The new name of each column that is renamed only in case."""
    order: str | None = None
    renamed_to: int | None = None


def captured(side: Side, key: Sequence[str] = ()) -> CapturedTable:
    return fingerprint(side.stream(), CaptureSettings(tuple(key), profile=side.profile))


def effect_of(found: Compared, *, described: bool) -> Effect:
    """With ``described``, it has a pattern and samples of the rows that differ."""
    if not (found.harms or found.added):
        return Effect(Kind.SAME, order=found.order)
    changes = found.changes
    wholes = found.old, found.new.renamed(found.recased) if found.recased else found.new
    # Fingerprints are sums, so rows that both sides have make no difference to which of them are equal.
    parts = wholes if found.added or found.dropped or found.retyped or found.recased else found.differing
    keys = changes.key, [found.recased.get(name, name) for name in changes.key]
    old, new = (
        replace(captured(part, key), row_count=whole.row_count)
        for part, key, whole in zip(parts, keys, wholes, strict=True)
    )
    same, pattern, samples = same_columns(old, new), None, []
    if described and found.rows_differ:
        if changes.added + changes.removed + changes.modified <= _MOST_FOR_A_PATTERN:
            pattern = changes.pattern()
        samples = changes.samples(_SAMPLES, set(shared(found.old, found.new)) - same)
    summary = replace(changes, moved=None, reloaded=bool, diff=None, left=None, summarise=None)
    return Effect(
        Kind.CHANGED if found.harms else Kind.WIDENED,
        found.remark,
        old=old,
        new=new,
        changes=replace(summary, pattern=lambda: pattern, samples=lambda count, telling=(): samples[:count]),
        sums=list(_moved_sums(found, same)),
        added=found.added,
        dropped=found.dropped,
        retyped=found.retyped,
        recased=found.recased,
        order=found.order,
    )


def same_columns(old: CapturedTable, new: CapturedTable) -> set[str]:
    """Those that have the same values in both, in whichever rows."""
    was, now = ({(each.name, each.fingerprint) for each in table.columns} for table in (old, new))
    return {name for name, _ in was & now}


def _moved_sums(found: Compared, same: Collection[str]) -> Iterator[Sum]:
    """The sum of a key or of an ID means nothing."""
    changes = found.changes
    moved = (
        shared(found.old, found.new) if changes.added or changes.removed else changes.modified_columns or ()
    )
    for name in filter(moved.__contains__, shared(found.old, found.new)):
        is_id = name in changes.key or name.casefold().rpartition("_")[2] in ("id", "key")
        numeric = all(is_number(side.schema.field(name).type) for side in (found.old, found.new))
        if is_id or name in same or not numeric:
            continue
        before, after = _totals(found, name)
        if before != after and before.is_finite() and after.is_finite():
            yield Sum(name, f"{before:f}", f"{after:f}")


def _totals(found: Compared, name: str) -> tuple[Decimal, Decimal]:
    """Exact numbers are added up once, and then corrected by the rows that differ."""
    before, (gone, came) = _total(found.old, name), found.differing
    kinds = [side.schema.field(name).type for side in (found.old, found.new)]
    if came.row_count == found.new.row_count or any(map(pa.types.is_floating, kinds)):
        return _short(before, kinds[0]), _short(_total(found.new, name), kinds[1])
    with localcontext(prec=_DIGITS):
        after = before - _total(gone, name) + _total(came, name)
        return _short(before, kinds[0]), _short(
            after.quantize(Decimal(1).scaleb(-_scale(kinds[1]))), kinds[1]
        )


def _total(side: Side, name: str) -> Decimal:
    kind = side.schema.field(name).type
    if pa.types.is_floating(kind):
        parts = side.each([name], lambda batch, _: pc.sum(decoded(batch[name]), min_count=0).as_py())
        # The digits beyond these depend on the order of the rows.
        return Decimal(f"{math.fsum(parts) if all(map(math.isfinite, parts)) else math.nan:.12g}")
    wide = pa.decimal256(76, _scale(kind))
    # Arrow does not say if a sum overflows, so the quicker type is taken only where none can.
    digits = getattr(kind, "precision", _INTEGER_DIGITS) + len(str(max(side.sizes)))
    room = pa.decimal128(38, wide.scale) if digits <= 38 else wide
    sums = side.each([name], lambda batch, _: pc.sum(decoded(batch[name]).cast(room), min_count=0).as_py())
    total: Decimal = pc.sum(pa.array(sums, wide)).as_py()
    return total


def _scale(kind: pa.DataType) -> int:
    return int(getattr(kind, "scale", 0))


def _short(total: Decimal, kind: pa.DataType) -> Decimal:
    return Decimal(f"{total:f}".rstrip("0").rstrip(".")) if _scale(kind) > 9 and total else total
