-- What another workspace's payloads said of each of its assertions, each time that this changed.
-- Written by `make docs` from the table's declaration.
CREATE VIEW relays AS
SELECT
    id_or_null(stored."relay_id") AS "relay_id",
    text_of(stored."origin_id") AS "origin",
    id_or_null(stored."sender_assertion_id") AS "sender_assertion_id",
    stored."sender_state",
    stored."sender_position",
    id_or_null(stored."assertion_id") AS "assertion_id",
    stored."position"
FROM stored_ledger_relays AS stored
ORDER BY 1;
