"""Read what another team's bundle says. Its columns are sound by now, and what they hold is not yet."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.explain.team_answer import Content, Policy, TeamAnswer, contents, paired
from pipewhy_arrow.formats.parcel.manifest import ASK_AGAIN
from pipewhy_arrow.formats.parcel.read import Parcel
from pipewhy_arrow.schema.codes import Explanation, Role, Status
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.metadata import read_metadata

_T = TypeVar("_T")
_Scan = Annotated[int, msgspec.Meta(ge=1, le=2**62)]


class _Asked(msgspec.Struct):
    before_snapshot: _Scan | None
    after_snapshot: _Scan
    node: str | None = None


class _Hashed(msgspec.Struct):
    algorithm_id: str
    schema_id: str
    profile_id: str


class _Scans(msgspec.Struct):
    snapshots: dict[_Scan, _Hashed]


class _Finding(msgspec.Struct):
    """The columns whose Arrow type allows more than a finding can hold."""

    role: Role
    explanations: list[Explanation]
    columns: list[str]
    partitions: list[str]
    changed_inputs: list[str]
    changed_columns: list[str]
    key: list[str]
    samples: list[str]


def their_answer(bundle: Parcel, where: Path) -> TeamAnswer:
    """Raises ``FormatError`` for a context or a finding that PipeWhy cannot have written."""
    tables, metadata = bundle.tables, read_metadata(bundle.tables["findings"].schema)
    asked = _checked(metadata.context, _Asked, where, "findings")
    # Rows that they took from a third team's bundle are no evidence here: that takes the bundle itself.
    rows = tables["findings"].filter(tables["findings"]["team"].is_null()).to_pylist()
    _checked(rows, list[_Finding], where, "findings")
    scans, names = their_contents(bundle, where), their_names(bundle)
    before: dict[int, Content | None] = {}
    for number in sorted(scans):
        # A dataset that the earlier scan missed was compared with its last read.
        if number <= (asked.before_snapshot or 0):
            before |= scans[number]
    compared, seen = tables["comparison"], tables["observations"]
    changed = compared["artifact_id"].filter(pc.equal(compared["status"], Status.CHANGED.value))
    return TeamAnswer(
        team=bundle.manifest.team,
        before=asked.before_snapshot,
        after=asked.after_snapshot,
        rows={row["artifact_id"]: row for row in rows},
        contents=paired(before, scans.get(asked.after_snapshot, {})),
        names=names,
        limitations=metadata.limitations,
        node=asked.node,
        edges=tables["edges"],
        history=seen.filter(pc.equal(seen["level"], "dataset")),
        changed=frozenset(changed.to_pylist()),
    )


def their_contents(bundle: Parcel, where: Path) -> dict[int, dict[int, Content | None]]:
    """By scan, and then by dataset."""
    table = bundle.tables["fingerprints"]
    scans = _checked(read_metadata(table.schema).context, _Scans, where, "fingerprints").snapshots
    return {
        number: contents(
            table.filter(pc.equal(table["snapshot"], number)),
            Policy(how.algorithm_id, how.schema_id, how.profile_id),
        )
        for number, how in scans.items()
    }


def their_names(bundle: Parcel) -> dict[int, str]:
    """The name of each dataset, unless it is withheld."""
    nodes: pa.RecordBatch = bundle.tables["nodes"]
    named = nodes.filter(pc.and_(nodes["parent_id"].is_null(), nodes["name"].is_valid()))
    return dict(zip(named["artifact_id"].to_pylist(), named["name"].to_pylist(), strict=True))


def _checked(value: Any, shape: type[_T], where: Path, table: str) -> _T:
    try:
        return msgspec.convert(value, shape, str_keys=True)
    except msgspec.ValidationError as error:
        raise FormatError(
            f"{where / table}.arrow is not as PipeWhy writes it: {error}.", ASK_AGAIN
        ) from error
