CREATE OR REPLACE VIEW stg_payments AS
SELECT id, order_id, day, (amount * 0.01)::DECIMAL(12, 2) AS amount
FROM raw_payments;
