"""What validation and impact analysis report."""

from pipewhy_arrow.schema.declare import I64, IDS, TEXT, TIME, U64, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import (
    ChangeType,
    Constraint,
    CyclePolicy,
    Handling,
    NormalForm,
    Severity,
    ValidationOutcome,
)
from pipewhy_arrow.schema.tables.records import DOCUMENT, POSITION, text, texts

VALIDATIONS = TableSpec(
    "ledger_validations",
    "Each validation report: what was evaluated, against what, and how it ended.",
    Column("validation_id", U64, "This row."),
    DOCUMENT,
    Column("constraint_profile", TEXT, "The rules that apply.", elements=("gcc-constraint-profile",)),
    Column("evaluated_against", TEXT, "That profile, with the schema version.", elements=("liv-profile",)),
    Column(
        "normal_form", TEXT, "How it was normalised first.", codes=NormalForm, elements=("gcc-normal-form",)
    ),
    Column(
        "cycle_policy", TEXT, "Which cycles are valid.", codes=CyclePolicy, elements=("gcc-cycle-policy",)
    ),
    Column("evaluated_position", U64, "The ledger position that was evaluated."),
    Column("evaluated_count", I64, "How many assertions were evaluated."),
    Column("outcome", TEXT, "How it ended.", codes=ValidationOutcome, elements=("liv-outcome",)),
    Column("unresolved_ids", IDS, "The datasets that lineage names and the last scan did not find."),
    Column("orphan_ids", IDS, "The scanned datasets that no assertion names."),
    Column("waiver_ids", IDS, "The waivers that the outcome rests on."),
    POSITION,
)

VIOLATIONS = TableSpec(
    "ledger_violations",
    "The violations of each validation report, by rule and handling.",
    Column("violation_id", U64, "This row."),
    DOCUMENT,
    Column("rule", TEXT, "The rule's name.", elements=("liv-violations",)),
    Column("family", TEXT, "The kind of rule.", codes=Constraint),
    Column("severity", TEXT, "How much it matters.", codes=Severity, elements=("liv-violations",)),
    Column("handling", TEXT, "What became of these violations.", codes=Handling),
    Column("assertion_ids", IDS, "The assertions that break the rule.", elements=("liv-violations",)),
    texts("statements", "If REJECTED, the two ends of each statement, which got no assertion.", added=True),
    POSITION,
)

WAIVERS = TableSpec(
    "ledger_waivers",
    "Each decision to accept an assertion that breaks a blocking rule. It does not lapse.",
    Column("waiver_id", U64, "This waiver."),
    Column("assertion_id", U64, "The assertion."),
    Column("rule", TEXT, "The one rule that it may break."),
    text("role", "The role that decided."),
    text("reason", "Why."),
    Column("granted_at", TIME, "When."),
    POSITION,
)

IMPACT_STATEMENTS = TableSpec(
    "ledger_impact_statements",
    "Each proposed change of a column or a table, with what it would reach. It approves nothing.",
    Column("statement_id", U64, "This row."),
    DOCUMENT,
    Column("change_type", TEXT, "What is proposed.", codes=ChangeType, elements=("scc-change-type",)),
    Column("artifact_id", U64, "The column, or the table."),
    text("new_type", "The type that it would get.", True),
    Column("snapshot", I64, "The last scan, whose state would change; null if there was none.", True),
    Column("lineage_version", TEXT, "The digest of the edges that were followed."),
    Column(
        "impacted_edge_ids", IDS, "The edges at the column or below it.", elements=("scc-impacted-edges",)
    ),
    Column("impacted_ids", IDS, "The columns and datasets below it."),
    Column("consumer_ids", IDS, "The datasets and exposures that those belong to."),
    Column("unresolved_ids", IDS, "The consumers whose column lineage is unresolved."),
    Column("coverage_document_id", U64, "The latest coverage report; null if there was none.", True),
    POSITION,
)

REBINDINGS = TableSpec(
    "ledger_rebindings",
    "The names that a proposed change would bind anew.",
    Column("rebinding_id", U64, "This row."),
    DOCUMENT,
    Column("artifact_id", U64, "The column, as the ledger identifies it.", elements=("scc-rebinding",)),
    text("old_name", "Its name now.", False, "scc-rebinding"),
    text("new_name", "The name that it would get.", False, "scc-rebinding"),
    POSITION,
)

TABLES: tuple[TableSpec, ...] = (VALIDATIONS, VIOLATIONS, WAIVERS, IMPACT_STATEMENTS, REBINDINGS)
