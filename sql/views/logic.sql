-- Each version of a model's logic, once.
-- Written by `make docs` from the table's declaration.
CREATE VIEW logic AS
SELECT
    id_or_null(stored."logic_id") AS "logic_id",
    logic_origin_name(stored."origin") AS "origin",
    text_of(stored."code_id") AS "code",
    text_of(stored."sql_id") AS "sql",
    text_of(stored."dialect_id") AS "dialect",
    text_of(stored."parser_id") AS "parser",
    text_of(stored."code_digest_id") AS "code_digest",
    text_of(stored."config_digest_id") AS "config_digest",
    text_of(stored."sql_digest_id") AS "sql_digest",
    stored."volatile",
    stored."stateful",
    stored."opaque",
    text_of(stored."materialization_id") AS "materialization",
    stored."position"
FROM stored_ledger_logic AS stored
ORDER BY 1;
