-- What is made from a dataset or a column, nearest first.
CREATE MACRO downstream(node) AS TABLE FROM internal_walk(node, false);
