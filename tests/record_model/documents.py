"""Check a document of the ledger against its digest."""

from pipewhy_arrow.ledger.exchange.documents import check_digests
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.tables.records import DOCUMENTS


def is_intact(ledger: Ledger, document_id: int) -> bool:
    """Whether a document's rows still give its digest. One whose text was erased does not."""
    altered, erased = check_digests(ledger)
    return document_id < len(ledger.table(DOCUMENTS)) and document_id not in altered + erased
