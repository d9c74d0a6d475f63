-- A column in each scan that saw it. `changed` compares it with the one before; it is NULL if either is missing or unread.
CREATE MACRO column_history("column") AS TABLE
WITH chosen AS (
    -- Not in a WHERE, which DuckDB may apply to nodes that the name does not select.
    SELECT
        * REPLACE (
            CASE WHEN NOT is_column THEN error(concat('''', "column", ''' is a dataset. Name a column as dataset.column.'))
            ELSE artifact_id END AS artifact_id
        ),
        row_number() OVER () AS series
    FROM internal_find("column")
)
SELECT
    COLUMNS('^(team|workspace_id|snapshot)$'),
    observed_at,
    dataset,
    column_name,
    data_type,
    row_count,
    fingerprint,
    fingerprint || data_type <> lag(fingerprint || data_type) OVER (PARTITION BY series ORDER BY snapshot) AS changed
FROM chosen NATURAL LEFT JOIN observations
WHERE snapshot IS NOT NULL
ORDER BY ALL;
