-- Each lookup by `lineage resolve` that found no node.
-- Written by `make docs` from the table's declaration.
CREATE VIEW misses AS
SELECT
    id_or_null(stored."miss_id") AS "miss_id",
    text_of(stored."namespace_id") AS "namespace",
    text_of(stored."name_id") AS "name",
    stored."missed_at",
    stored."position"
FROM stored_ledger_misses AS stored
ORDER BY 1;
