-- The datasets at which incidents began, the most frequent first. An occurrence is a scan in which one changed.
CREATE MACRO frequent_entry_points() AS TABLE
SELECT
    team,
    COLUMNS('^(workspace_id|dataset)$'),
    count(*) AS incidents,
    sum(occurrence_count)::BIGINT AS occurrences,
    count(*) - count(resolved_at) AS unresolved,
    max(opened_at) AS last_opened_at,
    artifact_id
FROM incidents
GROUP BY ALL
ORDER BY incidents DESC, occurrences DESC, dataset, team NULLS FIRST, last_opened_at;
