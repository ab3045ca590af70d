-- name: Average revenue per customer
-- also: ARPA, ARPU, average revenue per account
-- unit: money
-- order: 34
-- definition: MRR over customers.
SELECT period, segment, mrr.value / nullif(customers.value, 0) AS value
FROM mrr
JOIN customers USING (period, segment)
