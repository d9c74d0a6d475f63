"""One team's findings, with the fingerprints that join them to another's, and how a bundle gives them."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.digests import digested_datasets, digested_observations, one_way
from pipewhy_arrow.formats.package.manifest import ASK_AGAIN
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.schema.codes import Explanation, Level, ReadState, Role, Status
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.metadata import Limitation, read_metadata

Row = Mapping[str, Any]

_T = TypeVar("_T")
_Scan = Annotated[int, msgspec.Meta(ge=1, le=2**62)]


@dataclass(frozen=True)
class Policy:
    """How a scan hashed. Fingerprints of two policies say nothing about each other."""

    algorithm_id: str
    schema_id: str
    profile_id: str


@dataclass(frozen=True)
class Content:
    """A dataset as one scan read it. Equal contents are the same data.

    ``types`` is a digest of the hashed columns' names and types, so it covers what was ignored.
    ``digest`` is the one-way digest of its fingerprint, which is all that a bundle need give.
    """

    policy: Policy
    types: int
    rows: int
    digest: int

    @property
    def text(self) -> str:
        """As ``history`` has it."""
        return f"{self.rows:016x}{self.digest:016x}"


Ends = tuple[Content | None, Content | None]
"""A dataset in the earlier and in the later scan; None where it was not read."""


@dataclass(frozen=True, eq=False)
class TeamAnswer:
    """``team`` is None for our own. ``rows`` and ``contents`` are by that team's artifact IDs.

    ``names`` has the datasets that it names, with a finding or not. ``history`` holds dataset rows of
    ``observations``, all with digests.
    """

    team: str | None
    before: int | None
    after: int
    rows: Mapping[int, Row]
    contents: Mapping[int, Ends]
    names: Mapping[int, str]
    limitations: Sequence[Limitation] = ()
    node: str | None = None
    edges: pa.RecordBatch | None = None
    history: pa.RecordBatch | None = None
    changed: frozenset[int] = field(default_factory=frozenset)

    @cached_property
    def by_name(self) -> dict[str, int]:
        return {row["dataset"]: id_ for id_, row in self.rows.items()}

    @cached_property
    def by_ends(self) -> dict[Ends, list[int]]:
        found = defaultdict(list)
        for id_, ends in self.contents.items():
            found[ends].append(id_)
        return dict(found)

    def called(self, artifact_id: int) -> str:
        if row := self.rows.get(artifact_id):
            return str(row["short_name"])
        return self.names.get(artifact_id, "a dataset whose name is withheld")

    def inputs(self, artifact_id: int) -> list[int]:
        """What has an edge into it."""
        if self.edges is None:
            return []
        into = pc.equal(self.edges["target_id"], pa.scalar(artifact_id, pa.uint64()))
        return list(self.edges["source_id"].filter(into).unique().to_pylist())

    def scans_with(self, content: Content | None) -> dict[int, list[int]]:
        """For each dataset that ever had this content, the scans in which it did, in order."""
        if self.history is None or not content or not content.rows:
            return {}
        found = defaultdict(set)
        seen = self.history.filter(pc.equal(self.history["fingerprint"], content.text))
        for row in seen.select(["artifact_id", "snapshot"]).to_pylist():
            found[row["artifact_id"]].add(row["snapshot"])
        # The history of an ordered dataset has its ordered fingerprints, which no content equals.
        for id_, ends in self.contents.items():
            if id_ not in found and content in ends:
                scans = zip((self.before, self.after), ends, strict=True)
                found[id_] = {scan for scan, end in scans if end == content}
        return {id_: sorted(scans) for id_, scans in found.items()}


def contents(
    observations: pa.RecordBatch, policy: Policy, digested: Container[int] = ()
) -> dict[int, Content | None]:
    """The content of each dataset that was read, and None for each that is known to be absent.

    The ``digested`` datasets have digests already, and the others have sums.
    """

    def content(row: Row) -> Content:
        count, found = row["row_count"], row["fingerprint"]
        digest = found if row["artifact_id"] in digested else one_way(count, found)
        return Content(policy, row["type_digest"], count, digest)

    known = pc.is_in(observations["state"], pa.array([ReadState.COMPLETE, ReadState.ABSENT], pa.uint8()))
    datasets = observations.filter(pc.and_(known, pc.equal(observations["level"], Level.DATASET.value)))
    return {
        row["artifact_id"]: content(row) if row["state"] == ReadState.COMPLETE else None
        for row in datasets.to_pylist()
    }


def paired(before: Mapping[int, Content | None], after: Mapping[int, Content | None]) -> dict[int, Ends]:
    return {id_: (before.get(id_), after.get(id_)) for id_ in sorted({*before, *after})}


def same_name(one: str, other: str) -> bool:
    """Catalogs, schemas and case differ between teams. A withheld name is empty, and like no other.

    >>> same_name("shop.main.Mart", "mart"), same_name("mart", "smart")
    (True, False)
    """
    return bool(one) and one.rpartition(".")[2].casefold() == other.rpartition(".")[2].casefold()


class _Asked(msgspec.Struct, frozen=True):
    before_snapshot: _Scan | None
    after_snapshot: _Scan
    node: str | None = None
    other_scans: "list[_Asked]" = []


class _Scans(msgspec.Struct, frozen=True):
    snapshots: dict[_Scan, Policy]
    one_way_ids: tuple[Annotated[str, msgspec.Meta(pattern=r"\A[0-9]{1,19}\Z")], ...] = ()


class _Finding(msgspec.Struct, frozen=True):
    """The columns whose Arrow type allows more than a finding can hold."""

    role: Role
    explanations: list[Explanation]
    columns: list[str]
    partitions: list[str]
    changed_inputs: list[str]
    changed_columns: list[str]
    key: list[str]
    samples: list[str]


def their_answer(bundle: Package, where: Path) -> TeamAnswer:
    """Raises ``FormatError`` for a context or a finding that PipeWhy cannot have written."""
    tables, metadata = bundle.tables, read_metadata(bundle.tables["findings"].schema)
    asked = _checked(metadata.context, _Asked, where, "findings")
    # Rows that they took from a third team's bundle are no evidence here: that takes the bundle itself.
    rows = tables["findings"].filter(tables["findings"]["team"].is_null()).to_pylist()
    _checked(rows, list[_Finding], where, "findings")
    # Nor are the rows of other scans, whose fingerprints the bundle does not have.
    others = {each.after_snapshot for each in asked.other_scans}
    rows = [row for row in rows if row["first_seen_snapshot"] not in others]
    scans, names = their_contents(bundle, where), their_names(bundle)
    before: dict[int, Content | None] = {}
    for number in sorted(scans):
        # A dataset that the earlier scan missed was compared with its last read.
        if number <= (asked.before_snapshot or 0):
            before |= scans[number]
    compared, seen = tables["comparison"], tables["observations"]
    seen = seen.filter(pc.equal(seen["level"], "dataset"))
    has_sums = ~np.isin(seen["artifact_id"].to_numpy(), np.array([*digested_datasets(tables)], np.uint64))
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
        history=digested_observations(seen, has_sums),
        changed=frozenset(changed.to_pylist()),
    )


def their_contents(bundle: Package, where: Path) -> dict[int, dict[int, Content | None]]:
    """By scan, and then by dataset."""
    table = bundle.tables["fingerprints"]
    scans = _checked(read_metadata(table.schema).context, _Scans, where, "fingerprints").snapshots
    digested = digested_datasets(bundle.tables)
    return {
        number: contents(table.filter(pc.equal(table["snapshot"], number)), policy, digested)
        for number, policy in scans.items()
    }


def their_names(bundle: Package) -> dict[int, str]:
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
