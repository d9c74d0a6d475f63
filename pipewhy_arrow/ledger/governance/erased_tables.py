"""Take erased text out of the tables that are kept beside the ledger."""

from collections.abc import Container
from typing import Any, Final

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata

# These hold PipeWhy's own codes, which must survive the erasure of a column that is called "unknown".
_CODES: Final = frozenset(
    {"action", "code", "coverage", "explanations", "key_origin", "kind", "outcome", "reason", "retained"}
    | {"role", "schema_id", "schema_version", "scope", "snapshot_id", "state", "status"}
)


def erase_table(batch: pa.RecordBatch, erase: Eraser) -> pa.RecordBatch:
    """One of PipeWhy's own tables, with erased text replaced in its cells and its metadata."""
    if not erase:
        return batch
    columns = [
        values if name in _CODES else _cells(name, values, erase)
        for name, values in zip(batch.schema.names, batch.columns, strict=True)
    ]
    metadata = read_metadata(batch.schema)
    return with_metadata(
        pa.RecordBatch.from_arrays(columns, schema=batch.schema),
        metadata.kind,
        erase_json(metadata.context, erase),
        [Limitation(each.code, erase(each.message)) for each in metadata.limitations],
    )


def erase_json(value: Any, erase: Eraser, codes: Container[str] = _CODES) -> Any:
    """Decoded JSON, with erased text replaced in its values, except under the keys ``codes``."""
    if isinstance(value, dict):
        return {key: item if key in codes else erase_json(item, erase, codes) for key, item in value.items()}
    if isinstance(value, list):
        return [erase_json(item, erase, codes) for item in value]
    return erase(value) if isinstance(value, str) else value


def erase_field(field: pa.Field, erase: Eraser) -> pa.Field:
    """A field of users' rows under its new name, at every depth. The layout stays as it is."""
    old, new = field.type, field.type
    if pa.types.is_struct(old):
        new = pa.struct([erase_field(child, erase) for child in old])
    elif pa.types.is_map(old):
        new = pa.map_(erase_field(old.key_field, erase), erase_field(old.item_field, erase), old.keys_sorted)
    elif pa.types.is_large_list(old):
        new = pa.large_list(erase_field(old.value_field, erase))
    elif pa.types.is_list(old) or pa.types.is_fixed_size_list(old):
        new = pa.list_(erase_field(old.value_field, erase), getattr(old, "list_size", -1))
    notes = [note.decode(errors="replace") for note in (field.metadata or {}).values()]
    kept = field.metadata if all(erase(note) == note for note in notes) else None
    return pa.field(erase(field.name), new, field.nullable, kept)


def _cells(name: str, values: pa.Array, erase: Eraser) -> pa.Array:
    if values.type == pa.list_(pa.string()):
        mask = values.is_null() if values.null_count else None
        return pa.ListArray.from_arrays(values.offsets, erase.array(values.values), mask=mask)
    if values.type != pa.string():
        return values
    if name == "context":
        decoded = map(msgspec.json.decode, values.to_pylist())
        return pa.array(
            [msgspec.json.encode(erase_json(each, erase)).decode() for each in decoded], pa.string()
        )
    if name == "data_type":
        # Only a nested type holds names. A column that was called "timestamp" must not rename a type.
        return pc.if_else(pc.match_substring(values, "<"), erase.array(values), values)
    return erase.array(values)
