-- The episode that the latest `why` put each candidate in.
CREATE VIEW registry_assignments AS
SELECT * RENAME (incident_id AS episode_id), incident_flags_names(flags) AS flag_names
FROM stored_registry_assignments;
