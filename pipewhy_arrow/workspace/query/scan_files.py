"""The two tables of every scan, for the views."""

from collections.abc import Iterator

from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.reader import DamagedEntry, Reader
from pipewhy_arrow.workspace.query.lazy_table import Piece


class ScanFiles:
    """With no ``damage`` list in which to note a damaged scan, or with no sound scan, it is an error."""

    def __init__(self, reader: Reader, damage: list[Limitation] | None) -> None:
        self._files, self._digests, self._damage = reader.files, reader.snapshot_files(), damage
        self._unnumbered = {entry.number for entry in reader.entries() if isinstance(entry, DamagedEntry)}

    def pieces(self, place: int) -> Iterator[Piece]:
        """The observations (0) or the datasets (1). Views join the two, so a scan is in both or neither."""
        sound = len(self._digests)
        for number, pair in self._digests.items():
            try:
                if number in self._unnumbered:
                    raise DamageError(f"The catalog's entry for scan {number} is damaged.")
                self._files.check(pair[1 - place])
                yield self._files.read_batch(pair[place]), [number]
            except DamageError as error:
                sound -= 1
                if self._damage is None:
                    hint = f"If the store has changed meanwhile, connect again. {error.hint}"
                    raise DamageError(error.message, hint) from error
                if not sound:
                    raise
                self._damage.append(Limitation("SNAPSHOT_DAMAGED", f"Scan {number} is left out. {error}"))
