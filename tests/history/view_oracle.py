"""What each view should show, worked out in Python from the stored batches."""

import json
from datetime import UTC, datetime, timedelta
from enum import IntEnum, IntFlag

from pipewhy_arrow.bundles.tables import history_tables
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, Level
from pipewhy_arrow.schema.tables.bundles import ARCHIVE_TABLES, RESULT_VIEWS
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from pipewhy_arrow.schema.tables.lineage import EDGES
from pipewhy_arrow.store.reader import REPLAYED
from pipewhy_arrow.store.statistics import statistics_files

ASSERTED = ("assertion_id", "source_id", "target_id", "edge_id", "mode", "relation", "position")
ASSERTED += tuple(f"{end}_{part}" for end in ("source", "target") for part in ("namespace", "name", "column"))


def plain(spec, batch, **keys):
    """Names for codes and flags, and None for NULL_ID."""
    rows = []
    for stored in batch.to_pylist():
        row = {name: None if value == NULL_ID else value for name, value in stored.items()} | keys
        for column in spec.columns:
            if column.codes and issubclass(column.codes, IntEnum):
                name = column.codes(row[column.name]).name
                row[column.name] = name.lower() if column.codes is Level else name
            elif column.codes and issubclass(column.codes, IntFlag):
                row["flag_names"] = [flag.name for flag in column.codes(row[column.name])]
        rows.append(row)
    return rows


def only(rows, names):
    return [{name: row[name] for name in names} for row in rows]


def observed(row, nodes):
    own, read = nodes.name(row["artifact_id"]), row["state"] == "COMPLETE"
    return {
        **{name: row[name] for name in ("snapshot", "level", "state", "data_type", "observation_id")},
        "dataset": own if row["level"] == "dataset" else nodes.name(row["parent_id"]),
        "column_name": own if row["level"] == "column" else None,
        "row_count": row["row_count"] if read else None,
        "fingerprint": f"{row['row_count']:016x}{row['fingerprint']:016x}" if read else None,
        "observed_at": datetime(1970, 1, 1, tzinfo=UTC)
        + timedelta(microseconds=row["observed_at_ns"] // 1000),
    }


def expected_views(reader):
    """Rows by view. Of a view that joins tables, they hold the columns that Python has too."""
    ledger, result = reader.ledger(), reader.latest_result()
    views = {spec.kind.removeprefix("ledger_"): ledger.read(spec).to_pylist() for spec in LEDGER_TABLES}
    for row in views["processing_contexts"]:
        del row["reproducibility"]  # Replay's outcomes bear on it too.
    views["assertions"] = [
        row | {"state": AssertionState(state).name}
        for row, state in zip(only(views["assertions"], ASSERTED), states(ledger), strict=True)
    ]
    views |= {name: plain(ARCHIVE_TABLES[name], batch) for name, batch in history_tables(reader).items()}
    views["incidents"] = [{k: v for k, v in row.items() if k != "team"} for row in views["incidents"]]
    for name, spec in RESULT_VIEWS.items():
        keys = ("result_id", "before_snapshot", "after_snapshot")
        digest = result and result.digests.get(spec.kind)
        batch = reader.files.read_batch(digest) if digest else spec.empty()
        views[name] = plain(spec, batch, **{key: result and getattr(result, key) for key in keys})
    for row in (*views["registry_events"], *views["registry_assignments"]):
        row["episode_id"] = row.pop("incident_id")
    for row in views["registry_episodes"]:
        row["artifact_id"] = int(json.loads(views["registry_keys"][row["group_key_id"]]["key"])[5])
    edges = plain(EDGES, project(ledger, reader.namespace).batch)
    views["dependencies"] = only(edges, ("edge_id", "source_id", "target_id", "relation"))
    views["fingerprints"] = [
        row
        for number, (digest, _) in reader.snapshot_files().items()
        for row in plain(ARTIFACT_OBSERVATIONS, reader.files.read_batch(digest), snapshot=number)
    ]
    figures = [
        {"snapshot": scan, **row}
        for scan, digest in statistics_files(reader).items()
        for row in reader.files.read_batch(digest).to_pylist()
    ]
    order = ("snapshot", "artifact_id", "cut", "column_id", "statistic", "category")
    figures.sort(key=lambda row: [-1 if row[name] is None else row[name] for name in order])
    shown = ("snapshot", "artifact_id", "statistic", "value", "row_count")
    views["statistics"] = [{name: row[name] for name in (*shown, "cut", "anomaly")} for row in figures]
    views["anomalies"] = [{name: row[name] for name in shown} for row in figures if row["anomaly"]]
    views["replays"] = [
        {"snapshot": int(scan), "artifact_id": row["artifact_id"], "status": row["status"]}
        for scan, digest in reader.live_files(REPLAYED).items()
        for row in reader.files.read_batch(digest).to_pylist()
    ]
    nodes = Nodes(ledger)
    seen = [row for row in views["fingerprints"] if row["state"] not in ("NOT_SELECTED", "ABSENT")]
    views["observations"] = [observed(row, nodes) for row in seen]
    return views
