-- What a dataset or a column is made from, nearest first.
CREATE MACRO upstream(node) AS TABLE FROM internal_walk(node, true);
