-- The edges that hold now, between the nodes that stand for their ends. In a bundle, those of its `why`.
CREATE VIEW dependencies AS
SELECT edge_id, source_id, target_id, relation_name(relation) AS relation
FROM stored_dependencies;
