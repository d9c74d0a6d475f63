"""Save and load a registry, as flat arrays or as three tables.

Nothing saved is trusted: ``rebuild`` registers the observations again, and compares the result.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.incidents.allocation import KEY_IDS, Allocation
from pipewhy_arrow.incidents.dictionary import KEY, KeyDictionary, first_uses
from pipewhy_arrow.incidents.keys import (
    GROUPING_POLICY,
    LATE_POLICY,
    RESTORE,
    IncidentPolicy,
    check_groups,
    check_observations,
    read_timings,
    refuse,
)
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.schema.arguments import as_batch, as_flat, flat_columns, require_names, require_type
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import InvalidInputError, SchemaVersionError
from pipewhy_arrow.schema.metadata import read_metadata, with_metadata
from pipewhy_arrow.schema.result import Columns, integer_columns
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS

_VERSIONS: Final = {"schema_version": "1.0", "policy": GROUPING_POLICY, "late_policy": LATE_POLICY}
_FIELDS: Final = (*_VERSIONS, "registry_id", "recurrence_window_ns", "clock_domain")
_PREFIXED: Final = {
    "keys_": ["offsets", "lengths"],
    "episodes_": REGISTRY_EPISODES.schema.names,
    "events_": REGISTRY_EVENTS.schema.names,
}
_ARRAYS: Final = (
    "metadata",
    "keys_payload",
    *(prefix + name for prefix, names in _PREFIXED.items() for name in names),
)

# Checking copies the keys several times over, so it takes a block of them at a time.
_BLOCK_ROWS: Final = 16_384


@dataclass(frozen=True)
class Saved:
    """A registry's contents, of the right types and shapes, but not yet known to be consistent."""

    registry_id: str
    policy: IncidentPolicy
    episodes: Columns
    events: Columns
    texts: pa.Array


def identity(registry_id: str, policy: IncidentPolicy) -> dict[str, str]:
    return {"schema_version": _VERSIONS["schema_version"], "registry_id": registry_id, **policy.to_json()}


def to_arrays(fields: Mapping[str, str], episodes: Columns, events: Columns, keys: KeyDictionary) -> Columns:
    return MappingProxyType(
        {
            "metadata": np.frombuffer(_canonical(fields), np.uint8),
            "keys_payload": keys.payload,
            "keys_offsets": keys.offsets,
            "keys_lengths": keys.lengths,
            **{f"episodes_{name}": values for name, values in episodes.items()},
            **{f"events_{name}": values for name, values in events.items()},
        }
    )


def read_arrays(arrays: Mapping[str, Any]) -> Saved:
    require_type("arrays", arrays, Mapping)
    # Another version may have other arrays, and should be refused for its version.
    if "metadata" not in arrays:
        require_names("arrays", arrays, _ARRAYS)
    raw = as_flat("metadata", arrays["metadata"], 8).tobytes()
    try:
        fields = msgspec.json.decode(raw, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInputError(f"metadata is not a JSON object: {error}.", RESTORE) from error
    registry_id, policy = _read_identity("metadata", fields)
    if raw != _canonical(fields):
        raise InvalidInputError("metadata is not compact JSON with sorted fields.", RESTORE)
    require_names("arrays", arrays, _ARRAYS)
    keys, episodes, events = (
        flat_columns(prefix, {name: arrays[prefix + name] for name in names})
        for prefix, names in _PREFIXED.items()
    )
    return Saved(registry_id, policy, episodes, events, _unpack(arrays["keys_payload"], keys))


def read_tables(*tables: object) -> Saved:
    specs = (REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS)
    episodes, events, keys = (_of_one(spec, table) for spec, table in zip(specs, tables, strict=True))
    first = _identity_of(REGISTRY_EPISODES, episodes)
    for spec, batch in ((REGISTRY_EVENTS, events), (REGISTRY_KEYS, keys)):
        if _identity_of(spec, batch) != first:
            raise InvalidInputError(
                f"{spec.kind} has another registry_id or policy than registry_episodes.",
                "Pass the three tables of one registry.",
            )
    require_same("registry_keys", integer_columns(keys), {"key_id": np.arange(len(keys), dtype=np.uint64)})
    return Saved(*first, integer_columns(episodes), integer_columns(events), keys["key"])


def _of_one(spec: TableSpec, table: object) -> pa.RecordBatch:
    """The table of an archive lists its registries, and will do if it has only one."""
    batch = as_batch(spec.kind, table)
    listed = listed_registries(batch) if batch.schema.metadata else {}
    if len(listed) > 1:
        raise InvalidInputError(
            f"{spec.kind} holds {len(listed)} registries.", "Use load_registry(folder, registry_id)."
        )
    if not listed or not set(spec.schema.names) <= set(batch.schema.names):
        return batch
    (only,) = listed.values()
    return with_metadata(batch.select(spec.schema.names), spec.kind, only.context, ())


class Listed(msgspec.Struct):
    policy: str
    context: dict[str, Any]


def listed_registries(table: pa.RecordBatch) -> dict[str, Listed]:
    """What the metadata of a bundle's or an archive's registry table says of each registry, by its ID."""
    try:
        return msgspec.convert(read_metadata(table.schema).context.get("registries", {}), dict[str, Listed])
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"Its list of registries is malformed: {error}.") from error


def _canonical(fields: Mapping[str, str]) -> bytes:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()


def _identity_of(spec: TableSpec, batch: pa.RecordBatch) -> tuple[str, IncidentPolicy]:
    spec.validate(batch)
    fields = read_metadata(batch.schema).context.get("registry", {})
    return _read_identity(f"The registry metadata of {spec.kind}", fields)


def _read_identity(where: str, fields: Mapping[str, Any]) -> tuple[str, IncidentPolicy]:
    require_type(where, fields, Mapping)
    for name, known in _VERSIONS.items():
        if fields.get(name, known) != known:
            raise SchemaVersionError(
                f"The registry's {name} is {fields[name]!r}, and this PipeWhy reads {known!r}.",
                "Upgrade PipeWhy.",
            )
    require_names(where, fields, _FIELDS)
    window = fields["recurrence_window_ns"]
    if not isinstance(window, str) or not re.fullmatch("[1-9][0-9]{0,19}", window):
        raise InvalidInputError(
            f"recurrence_window_ns is {window!r}, not a positive decimal string.", RESTORE
        )
    return fields["registry_id"], IncidentPolicy(int(window), fields["clock_domain"])


def _unpack(payload: Any, keys: Columns) -> pa.Array:
    data, lengths = as_flat("keys_payload", payload, 8), keys["lengths"]
    # With each length capped, the first offset that is wrong comes before any sum that wraps around.
    bounds = np.append(np.uint64(0), np.minimum(lengths, len(data) + 1).cumsum(dtype=np.uint64))
    require_same("keys", keys, {"offsets": bounds[:-1]})
    if bounds[-1] != len(data):
        raise InvalidInputError(
            f"keys_lengths do not add up to the {len(data)} bytes of keys_payload.", RESTORE
        )
    texts = pa.Array.from_buffers(KEY, len(lengths), [None, pa.py_buffer(bounds), pa.py_buffer(data)])
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InvalidInputError(f"keys_payload is not UTF-8: {error}.", RESTORE) from error
    return texts


def rebuild(
    policy: IncidentPolicy, episodes: Columns, events: Columns, texts: pa.Array
) -> tuple[Allocation, KeyDictionary]:
    """The state that these events lead to. It shares no memory with the arguments.

    ``texts`` is valid UTF-8. Raises ``InvalidInputError``, with the row, unless the keys are
    canonical and the arguments equal that state in every value.
    """
    rows = np.arange(len(events["flags"]))
    in_episode = _positions("registry_events", "incident_id", events, len(episodes["group_key_id"]))
    groups = _positions("registry_episodes", "group_key_id", episodes, len(texts)).take(in_episode)
    observations, timings = (_positions("registry_events", name, events, len(texts)) for name in KEY_IDS[1:])

    firsts = first_uses(groups, len(texts))
    check_groups(texts.take(groups.take(firsts)), firsts, policy)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        check_observations(texts.take(observations[block]), texts.take(groups[block]), rows[block])
    repeated = np.ones(len(rows), np.bool_)
    repeated[first_uses(observations, len(texts))] = False
    refuse(repeated, rows, "the observation of an earlier row")

    uses = np.column_stack([groups, observations, timings])
    _check_numbering(uses.ravel(), len(texts))
    keys = KeyDictionary.of(pa.concat_arrays([texts]))
    if (duplicate := keys.first_duplicate()) is not None:
        raise InvalidInputError(f"Row {duplicate} of registry_keys repeats an earlier key.", RESTORE)

    firsts = first_uses(timings, len(texts))
    timing = read_timings(texts.take(timings.take(firsts)), firsts, policy)
    # Keys are numbered by first use, so these IDs ascend.
    which = np.searchsorted(timings.take(firsts), timings)
    arrivals = {name: values.take(which) for name, values in timing.items()}
    arrivals |= {name: ids.astype(np.uint64) for name, ids in zip(KEY_IDS, uses.T, strict=True)}
    allocation = Allocation().append(arrivals, policy.recurrence_window_ns)
    require_same("registry_events", events, allocation.events)
    require_same("registry_episodes", episodes, allocation.episodes)
    return allocation, keys


def require_same(table: str, saved: Columns, expected: Columns) -> None:
    for name, values in expected.items():
        if len(saved[name]) != len(values):
            raise InvalidInputError(f"{table} has {len(saved[name])} rows, not {len(values)}.", RESTORE)
        if (differs := saved[name] != values).any():
            row = differs.argmax()
            raise InvalidInputError(
                f"{table}.{name} is {saved[name][row]} in row {row}, but should be {values[row]}.", RESTORE
            )


def _positions(table: str, name: str, columns: Columns, count: int) -> Positions:
    values = columns[name]
    if (dangling := values >= count).any():
        row = dangling.argmax()
        raise InvalidInputError(f"{table}.{name} is {values[row]} in row {row}, which is no row.", RESTORE)
    return values.astype(np.int64)


def _check_numbering(uses: Positions, count: int) -> None:
    firsts = first_uses(uses, count)
    if len(firsts) < count:
        unused = np.bincount(uses, minlength=count).argmin()
        raise InvalidInputError(f"Row {unused} of registry_keys is never used.", RESTORE)
    early = uses.take(firsts) != np.arange(count)
    refuse(early, firsts // len(KEY_IDS), "a key ID that is not in the order of first use")
