-- name: Customers
-- also: paying customers, logos, accounts, subscribers
-- unit: count
-- order: 30
-- definition: Customers with MRR.
-- otherwise: It needs a column that says who the customer is.
SELECT period, segment, count(*) FILTER (mrr > 0) AS value
FROM periods
JOIN recurring_revenue ON month = last_month
WHERE customer IS NOT NULL
GROUP BY ALL
