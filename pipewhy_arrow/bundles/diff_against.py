"""``diff --against``: the rows of our copy that differ from another team's, by their sketch alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.crossing.against import contents_of, open_bundle
from pipewhy_arrow.bundles.crossing.stops import unlike
from pipewhy_arrow.bundles.crossing.team_answer import Content, their_contents, their_names
from pipewhy_arrow.bundles.digests import one_way
from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID
from pipewhy_arrow.capture.sketch import LISTED_REPEATS, SKETCH_ID, Repeats, Sketch
from pipewhy_arrow.diff.sketches import decode
from pipewhy_arrow.formats.package.manifest import ASK_AGAIN
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.history.diff.operands import Summary, diff_answer, operands
from pipewhy_arrow.history.diff.sketch_side import SketchSide
from pipewhy_arrow.history.diff.sketched import Difference, SketchRows, diff_sketched, rows_against
from pipewhy_arrow.history.scans import Selector
from pipewhy_arrow.kernels import iblt
from pipewhy_arrow.ledger.names import NameIndex, endings
from pipewhy_arrow.schema.errors import FormatError, NotFoundError, ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.store import Store

_MOST_ROWS: Final = 1_000_000
"""One entry of a sketch can stand for millions of equal rows, and the answer has a row for each."""


@dataclass(frozen=True)
class TheirSketch:
    """``columns`` are the types of those that were hashed, by name."""

    sketch: Sketch
    fingerprint: int
    key: tuple[str, ...]
    columns: dict[str, str]


def their_sketch(
    table: pa.RecordBatch, artifact_id: int, content: Content, where: Path
) -> TheirSketch | None:
    """None if there is none, or another algorithm made it. Raises ``FormatError`` if it is unsound."""
    found = table.filter(pc.equal(table["artifact_id"], pa.scalar(artifact_id, pa.uint64())))
    if not found.num_rows:
        return None
    row = found.drop_columns(["cells", "repeated_words"]).slice(0, 1).to_pylist()[0]
    if (row["sketch_id"], row["algorithm_id"]) != (SKETCH_ID, ALGORITHM_ID):
        return None

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise FormatError(f"A sketch in {where / 'sketches.arrow'} {fault}.", ASK_AGAIN)

    cells, words = (found[name][0].values for name in ("cells", "repeated_words"))
    key, names, types, repeated = row["key"], row["columns"], row["types"], row["repeated_keys"]
    require(found.num_rows == 1, "is there twice")
    require(len(cells) == prod(iblt.SHAPE) and not cells.null_count, "does not have all its cells")
    require(
        not words.null_count and len(words) == min(repeated or 0, LISTED_REPEATS),
        "miscounts its repeated keys",
    )
    require(
        None not in (*names, *types) and len(set(names)) == len(names) == len(types),
        "does not give each column one type",
    )
    require(0 < len(key) == len(set(key) & set(names)), "has a key that is not among its columns")
    sums = cells.to_numpy().reshape(iblt.SHAPE)
    # Each row is in one cell of each of the tables, so every table sums to the fingerprint.
    totals = set(sums[-1].reshape(iblt.TABLES, iblt.CELLS).sum(axis=1).tolist())
    require(
        (row["profile"], row["row_count"]) == (content.policy.profile_id, content.rows)
        and totals == {row["fingerprint"]}
        and one_way(content.rows, row["fingerprint"]) == content.digest,
        "does not agree with its dataset's fingerprint",
    )
    repeats = None if repeated is None else Repeats(repeated, words.to_numpy())
    return TheirSketch(
        Sketch(sums, repeats, row["unsigned"]),
        row["fingerprint"],
        tuple(key),
        dict(zip(names, types, strict=True)),
    )


@dataclass(frozen=True)
class _Theirs:
    """A dataset as the last scan in a bundle saw it. ``content`` is None if it was not read."""

    team: str
    artifact_id: int
    name: str
    short_name: str
    snapshot: int
    content: Content | None

    def __str__(self) -> str:
        return f"{self.short_name} of {self.team}"

    def to_json(self) -> dict[str, Any]:
        return {
            "dataset": self.name,
            "short_name": self.short_name,
            "snapshot": self.snapshot,
            "row_count": self.content.rows if self.content else None,
            "team": self.team,
        }


def diff_against(
    root: Path, where: Path, dataset: str, other: str | None, after: Selector | None, key: Sequence[str]
) -> Answer:
    """Theirs is the old side: an ``added`` row is only ours, and a ``removed`` one only theirs."""
    store = Store(root)
    with store.read() as reader:
        _, ours, ledger = operands(reader, dataset, dataset, None, after)
    assert ours.snapshot is not None
    bundle = open_bundle(root, where)
    theirs = _theirs(bundle, where, ours.name, other)
    content = contents_of(ours.snapshot.observations).get(ours.artifact_id)
    if content is None or theirs.content is None:
        message = f"{ours if content is None else theirs} was not read, so there is nothing to compare."
        return diff_answer(theirs, ours, Summary(None), [Limitation(LimitationCode.NOT_READ, message)])
    shared = their_sketch(bundle.tables["sketches"], theirs.artifact_id, theirs.content, where)
    if content == theirs.content:
        same = Summary(False, "fingerprint", added=0, removed=0, modified=0, unchanged=content.rows)
        return diff_answer(theirs, ours, same, [])

    side = SketchSide(store, ledger, ours.snapshot, ours.artifact_id)
    if stop := unlike(content, theirs.content, str(theirs)):
        named = _unlike_columns(side, shared) if shared and content.policy == theirs.content.policy else ""
        note = Limitation(stop.code, f"The rows do not compare: {stop.cause}{named}. {stop.step}")
        # Under any settings, another number of rows is a difference.
        summary = Summary(None) if content.rows == theirs.content.rows else Summary(True, "fingerprint")
        return diff_answer(theirs, ours, summary, [note])
    found = _rows(root, side, theirs, shared)
    if found.changes is None:
        return diff_answer(theirs, ours, Summary(True, "fingerprint"), found.limitations)
    return diff_sketched(theirs, ours, found, found.changes, key, ())


def _theirs(bundle: Package, where: Path, our_name: str, other: str | None) -> _Theirs:
    scans, names, team = their_contents(bundle, where), their_names(bundle), bundle.manifest.team
    last = max(scans, default=0)
    scanned = {id_ for seen in scans.values() for id_ in seen}
    ids = [id_ for id_ in names if id_ in scanned]
    index = NameIndex([names[id_] for id_ in ids])
    if other is None:
        found = next(filter(None, map(index.matches, endings(our_name))), [])
    else:
        found = index.matches(other)
    if len(found) != 1:
        wanted = our_name.rpartition(".")[2] if other is None else other
        raise NotFoundError(
            f"The bundle of {team} has {'several datasets' if found else 'no dataset'} named {wanted!r}.",
            f"Give their name after yours: {index.listing(found or range(len(ids)))}."
            if ids
            else "Ask them for a bundle that holds it.",
        )
    id_ = ids[found[0]]
    short = next((end for end in reversed(endings(names[id_])) if index.matches(end) == found), names[id_])
    return _Theirs(team, id_, names[id_], short, last, scans[last].get(id_))


def _unlike_columns(side: SketchSide, shared: TheirSketch) -> str:
    ours, theirs = side.columns, shared.columns
    names = [
        f"{name} is {ours.get(name, 'not hashed')} here and {theirs.get(name, 'not hashed')} there"
        for name in sorted({*ours, *theirs})
        if ours.get(name) != theirs.get(name)
    ]
    return f" ({listing(names, 3)})" if names else ""


def _rows(root: Path, side: SketchSide, theirs: _Theirs, shared: TheirSketch | None) -> SketchRows:
    def unknown(code: str, message: str) -> SketchRows:
        return SketchRows(limitations=(Limitation(code, message),))

    assert theirs.content is not None
    if shared is None or shared.columns != side.columns:
        return unknown(
            LimitationCode.NO_SKETCH,
            f"The bundle has no sketch of {theirs} that can be used, so no rows can be listed. "
            "Ask them to give it a key, and to export with --sketches.",
        )
    try:
        sketch = side.sketch(shared.key) or side.sketch_again(root, shared.key)
    except ReadError as error:
        return unknown(
            LimitationCode.SOURCE_NOT_REREAD,
            f"{error.message} So it has no sketch under their key ({', '.join(shared.key)}). Scan again.",
        )
    changes = side.row_count - theirs.content.rows, side.fingerprint - shared.fingerprint
    decoded = decode(shared.sketch, sketch, *changes, keyed=True)
    if decoded is None or max(decoded.added, decoded.removed) > _MOST_ROWS:
        return unknown(
            LimitationCode.SKETCH_PAST_CAPACITY,
            "More rows differ than a sketch can list, which is about 19,000 added or removed rows, "
            "or half as many modified ones.",
        )
    is_integer = [side.columns[name] for name in shared.key] == ["integer"]
    unsigned = shared.sketch.unsigned, sketch.unsigned
    return rows_against(root, side, Difference(shared.key, is_integer, unsigned, decoded))
