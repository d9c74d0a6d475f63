-- The content of processing context manifests: what builds a dataset, each time that this changed.
-- A manifest is issued before replay runs. Where it leaves reproducibility unknown, replay's finding is shown.
CREATE VIEW processing_contexts AS
WITH plans_of_logic AS (
    SELECT
        logic_id,
        rtrim(
            concat_ws(':', lower(logic_origin_name(origin)), text_of(code_digest_id), text_of(config_digest_id)), ':'
        ) AS plan
    FROM stored_ledger_logic
),
reproduced AS (
    SELECT artifact_id, plan, max(snapshot) AS reproduced_in, bool_or(order_dependent) AS order_dependent
    FROM (SELECT *, unnest(logic_ids) AS logic_id FROM stored_replays WHERE status = 'REPRODUCED')
    JOIN plans_of_logic USING (logic_id)
    GROUP BY ALL
)
SELECT
    context_id,
    document_id,
    artifact_id,
    text_of(run_id) AS run,
    plan,
    texts_of(parameters_ids) AS parameters,
    texts_of(settings_ids) AS settings,
    text_of(engine_id) AS engine,
    text_of(engine_version_id) AS engine_version,
    CASE
        WHEN reproducibility <> 'UNKNOWN' OR reproduced_in IS NULL THEN reproducibility
        WHEN order_dependent THEN 'PARTIAL'
        ELSE 'REPRODUCIBLE'
    END AS reproducibility,
    texts_of(uncaptured_ids) AS uncaptured,
    position,
    reproduced_in
FROM (SELECT *, text_of(plan_id) AS plan FROM stored_ledger_processing_contexts)
LEFT JOIN reproduced USING (artifact_id, plan)
ORDER BY context_id;
