CREATE OR REPLACE TABLE daily_revenue AS
SELECT day, sum(amount) AS revenue
FROM stg_payments
GROUP BY ALL;
