"""What the ``pipewhy lineage`` commands answer."""

import pyarrow as pa

from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, TIME, U64, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import Attested, DeclaredIn, GapKind, GapState, Granularity

DISPOSAL = TableSpec(
    "disposal",
    "What a disposition took, what else it altered or left alone, and who may hold copies.",
    Column("part", TEXT, "DISPOSED, ALTERED, KEPT (it shares a redacted name) or HOLDER."),
    Column("kind", TEXT, "A kind of node, ASSERTION, PAYLOAD, TEXT, LABEL or NOTE."),
    Column("id", U64, "Its artifact, assertion, document or text ID; its scan or its incident."),
    Column("name", TEXT, "What it is called now; of a long text, the part around the change."),
)


FILE_VALIDATION = TableSpec(
    "file_validation",
    "One row for each violation in a lineage file.",
    Column("rule", TEXT, "The constraint's name."),
    Column("subject", TEXT, "The name or the edge at fault, or its place in the file."),
    Column("problem", TEXT, "What is wrong."),
    Column("family", TEXT, "UNIQUENESS, TYPING, EVENT_ORDER, IMPOSSIBILITY or REFERENCE."),
    Column("severity", TEXT, "BLOCKING or WARNING."),
    Column("bundle", TEXT, "The PROV bundle that it is in; null outside any.", True),
)


DECLARED = TableSpec(
    "declared",
    "One row for each declaration that is in force.",
    Column("kind", TEXT, "What is declared: a perimeter, a steward and so on."),
    Column("name", TEXT, "Its name."),
    Column("subjects", TEXTS, "The names or globs of the datasets that it is about."),
    Column("settings", TEXTS, "The rest of it, each as key=value."),
    Column("declared_in", TEXT, "Where it was declared.", codes=DeclaredIn),
)

ATTESTED = TableSpec(
    "attested",
    "The attestation that was recorded.",
    Column("subject", TEXT, "The perimeter or the dataset."),
    Column("role", TEXT, "The accountable role."),
    Column("outcome", TEXT, "What it said.", codes=Attested),
    Column("escalation", TEXT, "Who is to hear of a rejection.", True),
    Column("document", TEXT, "The attestation's name."),
)

COVERAGE_REPORT = TableSpec(
    "coverage_report",
    "For each perimeter, one row for each granularity, and then one for each gap.",
    Column("perimeter", TEXT, "The perimeter; null if none is declared.", True),
    Column("granularity", TEXT, "What is counted; null for a gap.", True, Granularity),
    Column("covered", I64, "How many have lineage.", True),
    Column("total", I64, "How many should.", True),
    Column("ratio", pa.float64(), "One over the other; null for 0 of 0, and without a perimeter.", True),
    Column("gap", TEXT, "How lineage and evidence differ.", True, GapKind),
    Column("subject", TEXT, "Where the gap is.", True),
    Column("source", TEXT, "For a failed check, the dataset at the other end.", True),
    Column("state", TEXT, "Whether the gap is still there.", True, GapState),
    Column("detail", TEXT, "What the total counts, or the size of the gap."),
    Column("opened_at", TIME, "When a report first listed the gap.", True),
    Column("accepted_risk", TEXT, "Why it is accepted.", True),
    Column("due_at", TIME, "By when it is to be closed.", True),
    Column("document", TEXT, "The name of the report that was issued.", True),
)


LINEAGE_IMPORT = TableSpec(
    "lineage_import",
    "What each file gave, each weakness of its records, and each record that was rejected.",
    Column("file", TEXT, "The file."),
    Column("format", TEXT, "openlineage, dbt, prov, sql or arrow; null if it is no lineage.", True),
    Column("outcome", TEXT, "TAKEN, WEAK (with a weakness), WITHDRAWN, REJECTED, or SKIPPED (no lineage)."),
    Column("records", I64, "How many records this row is about."),
    Column("added", I64, "The assertions that are new to the ledger."),
    Column("position", TEXT, "Where in the file.", True),
    Column("reason", TEXT, "What is weak, or why it was not taken.", True),
)
