-- Every distinct observation of a change, and its episode, which the stored table calls `incident_id`.
CREATE VIEW registry_events AS
SELECT * RENAME (row_index AS observation_index, incident_id AS episode_id), incident_flags_names(flags) AS flag_names
FROM stored_registry_events;
