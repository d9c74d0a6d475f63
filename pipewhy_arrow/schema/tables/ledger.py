"""The ledger's tables. Rows are only ever appended, and a table's first column numbers its rows."""

from pipewhy_arrow.schema.codes import (
    AssertionState,
    BindingScheme,
    CaptureMethod,
    DependencyMode,
    Level,
    LogicOrigin,
    NodeKind,
    Relation,
)
from pipewhy_arrow.schema.declare import BOOL, TEXT, TIME, U8, U64, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import Precedence
from pipewhy_arrow.schema.tables import (
    ledger_assertions,
    ledger_assurance,
    ledger_exchange,
    ledger_governance,
    ledger_identity,
)
from pipewhy_arrow.schema.tables.records import COMMITS, DOCUMENTS, POSITION, text

TEXTS = TableSpec(
    "ledger_texts",
    "Every name, message and piece of SQL, once. The other tables refer to it by ID.",
    Column("text_id", U64, "This text."),
    Column("text", TEXT, "The text."),
    POSITION,
)

NODES = TableSpec(
    "ledger_nodes",
    "Every artifact that was ever scanned or named by lineage.",
    Column("artifact_id", U64, "This artifact. The ID is never reused or rewritten."),
    Column("kind", U8, "What it stands for.", codes=NodeKind),
    Column("parent_id", U64, "The dataset of a column or partition, or NULL_ID."),
    POSITION,
)

BINDINGS = TableSpec(
    "ledger_bindings",
    "The names and outside identifiers of artifacts.",
    Column("binding_id", U64, "This binding."),
    Column("artifact_id", U64, "What is named."),
    Column("scheme", U8, "Who named it.", codes=BindingScheme),
    text("namespace", "Its system, or of a master ID's issuer."),
    text("environment", "A master ID's environment, or NULL_ID."),
    text("name", "The name or identifier."),
    POSITION,
)

IMPORTS = TableSpec(
    "ledger_imports",
    "Each time that an origin's lineage differed from what it had stated before.",
    Column("import_id", U64, "This import."),
    text("origin", "What names the origin, such as dbt:target/manifest.json."),
    text("producer", "What names the tool behind it.", False, "cmp-producer"),
    text("producer_schema", "The version of the schema that it wrote to.", True, "cmp-producer"),
    text("bundle", "Where the provenance of these assertions is kept.", True, "cmp-bundle-ref"),
    Column("precedence", TEXT, "How it stands to other imports.", True, Precedence, ("cmp-precedence",)),
    Column("method", U8, "How its assertions were obtained.", codes=CaptureMethod, elements=("cmp-method",)),
    Column(
        "recorded_at_ns", U64, "When, in nanoseconds since the Unix epoch.", elements=("eot-ingestion-time",)
    ),
    POSITION,
)

ASSERTIONS = TableSpec(
    "ledger_assertions",
    "Every statement that one artifact is made from another.",
    Column("assertion_id", U64, "This assertion."),
    Column("import_id", U64, "The import that made it."),
    Column(
        "edge_id",
        U64,
        "The first assertion of the same dependency, which identifies the edge.",
        elements=("des-edge-id",),
    ),
    Column("level", U8, "Whether it is about datasets or columns.", codes=Level),
    Column("source_id", U64, "The artifact that is read."),
    Column("target_id", U64, "The artifact that depends on it."),
    Column(
        "relation", U8, "What it declares about the two.", codes=Relation, elements=("des-relation-type",)
    ),
    Column("transform_id", U64, "Its transform, or NULL_ID."),
    Column(
        "mode",
        U8,
        "Whether the source supplies values or only selects rows.",
        codes=DependencyMode,
        elements=("des-dependency-mode",),
    ),
    text("source_namespace", "The source's namespace, as asserted."),
    text("source_name", "The source's name, as asserted."),
    text("source_column", "The source's column, or NULL_ID."),
    text("target_namespace", "The target's namespace, as asserted."),
    text("target_name", "The target's name, as asserted."),
    text("target_column", "The target's column, or NULL_ID."),
    Column("derivation_id", U64, "What is done with the source."),
    Column("circumstance_id", U64, "Its times, versions, run and confidence."),
    Column("observed_at", TIME, "When its producer captured it.", True, elements=("eot-observation-time",)),
    Column("supersedes_id", U64, "The assertion that it corrects.", True, elements=("avs-supersedes",)),
    POSITION,
)

TRANSITIONS = TableSpec(
    "ledger_transitions",
    "Each change of an assertion's state. One with no transition is ASSERTED.",
    Column("transition_id", U64, "This transition."),
    Column("assertion_id", U64, "The assertion."),
    Column("state", U8, "Its new state.", codes=AssertionState, elements=("avs-record-state",)),
    Column("import_id", U64, "The import that brought it about, if one did.", True),
    text("agent", "Who brought it about, if a person did.", True),
    text("reason", "Why.", True),
    POSITION,
)

TRANSFORMS = TableSpec(
    "ledger_transforms",
    "The rules that transform edges name.",
    Column("transform_id", U64, "This transform."),
    text("rule", "The rule's name."),
    text("key", "Its key column, or NULL_ID."),
    text("amount", "Its amount column, or NULL_ID."),
    POSITION,
)

LOGIC = TableSpec(
    "ledger_logic",
    "Each version of a model's logic, once.",
    Column("logic_id", U64, "This version."),
    Column("origin", U8, "Where it was read.", codes=LogicOrigin),
    text("code", "What its author wrote."),
    text("sql", "The SQL that runs, or NULL_ID."),
    text("dialect", "Its SQL dialect."),
    text("parser", "The parser version behind the digests."),
    text("code_digest", "A digest of all that the author controls."),
    text("config_digest", "A digest of the settings that shape the data."),
    text("sql_digest", "A digest of the parsed SQL, or NULL_ID."),
    Column("volatile", BOOL, "It depends on the clock or on chance."),
    Column("stateful", BOOL, "It builds on the dataset's own earlier rows."),
    Column("opaque", BOOL, "It may read inputs that the lineage does not list."),
    text("materialization", "How dbt makes a table of the query, as JSON; or NULL_ID.", added=True),
    POSITION,
)

_AREAS = (
    ledger_assertions,
    ledger_identity,
    ledger_governance,
    ledger_assurance,
    ledger_exchange,
)

LEDGER_TABLES = (
    *(TEXTS, NODES, BINDINGS, IMPORTS, ASSERTIONS, TRANSITIONS, TRANSFORMS, LOGIC, COMMITS, DOCUMENTS),
    *(table for area in _AREAS for table in area.TABLES),
)
