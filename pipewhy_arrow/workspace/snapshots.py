"""``pipewhy snapshots``: the scans, and the space that each takes."""

from pathlib import Path

from pipewhy_arrow.history.scans import snapshots_table
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.workspace import SNAPSHOT_SPACE
from pipewhy_arrow.store.inventory import Space, space_by_snapshot, stored_bytes
from pipewhy_arrow.store.store import Store


def snapshots(root: Path) -> Answer:
    with Store(root).read_at_length() as reader:
        table, space = snapshots_table(reader), space_by_snapshot(reader)
        total = stored_bytes(reader) if len(table) else 0
    numbers = table["snapshot"].to_pylist()
    held = [space.get(number) for number in numbers]
    columns = {name: table[name] for name in table.schema.names} | {
        "rows": [each and _rows_state(each) for each in held],
        "bytes": [each and each.own_bytes for each in held],
        "added_bytes": [each and each.added_bytes for each in held],
    }
    metadata = read_metadata(table.schema)
    unknown = "Scan {} is damaged, so its space is not known. Run `pipewhy verify`."
    damaged = [
        Limitation(LimitationCode.SNAPSHOT_DAMAGED, unknown.format(n)) for n in numbers if n not in space
    ]
    message = (
        f"The store takes {total:,} bytes in all. A scan's bytes leave out what it shares, "
        "and its added_bytes only what an earlier one holds."
    )
    notes = [
        *damaged,
        *([Limitation(LimitationCode.SPACE_SHARED, message)] if total else []),
        *metadata.limitations,
    ]
    return Answer(SNAPSHOT_SPACE.batch(columns, {**metadata.context, "bytes": total}, notes))


def _rows_state(space: Space) -> str:
    if space.dropped:
        return "PARTLY_DROPPED" if space.retained else "DROPPED"
    return "KEPT" if space.retained else "NONE"
