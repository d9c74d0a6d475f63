"""Compare text that has a form of its own, a CHAR's padding or JSON, by value under the logical profile.

Whether such text is equal depends on both sides, so fingerprints cannot tell. Where they differ, the
retained rows of both sides are put in one form: by ``edge_checks`` for a copy's ends, by ``pair`` for two
scans, and before any diff of rows.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings
from pipewhy_arrow.capture.copies import CopyEnds, hashed_columns
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.profiles import LOGICAL
from pipewhy_arrow.capture.snapshot import DatasetRecord, Snapshot
from pipewhy_arrow.diff.side import KnownRead, Side
from pipewhy_arrow.history.rows import key_names, retained_sides
from pipewhy_arrow.history.snapshots import LastReads
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Mode, ReadState
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.store.store import Store

_Form = Callable[[pa.Array], pa.Array]
_SUMS: Final = ("fingerprint", "ordered_fingerprint", "keyed_fingerprint")
_PLAIN_EXPONENT: Final = 30
"""A JSON number with a larger exponent keeps it, since its zeros could fill the memory."""


def in_one_form(
    store: Store,
    snapshot: Snapshot,
    observed: ArtifactObservations,
    ends: tuple[int, int],
    name_of: Callable[[int], str],
) -> ArtifactObservations:
    """``observed``, which is under the logical profile, with both ends' text in one form.

    Without their rows, the columns get a type of their own at one end, so that they are not compared.
    """
    forms = _forms([snapshot.record(end) for end in ends], name_of)
    if not forms:
        return observed
    columns = CopyEnds(observed, *ends, name_of, logical=True)
    forms = {name: form for name, form in forms.items() if name in columns.changed}
    if not forms or len(set(columns.row_counts)) > 1:
        return observed
    try:
        sides = retained_sides(store, *((snapshot, end) for end in ends))
    except DamageError:
        sides = None
    rows = []
    for at, end in enumerate(ends):
        (dataset,) = observed.batch.filter(observed.columns["artifact_id"] == end).to_pylist()
        own = {name_of(row["artifact_id"]): row for row in hashed_columns(observed, end)}
        if sides:
            table = _summed(_formed(sides[at], forms), dataset)
            dataset |= {"fingerprint": table.fingerprint, "ordered_fingerprint": table.ordered_fingerprint}
            for column in table.columns:
                own[column.name]["fingerprint"] = column.fingerprint
        elif at:
            dataset["type_digest"] ^= 1
            for name in forms:
                own[name]["data_type"] = CopyEnds.IN_A_FORM
        rows += [dataset, *own.values()]
    return ArtifactObservations(observed.context, ARTIFACT_OBSERVATIONS.from_rows(rows))


def sides_in_one_form(
    ledger: Ledger, sides: Sequence[Side], datasets: Iterable[tuple[Snapshot, int]]
) -> list[Side]:
    """The sides of a diff of these datasets. Under the strict profile they stay as they are."""
    records = [snapshot.record(id_) for snapshot, id_ in datasets]
    if sides[-1].profile != LOGICAL or not any(each.padded_ids or each.json_ids for each in records):
        return list(sides)
    forms = _forms(records, Nodes(ledger).name)
    return [_formed(side, forms) for side in sides]


def without_respelling(
    store: Store, ledger: Ledger, before: Snapshot, after: Snapshot, reads: LastReads
) -> LastReads:
    """``reads``, with the later scan's sums for each dataset and column that differs only in its form."""
    old, new = reads.observations, after.observations
    if {old.context.profile_id, new.context.profile_id} != {LOGICAL}:
        return reads
    alike: list[int] = []
    for id_, now in after.records.items():
        was = before.record(id_)
        ids = np.array([*was.padded_ids, *was.json_ids, *now.padded_ids, *now.json_ids], np.uint64)
        if len(ids) and was.state == now.state == ReadState.COMPLETE and _may_be_respelled(old, new, ids):
            alike += _equal_in_one_form(store, ledger, before, after, id_)
    if not alike:
        return reads
    places = np.arange(old.batch.num_rows)
    old_rows, new_rows = (each.rows(np.array(alike, np.uint64)) for each in (old, new))
    shared = (old_rows >= 0) & (new_rows >= 0)
    places[old_rows[shared]] = len(places) + new_rows[shared]
    columns = {name: old.batch[name] for name in old.batch.schema.names}
    columns |= {name: pa.concat_arrays([old.batch[name], new.batch[name]]).take(places) for name in _SUMS}
    return replace(
        reads, observations=ArtifactObservations(old.context, ARTIFACT_OBSERVATIONS.batch(columns))
    )


def _may_be_respelled(old: ArtifactObservations, new: ArtifactObservations, column_ids: Ids) -> bool:
    """Whether one of these columns has as many cells as before, and other text."""
    was, now = old.rows(column_ids), new.rows(column_ids)
    counts, sums = (
        old.columns[name].take(was) == new.columns[name].take(now) for name in ("row_count", "fingerprint")
    )
    return bool(((was >= 0) & (now >= 0) & counts & ~sums).any())


def _equal_in_one_form(
    store: Store, ledger: Ledger, before: Snapshot, after: Snapshot, artifact_id: int
) -> list[int]:
    """The columns of a dataset that hold the same values. If all its rows do, also it and its partitions."""
    datasets, seen = [(before, artifact_id), (after, artifact_id)], after.observations
    try:
        sides = retained_sides(store, *datasets)
    except DamageError:
        sides = None
    key = key_names(ledger, after, artifact_id)
    if not sides or not all(name in side.schema.names for side in sides for name in key):
        return []
    (dataset,) = seen.batch.filter(seen.columns["artifact_id"] == artifact_id).to_pylist()
    old, new = (_summed(side, dataset, key) for side in sides_in_one_form(ledger, sides, datasets))
    if (old.fingerprint, old.ordered_fingerprint) == (new.fingerprint, new.ordered_fingerprint):
        return [artifact_id, *seen.columns["artifact_id"][seen.columns["parent_id"] == artifact_id].tolist()]
    equal, nodes = {each.name for each in new.columns if each in old.columns}, Nodes(ledger)
    ids = (row["artifact_id"] for row in hashed_columns(seen, artifact_id))
    return [id_ for id_ in ids if nodes.name(id_) in equal]


def _forms(records: Sequence[DatasetRecord], name_of: Callable[[int], str]) -> dict[str, _Form]:
    forms: dict[str, _Form] = {name_of(id_): _unpadded for each in records for id_ in each.padded_ids}
    return forms | {name_of(id_): _plain_json for each in records for id_ in each.json_ids}


def _formed(side: Side, forms: Mapping[str, _Form]) -> Side:
    """Of the columns that have a form, those that are text on this side are put in it."""
    folded = {name.casefold(): form for name, form in forms.items()}
    texts = [name for name in side.schema.names if name.casefold() in folded and side.type_of(name) == "text"]

    def convert(name: str, values: pa.Array) -> pa.Array:
        return folded[name.casefold()](getattr(values, "storage", values).cast(pa.large_string()))

    formed = side.converted(dict.fromkeys(texts, pa.large_string()), convert)
    # Batches that two scans share are still known to be equal, and so are not parsed.
    pairs = zip(formed.reads, side.reads, strict=True)
    return replace(formed, reads=[KnownRead(new, (old, *texts)) for new, old in pairs])


def _summed(side: Side, dataset: Mapping[str, Any], key: Sequence[str] = ()) -> CapturedTable:
    mode = Mode.UNORDERED if dataset["ordered_fingerprint"] is None else Mode.ORDERED
    return fingerprint(side.stream(), CaptureSettings(tuple(key), mode=mode, profile=LOGICAL))


def _unpadded(texts: pa.Array) -> pa.Array:
    return pc.utf8_rtrim(texts, " ")


def _plain_json(texts: pa.Array) -> pa.Array:
    encoded = texts.dictionary_encode()
    forms = pa.array(map(_json_form, encoded.dictionary.to_pylist()), pa.large_string())
    return forms.take(encoded.indices)


def _json_form(text: str) -> str:
    """The same for two texts of one JSON value. Text that is no JSON stands for itself.

    >>> print(_json_form('{"b": 1e2, "a": [0.10, -0, 10e99]}'))
    {"a":[0.1,0,1E+100],"b":100}
    """

    def number(written: str) -> msgspec.Raw:
        sign, digits, exponent = Decimal(written).as_tuple()
        shortest = "".join(map(str, digits)).rstrip("0")
        exponent = int(exponent) + len(digits) - len(shortest)
        value = Decimal(f"{'-' * sign}{shortest}e{exponent}" if shortest else 0)
        return msgspec.Raw(format(value, "f" if abs(exponent) <= _PLAIN_EXPONENT else ""))

    try:
        value = json.loads(text, parse_float=number, parse_int=number, parse_constant=msgspec.Raw)
        return msgspec.json.encode(value, order="sorted").decode()
    except (ValueError, ArithmeticError, RecursionError):
        return text
