"""The lineage graph, what is computed on it, and the checks of its edges."""

from pipewhy_arrow.schema.codes import CandidateFlags, ImpactFlags, Reason, Relation, Status
from pipewhy_arrow.schema.contract_codes import (
    CheckReason,
    CheckStatus,
    Endpoint,
    EvidenceKind,
    NumericReason,
    RetainedReason,
    RowReason,
)
from pipewhy_arrow.schema.declare import BOOL, TEXT, TEXTS, U8, U64, Column, TableSpec

EDGES = TableSpec(
    "edges",
    "One row for each dependency. Cycles, self-edges and parallel edges are valid.",
    Column("edge_id", U64, "This edge."),
    Column("source_id", U64, "The artifact that is read."),
    Column("target_id", U64, "The artifact that depends on it."),
    Column("relation", U8, "What the edge declares about the two.", codes=Relation),
    Column("evidence_id", U64, "The evidence for the edge."),
    Column("transform_id", U64, "Its transform: required for TRANSFORM, NULL_ID for COPY."),
)

CSR_OFFSETS = TableSpec(
    "csr_offsets",
    "Where each artifact's edges start in csr_edges, by ascending ID. A last row closes the ranges.",
    Column("position", U64, "The artifact's vertex position."),
    Column("artifact_id", U64, "The artifact; NULL_ID in the last row."),
    Column("forward_offset", U64, "The first slot of the edges out of it."),
    Column("reverse_offset", U64, "The first slot of the edges into it."),
)

CSR_EDGES = TableSpec(
    "csr_edges",
    "The rows of the edges, grouped by source and by target. A group keeps the edges' own order.",
    Column("slot", U64, "The position that offsets refer to."),
    Column("forward_edge_index", U64, "A row of the edges, grouped by source."),
    Column("reverse_edge_index", U64, "A row of the edges, grouped by target."),
)

REACHABLE = TableSpec(
    "reachable",
    "The artifacts that a traversal reached, each once, by ascending ID.",
    Column("artifact_id", U64, "An artifact that was reached."),
)

CANDIDATES = TableSpec(
    "candidates",
    "One row for each artifact whose own values changed, by ascending ID. None is named as a cause.",
    Column("artifact_id", U64, "The changed artifact."),
    Column("comparison_index", U64, "Its row in the comparison."),
    Column("incoming_edge_count", U64, "The edges into it."),
    Column("incoming_check_count", U64, "How many of those were checked."),
    Column("incoming_failed_count", U64, "How many of those checks failed."),
    Column("outgoing_failed_count", U64, "The failed checks on edges out of it."),
    Column("flags", U64, "What the graph and the checks say around it.", codes=CandidateFlags),
)

IMPACT = TableSpec(
    "impact",
    "One row for each artifact downstream of the starts, by ascending ID.",
    Column("artifact_id", U64, "An exposed artifact."),
    Column("comparison_index", U64, "Its row in the comparison, or NULL_ID."),
    Column("flags", U64, "Whether it is only exposed, or was seen to change.", codes=ImpactFlags),
    Column("status", U8, "Its comparison status.", codes=Status),
    Column("reason", U8, "The reason for that status.", codes=Reason),
)


EVIDENCE = TableSpec(
    "evidence",
    "One row for each piece of evidence that edges cite. What is not known is null.",
    Column("evidence_id", U64, "This evidence."),
    Column("kind", U8, "Declared, observed or of unknown origin.", codes=EvidenceKind),
    Column("producer", TEXT, "What supplied it.", True),
    Column("source_version", TEXT, "The version of the declarations, never of the data.", True),
    Column("complete", BOOL, "Whether nothing is missing from it."),
    Column("diagnostics", TEXTS, "What is missing."),
    Column("started_at_ns", U64, "When its capture began.", True),
    Column("finished_at_ns", U64, "When its capture ended.", True),
    Column("clock_domain", TEXT, "The clock of those two times.", True),
    Column("timing_known", BOOL, "Whether it has both times and their clock."),
)

CHECKS = TableSpec(
    "checks",
    "One row for each copy or transform check, in the order given.",
    Column("check_index", U64, "This row, as the support table refers to it."),
    Column("edge_id", U64, "The edge that was checked."),
    Column("source_id", U64, "The artifact that it reads."),
    Column("target_id", U64, "The artifact that depends on it."),
    Column("relation", U8, "What the edge declares.", codes=Relation),
    Column("evidence_id", U64, "The evidence that the edge cites."),
    Column("transform_id", U64, "The edge's transform, or NULL_ID."),
    Column("source_observation_id", U64, "The source's observation, or NULL_ID."),
    Column("target_observation_id", U64, "The target's observation, or NULL_ID."),
    Column("source_observed_at_ns", U64, "When the source was observed.", True),
    Column("target_observed_at_ns", U64, "When the target was observed.", True),
    Column("status", U8, "The verdict, with the evidence taken into account.", codes=CheckStatus),
    Column("reason", TEXT, "Why.", codes=CheckReason),
    Column("content_status", U8, "How the two ends' fingerprints compare, on their own.", codes=Status),
    Column("content_reason", U8, "The reason for that.", codes=Reason),
    Column("rule", TEXT, "The name of the transform rule that was given.", True),
    Column("source_retained", TEXT, "How the source's retained rows fared.", True, RetainedReason),
    Column("target_retained", TEXT, "How the target's retained rows fared.", True, RetainedReason),
)

SUPPORT = TableSpec(
    "support",
    "One row for each end of a checked edge that is a candidate, by candidate and then by check.",
    Column("candidate_index", U64, "A row of the candidates."),
    Column("check_index", U64, "A row of the checks."),
    Column("endpoint", U64, "The end of the edge at which the candidate is.", codes=Endpoint),
)

RETAINED_CHECK = TableSpec(
    "retained_check",
    "One row: whether a dataset's retained rows are the ones that were observed.",
    Column("artifact_id", U64, "The dataset."),
    Column("observation_id", U64, "Its observation, or NULL_ID."),
    Column("retained_artifact_id", U64, "The dataset that the rows claim to be of, or NULL_ID."),
    Column("retained_observation_id", U64, "The observation that they claim, or NULL_ID."),
    Column("status", U8, "The verdict.", codes=CheckStatus),
    Column("reason", TEXT, "Why.", codes=RetainedReason),
)

NUMERIC_CHECK = TableSpec(
    "numeric_check",
    "One row: whether an amount in cents equals one in dollars.",
    Column("status", U8, "The verdict.", codes=CheckStatus),
    Column("reason", TEXT, "Why.", codes=NumericReason),
)

TRANSFORM_ROWS = TableSpec(
    "transform_rows",
    "One row for each pair of rows and each row without a partner, by ascending key. Unusable keys are last.",
    Column("source_index", U64, "A row of the source's retained rows, or NULL_ID."),
    Column("target_index", U64, "A row of the target's retained rows, or NULL_ID."),
    Column("status", U8, "Whether the rule holds here.", codes=CheckStatus),
    Column("reason", U8, "Why.", codes=RowReason),
)
