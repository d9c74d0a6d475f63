-- The rows that `incidents` returns of this workspace's own. Those of others are in `imported.incidents`.
CREATE VIEW incidents AS SELECT * EXCLUDE (team) FROM stored_incidents;
