"""Compare scans from before and after PostgreSQL's bare NUMERIC came to be read as a number.

Older scans read it as text, and noted each such column. Against a scan that has numbers there, the
older one is restated: from its rows if they were kept, and else as if it had ignored those columns.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.numbers import ANY_SCALE
from pipewhy_arrow.capture.observations import ArtifactObservations, observation_rows
from pipewhy_arrow.capture.profiles import type_under
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.history.rows import as_numbers, key_names, retained_sides, text_number_notes
from pipewhy_arrow.history.snapshots import History, LastReads
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Level, Mode, ReadState
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store.store import Store

_Row = dict[str, Any]
_SUMS: Final = ("fingerprint", "ordered_fingerprint", "keyed_fingerprint", "type_digest", "key_digest")


def comparable_reads(
    store: Store, history: History, before: Snapshot | None, after: ArtifactObservations, ledger: Ledger
) -> LastReads:
    """``History.last_reads``, with the numbers that were read as text restated."""
    reads = history.last_reads(before, after, ledger)
    if before is None:
        return reads
    old, number = reads.observations, type_under(after.context.profile_id, canonical_type(ANY_SCALE))
    numbers = after.batch["artifact_id"].filter(pc.equal(after.batch["data_type"], number))
    if not len(numbers):
        return reads
    retyped = old.batch.filter(
        pc.and_(pc.equal(old.batch["data_type"], "text"), pc.is_in(old.batch["artifact_id"], numbers))
    )
    restated: dict[int, _Row] = {}
    for id_ in retyped["parent_id"].unique().to_pylist():
        nodes = Nodes(ledger)
        snapshot = history.snapshot(reads.borrowed[id_], ledger) if id_ in reads.borrowed else before
        noted = text_number_notes(snapshot)
        own = retyped["artifact_id"].filter(retyped["parent_id"].to_numpy() == id_).to_pylist()
        names = {nodes.name(each) for each in own if f"{nodes.name(id_)}.{nodes.name(each)}" in noted}
        family = (old.columns["artifact_id"] == id_) | (old.columns["parent_id"] == id_)
        rows = old.batch.filter(family).to_pylist()
        hashed = {
            nodes.name(row["artifact_id"]): row
            for row in rows
            if row["level"] == Level.COLUMN and row["state"] == ReadState.COMPLETE
        }
        if not (names := names & hashed.keys()):
            continue
        dataset = next(row for row in rows if row["level"] == Level.DATASET)
        if side := _kept_rows(store, snapshot, id_, names):
            _sum_again(side, dataset, hashed, key_names(ledger, snapshot, id_))
        else:
            dataset["ignored_digest"] ^= 1
            for name in names:
                hashed[name]["state"] = ReadState.NOT_SELECTED
        for row in rows:
            # The sums of partitions are not taken again.
            row["partitioning_digest"] ^= bool(row["partitioning_digest"])
            restated[row["artifact_id"]] = row
    if not restated:
        return reads
    rest = old.batch.filter(pc.invert(pc.is_in(old.batch["artifact_id"], pa.array(restated, pa.uint64()))))
    batch = pa.concat_batches([rest, pa.RecordBatch.from_pylist([*restated.values()], rest.schema)])
    return replace(reads, observations=ArtifactObservations(old.context, batch))


def _kept_rows(store: Store, snapshot: Snapshot, artifact_id: int, names: Collection[str]) -> Side | None:
    try:
        sides = retained_sides(store, (snapshot, artifact_id))
    except DamageError:
        return None
    return as_numbers(sides[0], names) if sides else None


def _sum_again(side: Side, dataset: _Row, columns: dict[str, _Row], key: Sequence[str]) -> None:
    """Replace the sums in the observations of a dataset and its columns by those of these rows."""
    mode = Mode.UNORDERED if dataset["ordered_fingerprint"] is None else Mode.ORDERED
    table = fingerprint(side.stream(), CaptureSettings(tuple(key), mode=mode, profile=side.profile))
    rows = [dataset, *(columns[column.name] for column in table.columns)]
    summed = observation_rows(
        table,
        dataset_id=dataset["artifact_id"],
        column_ids=[row["artifact_id"] for row in rows[1:]],
        partition_ids=(),
        first_observation_id=0,
        observed_at_ns=0,
    )
    for row, new in zip(rows, summed.to_pylist(), strict=True):
        row.update({name: new[name] for name in (*_SUMS, "data_type")})
