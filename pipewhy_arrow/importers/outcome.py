"""What an importer says of the files that it was given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Imported:
    """A line of an import's report: what a file gave, a weakness of some of its records, or one rejection.

    ``position`` places a record in its file, such as ``line 7``. ``added`` counts new assertions.
    """

    file: Path
    outcome: Literal["TAKEN", "WEAK", "WITHDRAWN", "REJECTED"]
    records: int
    added: int = 0
    position: str | None = None
    reason: str | None = None
