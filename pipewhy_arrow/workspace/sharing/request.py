"""What a bundle is asked to hold."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """``redaction`` is how far the reader is cleared. With no ``select``, every dataset is in."""

    select: Sequence[str] = ()
    redaction: str = "public"
    values: bool = False
    sketches: bool = False
    team: str | None = None
