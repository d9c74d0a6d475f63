"""Check a document of the ledger against its digest."""

from pipewhy_arrow.ledger.exchange.documents import content_digest
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.tables.records import DOCUMENTS


def is_intact(ledger: Ledger, document_id: int) -> bool:
    """Whether a document's rows still give its digest. One whose text was erased does not."""
    (row,) = ledger.read(DOCUMENTS, [document_id]).to_pylist()
    return bool(content_digest(ledger, document_id, row["kind"], row["subject"]) == row["digest"])
