"""The ``turtle`` profile: PROV-O."""

from typing import Final

from prov.serializers.provrdf import ProvRDFSerializer
from rdflib import PROV

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.prov_document import crosswalk, prov_document
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.metadata import Metadata


def _write(extract: Extract, metadata: Metadata) -> bytes:
    document = prov_document(extract, metadata)
    triples = ProvRDFSerializer(document).encode_container(document)
    # A query for the plain property would miss derivations that are only qualified.
    for target, source in list(triples.subject_objects(PROV.qualifiedDerivation / PROV.entity)):
        triples.add((target, PROV.wasDerivedFrom, source))
    return triples.serialize(format="turtle", encoding="utf-8")


PROFILE: Final = Profile(crosswalk("turtle", "PROV-O, W3C Recommendation of 2013, in Turtle"), _write)
