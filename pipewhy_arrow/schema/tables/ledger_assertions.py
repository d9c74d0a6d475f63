"""What the ledger keeps about an assertion beyond its two ends, and the runs and events behind it."""

from pipewhy_arrow.schema.codes import DependencyMode
from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, TIME, U8, U64, Codes, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import (
    ActivityKind,
    Confidence,
    DatasetRole,
    EventKind,
    InputRole,
    Known,
    Preparation,
    Reproducibility,
    RunOutcome,
    Subtype,
    TimeGap,
    Transitivity,
    ValidationOutcome,
    Verdict,
    Weakness,
)
from pipewhy_arrow.schema.tables.records import DOCUMENT, POSITION, text, texts


def _code(name: str, codes: Codes, meaning: str, *elements: str) -> Column:
    return Column(name, TEXT, meaning, "UNKNOWN" not in codes.__members__, codes, elements)


def _time(name: str, meaning: str, element: str) -> Column:
    return Column(name, TIME, meaning, True, elements=(element,))


DERIVATIONS = TableSpec(
    "ledger_derivations",
    "What is done with an assertion's source to make its target.",
    Column("derivation_id", U64, "This description."),
    _code("subtype", Subtype, "The kind of step.", "tch-subtype"),
    _code("masking", Known, "Whether it hides the source's values.", "tch-masking"),
    Column("roles", TEXTS, "The parts that the source plays.", codes=InputRole, elements=("des-role",)),
    Column(
        "preparation", TEXTS, "Its preparation steps.", codes=Preparation, elements=("tch-preparation-class",)
    ),
    text("logic", "The expression, or a pinned reference to it.", True, "tch-logic-ref"),
    text("partitions", "Which partitions are made, if not all are.", True, "cpl-partition-predicate"),
    _code("manual_step", Known, "Whether it relies on work done by hand.", "ceg-manual-flag"),
    POSITION,
)

ACTIVITIES = TableSpec(
    "ledger_activities",
    "The jobs that assertions name, and who answers for them.",
    Column("activity_row_id", U64, "This description of a job."),
    text("activity", "The job's identifier; NULL_ID if unknown.", False, "aar-activity-id"),
    _code("activity_kind", ActivityKind, "What sort of work it is.", "aar-activity-kind"),
    texts("agents", "The people, organisations and programs behind it.", "aar-agent-ref"),
    texts("attributed_to", "Whose work the target is.", "aad-attribution"),
    text("attribution_basis", "On what grounds.", True, "aad-attribution"),
    texts("on_behalf_of", "For whom the agents act, the nearest first.", "aad-delegation"),
    _code("transitivity", Transitivity, "Whether the attribution carries downstream.", "aad-transitivity"),
    POSITION,
)

RUNS = TableSpec(
    "ledger_runs",
    "The runs that assertions name, as they were reported.",
    Column("run_row_id", U64, "This report of a run."),
    text("run", "The run's identifier; NULL_ID if unknown.", False, "rrb-run-ref"),
    text("parent_run", "The run that started it.", True),
    _code("outcome", RunOutcome, "How it ended.", "rrb-outcome"),
    _time("window_start", "The start of the part of a continuous run that is covered.", "rrb-window"),
    _time("window_end", "The end of that part.", "rrb-window"),
    _time("nominal_start", "The start of the period that its data stands for.", "eot-nominal-time"),
    _time("nominal_end", "The end of that period.", "eot-nominal-time"),
    POSITION,
)

_PLAN = (
    text(
        "plan", "The code that governs the job, with its version; NULL_ID if unknown.", False, "pcp-plan-ref"
    ),
    texts("parameters", "What the caller supplied, each as name=value.", "pcp-parameters"),
    texts("settings", "What the platform supplied, each as name=value.", "pcp-parameters"),
    text("engine", "What runs it.", True, "pcp-engine"),
    text("engine_version", "That engine's version.", True, "pcp-engine"),
    _code("reproducibility", Reproducibility, "Whether it gives the same again.", "pcp-reproducibility"),
    texts("uncaptured", "What else decides the output.", "pcp-reproducibility"),
)

PLANS = TableSpec(
    "ledger_plans",
    "The code and configuration that assertions name.",
    Column("plan_row_id", U64, "This plan with its configuration."),
    *_PLAN,
    POSITION,
)

CIRCUMSTANCES = TableSpec(
    "ledger_circumstances",
    "When an assertion holds, for which versions, and why it is believed.",
    Column("circumstance_id", U64, "This row."),
    Column("activity_row_id", U64, "Its job."),
    Column("run_row_id", U64, "Its run."),
    Column("plan_row_id", U64, "Its plan."),
    _time("event_at", "When the target was made. If null, time_gap says why.", "eot-event-time"),
    _code("time_gap", TimeGap, "Why the event time or the observation time is missing."),
    _time(
        "valid_from", "The first moment at which it holds; null if no start is known.", "avs-validity-window"
    ),
    _time("valid_to", "The first moment at which it no longer holds.", "avs-validity-window"),
    Column("open_ended", BOOL, "No end was stated.", elements=("avs-validity-window",)),
    *(
        column
        for end in ("source", "target")
        for column in (
            text(f"{end}_version", f"The {end}'s state; NULL_ID if unpinned.", False, "vsp-state-ref"),
            Column(f"{end}_sequence", I64, "That state's place in order.", True, elements=("vsp-sequence",)),
            text(f"{end}_digest", "That state's checksum, as algorithm:value.", True, "vsp-digest"),
        )
    ),
    _code("confidence", Confidence, "How far it can be relied on.", "ceg-confidence"),
    text("graded_by", "Who gave that grade. PipeWhy grades by capture method.", False, "ceg-confidence"),
    texts("evidence", "Where to find what supports it.", "ceg-evidence-refs"),
    Column("vocabulary_version", TEXT, "The version of the assertion's codes."),
    POSITION,
)

COLUMN_MAPPINGS = TableSpec(
    "ledger_column_mappings",
    "The content of column mapping specifications: each input of each column of one dataset.",
    Column("mapping_id", U64, "This row."),
    DOCUMENT,
    Column("assertion_id", U64, "The assertion behind it."),
    text("output_column", "The column that is made; null where the input decides the rows.", True),
    text("input_dataset", "The dataset that is read."),
    text("input_column", "Its column."),
    Column("mode", U8, "Whether the input supplies values or only selects rows.", codes=DependencyMode),
    _code("subtype", Subtype, "The kind of step."),
    _code("masking", Known, "Whether it hides the input's values."),
    text("plan", "The version of the logic that the specification is for."),
    POSITION,
)

PROCESSING_CONTEXTS = TableSpec(
    "ledger_processing_contexts",
    "The content of processing context manifests: what builds a dataset, each time that this changed.",
    Column("context_id", U64, "This row."),
    DOCUMENT,
    Column("artifact_id", U64, "The dataset."),
    text("run", "The run that is known to have built it so; NULL_ID if unknown."),
    *_PLAN,
    POSITION,
)


ASSERTED = TableSpec(
    "asserted",
    "What became of each statement given to `lineage assert`.",
    Column("row", I64, "Its place among the statements, from 1."),
    Column("source", TEXT, "What is read, as it was given.", True),
    Column("target", TEXT, "What is made, as it was given.", True),
    Column("verdict", TEXT, "Whether it was taken.", codes=Verdict),
    Column("assertion_id", U64, "The assertion that states it.", True),
    Column("rule", TEXT, "The rule that refused it.", True),
    Column("reason", TEXT, "Why, and what to try.", True),
    Column("outcome", TEXT, "What `lineage validate` would say of it now.", codes=ValidationOutcome),
    Column("warnings", TEXTS, "The rules that it breaks without being refused."),
)

CORRECTED = TableSpec(
    "corrected",
    "The assertions that `lineage supersede` or `lineage retract` changed or added.",
    Column("assertion_id", U64, "The assertion."),
    Column("source", TEXT, "What is read.", True),
    Column("target", TEXT, "What is made.", True),
    Column("state", TEXT, "Its state now."),
    Column("supersedes_id", U64, "The assertion that it replaces.", True),
)


FACETS = TableSpec(
    "ledger_facets",
    "Each OpenLineage facet that no other table holds in full, once.",
    Column("facet_id", U64, "This facet."),
    text("name", "Its key in the event."),
    text("content", "Its JSON, with *** for each secret."),
    POSITION,
)

EVENT_DATASETS = TableSpec(
    "ledger_event_datasets",
    "What OpenLineage events say of a dataset. Events that say the same share a row.",
    Column("mention_id", U64, "This row."),
    Column("role", TEXT, "Why the event names it.", codes=DatasetRole),
    text("namespace", "Its namespace.", True),
    text("name", "Its name."),
    text("version", "The version that was read or written.", True),
    texts("owners", "Who owns it."),
    text("source_namespace", "The namespace of what feeds it.", True),
    text("source_name", "What feeds it, if its role is FED and anything does.", True),
    Column("facet_ids", IDS, "Its facets."),
    POSITION,
)

EVENTS = TableSpec(
    "ledger_events",
    "Each OpenLineage event, once.",
    Column("event_id", U64, "This event."),
    Column("kind", TEXT, "What it reports.", codes=EventKind),
    Column("event_at", TIME, "When it happened, if that is known.", True),
    text("written_time", "Its time as it was written, if that names no moment.", True),
    text("producer", "What sent it."),
    text("producer_schema", "The schema that it names.", True),
    text("run", "Its run.", True),
    text("parent_run", "The run that started that one.", True),
    Column("nominal_start", TIME, "The start of the period that the run's data stands for.", True),
    Column("nominal_end", TIME, "The end of that period.", True),
    text("engine", "What ran it.", True),
    text("engine_version", "That engine's version.", True),
    text("activity", "Its job, as namespace/name.", True),
    Column("activity_kind", TEXT, "What sort of job that is.", True, ActivityKind),
    text("logic", "The job's SQL.", True),
    text("plan", "Where the job's code is, with its version.", True),
    texts("agents", "Who owns the job."),
    Column("explicit", BOOL, "The job's lineage facet says which input feeds which output."),
    Column("mention_ids", IDS, "Its datasets."),
    Column("facet_ids", IDS, "The facets of its run and its job."),
    Column("weaknesses", TEXTS, "What was wrong with it, or was changed.", codes=Weakness),
    POSITION,
)

TABLES = (
    DERIVATIONS,
    ACTIVITIES,
    RUNS,
    PLANS,
    CIRCUMSTANCES,
    COLUMN_MAPPINGS,
    PROCESSING_CONTEXTS,
    FACETS,
    EVENT_DATASETS,
    EVENTS,
)
