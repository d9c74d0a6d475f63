"""The ``prov-json``, ``prov-n`` and ``turtle`` profiles: one PROV document, in three syntaxes.

An entity is a dataset or a column, and not a version of one. The names of one stitched dataset are joined
by ``prov:alternateOf``. On import, a column comes back as a node of its own.
"""

from typing import Any, Final

from prov.identifier import Namespace, QualifiedName
from prov.model import ProvDocument

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.graph import Dataset, End, Graph, Link, heading_json
from pipewhy_arrow.formats.profiles.iris import TERMS, Iri, dataset_iri, end_iri, given_iri, own_iri
from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.metadata import Metadata

_ATTRIBUTES: Final = {
    "des-relation-type": "relation",
    "des-dependency-mode": "mode",
    "tch-subtype": "subtype",
    "tch-masking": "masking",
    "tch-logic-ref": "logic",
    "cmp-method": "method",
    "eot-event-time": "event_at",
    "eot-observation-time": "observed_at",
    "eot-ingestion-time": "recorded_at",
    "rrb-run-ref": "run",
}
_PARTIAL_ATTRIBUTES: Final = {"cmp-producer": "producer", "ceg-confidence": "confidence"}
_FACTS: Final = (*_ATTRIBUTES.values(), *_PARTIAL_ATTRIBUTES.values())


def crosswalk(profile: str, standard: str) -> Crosswalk:
    return Crosswalk(
        profile,
        standard,
        lossless={element: f"pipewhy:{name}" for element, name in _ATTRIBUTES.items()}
        | dict.fromkeys(("epi-digest", "epi-pattern", "sac-mapping"), "pipewhy:heading"),
        lossy={element: f"pipewhy:{name}" for element, name in _PARTIAL_ATTRIBUTES.items()}
        | {
            "dni-namespace-binding": "pipewhy:namespace, pipewhy:name",
            "fni-field-name": "pipewhy:column",
            "cnr-canonical-node": "prov:alternateOf",
            "aar-activity-id": "prov:Activity",
            "aar-agent-ref": "prov:wasAssociatedWith",
        },
        conflicts=[
            "An entity here is a dataset, not a version of it, so a cycle breaks PROV's order of events.",
            "PROV has no columns. Each is an entity, with its dataset's name in its attributes.",
        ],
    )


def prov_document(extract: Extract, metadata: Metadata) -> ProvDocument:
    """The datasets, the columns that have lineage, and the assertions that hold."""
    graph = Graph(extract, (*_FACTS, "activity", "agents"))
    writer = _Writer(metadata.context["namespace"])
    writer.payload(metadata)
    for names in graph.names.values():
        for dataset in names:
            writer.dataset(dataset, names[0])
    for end in dict.fromkeys(end for link in graph.links for end in (link.source, link.target)):
        if end.column is not None:
            writer.column(end)
    for link in graph.links:
        writer.derivation(link)
    return writer.document


class _Writer:
    def __init__(self, workspace: str) -> None:
        self.document, self._workspace = ProvDocument(), workspace
        self._terms = self.document.add_namespace("pipewhy", TERMS)
        self._prefixes: dict[str, Namespace] = {TERMS: self._terms}
        self._written: set[tuple[QualifiedName, ...]] = set()

    def payload(self, metadata: Metadata) -> None:
        name = self._name(own_iri(self._workspace, "payload", metadata.context["sequence"]))
        self.document.entity(name, self._attributes(kind="PAYLOAD", heading=heading_json(metadata)))

    def dataset(self, dataset: Dataset, first: Dataset) -> None:
        name = self._name(dataset_iri(self._workspace, dataset))
        attributes = self._attributes(
            dataset.withheld,
            kind=dataset.kind,
            namespace=dataset.namespace,
            name=dataset.name,
            in_scope=dataset.in_scope,
        )
        self.document.entity(name, [("prov:label", dataset.name), *attributes])
        if dataset != first:
            self.document.alternate(name, self._name(dataset_iri(self._workspace, first)))

    def column(self, end: End) -> None:
        of = self._name(dataset_iri(self._workspace, end.dataset))
        attributes = self._attributes(end.withheld, kind=NodeKind.COLUMN.name, dataset=of, column=end.column)
        label = ("prov:label", f"{end.dataset.name}.{end.column}")
        self.document.entity(self._name(end_iri(self._workspace, end)), [label, *attributes])

    def derivation(self, link: Link) -> None:
        facts = link.facts
        self.document.derivation(
            self._name(end_iri(self._workspace, link.target)),
            self._name(end_iri(self._workspace, link.source)),
            activity=self._activity(facts["activity"], facts["agents"] or ()) if facts["activity"] else None,
            identifier=self._name(own_iri(self._workspace, "assertion", facts["assertion_id"])),
            other_attributes=self._attributes(facts["withheld"], **{name: facts[name] for name in _FACTS}),
        )

    def _activity(self, text: str, agents: Any) -> QualifiedName:
        activity = self._name(given_iri(text) or own_iri(self._workspace, "activity", text))
        if self._is_new(activity):
            self.document.activity(activity, other_attributes={"prov:label": text})
        for who in agents:
            agent = self._name(given_iri(who) or own_iri(self._workspace, "agent", who))
            if self._is_new(agent):
                self.document.agent(agent, {"prov:label": who})
            if self._is_new(activity, agent):
                self.document.association(activity, agent)
        return activity

    def _is_new(self, *names: QualifiedName) -> bool:
        is_new = names not in self._written
        self._written.add(names)
        return is_new

    def _attributes(self, withheld: Any = (), **values: Any) -> list[tuple[Any, Any]]:
        pairs = [*values.items(), *(("withheld", mark) for mark in withheld)]
        return [(self._terms[name], value) for name, value in pairs if value is not None]

    def _name(self, iri: Iri) -> QualifiedName:
        prefix, part = iri
        if prefix not in self._prefixes:
            self._prefixes[prefix] = self.document.add_namespace(f"n{len(self._prefixes)}", prefix)
        return self._prefixes[prefix][part]


def _prov_json(extract: Extract, metadata: Metadata) -> bytes:
    return f"{prov_document(extract, metadata).serialize(format='json', indent=1)}\n".encode()


PROV_JSON: Final = Profile(crosswalk("prov-json", "PROV-JSON, W3C Member Submission of 2013"), _prov_json)


def _prov_n(extract: Extract, metadata: Metadata) -> bytes:
    return f"{prov_document(extract, metadata).get_provn()}\n".encode()


PROV_N: Final = Profile(crosswalk("prov-n", "PROV-N, W3C Recommendation of 2013"), _prov_n)


def _turtle(extract: Extract, metadata: Metadata) -> bytes:
    from prov.serializers.provrdf import ProvRDFSerializer
    from rdflib import PROV as TERMS

    document = prov_document(extract, metadata)
    triples = ProvRDFSerializer(document).encode_container(document)
    # A query for the plain property would miss derivations that are only qualified.
    for target, source in list(triples.subject_objects(TERMS.qualifiedDerivation / TERMS.entity)):
        triples.add((target, TERMS.wasDerivedFrom, source))
    return triples.serialize(format="turtle", encoding="utf-8")


TURTLE: Final = Profile(crosswalk("turtle", "PROV-O, W3C Recommendation of 2013, in Turtle"), _turtle)
