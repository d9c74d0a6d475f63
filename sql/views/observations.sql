-- What each scan saw of each dataset, partition and column. A fingerprint is the row count and the hash, in hex.
CREATE VIEW observations AS
SELECT
    seen.snapshot,
    level_name(level) AS level,
    owner.name AS dataset,
    CASE WHEN level_name(level) = 'column' THEN own.name END AS column_name,
    CASE WHEN level_name(level) = 'partition' THEN own.name END AS partition,
    CASE WHEN was_read THEN row_count::BIGINT END AS row_count,
    CASE WHEN was_read THEN printf('%016x%016x', row_count, coalesce(ordered_fingerprint, fingerprint)) END AS fingerprint,
    error.text AS error,
    read_state_name(seen.state) AS state,
    data_type,
    -- What the store still has, which gc may have made less than the scan kept.
    CASE
        WHEN retention_name(retention) = 'ROWS' AND content_key IN (FROM stored_dropped_rows)
            THEN CASE WHEN sketch_key IS NULL OR sketch_key IN (FROM stored_dropped_rows) THEN 'FINGERPRINT' ELSE 'SKETCH' END
        WHEN retention_name(retention) = 'SKETCH' AND sketch_key IN (FROM stored_dropped_rows) THEN 'FINGERPRINT'
        ELSE retention_name(retention)
    END AS retained,
    make_timestamptz((observed_at_ns // 1000)::BIGINT) AS observed_at,
    seen.artifact_id,
    observation_id,
    split_part(kept.version, '#', 1) AS version
FROM (SELECT *, read_state_name(state) = 'COMPLETE' AS was_read FROM stored_artifact_observations) AS seen
JOIN nodes AS own ON own.artifact_id = seen.artifact_id
JOIN nodes AS owner ON owner.artifact_id = coalesce(id_or_null(seen.parent_id), seen.artifact_id)
LEFT JOIN stored_snapshot_datasets AS kept ON kept.snapshot = seen.snapshot AND kept.artifact_id = seen.artifact_id
LEFT JOIN stored_ledger_texts AS error ON error.text_id = error_id
WHERE read_state_name(seen.state) NOT IN ('NOT_SELECTED', 'ABSENT')
ORDER BY observation_id;
