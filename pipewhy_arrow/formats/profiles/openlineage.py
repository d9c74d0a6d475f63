"""The ``openlineage`` profile: static events as JSON Lines, one for each name of a dataset.

A reader joins every input of an event to every output, so an event has one output. None has a run,
and ``eventTime`` is the time of the export.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Final
from urllib.parse import quote

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.graph import Dataset, End, Graph, Link, Row, heading
from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.ledger.exchange.facets import Facet
from pipewhy_arrow.schema.ledger_codes import Known, Subtype
from pipewhy_arrow.schema.metadata import Metadata
from pipewhy_arrow.schema.secrets import mask_json

_PRODUCER: Final = "urn:pipewhy:export"
_CORE: Final = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"
_FACET: Final = "https://openlineage.io/spec/facets/{version}/{name}.json#/$defs/{name}"
_COLUMNS: Final = _FACET.format(version="1-2-0", name="ColumnLineageDatasetFacet")
_SYMLINKS: Final = _FACET.format(version="1-0-1", name="SymlinksDatasetFacet")


class _Events:
    def __init__(self, graph: Graph, facets: Sequence[Facet], metadata: Metadata) -> None:
        self._graph, self._metadata = graph, metadata
        self._facets: dict[tuple[str, str, bool], list[Facet]] = defaultdict(list)
        for facet in facets:
            self._facets[facet.namespace, facet.dataset, facet.of_job].append(facet)
        self._workspace = f"pipewhy://{metadata.context['namespace']}"

    def __iter__(self) -> Iterator[Row]:
        into = defaultdict(list)
        for link in self._graph.links:
            into[link.target.dataset].append(link)
        facts, about = self._metadata.context, heading(self._metadata)
        for names in self._graph.names.values():
            for dataset in names:
                event = {"eventTime": facts["emitted_at"], "producer": _PRODUCER}
                if dataset in into or self._relayed(dataset, of_job=True):
                    yield event | self._job(dataset, into[dataset], about)
                else:
                    payload = _facet(f"{_CORE}DatasetFacet", **about)
                    described = self._described(dataset, pipewhy_payload=payload)
                    yield event | {"schemaURL": f"{_CORE}DatasetEvent", "dataset": described}
                # The crosswalk is long, so later events only point at the first.
                about = {"name": facts["name"], "content_digest": facts["content_digest"]}

    def _job(self, target: Dataset, links: Sequence[Link], about: Row) -> Row:
        # An input is an edge between datasets, which column lineage alone does not state.
        inputs = dict.fromkeys(link.source.dataset for link in links if link.source.column is None)
        facets = self._relayed(target, of_job=True) | {"pipewhy_payload": _facet(f"{_CORE}JobFacet", **about)}
        marked = [
            {"source": self._field(link.source), "field": link.target.column, "withheld": marks}
            for link in links
            if (marks := link.facts["withheld"])
        ]
        if marked:
            facets["pipewhy_withheld"] = _facet(f"{_CORE}JobFacet", edges=marked)
        of_columns = [link for link in links if link.source.column is not None]
        lineage = {"columnLineage": self._column_lineage(of_columns)} if of_columns else {}
        name = "{name} in {namespace}".format(**self._pair(target))
        return {
            "schemaURL": f"{_CORE}JobEvent",
            "job": {"namespace": self._workspace, "name": name, "facets": facets},
            "inputs": [self._pair(source) for source in inputs],
            "outputs": [self._described(target, **lineage)],
        }

    def _column_lineage(self, links: Sequence[Link]) -> Row:
        ways: dict[str | None, dict[End, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for link in links:
            known, way = ways[link.target.column][link.source], _transformation(link.facts)
            if way not in known:
                known.append(way)
        inputs = {
            column: [self._field(source) | {"transformations": each} for source, each in sources.items()]
            for column, sources in ways.items()
        }
        whole = inputs.pop(None, [])
        fields = {column: {"inputFields": each} for column, each in inputs.items()}
        return _facet(_COLUMNS, fields=fields, dataset=whole)

    def _described(self, dataset: Dataset, **facets: Row) -> Row:
        facets["pipewhy_node"] = _facet(
            f"{_CORE}DatasetFacet", kind=dataset.kind, inScope=dataset.in_scope, withheld=dataset.withheld
        )
        if others := [other for other in self._graph.names[dataset.canonical_id] if other != dataset]:
            identifiers = [self._pair(other) | {"type": "ALIAS"} for other in others]
            facets["symlinks"] = _facet(_SYMLINKS, identifiers=identifiers)
        return self._pair(dataset) | {"facets": self._relayed(dataset, of_job=False) | facets}

    def _relayed(self, dataset: Dataset, of_job: bool) -> dict[str, Row]:
        """Other tools' facets, as they came. They are masked again, as more secrets may be known by now."""
        found = {}
        for facet in self._facets.get((dataset.namespace, dataset.name, of_job), ()):
            # A redaction may have left the text unreadable.
            with suppress(ValueError, RecursionError):
                ((name, content),) = mask_json({facet.name: json.loads(facet.content)}).items()
                if isinstance(content, dict) and not content.get("_deleted"):
                    found[name] = _facet(f"{_CORE}{'Job' if of_job else 'Dataset'}Facet") | content
        return found

    def _field(self, end: End) -> Row:
        return self._pair(end.dataset) | {"field": end.column}

    def _pair(self, dataset: Dataset) -> Row:
        """A bare ``duckdb`` would make one table of every workspace's ``shop.main.orders``."""
        own = f"{self._workspace}/{quote(dataset.namespace, safe='')}"
        return {"namespace": own if dataset.local else dataset.namespace, "name": dataset.name}


def _facet(schema: str, /, **fields: Any) -> Row:
    return {"_producer": _PRODUCER, "_schemaURL": schema, **fields}


def _transformation(facts: Row) -> Row:
    way = {"type": facts["mode"]}
    if facts["subtype"] != Subtype.UNKNOWN:
        way["subtype"] = facts["subtype"]
    if facts["masking"] != Known.UNKNOWN:
        way["masking"] = facts["masking"] == Known.YES
    return way


def _write(extract: Extract, metadata: Metadata) -> bytes:
    events = _Events(Graph(extract, ("mode", "subtype", "masking")), extract.facets, metadata)
    return "".join(f"{json.dumps(event, separators=(',', ':'))}\n" for event in events).encode()


PROFILE: Final = Profile(
    Crosswalk(
        "openlineage",
        "OpenLineage 2-0-2, with ColumnLineageDatasetFacet 1-2-0",
        lossless={
            "epi-digest": "pipewhy_payload.content_digest",
            "epi-pattern": "pipewhy_payload.pattern",
            "sac-mapping": "pipewhy_payload.crosswalk",
        },
        lossy={
            "dni-namespace-binding": "namespace, name",
            "cnr-canonical-node": "symlinks.identifiers",
            "fni-field-name": "columnLineage.fields",
            "des-relation-type": "inputs, outputs",
            "des-dependency-mode": "columnLineage transformations.type",
            "tch-subtype": "columnLineage transformations.subtype",
            "tch-masking": "columnLineage transformations.masking",
        },
        conflicts=[
            "An event needs a job. Each job here stands for all that makes one dataset, and never ran.",
            "Events accumulate, so a reader keeps an edge that a later payload no longer has.",
        ],
    ),
    _write,
)
