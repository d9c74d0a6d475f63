-- Salted digests of erased text, by which it is recognised if it comes again.
-- Written by `make docs` from the table's declaration.
CREATE VIEW erasures AS
SELECT
    id_or_null(stored."erasure_id") AS "erasure_id",
    stored."salt",
    stored."digest",
    stored."length",
    stored."whole",
    id_or_null(stored."artifact_id") AS "artifact_id",
    stored."position"
FROM stored_ledger_erasures AS stored
ORDER BY 1;
