-- The figures that were unusual or broke the routine. A kind of change has no usual range.
CREATE VIEW anomalies AS
SELECT snapshot, dataset, "column", statistic, value, usual_low, usual_high, row_count, artifact_id
FROM statistics
WHERE anomaly;
