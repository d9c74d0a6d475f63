-- The datasets of the last scan that no edge leads to or from, nor to or from any of their columns.
CREATE MACRO tables_without_lineage() AS TABLE
WITH known AS MATERIALIZED (FROM internal_nodes())
SELECT COLUMNS('^(team|workspace_id|dataset)$'), artifact_id
FROM known
NATURAL LEFT JOIN (
    SELECT DISTINCT COLUMNS('^(workspace_id|artifact_id)$'), true AS has_lineage
    FROM (SELECT * REPLACE (coalesce(parent_id, artifact_id) AS artifact_id) FROM known WHERE linked)
)
WHERE kind <> 'column' AND state <> 'ABSENT' AND has_lineage IS NULL
ORDER BY ALL;
