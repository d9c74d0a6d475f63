-- The violations of each validation report, by rule and handling.
-- Written by `make docs` from the table's declaration.
CREATE VIEW violations AS
SELECT
    id_or_null(stored."violation_id") AS "violation_id",
    id_or_null(stored."document_id") AS "document_id",
    stored."rule",
    stored."family",
    stored."severity",
    stored."handling",
    stored."assertion_ids",
    texts_of(stored."statements_ids") AS "statements",
    stored."position"
FROM stored_ledger_violations AS stored
ORDER BY 1;
