-- Stands in for whatever loads raw data: it adds one day. To add another, run this file and then the models.
CREATE TABLE IF NOT EXISTS raw_customers (id BIGINT, region VARCHAR);
CREATE TABLE IF NOT EXISTS raw_orders (id BIGINT, customer_id BIGINT, order_date DATE);
CREATE TABLE IF NOT EXISTS raw_payments (id BIGINT, order_id BIGINT, day DATE, method VARCHAR, amount BIGINT);

-- A throw of a die. It depends only on its seed, so every run gives the same rows.
CREATE OR REPLACE TEMP MACRO roll(seed, sides) AS ('0x' || md5(seed::VARCHAR)[:8])::BIGINT % sides;

SET VARIABLE day = (SELECT coalesce(max(order_date) + 1, DATE '2026-03-02') FROM raw_orders);
SET VARIABLE customers = (SELECT count(*) FROM raw_customers);
SET VARIABLE orders = (SELECT count(*) FROM raw_orders);

INSERT INTO raw_customers
SELECT getvariable('customers') + n AS id, ['north', 'south', 'east', 'west'][roll(id, 4) + 1]
FROM generate_series(1, 36 + roll(getvariable('day'), 9)) AS numbers(n);

INSERT INTO raw_orders
SELECT
    getvariable('orders') + n AS id,
    roll('customer' || id, getvariable('customers') + 36) + 1,
    getvariable('day')
FROM generate_series(1, 105 + roll(getvariable('day'), 31)) AS numbers(n);

-- Amounts are in cents.
INSERT INTO raw_payments
SELECT
    id,
    id,
    order_date,
    ['card', 'card', 'card', 'transfer', 'wallet'][roll('method' || id, 5) + 1],
    (12 + roll('amount' || id, 45)) * 100
FROM raw_orders
WHERE order_date = getvariable('day');
