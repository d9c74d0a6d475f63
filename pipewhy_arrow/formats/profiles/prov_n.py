"""The ``prov-n`` profile."""

from typing import Final

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.formats.profiles.prov_document import crosswalk, prov_document
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.metadata import Metadata


def _write(extract: Extract, metadata: Metadata) -> bytes:
    return f"{prov_document(extract, metadata).get_provn()}\n".encode()


PROFILE: Final = Profile(crosswalk("prov-n", "PROV-N, W3C Recommendation of 2013"), _write)
