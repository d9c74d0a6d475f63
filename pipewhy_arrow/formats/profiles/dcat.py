"""The ``dcat`` profile: a catalog in Turtle, whose narratives are made from the same edges as its links."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final

import rdflib
from rdflib import DCAT, DCTERMS, PROV, RDF, RDFS, XSD, Literal, URIRef

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.graph import Dataset, Graph, Link, heading_json
from pipewhy_arrow.formats.profiles.iris import TERMS, dataset_iri, own_iri
from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.metadata import Metadata

_OURS: Final = rdflib.Namespace(TERMS)


def _write(extract: Extract, metadata: Metadata) -> bytes:
    graph, facts, triples = Graph(extract, ("method",)), metadata.context, rdflib.Graph()
    workspace = facts["namespace"]
    triples.bind("pipewhy", _OURS)
    catalog = URIRef("".join(own_iri(workspace, "payload", facts["sequence"])))
    triples.add((catalog, RDF.type, DCAT.Catalog))
    triples.add((catalog, DCTERMS.title, Literal(f"PipeWhy lineage, payload {facts['sequence']}", "en")))
    triples.add((catalog, DCTERMS.issued, Literal(facts["emitted_at"], datatype=XSD.dateTime)))
    triples.add(
        (catalog, DCTERMS.description, Literal(" ".join(each.message for each in metadata.limitations), "en"))
    )
    triples.add((catalog, _OURS.heading, Literal(heading_json(metadata))))

    def iri(dataset: Dataset) -> URIRef:
        return URIRef("".join(dataset_iri(workspace, dataset)))

    inputs: dict[int, dict[Dataset, list[Link]]] = defaultdict(dict)
    for (source, target), links in graph.flows().items():
        inputs[target][graph.names[source][0]] = links
    for id_, (dataset, *others) in graph.names.items():
        entry, is_data = iri(dataset), dataset.kind != NodeKind.EXPOSURE.name
        triples.add((catalog, DCAT.dataset if is_data else URIRef(f"{DCAT}resource"), entry))
        triples.add((entry, RDF.type, DCAT.Dataset if is_data else DCAT.Resource))
        triples.add((entry, DCTERMS.title, Literal(dataset.name)))
        triples.add((entry, _OURS.namespace, Literal(dataset.namespace)))
        triples.add((entry, _OURS.in_scope, Literal(dataset.in_scope)))
        for other in others:
            triples.add((entry, PROV.alternateOf, iri(other)))
        for made_from in inputs[id_]:
            triples.add((entry, PROV.wasDerivedFrom, iri(made_from)))
        for mark in dataset.withheld:
            triples.add((entry, _OURS.withheld, Literal(mark)))
        statement = URIRef(f"{catalog}:provenance:{id_}")
        triples.add((statement, RDF.type, DCTERMS.ProvenanceStatement))
        triples.add((statement, RDFS.label, Literal(_narrative(dataset, inputs[id_]), "en")))
        triples.add((entry, DCTERMS.provenance, statement))
    return triples.serialize(format="turtle", encoding="utf-8")


def _narrative(dataset: Dataset, inputs: Mapping[Dataset, Sequence[Link]]) -> str:
    told = [
        f"{source.name} ({', '.join(sorted({link.facts['method'].lower() for link in links}))})"
        for source, links in inputs.items()
    ]
    sentences = [
        f"{dataset.name} is derived from {' and '.join(sorted(told))}."
        if told
        else f"This export has no input of {dataset.name}, which does not show that it has none."
    ]
    marks = {mark for links in inputs.values() for link in links for mark in link.facts["withheld"]}
    if marks := marks.union(dataset.withheld):
        sentences.append(f"Withheld from this lineage: {', '.join(sorted(marks)).lower()}.")
    if not dataset.in_scope:
        sentences.append("It lies outside the export's scope, so its lineage may be incomplete here.")
    return " ".join(sentences)


PROFILE: Final = Profile(
    Crosswalk(
        "dcat",
        "DCAT 3, W3C Recommendation of 2024, in Turtle",
        lossless=dict.fromkeys(("epi-digest", "epi-pattern", "sac-mapping"), "pipewhy:heading"),
        lossy={
            "dni-namespace-binding": "pipewhy:namespace, dcterms:title",
            "cnr-canonical-node": "prov:alternateOf",
            "des-relation-type": "prov:wasDerivedFrom",
            "cmp-method": "dcterms:provenance",
        },
        conflicts=["DCAT has no columns. Lineage between columns is told of their datasets."],
    ),
    _write,
)
