-- name: New customers
-- also: new logos, new accounts
-- unit: count
-- order: 31
-- definition: Customers with MRR for the first time.
-- otherwise: It needs the month before too.
SELECT period, segment, count(*) FILTER (month = first_paid) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
