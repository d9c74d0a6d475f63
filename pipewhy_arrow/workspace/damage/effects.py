"""What a fault means to a user, and what to do about it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.errors import PipeWhyError
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.tables.verify import StorePart
from pipewhy_arrow.store.inventory import Use
from pipewhy_arrow.store.reader import IMPORTED, Reader
from pipewhy_arrow.workspace.damage.fault import Fault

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
    StorePart.ROWS: ("The rows of {owners}. `why` and `diff` answer from fingerprints.", _RESCAN),
    StorePart.SKETCH: ("The sketch of {owners}. `why` and `diff` answer from fingerprints.", _RESCAN),
    StorePart.INCIDENTS: (
        "The incidents and their registry, which `why`, `incidents`, `sql` and `export` read.",
        "Without one, move .pipewhy away, and import your last `incidents archive`.",
    ),
    StorePart.RESULT: (
        "The latest result of `why`, which `sql`, `export` and `report` show.",
        "Or run `pipewhy why` again.",
    ),
    StorePart.IMPORT: ("The imported {owners}.", f"Or run {_DROP}, and import it again."),
    StorePart.CACHE: ("No answer. A scan does that work again.", f"Run {_DROP}, and scan again."),
}
"""What each part's damage affects, and what to do if there is no copy."""

Holders = dict[str, list[tuple[str, int]]]
"""By content key, each dataset and scan that has it."""


def holders_of(reader: Reader, ledger: Ledger | None, faults: Sequence[Fault]) -> Holders:
    """Of the damaged rows and sketches, as far as the sound files tell."""
    contents = (StorePart.ROWS, StorePart.SKETCH)
    keys = {use.owner for fault in faults for use in fault.uses if use.part in contents}
    holders: Holders = defaultdict(list)
    if not keys:
        return holders
    nodes, wanted = ledger and Nodes(ledger), pa.array(keys, pa.string())
    for number, (_, digest) in reader.snapshot_files().items():
        with suppress(PipeWhyError, KeyError, IndexError, pa.ArrowException):
            datasets = reader.files.read_batch(digest)
            read = datasets.filter(pc.equal(datasets["read_in"], number))
            for column in ("content_key", "sketch_key"):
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
    if part not in (StorePart.ROWS, StorePart.SKETCH):
        return listing(owners)
    scans: dict[str, set[int]] = defaultdict(set)
    for owner in owners:
        for name, number in holders.get(owner, []):
            scans[name].add(number)
    each = [f"{name} in {_scans(sorted(numbers))}" for name, numbers in sorted(scans.items())]
    return ", and of ".join(each[:5]) + (" and others" if each[5:] else "") or "no scan that can be read"


def _scans(numbers: Sequence[int]) -> str:
    return f"scan{'s' if numbers[1:] else ''} {listing(list(map(str, numbers)))}"
