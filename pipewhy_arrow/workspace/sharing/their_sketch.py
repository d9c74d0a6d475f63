"""A sketch from another team's bundle, checked before a kernel reads it."""

from dataclasses import dataclass
from math import prod
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID
from pipewhy_arrow.capture.sketch import LISTED_REPEATS, SKETCH_ID, Repeats, Sketch
from pipewhy_arrow.explain.team_answer import Content
from pipewhy_arrow.formats.parcel.manifest import ASK_AGAIN
from pipewhy_arrow.kernels import iblt
from pipewhy_arrow.schema.errors import FormatError


@dataclass(frozen=True)
class TheirSketch:
    """``columns`` are the types of those that were hashed, by name."""

    sketch: Sketch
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
        (row["profile"], row["row_count"], {row["fingerprint"]}, totals)
        == (content.policy.profile_id, content.rows, {content.fingerprint}, {content.fingerprint}),
        "does not agree with its dataset's fingerprint",
    )
    repeats = None if repeated is None else Repeats(repeated, words.to_numpy())
    return TheirSketch(
        Sketch(sums, repeats, row["unsigned"]), tuple(key), dict(zip(names, types, strict=True))
    )
