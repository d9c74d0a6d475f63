"""What was exported, and what was disposed of."""

from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, TIME, U64, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import DispositionMode, DispositionTrigger, Fidelity, PayloadPattern
from pipewhy_arrow.schema.tables.records import DOCUMENT, POSITION, text

CROSSWALK_MAPPINGS = TableSpec(
    "ledger_crosswalk_mappings",
    "Where an export profile puts each element of the record model.",
    Column("mapping_id", U64, "This row."),
    DOCUMENT,
    Column("element", TEXT, "The element's ID.", elements=("sac-mapping",)),
    Column("term", TEXT, "Its place in the profile; null if it has none.", True, elements=("sac-mapping",)),
    Column("fidelity", TEXT, "How much of it arrives.", codes=Fidelity, elements=("sac-mapping",)),
    POSITION,
)

CROSSWALKS = TableSpec(
    "ledger_crosswalks",
    "The standard behind an export profile.",
    Column("crosswalk_id", U64, "This row."),
    DOCUMENT,
    Column("profile", TEXT, "The profile."),
    Column("standard", TEXT, "The standard and its version.", elements=("sac-conformance",)),
    Column(
        "conformance_evidence",
        TEXT,
        "What shows that the profile conforms to it. If null, the two are only aligned.",
        True,
        elements=("sac-conformance",),
    ),
    Column("conflicts", TEXTS, "Where the two disagree, and which prevails.", elements=("sac-conflict",)),
    POSITION,
)

PAYLOADS = TableSpec(
    "ledger_payloads",
    "Each export. The exported tables themselves are not kept.",
    Column("payload_id", U64, "This row."),
    DOCUMENT,
    Column("profile", TEXT, "The profile that it was written in."),
    Column("crosswalk_document_id", U64, "That profile's crosswalk."),
    Column("scope_ids", IDS, "The nodes that were asked for; none for the whole ledger."),
    Column("as_of", TIME, "The moment that was asked for; null for the time of the export.", True),
    Column("ledger_position", U64, "The position that was read."),
    text("redaction_level", "The redaction level that was applied.", True),
    Column(
        "mandatory_columns",
        TEXTS,
        "What a reader needs to make sense of it.",
        elements=("epi-mandatory-set",),
    ),
    Column(
        "pattern", TEXT, "How it relates to earlier ones.", codes=PayloadPattern, elements=("epi-pattern",)
    ),
    Column("merge_keys", TEXTS, "The columns that identify a row from one payload to the next."),
    Column(
        "content_digest",
        TEXT,
        "The SHA-256 of its rows, producer and schema version.",
        elements=("epi-digest",),
    ),
    Column("disclosed_ids", IDS, "The nodes that it holds."),
    Column("withheld_count", I64, "How many of its rows have something withheld."),
    POSITION,
)

RELAYS = TableSpec(
    "ledger_relays",
    "What another workspace's payloads said of each of its assertions, each time that this changed.",
    Column("relay_id", U64, "This row."),
    text("origin", "That workspace."),
    Column("sender_assertion_id", U64, "The assertion's ID there."),
    Column("sender_state", TEXT, "Its state there."),
    Column("sender_position", U64, "The position of that workspace's ledger in the payload."),
    Column("assertion_id", U64, "Its copy here; null if it has none.", True),
    POSITION,
)

DISPOSITIONS = TableSpec(
    "ledger_dispositions",
    "Each disposition. It refers to what was disposed of by ID alone.",
    Column("disposition_id", U64, "This row."),
    DOCUMENT,
    Column("mode", TEXT, "What was done.", codes=DispositionMode, elements=("rdd-disposition-mode",)),
    Column("trigger", TEXT, "What called for it.", codes=DispositionTrigger),
    text("reason", "Why."),
    text("role", "The role that authorised it."),
    Column("artifact_ids", IDS, "The nodes that were named."),
    Column("assertion_ids", IDS, "The assertions that were named, or that touch those nodes."),
    Column("overrode_retention", BOOL, "An obligation would have kept the records."),
    Column("still_readable", TEXT, "What can still be read of them."),
    Column(
        "holder_ids",
        IDS,
        "The datasets downstream, which may hold copies.",
        elements=("rdd-downstream-holders",),
    ),
    Column(
        "payload_document_ids",
        IDS,
        "The earlier exports that hold them.",
        elements=("rdd-downstream-holders",),
    ),
    Column("executor", TEXT, "What removes erased bytes from the store; null if none were erased.", True),
    POSITION,
)

ERASURES = TableSpec(
    "ledger_erasures",
    "Salted digests of erased text, by which it is recognised if it comes again.",
    Column("erasure_id", U64, "This row."),
    Column("salt", TEXT, "Random hex digits."),
    Column("digest", TEXT, "The SHA-256 of the salt and the text in lower case."),
    Column("length", I64, "The text's length in characters."),
    Column("whole", BOOL, "It is erased only where it is a whole text, and not inside others."),
    Column("artifact_id", U64, "The dataset in whose column names alone it is erased; else null.", True),
    POSITION,
)

TABLES: tuple[TableSpec, ...] = (CROSSWALKS, CROSSWALK_MAPPINGS, PAYLOADS, DISPOSITIONS, ERASURES, RELAYS)
