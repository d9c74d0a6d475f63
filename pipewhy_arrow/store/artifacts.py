"""The kinds of artifact that a scan keeps of a dataset beside its fingerprints.

Each is declared once, in ``KINDS``. The writer, ``verify``, ``gc``, redaction and the withholding of
a bundle all go by that list. To add a kind, declare it here, give ``snapshot_datasets`` a column
for its key, and have the scan's reader stage it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from pipewhy_arrow.capture.snapshot import DatasetRecord
from pipewhy_arrow.schema.codes import Retention
from pipewhy_arrow.schema.tables.workspace import StorePart


@dataclass(frozen=True)
class ArtifactKind:
    """One kind of artifact. The catalog lists its files under a key, which a dataset's record names."""

    part: StorePart
    """What ``verify`` calls it."""
    prefix: str
    """How its keys start."""
    column: str
    """The column of ``snapshot_datasets`` that has its key."""
    retention: Retention | None
    """The retention under which a scan promises it. With None, a scan that names it has it."""
    names_columns: bool
    """Whether its files spell the dataset's column names, which a redaction must then rewrite."""
    loss: str
    """What it means to lose it, for ``verify``. ``{owners}`` are the datasets and scans that had it."""
    shared_as: str | None = None
    """The bundle's table that may carry it, and the module of ``bundles`` that lays that table out.
    With None, it never leaves the store."""
    leaves_with: Literal["values", "sketches"] = "values"
    """The option of ``export`` without which that table is empty."""

    def key_in(self, record: DatasetRecord) -> str | None:
        """Its key, if the scan kept one. The files may have been dropped since."""
        key: str | None = getattr(record, self.column)
        return key if self.retention is None or record.retention == self.retention else None


ROWS: Final = ArtifactKind(
    StorePart.ROWS,
    prefix="",
    column="content_key",
    retention=Retention.ROWS,
    names_columns=True,
    loss="The rows of {owners}. `why` and `diff` answer from fingerprints.",
)
SKETCH: Final = ArtifactKind(
    StorePart.SKETCH,
    prefix="sketch-",
    column="sketch_key",
    retention=None,
    names_columns=False,
    loss="The sketch of {owners}. `why` and `diff` answer from fingerprints.",
    shared_as="sketches",
    leaves_with="sketches",
)
KINDS: Final = (ROWS, SKETCH)
PARTS: Final = tuple(kind.part for kind in KINDS)


@dataclass(frozen=True)
class Staged:
    """An artifact that a scan is to commit. With no ``files`` or ``parts``, the store has it already."""

    key: str
    files: Sequence[str] = ()
    parts: Sequence["Staged"] = ()
    """Other artifacts whose files together make this one."""


def kind_of(key: str) -> ArtifactKind:
    return max((kind for kind in KINDS if key.startswith(kind.prefix)), key=lambda kind: len(kind.prefix))


def keys_held_by(record: DatasetRecord) -> Iterator[str]:
    """The keys that ``gc`` keeps for a dataset's record.

    A table that now has only a sketch still holds the rows of an equal content, if an earlier scan
    kept them. One that retains only fingerprints holds nothing.
    """
    if record.retention != Retention.FINGERPRINT:
        yield from filter(None, (getattr(record, kind.column) for kind in KINDS))
