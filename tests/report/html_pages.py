"""Reports to open: of real pipelines, and of generated tables for sizes that would take long to scan."""

from datetime import UTC, datetime, timedelta

from pipewhy_arrow.report.html.page import page
from pipewhy_arrow.schema.tables.bundles import BUNDLE_TABLES

START = datetime(2025, 1, 1, tzinfo=UTC)
# JavaScript's numbers cannot tell neighbouring IDs of this size apart.
FIRST_ID = 2**63
_BLANKS = {"list": [], "string": "", "large_string": "", "bool": False, "timestamp": START}


def written(pipeline, values=True):
    path = pipeline.root / f"values-{values}.html"
    pipeline.workspace.report(path, values=values)
    return path


def table(name, rows, context=None):
    """Columns that a row does not give are null or blank."""
    spec = BUNDLE_TABLES[name]
    blank = {
        field.name: None if field.nullable else _BLANKS.get(str(field.type).split("<")[0].split("[")[0], 0)
        for field in spec.schema
    }
    return spec.from_rows([blank | row for row in rows], context or {})


def generated(path, count, edges, entries=(0,), scans=2):
    """Datasets m0, m1, ... Everything below ``entries`` changed in the last scan."""
    changed = set(entries)
    while more := {target for source, target in edges if source in changed} - changed:
        changed |= more
    roles = dict.fromkeys(entries, "ENTRY_POINT") | dict.fromkeys(sorted(changed - {*entries}), "DOWNSTREAM")
    findings = [
        {"dataset": f"db.m{n}", "short_name": f"m{n}", "artifact_id": FIRST_ID + n}
        | {"role": roles.get(n, "NONE"), "status": "CHANGED" if n in changed else "SAME"}
        for n in [*roles, *sorted(set(range(count)) - changed)]
    ]
    context = {"before_snapshot": scans - 1, "after_snapshot": scans, "roles": {"ENTRY_POINT": len(entries)}}
    context |= {"node": None, "unread": 0, "all_same": not changed, "new_incidents": []}
    numbers = range(1, scans + 1)
    rows = {
        "nodes": [{"artifact_id": FIRST_ID + n, "name": f"db.m{n}"} for n in range(count)],
        "edges": [{"source_id": FIRST_ID + a, "target_id": FIRST_ID + b} for a, b in edges],
        "snapshots": [{"snapshot": n, "finished_at": START + timedelta(days=n)} for n in numbers],
        # Dataset k changes in every k-th scan.
        "observations": [
            {"snapshot": n, "level": "dataset", "artifact_id": k, "fingerprint": str(n // k)}
            for n in numbers
            for k in (1, 2, 7, 30)
        ],
        "incidents": [],
        "incident_events": [{"action": "SEEN", "snapshot": n, "incident_id": n} for n in numbers[29::30]],
    }
    tables = {name: table(name, each) for name, each in rows.items()}
    tables["findings"] = table("findings", findings, context)
    path.write_text(page(tables, {}, title="generated", written_at=START, values=True), encoding="utf-8")
    return path


def layers(width=100, depth=20):
    """Each model reads two of the layer above."""
    return [
        (above * width + (at + step) % width, (above + 1) * width + at)
        for above in range(depth - 1)
        for at in range(width)
        for step in (0, 1)
    ]
