"""PROV-O as records.

The triples are read here, since the prov package's decoder refuses a document in which a qualified
node has two values, and passes over the short forms of revision, quotation and primary source.
"""

import logging
from collections.abc import Iterator
from datetime import datetime
from itertools import islice, product
from typing import Final
from urllib.parse import quote

from rdflib import RDF, BNode, Dataset, Graph, Literal, Namespace, URIRef
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID
from rdflib.term import Node

from pipewhy_arrow.formats.prov.records import ARGUMENTS, BLANK, PROV, Document, Record, Skipped, Value
from pipewhy_arrow.schema.limits import PROV_READINGS

# With no handler, rdflib prints a traceback for each bad literal. Those that matter are reported below.
logging.getLogger("rdflib").addHandler(logging.NullHandler())

_P: Final = Namespace(PROV)
_CLASSES: Final = {
    "entity": ("Entity", "Bundle", "Collection", "EmptyCollection", "Plan"),
    "activity": ("Activity",),
    "agent": ("Agent", "Person", "Organization", "SoftwareAgent"),
}
_DERIVATION: Final = ("entity", "hadActivity", "hadGeneration", "hadUsage")
_SUBTYPES: Final = {
    "wasRevisionOf": "Revision",
    "wasQuotedFrom": "Quotation",
    "hadPrimarySource": "PrimarySource",
}
_QUALIFIED: Final = {
    "Generation": ("wasGeneratedBy", ("activity", "atTime")),
    "Usage": ("used", ("entity", "atTime")),
    "Invalidation": ("wasInvalidatedBy", ("activity", "atTime")),
    "Start": ("wasStartedBy", ("entity", "hadActivity", "atTime")),
    "End": ("wasEndedBy", ("entity", "hadActivity", "atTime")),
    "Communication": ("wasInformedBy", ("activity",)),
    "Attribution": ("wasAttributedTo", ("agent",)),
    "Association": ("wasAssociatedWith", ("agent", "hadPlan")),
    "Delegation": ("actedOnBehalfOf", ("agent", "hadActivity")),
    "Influence": ("wasInfluencedBy", ("influencer",)),
    **dict.fromkeys(("Derivation", *_SUBTYPES.values()), ("wasDerivedFrom", _DERIVATION)),
}
"""By class: the kind of record, and the properties that give its arguments after the first."""

_DIRECT: Final = {
    **{kind: (kind, 0, 1) for kind in ARGUMENTS if kind not in (*_CLASSES, "mentionOf")},
    **dict.fromkeys(_SUBTYPES, ("wasDerivedFrom", 0, 1)),
    "generated": ("wasGeneratedBy", 1, 0),
    "invalidated": ("wasInvalidatedBy", 1, 0),
    "influenced": ("wasInfluencedBy", 1, 0),
    "generatedAtTime": ("wasGeneratedBy", 0, 2),
    "invalidatedAtTime": ("wasInvalidatedBy", 0, 2),
}
"""By property: the kind of record, and which arguments the subject and the object are."""

_TIMES: Final = ("atTime", "startedAtTime", "endedAtTime", "generatedAtTime", "invalidatedAtTime")


def parse_turtle(text: str, file_name: str) -> Dataset:
    """TriG is Turtle with named graphs, which are bundles. Relative IRIs do not depend on the folder."""
    dataset = Dataset()
    dataset.parse(data=text, format="trig", publicID=f"file:///{quote(file_name, errors='replace')}")
    return dataset


def turtle_document(dataset: Dataset) -> Document:
    """A node with several values for one argument gives a record for each."""
    bundles: dict[str | None, list[Record]] = {None: []}
    skipped: list[Skipped] = []
    for graph in sorted(dataset.graphs(), key=lambda graph: graph.identifier):
        name = None if graph.identifier == DATASET_DEFAULT_GRAPH_ID else _name(graph.identifier)
        reader = _Reader(graph, skipped)
        qualified = list(reader.qualified())
        # Writers state a relation twice: in short, and with its details.
        detailed = {(record.kind, record.arguments[:2]) for record in qualified}
        direct = [each for each in reader.direct() if (each.kind, each.arguments[:2]) not in detailed]
        bundles[name] = sorted({*reader.elements(), *qualified, *direct}, key=repr)
    return Document("Turtle", bundles, tuple(dict.fromkeys(skipped)))


class _Reader:
    def __init__(self, graph: Graph, skipped: list[Skipped]) -> None:
        self._graph, self._skipped = graph, skipped

    def elements(self) -> Iterator[Record]:
        for kind, classes in _CLASSES.items():
            times = ("startedAtTime", "endedAtTime") if kind == "activity" else ()
            nodes = {node for name in classes for node in self._graph.subjects(RDF.type, _P[name])}
            for node in nodes.union(*(self._graph.subjects(_P[name]) for name in times)):
                for values in self._readings(node, times):
                    yield Record(kind, _name(node), values, self._types(node))

    def qualified(self) -> Iterator[Record]:
        links = {name: list(self._graph.subject_objects(_P[f"qualified{name}"])) for name in _QUALIFIED}
        linked = {node for pairs in links.values() for _, node in pairs}
        for name, (kind, properties) in _QUALIFIED.items():
            loose = set(self._graph.subjects(RDF.type, _P[name])) - linked
            named = [(_name(subject), node) for subject, node in links[name]]
            for subject, node in (*named, *((None, node) for node in loose)):
                types = self._types(node) | {PROV + name}
                for values in self._readings(node, properties):
                    yield Record(kind, _name(node), (subject, *values), types)

    def direct(self) -> Iterator[Record]:
        for name, (kind, subject_at, object_at) in _DIRECT.items():
            types = frozenset([PROV + _SUBTYPES[name]] if name in _SUBTYPES else [])
            for subject in set(self._graph.subjects(_P[name])):
                for value in self._values(subject, name):
                    given = {subject_at: _name(subject), object_at: value}
                    yield Record(kind, None, tuple(map(given.get, range(len(ARGUMENTS[kind])))), types)
        for subject in set(self._graph.subjects(_P.mentionOf)):
            for values in self._readings(subject, ("mentionOf", "asInBundle")):
                yield Record("mentionOf", None, (_name(subject), *values))

    def _readings(self, node: Node, properties: tuple[str, ...]) -> list[tuple[Value | None, ...]]:
        choices: list[list[Value | None]] = [[*self._values(node, name)] or [None] for name in properties]
        readings = list(islice(product(*choices), PROV_READINGS.most + 1))
        if len(readings) <= PROV_READINGS.most:
            return readings
        reason = f"{_name(node)} {PROV_READINGS.passed}. {PROV_READINGS.advice}"
        self._skipped.append(Skipped(reason, malformed=True))
        return []

    def _values(self, node: Node, name: str) -> Iterator[Value]:
        # The other three are kinds of influencer.
        properties = (name, "entity", "activity", "agent") if name == "influencer" else (name,)
        for value in {value for each in properties for value in self._graph.objects(node, _P[each])}:
            if name not in _TIMES and not isinstance(value, Literal):
                yield _name(value)
            elif name in _TIMES and isinstance(value, Literal) and isinstance(value.value, datetime):
                yield value.value
            else:
                wanted = "an xsd:dateTime" if name in _TIMES else "an IRI"
                self._skipped.append(
                    Skipped(f"prov:{name} of {_name(node)} is not {wanted}.", malformed=True)
                )

    def _types(self, node: Node) -> frozenset[str]:
        return frozenset(
            str(each) for each in self._graph.objects(node, RDF.type) if isinstance(each, URIRef)
        )


def _name(node: Node) -> str:
    return f"{BLANK}{node}" if isinstance(node, BNode) else str(node)
