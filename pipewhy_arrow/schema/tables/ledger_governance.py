"""What stewards declare, attest and measure."""

import pyarrow as pa

from pipewhy_arrow.schema.declare import BOOL, I64, TEXT, TEXTS, TIME, U64, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import (
    Attested,
    Classification,
    DeclaredIn,
    Disclosive,
    DisclosureScope,
    GapKind,
    GapState,
    Granularity,
    RequiredForm,
    Sufficiency,
    World,
)
from pipewhy_arrow.schema.tables.records import DOCUMENT, POSITION, text, texts


def _declarations(kind: str, meaning: str, *columns: Column) -> TableSpec:
    return TableSpec(
        kind,
        f"{meaning} The last row of each name is the one in force.",
        Column("declaration_id", U64, "This revision."),
        *columns,
        Column("declared_in", TEXT, "Where it was declared.", codes=DeclaredIn),
        Column("withdrawn", BOOL, "This revision ends it."),
        POSITION,
    )


_NAME = text("name", "What it is called.")
_SUBJECTS = texts("subjects", "The names or globs of the datasets that it is about.")

PERIMETERS = _declarations(
    "ledger_perimeters",
    "What the lineage is meant to cover.",
    DOCUMENT,
    _NAME,
    texts("subjects", "The names or globs of the datasets inside it.", "lgp-perimeter"),
    texts("opaque", "Those among them whose making cannot be seen.", "lgp-perimeter"),
    Column("granularity", TEXTS, "The levels asserted.", codes=Granularity, elements=("lgp-granularity",)),
    Column("world", TEXT, "What a missing edge means.", codes=World, elements=("lgp-world-assumption",)),
    texts("manual_steps", "The steps that people do by hand.", "lgp-manual-steps"),
)

STEWARDS = _declarations(
    "ledger_stewards",
    "Who answers for the accuracy of the lineage.",
    text("name", "The accountable role.", False, "lsa-accountable-role"),
    _SUBJECTS,
    text("escalation", "Who hears of a rejected attestation.", True),
)

PRODUCERS = _declarations(
    "ledger_producers",
    "The tools and teams that may assert lineage.",
    _NAME,
    text("schema", "The fixed version of the schema that it writes."),
)

NAMESPACES = _declarations(
    "ledger_namespaces",
    "The registered namespaces.",
    DOCUMENT,
    text("name", "The namespace, which never changes.", False, "neg-namespace"),
    text("authority", "Who allocated it.", False, "neg-namespace"),
    texts("prefixes", "The prefixes of its extensions.", "neg-extension-prefix"),
    texts("schemas", "Those extensions' schemas, each at a fixed version.", "neg-schema-pointer"),
)

OBLIGATIONS = _declarations(
    "ledger_obligations",
    "The outside rules that require lineage.",
    DOCUMENT,
    text("name", "The citation of the rule.", False, "rob-obligation-ref"),
    _SUBJECTS,
    text("jurisdiction", "Where it applies.", True, "rob-obligation-ref"),
    Column(
        "retention_seconds",
        I64,
        "How long a dataset's lineage is kept, from when the last of it was recorded.",
        elements=("rdd-retention-period",),
    ),
    Column("form", TEXT, "How it wants lineage shown.", codes=RequiredForm, elements=("rob-required-form",)),
    texts("relies_on", "The parts of the record that meet it, or UNKNOWN.", "rob-element-map"),
    Column("sufficiency", TEXT, "Whether they are enough.", codes=Sufficiency, elements=("rob-element-map",)),
    text("purpose", "Where the purpose of collecting the data is recorded.", True, "rob-original-purpose"),
)

CLASSIFICATIONS = _declarations(
    "ledger_classifications",
    "How sensitive the lineage itself is.",
    _NAME,
    _SUBJECTS,
    Column("level", TEXT, "Its classification.", codes=Classification, elements=("lrs-classification",)),
    Column(
        "disclosive",
        TEXTS,
        "The parts that can give something away.",
        codes=Disclosive,
        elements=("lrs-disclosive-elements",),
    ),
    Column(
        "redact",
        TEXTS,
        "The parts to hide from a reader below that level.",
        codes=Disclosive,
        elements=("lrs-redaction-rules",),
    ),
    Column("scope", TEXT, "How much may be read at once.", codes=DisclosureScope, elements=("dse-scope",)),
    text("enforcer", "The system that enforces this, or UNKNOWN.", False, "dse-enforcer-ref"),
)

EXCEPTIONS = _declarations(
    "ledger_exceptions",
    "When more may be disclosed than a classification allows.",
    text("name", "What it is called.", False, "dse-exception"),
    _SUBJECTS,
    text("condition", "What brings it into play.", False, "dse-exception"),
    Column("scope", TEXT, "How much may then be read.", codes=DisclosureScope),
    Column("until", TIME, "When it lapses.", elements=("dse-exception",)),
)

RISKS = _declarations(
    "ledger_risks",
    "The gaps in the lineage that are accepted for a time.",
    text("name", "Why they are accepted."),
    _SUBJECTS,
    Column("until", TIME, "By when they are to be closed."),
)

OWNERS = TableSpec(
    "ledger_owners",
    "Who owns a dataset, as its lineage has it. The last row of each dataset is the one in force.",
    Column("owner_row_id", U64, "This row."),
    Column("artifact_id", U64, "The dataset."),
    text("owner", "Its owner; null once it has none.", True),
    POSITION,
)

ATTESTATIONS = TableSpec(
    "ledger_attestations",
    "Each time that a steward said whether the lineage is true.",
    Column("attestation_id", U64, "This attestation."),
    DOCUMENT,
    text("subject", "The perimeter or the dataset."),
    Column("artifact_id", U64, "That dataset; null for a perimeter.", True),
    text("role", "The accountable role.", False, "lsa-accountable-role"),
    Column("outcome", TEXT, "What it said.", codes=Attested, elements=("lsa-attestation-outcome",)),
    Column("attested_at", TIME, "When.", elements=("lsa-attestation-time",)),
    Column("lineage_version", TEXT, "A digest of the edges that held then."),
    texts("evidence", "What was reviewed."),
    text("note", "The qualification, or why it was rejected.", True),
    text("escalation", "Who is to hear of a rejection.", True),
    POSITION,
)

_PERIMETER = text("perimeter", "The perimeter that was measured.")

COVERAGE = TableSpec(
    "ledger_coverage",
    "How much of a perimeter had lineage, at each granularity, in each coverage report.",
    Column("coverage_id", U64, "This measurement."),
    DOCUMENT,
    _PERIMETER,
    Column("perimeter_document_id", U64, "The revision of its declaration."),
    Column("granularity", TEXT, "What is counted.", codes=Granularity),
    Column("covered", I64, "How many have lineage.", elements=("crc-coverage-ratio",)),
    Column("total", I64, "How many should.", elements=("crc-coverage-ratio",)),
    Column("ratio", pa.float64(), "One over the other; null for 0 of 0.", True),
    Column("denominator", TEXT, "What the total counts.", elements=("crc-coverage-ratio",)),
    Column("snapshot", I64, "The scan that it was reconciled with; 0 for none."),
    Column("period_start", TIME, "The last report on this perimeter; null for the first.", True),
    Column("measured_at", TIME, "When it was measured."),
    POSITION,
)

GAPS = TableSpec(
    "ledger_gaps",
    "The register of gaps, as each coverage report left it. A gap is listed until one report closes it.",
    Column("gap_id", U64, "This entry."),
    DOCUMENT,
    _PERIMETER,
    Column("kind", TEXT, "How lineage and evidence differ.", codes=GapKind, elements=("crc-divergences",)),
    text("subject", "The dataset, or what could not be read or resolved.", False, "crc-divergences"),
    text("source", "For a failed check, the dataset at the other end.", True),
    Column("detail", TEXT, "The size of the difference, with no names.", elements=("crc-divergences",)),
    Column("state", TEXT, "Whether it is still there.", codes=GapState, elements=("crc-gap-register",)),
    Column("opened_at", TIME, "When a report first listed it.", elements=("crc-gap-register",)),
    text("accepted_risk", "Why it is accepted.", True, "crc-gap-register"),
    Column("due_at", TIME, "By when it is to be closed.", True, elements=("crc-gap-register",)),
    POSITION,
)

DECLARATIONS = {
    "perimeter": PERIMETERS,
    "steward": STEWARDS,
    "producer": PRODUCERS,
    "namespace": NAMESPACES,
    "obligation": OBLIGATIONS,
    "classification": CLASSIFICATIONS,
    "exception": EXCEPTIONS,
    "risk": RISKS,
}

TABLES: tuple[TableSpec, ...] = (*DECLARATIONS.values(), OWNERS, ATTESTATIONS, COVERAGE, GAPS)
