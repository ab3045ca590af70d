-- name: Lost customers
-- also: churned customers, lost accounts, lost logos, cancellations
-- unit: count
-- order: 32
-- definition: Customers with MRR in the month before, and none now.
-- otherwise: It needs the month before too.
SELECT period, segment, count(*) FILTER (mrr = 0 AND previous_mrr > 0) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
