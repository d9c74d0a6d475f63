"""How names resolve to nodes, and which nodes are one."""

from pipewhy_arrow.schema.declare import BOOL, IDS, TEXT, TEXTS, TIME, U64, Column, TableSpec
from pipewhy_arrow.schema.ledger_codes import (
    CollectionKind,
    MatchConfidence,
    MatchRule,
    NodeLevel,
    NodeRelation,
    UnresolvedCause,
)
from pipewhy_arrow.schema.tables.records import POSITION, text

_EVIDENCE = ("cnr-match-evidence",)

RESOLUTIONS = TableSpec(
    "ledger_resolutions",
    "How each reference from a person or an imported file found its node. The same outcome is kept once.",
    Column("resolution_id", U64, "This resolution."),
    Column("artifact_id", U64, "The node."),
    text("namespace", "The namespace that was given.", True, "dni-namespace-binding"),
    text("name", "The dataset's name, as given.", False, "dni-namespace-binding"),
    text("column_name", "The column's name, as given.", True),
    Column("exact_case", BOOL, "The name's case matters."),
    Column("rule", TEXT, "The evidence for the match.", codes=MatchRule, elements=_EVIDENCE),
    Column("confidence", TEXT, "How strong that is.", codes=MatchConfidence, elements=_EVIDENCE),
    Column("cause", TEXT, "Why it was unresolved at the time, if it was.", True, UnresolvedCause),
    Column("resolved_at", TIME, "When."),
    POSITION,
)

MISSES = TableSpec(
    "ledger_misses",
    "Each lookup by `lineage resolve` that found no node.",
    Column("miss_id", U64, "This row."),
    text("namespace", "The namespace that was given.", True),
    text("name", "The name, as given."),
    Column("missed_at", TIME, "When."),
    POSITION,
)

STITCHES = TableSpec(
    "ledger_stitches",
    "Each judgement of how two nodes relate. A rename is one. It holds until it is unstitched.",
    Column("stitch_id", U64, "This stitch."),
    Column("artifact_id", U64, "One node; in a rename, the old name."),
    Column(
        "canonical_id",
        U64,
        "The other, which stands for both unless only the first was ever scanned.",
        elements=("cnr-canonical-node",),
    ),
    Column("relation", TEXT, "How they relate.", codes=NodeRelation, elements=("cnr-relation-code",)),
    Column("rule", TEXT, "The evidence for it.", codes=MatchRule, elements=_EVIDENCE),
    Column("confidence", TEXT, "How strong that is.", codes=MatchConfidence, elements=_EVIDENCE),
    text("reason", "Why, in a person's words.", True, *_EVIDENCE),
    Column("stitched_at", TIME, "When."),
    POSITION,
)

UNSTITCHES = TableSpec(
    "ledger_unstitches",
    "Each reversal of a stitch.",
    Column("unstitch_id", U64, "This reversal."),
    Column("stitch_id", U64, "The stitch that no longer holds."),
    text("reason", "Why.", True),
    Column("assertion_ids", IDS, "The assertions of which an end moved back to its own node."),
    Column("orphan_ids", IDS, "The nodes that had an edge before, and were left with none."),
    Column("unstitched_at", TIME, "When."),
    POSITION,
)

NODE_DETAILS = TableSpec(
    "ledger_node_details",
    "What is known of a node beyond its name. Its last row holds.",
    Column("detail_id", U64, "This description."),
    Column("artifact_id", U64, "The node."),
    text(
        "master_id",
        "The dataset's ID in its system of record or, failing that, the one minted here.",
        False,
        "dni-master-id",
    ),
    Column("level", TEXT, "What the dataset's node denotes.", codes=NodeLevel, elements=("dni-node-level",)),
    text("dataset_ref", "Where the dataset's own record is; else its master ID.", False, "dni-dataset-ref"),
    text("name", "The dataset's or the column's name at the time.", False, "fni-field-name"),
    text("field_id", "A column's ID that outlasts a rename.", True, "fni-field-id"),
    text("field_path", "Where a nested field is in its dataset's schema.", True, "fni-field-path"),
    Column(
        "collection", TEXT, "What kind of collection it is.", True, CollectionKind, ("cpl-collection-kind",)
    ),
    Column("member_ids", IDS, "Its members.", elements=("cpl-membership",)),
    Column("described_at", TIME, "When this was stated.", elements=("cpl-membership",)),
    POSITION,
)

PLACES = TableSpec(
    "ledger_places",
    "Each file, folder or database in which a scan found a dataset. The path itself is not kept.",
    Column("place_id", U64, "This row."),
    Column("artifact_id", U64, "The dataset."),
    Column("digests", IDS, "A digest of the absolute path, and then of each of its endings."),
    POSITION,
)

TAKEN_FILES = TableSpec(
    "ledger_taken_files",
    "Each file of OpenLineage events that a scan took whole, and that later scans skip.",
    Column("file_id", U64, "This row."),
    Column("digest", TEXT, "The SHA-256 of its bytes."),
    POSITION,
)

TABLES: tuple[TableSpec, ...] = (RESOLUTIONS, STITCHES, UNSTITCHES, NODE_DETAILS, PLACES, TAKEN_FILES, MISSES)

IDENTITIES = TableSpec(
    "identities",
    "What `lineage resolve` says of a node.",
    Column("artifact_id", U64, "The node that stands for the name, if one does.", True),
    Column("name", TEXT, "Its name; for a column, after its dataset's."),
    Column("namespace", TEXT, "The system that it is in, if that is known.", True),
    Column("master_id", TEXT, "Its ID in its system of record, or the one minted here.", True),
    Column("rule", TEXT, "The evidence for the match.", True, MatchRule),
    Column("confidence", TEXT, "How strong that is.", True, MatchConfidence),
    Column("cause", TEXT, "Why it is unresolved, if it is.", True, UnresolvedCause),
    Column("candidates", TEXTS, "The scanned tables that an unresolved name could mean."),
    Column("also_named", TEXTS, "Its aliases and former names, and those of nodes stitched to it."),
)
