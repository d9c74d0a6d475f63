-- Each figure of each dataset's change in a scan. They outlive the rows, and the scan itself.
CREATE VIEW statistics AS
SELECT
    snapshot,
    datasets.name AS dataset,
    columns.name AS "column",
    statistic,
    value,
    row_count,
    spread,
    nullif(category, 0) AS category,
    cut,
    anomaly,
    usual_low,
    usual_high,
    stored.artifact_id
FROM stored_statistics AS stored
JOIN nodes AS datasets ON datasets.artifact_id = stored.artifact_id
LEFT JOIN nodes AS columns ON columns.artifact_id = stored.column_id
ORDER BY snapshot, stored.artifact_id, cut, stored.column_id NULLS FIRST, statistic, stored.category;
