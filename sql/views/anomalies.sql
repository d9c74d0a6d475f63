-- The figures that were unusual or broke the routine. A kind of change has no usual range.
CREATE VIEW anomalies AS
SELECT
    snapshot,
    datasets.name AS dataset,
    columns.name AS "column",
    statistic,
    value,
    usual_low,
    usual_high,
    row_count,
    stored.artifact_id
FROM stored_statistics AS stored
JOIN nodes AS datasets ON datasets.artifact_id = stored.artifact_id
LEFT JOIN nodes AS columns ON columns.artifact_id = stored.column_id
WHERE anomaly
ORDER BY snapshot, stored.artifact_id, cut, stored.column_id NULLS FIRST, statistic, stored.category;
