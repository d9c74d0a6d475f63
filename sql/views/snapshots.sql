-- The rows that `snapshots` returns, without the space that each takes.
CREATE VIEW snapshots AS FROM stored_snapshots;
