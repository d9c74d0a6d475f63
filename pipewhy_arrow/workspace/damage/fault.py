"""One thing that a check found."""

from dataclasses import dataclass

from pipewhy_arrow.store.inventory import Use


@dataclass(frozen=True)
class Fault:
    """It is in the file ``digest``, or else in the catalog. With no ``uses``, it may affect anything.

    ``intact`` says that the file has the bytes that were written, so that a copy of it would not help.
    """

    problem: str
    digest: str | None = None
    uses: tuple[Use, ...] = ()
    intact: bool = False
