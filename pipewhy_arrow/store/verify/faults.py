"""What a check of the store can find, the checks of the catalog, and what a fault means to a user."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.errors import PipeWhyError
from pipewhy_arrow.schema.tables.workspace import StorePart
from pipewhy_arrow.schema.text import counted, listing
from pipewhy_arrow.store.artifacts import KINDS, PARTS
from pipewhy_arrow.store.inventory import Use
from pipewhy_arrow.store.reader import IMPORTED, DamagedEntry, Reader
from pipewhy_arrow.store.scan_cache import is_intact

_DROP: Final = "`pipewhy gc --drop-damaged`"
_START_ANEW: Final = "Without one, move .pipewhy away to start a new history."
_RESCAN: Final = f"A scan that reads the same data keeps it anew, and {_DROP} forgets it."
_WORDS: Final = {
    StorePart.CATALOG: ("Anything in the store.", _START_ANEW),
    StorePart.LEDGER: (
        "The ledger, which has the lineage and every name. Nearly all commands need it.",
        _START_ANEW,
    ),
    StorePart.SNAPSHOT: (
        "Scan {owners}. `why` and `diff` cannot compare it, and `export` and `report` need every scan.",
        f"Or compare other scans with --before and --after, and delete this one with {_DROP}.",
    ),
    **{kind.part: (kind.loss, _RESCAN) for kind in KINDS},
    StorePart.INCIDENTS: (
        "The incidents and their registry, which `why`, `incidents`, `sql` and `export` read.",
        "Without one, move .pipewhy away, and import your last `incidents archive`.",
    ),
    StorePart.RESULT: (
        "The latest result of `why`, which `sql`, `export` and `report` show.",
        "Or run `pipewhy why` again.",
    ),
    StorePart.IMPORT: ("The imported {owners}.", f"Or run {_DROP}, and import it again."),
    StorePart.STATISTICS: (
        "Statistics of earlier loads. `why` judges by the others.",
        f"Or run {_DROP}.",
    ),
    StorePart.CACHE: ("No answer. A scan does that work again.", f"Run {_DROP}, and scan again."),
}
"""What each part's damage affects, and what to do if there is no copy."""

Holders = dict[str, list[tuple[str, int]]]
"""By content key, each dataset and scan that has it."""


@dataclass(frozen=True)
class Fault:
    """It is in the file ``digest``, or else in the catalog. With no ``uses``, it may affect anything.

    ``intact`` says that the file has the bytes that were written, so that a copy of it would not help.
    """

    problem: str
    digest: str | None = None
    uses: tuple[Use, ...] = ()
    intact: bool = False


def structure_faults(reader: Reader) -> Iterator[Fault]:
    """What SQLite can tell. If there is any, the catalog's rows cannot be trusted."""
    found = [text for (text,) in reader.catalog.execute("PRAGMA integrity_check") if text != "ok"]
    if found:
        yield Fault(f"It fails SQLite's integrity check: {' '.join(listing(found, 2).split())}.")
    elif broken := reader.catalog.execute("PRAGMA foreign_key_check").fetchall():
        pairs = sorted({f"{table} to {parent}" for table, _, parent, _ in broken})
        yield Fault(f"It has {counted(len(broken), 'broken reference')}: from {listing(pairs)}.")


def row_faults(reader: Reader) -> Iterator[Fault]:
    """Rows that fail their checksum, and contents that lack a part."""
    for entry in reader.entries():
        if isinstance(entry, DamagedEntry):
            use = Use(StorePart.SNAPSHOT, str(entry.number), "", "")
            yield Fault(f"Its entry for scan {entry.number} does not match its checksum.", uses=(use,))
    (parsed,) = reader.catalog.execute("SELECT count(*) FROM parse_cache").fetchone()
    unsound = parsed - len(reader.parse_cache())
    unsound += sum(not is_intact(entry) for entry in reader.scan_cache().values())
    if unsound:
        problem = f"It has {counted(unsound, 'cached result')} with a wrong checksum."
        yield Fault(problem, uses=(Use(StorePart.CACHE, "", "", ""),))
    query = "SELECT content_key FROM retained_rows GROUP BY 1 HAVING min(part) OR max(part) != count(*) - 1"
    if gapped := reader.catalog.execute(query).fetchall():
        yield Fault(f"It lacks a part of the retained rows of {counted(len(gapped), 'table')}.")


def holders_of(reader: Reader, ledger: Ledger | None, faults: Sequence[Fault]) -> Holders:
    """Which datasets and scans had each damaged artifact, as far as the sound files tell."""
    keys = {use.owner for fault in faults for use in fault.uses if use.part in PARTS}
    holders: Holders = defaultdict(list)
    if not keys:
        return holders
    nodes, wanted = ledger and Nodes(ledger), pa.array(keys, pa.string())
    for number, (_, digest) in reader.snapshot_files().items():
        with suppress(PipeWhyError, KeyError, IndexError, pa.ArrowException):
            datasets = reader.files.read_batch(digest)
            read = datasets.filter(pc.equal(datasets["read_in"], number))
            for column in (kind.column for kind in KINDS):
                for row in read.filter(pc.is_in(read[column], wanted)).to_pylist():
                    name = nodes.name(row["artifact_id"]) if nodes else "a dataset"
                    holders[row[column]].append((name, number))
    return holders


def described(fault: Fault, holders: Holders) -> dict[str, Any]:
    """The fault's row of the answer, but for its file."""
    by_part = {part: own for part in StorePart if (own := [use for use in fault.uses if use.part is part])}
    by_part = by_part or {StorePart.CATALOG: []}
    affects = [_WORDS[part][0].format(owners=_named(part, own, holders)) for part, own in by_part.items()]
    scans = {int(use.owner) for use in by_part.get(StorePart.SNAPSHOT, [])}
    scans |= {number for use in fault.uses for _, number in holders.get(use.owner, [])}
    return {
        "problem": fault.problem,
        "parts": list(by_part),
        "snapshots": sorted(scans),
        "affects": " ".join(affects),
        "remedy": " ".join(dict.fromkeys(_remedies(fault, by_part))),
    }


def _remedies(fault: Fault, parts: Collection[StorePart]) -> Iterator[str]:
    if fault.intact:
        yield "Restore .pipewhy from a copy that passes this check."
        yield _WORDS[StorePart.RESULT][1] if StorePart.RESULT in parts else _START_ANEW
        return
    if set(parts) != {StorePart.CACHE}:
        yield (
            "Put back the file of this name from any copy of the store."
            if fault.digest
            else "Restore .pipewhy from a copy."
        )
    yield from (_WORDS[part][1] for part in parts)


def _named(part: StorePart, used: Sequence[Use], holders: Holders) -> str:
    owners = sorted({use.owner for use in used})
    if part is StorePart.IMPORT:
        return listing(
            [owner.removeprefix(IMPORTED).replace(" ", " of the workspace ", 1) for owner in owners]
        )
    if part not in PARTS:
        return listing(owners)
    scans: dict[str, set[int]] = defaultdict(set)
    for owner in owners:
        for name, number in holders.get(owner, []):
            scans[name].add(number)
    each = [f"{name} in {_scans(sorted(numbers))}" for name, numbers in sorted(scans.items())]
    return ", and of ".join(each[:5]) + (" and others" if each[5:] else "") or "no scan that can be read"


def _scans(numbers: Sequence[int]) -> str:
    return f"scan{'s' if numbers[1:] else ''} {listing(list(map(str, numbers)))}"
