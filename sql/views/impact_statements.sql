-- Each proposed change of a column or a table, with what it would reach. It approves nothing.
-- Written by `make docs` from the table's declaration.
CREATE VIEW impact_statements AS
SELECT
    id_or_null(stored."statement_id") AS "statement_id",
    id_or_null(stored."document_id") AS "document_id",
    stored."change_type",
    id_or_null(stored."artifact_id") AS "artifact_id",
    text_of(stored."new_type_id") AS "new_type",
    stored."snapshot",
    stored."lineage_version",
    stored."impacted_edge_ids",
    stored."impacted_ids",
    stored."consumer_ids",
    stored."unresolved_ids",
    id_or_null(stored."coverage_document_id") AS "coverage_document_id",
    stored."position"
FROM stored_ledger_impact_statements AS stored
ORDER BY 1;
