"""How the ledger's tables are declared, and the two that all the others lean on."""

from pipewhy_arrow.schema.codes import NULL_ID, DocumentKind
from pipewhy_arrow.schema.declare import I64, IDS, NO_DEFAULT, TEXT, TIME, U64, Column, TableSpec

VOCABULARY_VERSION = "1"
"""The version of the ledger's codes. A code keeps its meaning in every later version."""

POSITION = Column("position", U64, "The ledger position at which the row was appended.")
DOCUMENT = Column("document_id", U64, "The document that the row is part of.")


def text(name: str, meaning: str, nullable: bool = False, *elements: str, added: bool = False) -> Column:
    """Text from users or their tools. It is stored as ``NAME_id``, so that it can be erased in one place.

    A column that was ``added`` since format 1 has no text in older rows.
    """
    default = (None if nullable else NULL_ID) if added else NO_DEFAULT
    return Column(f"{name}_id", U64, meaning, nullable, elements=elements, plain_name=name, default=default)


def texts(name: str, meaning: str, *elements: str, added: bool = False) -> Column:
    """A list of such texts, stored as ``NAME_ids``."""
    default = () if added else NO_DEFAULT
    return Column(f"{name}_ids", IDS, meaning, elements=elements, plain_name=name, default=default)


COMMITS = TableSpec(
    "ledger_commits",
    "When each position of the ledger was written.",
    Column("commit_id", U64, "This row."),
    Column("committed_at", TIME, "When. It never goes back, even if the clock does."),
    POSITION,
)

DOCUMENTS = TableSpec(
    "ledger_documents",
    "The record model's artifacts. A document's content is the rows of other tables that carry its ID.",
    Column("document_id", U64, "This document. It never changes; a correction is another one."),
    Column("kind", TEXT, "Which of the twelve it is.", codes=DocumentKind),
    text("subject", "The master identifier of what it is about."),
    Column("sequence", I64, "Its number, or revision, among those of its kind and subject, from 1."),
    text("name", "Its kind, subject and sequence number."),
    Column("digest", TEXT, "The SHA-256 of its canonical form, with its producer and versions."),
    text("producer", "What issued it."),
    Column("schema_version", TEXT, "The version of its tables."),
    Column("vocabulary_version", TEXT, "The version of its codes."),
    Column("supersedes_id", U64, "The earlier revision that it replaces.", True),
    Column("issued_at", TIME, "When it was issued."),
    POSITION,
)
