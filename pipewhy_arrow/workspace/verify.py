"""``pipewhy verify``: check the whole store, and say what any damage affects."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.workspace import DAMAGE, StorePart
from pipewhy_arrow.schema.text import counted
from pipewhy_arrow.store.damaged import damaged_files
from pipewhy_arrow.store.inventory import Use, uses
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.verify.faults import (
    Fault,
    Holders,
    described,
    holders_of,
    row_faults,
    structure_faults,
)
from pipewhy_arrow.store.verify.tables import TableChecks

_CATALOG_ONLY: Final = Limitation(
    LimitationCode.FILES_UNCHECKED,
    "The files were not checked, since the catalog that lists them is damaged.",
)
_NO_LEDGER: Final = Limitation(
    LimitationCode.REFERENCES_UNCHECKED, "References to the ledger were not checked."
)


def verify(root: Path) -> Answer:
    """It changes nothing. Writers wait only while it copies the catalog."""
    store = Store(root)
    try:
        with store.read_at_length() as reader:
            if faults := list(structure_faults(reader)):
                return _answer(store, faults, {}, {}, [_CATALOG_ONLY])
            return _checked(store, reader)
    except DamageError as error:
        return _answer(store, [Fault(error.message)], {}, {}, [_CATALOG_ONLY])


def _checked(store: Store, reader: Reader) -> Answer:
    used = list(uses(reader))
    listed = dict(reader.catalog.execute("SELECT digest, bytes FROM files"))
    sizes = {use.digest: listed[use.digest] for use in used}
    damaged = damaged_files(store.files, sizes)
    checks = TableChecks(reader, used, damaged)
    checks.run()
    faults = [*row_faults(reader), *_file_faults(store, used, sizes, damaged), *checks.faults]
    context = {
        "files": len(sizes),
        "bytes": sum(sizes.values()),
        "snapshots": len(reader.entries()),
        "registries": len(reader.registries()),
        "imports": len(reader.imported()),
    }
    limitations = [] if checks.ledger else [_NO_LEDGER]
    if checks.erased_documents:
        documents = counted(len(checks.erased_documents), "ledger document")
        message = f"Text was redacted from {documents}. A digest cannot be checked after that."
        limitations.append(Limitation(LimitationCode.DIGESTS_UNCHECKED, message))
    return _answer(store, faults, holders_of(reader, checks.ledger, faults), context, limitations)


def _file_faults(
    store: Store, used: Sequence[Use], sizes: dict[str, int], damaged: Collection[str]
) -> Iterator[Fault]:
    of_file = defaultdict(list)
    for use in used:
        of_file[use.digest].append(use)
    for digest, written in sizes.items():
        try:
            with store.files.path(digest).open("rb") as file:
                size = file.seek(0, 2)
        except FileNotFoundError:
            problem = "It is missing."
        except OSError as error:
            problem = f"It cannot be read: {error.strerror}."
        else:
            problem = (
                "Its bytes have changed." if size == written else f"It has {size:,} of {written:,} bytes."
            )
            if size != written and digest not in damaged:
                yield Fault(f"It gives {written!r} as the size of {digest}, which has {size} bytes.")
        if digest in damaged:
            yield Fault(problem, digest, tuple(of_file[digest]))


def _answer(
    store: Store, faults: Sequence[Fault], holders: Holders, context: dict[str, Any], notes: list[Limitation]
) -> Answer:
    rows = []
    for fault in faults:
        path = store.files.path(fault.digest) if fault.digest else store.catalog_path
        rows.append({"file": path.relative_to(store.folder.parent).as_posix(), **described(fault, holders)})
    rows.sort(key=lambda row: (list(StorePart).index(row["parts"][0]), row["snapshots"], row["file"]))
    batch = DAMAGE.from_rows(rows, context | {"faults": len(rows)}, notes)
    return Answer(batch, Outcome.FOUND if rows else Outcome.CLEAR)
