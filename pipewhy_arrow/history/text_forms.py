"""Compare a copy by value where one end has text in a form of its own: a CHAR's padding, or JSON.

Whether such text is equal depends on both ends, so fingerprints cannot tell. ``edge_checks`` comes here
only when they differ, and the rows are then summed again with both ends in one form.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.copies import CopyEnds, hashed_columns
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.profiles import LOGICAL
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.diff.side import Read, Side
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.store.store import Store

_Form = Callable[[pa.Array], pa.Array]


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
    records = [snapshot.record(end) for end in ends]
    forms: dict[str, _Form] = {name_of(id_): _unpadded for each in records for id_ in each.padded_ids}
    forms |= {name_of(id_): _plain_json for each in records for id_ in each.json_ids}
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
            _sum_again(sides[at], forms, dataset, own)
        elif at:
            dataset["type_digest"] ^= 1
            for name in forms:
                own[name]["data_type"] = CopyEnds.IN_A_FORM
        rows += [dataset, *own.values()]
    return ArtifactObservations(observed.context, ARTIFACT_OBSERVATIONS.from_rows(rows))


def _sum_again(
    side: Side, forms: Mapping[str, _Form], dataset: dict[str, Any], columns: Mapping[str, dict[str, Any]]
) -> None:
    names = side.schema.names

    def part(read: Read) -> Iterator[pa.RecordBatch]:
        batch = read(names)
        yield pa.record_batch({n: forms[n](_text(batch[n])) if n in forms else batch[n] for n in names})

    mode = Mode.UNORDERED if dataset["ordered_fingerprint"] is None else Mode.ORDERED
    stream = TableStream(side.schema, [partial(part, read) for read in side.reads])
    table = fingerprint(stream, CaptureSettings(mode=mode, profile=LOGICAL))
    dataset |= {"fingerprint": table.fingerprint, "ordered_fingerprint": table.ordered_fingerprint}
    for column in table.columns:
        columns[column.name]["fingerprint"] = column.fingerprint


def _text(values: pa.Array) -> pa.Array:
    return getattr(values, "storage", values).cast(pa.large_string())


def _unpadded(texts: pa.Array) -> pa.Array:
    return pc.utf8_rtrim(texts, " ")


def _plain_json(texts: pa.Array) -> pa.Array:
    encoded = texts.dictionary_encode()
    forms = pa.array(map(_json_form, encoded.dictionary.to_pylist()), pa.large_string())
    return forms.take(encoded.indices)


def _json_form(text: str) -> str:
    """The same for two texts of one JSON value. Text that is no JSON stands for itself.

    >>> _json_form('{"b": 1e2, "a": [0.10]}') == _json_form('{"a":[0.1],"b":100}')
    True
    """

    def number(written: str) -> tuple[int, str, int]:
        sign, digits, exponent = Decimal(written).as_tuple()
        shortest = "".join(map(str, digits)).rstrip("0")
        return (sign, shortest, int(exponent) + len(digits) - len(shortest)) if shortest else (0, "", 0)

    try:
        value = json.loads(
            text, parse_float=number, parse_int=number, object_hook=lambda each: dict(sorted(each.items()))
        )
        return ascii(value)
    except (ValueError, ArithmeticError, RecursionError):
        return f"?{text}"
