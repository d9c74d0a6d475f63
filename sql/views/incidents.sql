-- The rows that `incidents` returns. One with a `team` is from an imported archive, and its IDs are that team's.
CREATE VIEW incidents AS SELECT * FROM stored_incidents;
