-- What replay found, for each model that `why` or `check --models` ran in a scan.
CREATE VIEW replays AS
SELECT snapshot, nodes.name AS dataset, status, reason, order_dependent, artifact_id
FROM stored_replays JOIN nodes USING (artifact_id);
