"""Copy edges: the second set of fingerprints that their ends may need, and their comparison by column."""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.observations import ArtifactObservations, table_type_digest
from pipewhy_arrow.capture.profiles import differ_by_zone, zoneless_type
from pipewhy_arrow.capture.snapshot import DatasetRecord, Snapshot
from pipewhy_arrow.capture.types import text_digest
from pipewhy_arrow.schema.codes import Level, ReadState, Reason
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS


def kept_for_edges(table: CapturedTable) -> dict[str, Any]:
    """A table's ``edge_*`` columns of ``snapshot_datasets``; none unless an edge asked for them."""
    if (second := table.for_edges) is None:
        return {}
    hashed = [column for column in second.columns if not column.ignored]
    return {
        "edge_profile": second.settings.profile,
        "edge_tags": table.settings.edge_tags,
        "edge_type_digest": table_type_digest(second),
        "edge_fingerprint": second.fingerprint,
        "edge_ordered_fingerprint": second.ordered_fingerprint,
        "edge_column_types": [column.data_type for column in hashed],
        "edge_column_fingerprints": [column.fingerprint for column in hashed],
    }


def edge_profile(snapshot: Snapshot, one: int, other: int) -> str | None:
    """The profile of an edge between two datasets, if both were captured under it too."""
    first, second = snapshot.record(one), snapshot.record(other)
    shared = set(first.edge_tags or ()) & set(second.edge_tags or ())
    return first.edge_profile if one != other and shared else None


def observations_for(snapshot: Snapshot, one: int, other: int) -> ArtifactObservations:
    """What to compare two datasets by: the snapshot's observations, or theirs under their edge's profile."""
    observed = snapshot.observations
    if edge_profile(snapshot, one, other) is None:
        return observed
    rows = [row for end in (one, other) for row in _second_rows(observed, snapshot.records[end])]
    # All checks of one snapshot share its context, whichever profile each edge has.
    return ArtifactObservations(observed.context, ARTIFACT_OBSERVATIONS.from_rows(rows))


def compared_by_value(snapshot: Snapshot, one: int, other: int) -> bool:
    """Whether ``observations_for`` these two are under the logical profile."""
    return (edge_profile(snapshot, one, other) or snapshot.observations.context.profile_id) == "logical"


def hashed_columns(observed: ArtifactObservations, dataset_id: int) -> list[dict[str, Any]]:
    """The observations of a dataset's columns that were not ignored, in the table's order."""
    seen = observed.columns
    own = (seen["parent_id"] == dataset_id) & (seen["level"] == Level.COLUMN.value)
    return list(observed.batch.filter(own & (seen["state"] == ReadState.COMPLETE.value)).to_pylist())


def _second_rows(observed: ArtifactObservations, kept: DatasetRecord) -> list[dict[str, Any]]:
    row = observed.rows(np.array([kept.artifact_id], np.uint64))
    (dataset,) = observed.batch.take(pa.array(row)).to_pylist()
    dataset |= {
        name: getattr(kept, f"edge_{name}") for name in ("type_digest", "fingerprint", "ordered_fingerprint")
    }
    columns = hashed_columns(observed, kept.artifact_id)
    sums = zip(kept.edge_column_types or (), kept.edge_column_fingerprints or (), strict=True)
    for column, (data_type, fingerprint) in zip(columns, sums, strict=False):
        column |= {"data_type": data_type, "type_digest": text_digest(data_type), "fingerprint": fingerprint}
        column |= {"ordered_fingerprint": None, "keyed_fingerprint": None}
    return [dataset, *columns]


class CopyEnds:
    """Columns are matched by the names that ``name_of`` gives their artifact IDs.

    ``unlike`` columns are on one side only, or hold another kind of value there. ``by_zone`` ones
    have a time zone on one side only, and ``by_form`` ones would compare under the logical profile.
    If they are ``logical``, ``by_reading`` ones were read as text or as floats on one side, which may
    stand in for the other's type. ``changed`` ones have the same type and other values.
    ``by_text`` ones are padded or JSON at one end, and differ as text.
    """

    IN_A_FORM: Final = "text in a form"

    def __init__(
        self,
        observed: ArtifactObservations,
        source_id: int,
        target_id: int,
        name_of: Callable[[int], str],
        logical: bool,
    ) -> None:
        source, target = (
            {name_of(row["artifact_id"]): row for row in hashed_columns(observed, end)}
            for end in (source_id, target_id)
        )
        self.row_counts = [next(iter(side.values()))["row_count"] if side else 0 for side in (source, target)]
        self.unlike = sorted(source.keys() ^ target.keys())
        self.by_zone: list[str] = []
        self.by_form: list[str] = []
        self.by_reading: list[str] = []
        self.by_text: list[str] = []
        self.changed: list[str] = []
        for name in filter(target.__contains__, source):
            one, other = source[name]["data_type"], target[name]["data_type"]
            if other == self.IN_A_FORM:
                self.by_text.append(name)
            elif zoneless_type(one) != zoneless_type(other):
                stands_in = logical and not {one, other}.isdisjoint(("text", "float"))
                (self.by_reading if stands_in else self.unlike).append(name)
            elif one != other:
                (self.by_zone if differ_by_zone(one, other) else self.by_form).append(name)
            elif source[name]["fingerprint"] != target[name]["fingerprint"]:
                self.changed.append(name)

    def settle(self, reason: Reason) -> Reason:
        """Types that cannot be compared are no difference, but neither do they hide one elsewhere."""
        if (
            reason is not Reason.SCHEMA_CHANGED
            or self.unlike
            or not (self.by_zone or self.by_form or self.by_reading or self.by_text)
        ):
            return reason
        differs = self.changed or self.row_counts[0] != self.row_counts[1]
        return Reason.VALUE_CHANGED if differs else Reason.POLICY_MISMATCH
