"""The ``logical`` profile's hashes of numbers and times. fixtures/fingerprints/README.md defines them."""

from collections.abc import Callable
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.layout import integers, items
from pipewhy_arrow.kernels.mix import Indices, Words, mix, seal
from pipewhy_arrow.kernels.sequences import sum_rows

TICKS_PER_SECOND: Final = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_POWERS: Final = 10 ** np.arange(19, dtype=np.int64)
_MOST: Final = np.iinfo(np.int64).max
_HALF: Final = np.uint64(32)

Seed = Callable[[str], np.uint64]


def hash_times(array: pa.Array, seed: np.uint64) -> Words:
    """Hash dates, times, timestamps or durations as seconds and nanoseconds, which no unit overflows."""
    t, ticks = array.type, integers(array).astype(np.int64, copy=False)
    words = np.zeros((len(array), 2), np.int64)
    if pa.types.is_date32(t):
        words[:, 0] = ticks * 86_400
    else:
        per_second = TICKS_PER_SECOND["ms" if pa.types.is_date64(t) else t.unit]
        words[:, 0] = seconds = ticks // per_second
        words[:, 1] = (ticks - seconds * per_second) * (10**9 // per_second)
    return seal(sum_rows(words.view(np.uint64)), 16, seed)


def hash_numbers(array: pa.Array, seed: Seed) -> Words:
    """Hash decimals or uint64s in their shortest form. ``seed`` gives that of a type's name."""
    t = array.type
    scale = t.scale if pa.types.is_decimal(t) else 0
    if pa.types.is_uint64(t):
        limbs = np.column_stack([items(array, np.int64), np.zeros(len(array), np.int64)])
    elif t.byte_width <= 8:
        limbs = integers(array).astype(np.int64)[:, None]
    else:
        limbs = items(array, (np.int64, t.byte_width // 8))

    digits, scales = _without_zeros(limbs[:, 0].copy(), scale)
    rows = np.flatnonzero(~_fits(limbs) | (scale < 0))
    wide = np.zeros((0, 4), np.int64)
    if len(rows):
        wide, scales[rows] = _shortest(limbs[rows], scale)
        digits[rows] = wide[:, 0]
    least = int(scales.min())
    # A whole number hashes as an integer does, so that integer columns need no work.
    names = (f"decimal[scale={s}]" if s else "integer" for s in range(least, int(scales.max()) + 1))
    seeds = np.array([seed(name) for name in names], np.uint64).take(scales - least)
    cells = mix(digits.view(np.uint64) ^ seeds)
    if (large := ~_fits(wide)).any():
        cells[rows[large]] = seal(sum_rows(wide[large].view(np.uint64)), 32, seeds[rows[large]])
    return cells


def _fits(limbs: Indices) -> npt.NDArray[np.bool_]:
    """Which numbers their first limb holds whole."""
    sign, fits = limbs[:, 0] >> 63, np.ones(len(limbs), np.bool_)
    for limb in limbs.T[1:]:
        fits &= limb == sign
    return fits


def _without_zeros(digits: Indices, scale: int) -> tuple[Indices, Indices]:
    """Drop the zeros that end a fraction, and give the scale that is left to each number."""
    scales = np.where(digits == 0, 0, scale).astype(np.int64, copy=False)
    for step in (16, 8, 4, 2, 1):
        if step <= scale:
            shorter = digits // _POWERS[step]
            exact = (shorter * _POWERS[step] == digits) & (scales >= step)
            digits = np.where(exact, shorter, digits)
            scales -= exact * step
    return digits, scales


def _shortest(limbs: Indices, scale: int) -> tuple[Indices, Indices]:
    """Numbers of any size in four limbs, with no final zeros unless they are integers of 64 bits."""
    negative = limbs[:, -1] < 0
    # Long division needs room for a remainder above each digit, so the digits have 32 bits.
    halves = _negated(limbs, negative).view(np.uint32).T.astype(np.uint64, order="C")
    nonzero = halves.any(axis=0)
    scales = np.where(nonzero, scale, 0).astype(np.int64, copy=False)
    for step in (8, 4, 2, 1):
        # Only a multiple of 2**step can be one of 10**step.
        rows = np.flatnonzero(nonzero & (halves[0] & np.uint64(2**step - 1) == 0))
        while len(rows):
            shorter, exact = _divided(halves[:, rows], np.uint64(10**step))
            rows = rows[exact]
            halves[:, rows] = shorter[:, exact]
            scales[rows] -= step

    wide = np.zeros((len(limbs), 4), np.int64)
    wide[:, : limbs.shape[1]] = halves.T.astype(np.uint32, order="C").view(np.int64)
    rows = np.flatnonzero(_fits(wide) & (scales < 0) & (scales > -len(_POWERS)))
    rows = rows[wide[rows, 0] <= _MOST // _POWERS[-scales[rows]]]
    wide[rows, 0] *= _POWERS[-scales[rows]]
    scales[rows] = 0
    return _negated(wide, negative), scales


def _divided(halves: Words, divisor: np.uint64) -> tuple[Words, npt.NDArray[np.bool_]]:
    """The quotients, in place, and which of them left no remainder."""
    rest = np.zeros(halves.shape[1], np.uint64)
    for half in halves[::-1]:
        rest = rest << _HALF | half
        half[:] = rest // divisor
        rest -= half * divisor
    return halves, rest == 0


def _negated(limbs: Indices, chosen: npt.NDArray[np.bool_]) -> Indices:
    """A copy with the two's complement of the chosen numbers."""
    result = np.ascontiguousarray(np.where(chosen[:, None], ~limbs, limbs))
    carry = chosen.copy()
    for limb in result.T:
        limb += carry
        carry &= limb == 0
    return result
