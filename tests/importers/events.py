"""Small OpenLineage events, written by hand."""

import json
import uuid

ABOUT = {"_producer": "https://example.org/job", "_schemaURL": "https://example.org/facet"}


def dataset(pair):
    return {"namespace": pair[0], "name": pair[1]}


def event(inputs, output, **columns):
    """A finished run. Each keyword is an output column, with its (dataset, column) sources."""
    fields = {
        name: {"inputFields": [dataset(pair) | {"field": field} for pair, field in sources]}
        for name, sources in columns.items()
    }
    facets = {"columnLineage": ABOUT | {"fields": fields}} if fields else {}
    return {
        "eventType": "COMPLETE",
        "eventTime": "2024-05-01T10:00:00Z",
        "producer": ABOUT["_producer"],
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, repr((inputs, output))))},
        "job": {"namespace": "jobs", "name": f"build {output[1]}"},
        "inputs": [dataset(pair) for pair in inputs],
        "outputs": [dataset(output) | {"facets": facets}],
    }


def write_events(path, *events):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in events))
    return path
