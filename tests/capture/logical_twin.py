"""The logical profile of fixtures/fingerprints/README.md in plain Python, on top of the strict twin."""

import struct
from fractions import Fraction

from tests.capture import twin

NANOSECONDS = {"day": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def exact(value):
    if value.denominator == 1 and -(2**63) <= value < 2**63:
        return twin.number("integer", int(value))
    scale = 0
    while value.denominator != 1:
        value, scale = value * 10, scale + 1
    while value % 10 == 0:
        value, scale = value / 10, scale - 1
    return twin.number(f"decimal[scale={scale}]" if scale else "integer", int(value))


def leaf(kind, value):
    family, _, detail = kind.removesuffix("]").partition("[")
    if family in ("integer", "decimal"):
        return exact(int(value) / Fraction(10) ** int(detail.removeprefix("scale=") or 0))
    if family in ("date", "time", "timestamp", "duration"):
        unit, _, zone = detail.partition(", ")
        parts = divmod(int(value) * NANOSECONDS[unit], 10**9)
        return twin.string("instant" if zone else family, struct.pack("<qq", *parts))
    return twin.cell(kind, 0.0 if family == "float" and float(value) == 0 else value)


def cell(kind, value):
    return twin.cell(kind, value, leaf)
