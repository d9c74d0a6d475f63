-- For each entry point, the hours from the scan that opened an incident to its resolution, the slowest first.
CREATE MACRO time_to_resolve() AS TABLE
SELECT
    team,
    COLUMNS('^(workspace_id|dataset)$'),
    count(hours) AS resolved,
    count(*) - count(hours) AS unresolved,
    round(median(hours), 2) AS median_hours,
    round(max(hours), 2) AS max_hours,
    artifact_id
FROM (SELECT *, (epoch_us(resolved_at) - epoch_us(opened_at)) / 3.6e9 AS hours FROM incidents)
GROUP BY ALL
ORDER BY median_hours DESC NULLS LAST, dataset, team NULLS FIRST;
