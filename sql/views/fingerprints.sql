-- The hashes behind `observations`, with what each scan left out or found absent.
CREATE VIEW fingerprints AS
SELECT
    snapshot,
    * EXCLUDE (snapshot) REPLACE (
        id_or_null(parent_id) AS parent_id,
        level_name(level) AS level,
        read_state_name(state) AS state
    )
FROM stored_artifact_observations;
