"""Work out what runs state about datasets from all of their events, in whatever order those came."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.shared_rows import number
from pipewhy_arrow.schema.codes import NULL_ID, CaptureMethod
from pipewhy_arrow.schema.declare import I64, TEXT, U64, TableSpec
from pipewhy_arrow.schema.ledger_codes import DatasetRole, EventKind, RunOutcome
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assertions import CIRCUMSTANCES, EVENT_DATASETS, EVENTS, RUNS

_UNKNOWN_TIME: Final = -(2**63)
"""Sorts an event with no known time before all the others."""

_NEWEST_WINS: Final = (
    *("producer", "producer_schema", "run", "parent_run", "engine", "engine_version"),
    *("activity", "activity_kind", "logic", "plan", "agents"),
)


@dataclass(frozen=True)
class Merged:
    """Statements whose ends have names but no IDs yet, and the last event to arrive behind each."""

    columns: dict[str, pa.Array]
    event_ids: Positions


def merge_runs(ledger: Ledger, first_new: int) -> Merged:
    """A statement for each dependency of each run that has an event from ``first_new`` on.

    An event with no run stands alone. A run's time is that of its ending or, until it has one, of its
    first event, so that a heartbeat states nothing new.
    """
    ids, runs = _in_order(ledger, first_new)
    events, count = ledger.read(EVENTS, ids), int(runs.max()) + 1
    mentions = events["mention_ids"]
    named = ledger.read(EVENT_DATASETS, mentions.flatten().to_numpy())
    places = pc.list_parent_indices(mentions).to_numpy()
    explicit = np.isin(runs, runs[events["explicit"].to_numpy(zero_copy_only=False)])
    pairs = _pairs(named, places, runs.take(places), explicit.take(places))
    of_run = runs.take(places.take(pairs["target_row"]))

    def newest(stated: Mask) -> pa.Array:
        return _last(runs, stated, count).take(of_run)

    columns = {name: events[name].take(newest(_stated(events[name]))) for name in _NEWEST_WINS}
    period = newest(_stated(events["nominal_start"]))
    columns |= {name: events[name].take(period) for name in ("nominal_start", "nominal_end")}
    ending = newest(_is_ending(events["kind"]))
    first = np.unique(runs, return_index=True)[1].take(of_run)
    columns["outcome"] = events["kind"].take(ending)
    columns["event_at"] = columns["observed_at"] = events["event_at"].take(pc.coalesce(ending, first))
    columns["method"] = method_of(events["kind"]).take(first)
    arrived = np.zeros(count, np.int64)
    np.maximum.at(arrived, runs, ids)
    return Merged(columns | _ends(named, pairs), arrived.take(of_run))


def method_of(kinds: pa.Array) -> pa.Array:
    """The capture method of each kind of event: what no run reports is only declared."""
    static = pc.is_in(kinds, pa.array([EventKind.JOB, EventKind.DATASET], TEXT))
    return pc.if_else(static, CaptureMethod.DECLARED.name, CaptureMethod.OBSERVED.name)


def about_runs(ledger: Ledger, first_new: int) -> Positions:
    """The assertions that name a run that has an event from ``first_new`` on."""
    ids = ledger.table(EVENTS)["run_id"][first_new:].drop_null().to_numpy()
    for spec, name in ((RUNS, "run_id"), (CIRCUMSTANCES, "run_row_id"), (ASSERTIONS, "circumstance_id")):
        ids = _having(ledger, spec, name, ids)
    return np.asarray(ids)


def _having(ledger: Ledger, spec: TableSpec, name: str, ids: Ids | Positions) -> Positions:
    """The rows whose column holds one of these IDs."""
    wanted = pa.array(ids, U64)
    near = ledger.candidates(spec, {name: wanted})
    found = pc.is_in(ledger.table(spec)[name].take(near), wanted)
    return np.asarray(near[found.to_numpy(zero_copy_only=False)])


def newest_owners(ledger: Ledger, event_ids: Ids) -> dict[tuple[str | None, str], str]:
    """The owners of each dataset, by namespace and name, as the newest event that names any has them.

    Events that are older than all of ``event_ids`` are not read.
    """
    table = ledger.table(EVENTS)
    times = table["event_at"].cast(I64).fill_null(_UNKNOWN_TIME).to_numpy()
    recent = np.flatnonzero(times >= times.take(event_ids).min())
    recent = recent.take(np.argsort(times.take(recent), kind="stable"))
    mentions = table["mention_ids"].take(recent).flatten().to_numpy()
    mentions = mentions[_stated(ledger.table(EVENT_DATASETS)["owners_ids"].take(mentions))]
    rows = ledger.read(EVENT_DATASETS, mentions[::-1])
    _, first = number([rows["namespace"], rows["name"]], rows.num_rows)
    return {(row["namespace"], row["name"]): ", ".join(row["owners"]) for row in rows.take(first).to_pylist()}


def _in_order(ledger: Ledger, first_new: int) -> tuple[Positions, Positions]:
    """The events to merge, oldest first and endings last, and a number for the run of each."""
    table = ledger.table(EVENTS)
    of_runs = _having(ledger, EVENTS, "run_id", table["run_id"][first_new:].drop_null().to_numpy())
    ids = np.union1d(of_runs, np.arange(first_new, table.num_rows))
    kinds = table["kind"].take(ids)
    ranks = pc.index_in(kinds, pa.array(list(EventKind), TEXT)).to_numpy()
    times = table["event_at"].take(ids).cast(I64).fill_null(_UNKNOWN_TIME).to_numpy()
    ids = ids.take(np.lexsort([ranks, times, _is_ending(kinds)]))
    run_ids: Ids = table["run_id"].take(ids).fill_null(pa.scalar(NULL_ID, U64)).to_numpy()
    alone = np.where(run_ids == NULL_ID, ids, -1)
    return ids, number([pa.array(run_ids), pa.array(alone)], len(ids))[0]


def _pairs(named: pa.RecordBatch, places: Positions, runs: Positions, explicit: Mask) -> dict[str, Any]:
    """Each dependency once: the rows of ``named`` that name its ends, and what is known of each end."""
    count = named.num_rows
    spelled = [pa.concat_arrays([named[part], named[f"source_{part}"]]) for part in ("namespace", "name")]
    # One number for each dataset within each run.
    numbers, first = number([pa.array(np.tile(runs, 2)), *spelled], 2 * count)
    own, feeder = numbers[:count], numbers[count:]
    read, fed = (
        pc.equal(named["role"], role.value).to_numpy(zero_copy_only=False)
        for role in (DatasetRole.INPUT, DatasetRole.FED)
    )
    written = pc.equal(named["role"], DatasetRole.OUTPUT.value).to_numpy(zero_copy_only=False)

    newest_facet = np.full(len(first), -1)
    np.maximum.at(newest_facet, own[fed], places[fed])
    links = np.flatnonzero(fed & (places == newest_facet.take(own)) & _stated(named["source_name"]))
    links = links.take(number([pa.array(own[links]), pa.array(feeder[links])], len(links))[1])
    inputs = _last(own, read, len(first)).drop_null().to_numpy()
    outputs = (
        _last(own, written & ~explicit & (newest_facet.take(own) < 0), len(first)).drop_null().to_numpy()
    )
    sources, targets = _crossed(inputs, outputs, runs)

    ends = np.concatenate([own.take(sources), feeder.take(links)]), own.take(np.concatenate([targets, links]))
    versioned = _stated(named["version"])
    found = {
        "source_version": _last(own, versioned & read, len(first)).take(ends[0]),
        "target_version": _last(own, versioned & ~read, len(first)).take(ends[1]),
        "owners": _last(own, _stated(named["owners"]), len(first)).take(ends[1]),
    }
    return found | {
        "source_row": np.concatenate([sources, links + count]),
        "target_row": np.concatenate([targets, links]),
    }


def _crossed(inputs: Positions, outputs: Positions, runs: Positions) -> tuple[Positions, Positions]:
    """Every input with every output of its run."""
    inputs = inputs.take(np.argsort(runs.take(inputs), kind="stable"))
    starts = np.searchsorted(runs.take(inputs), runs.take(outputs), "left")
    ends = np.searchsorted(runs.take(inputs), runs.take(outputs), "right")
    sizes = ends - starts
    picks = np.arange(sizes.sum()) + np.repeat(ends - np.cumsum(sizes), sizes)
    return inputs.take(picks), np.repeat(outputs, sizes)


def _ends(named: pa.RecordBatch, pairs: dict[str, Any]) -> dict[str, pa.Array]:
    columns = {"attributed_to": named["owners"].take(pairs["owners"])}
    columns["attribution_basis"] = pc.if_else(columns["attributed_to"].is_valid(), "ownership facet", None)
    for end in ("source", "target"):
        columns[f"{end}_version"] = named["version"].take(pairs[f"{end}_version"])
        for part in ("namespace", "name"):
            spelled = pa.concat_arrays([named[part], named[f"source_{part}"]])
            columns[f"{end}_{part}"] = spelled.take(pairs[f"{end}_row"])
    return columns


def _last(groups: Positions, among: Mask, count: int) -> pa.Array:
    """The last row of each group among some rows; null where it has none."""
    last, rows = np.full(count, -1), np.flatnonzero(among)
    np.maximum.at(last, groups.take(rows), rows)
    return pa.array(last, mask=last < 0)


def _stated(values: pa.Array) -> Mask:
    stated = (
        pc.greater(pc.list_value_length(values), 0) if pa.types.is_list(values.type) else values.is_valid()
    )
    return np.asarray(stated.to_numpy(zero_copy_only=False))


def _is_ending(kinds: pa.Array) -> Mask:
    return np.asarray(pc.is_in(kinds, pa.array(list(RunOutcome), TEXT)).to_numpy(zero_copy_only=False))
