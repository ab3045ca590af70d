-- name: New MRR
-- also: new business
-- unit: money
-- order: 20
-- definition: MRR from customers who have it for the first time.
-- otherwise: It needs the month before too.
SELECT period, segment, sum(CASE WHEN month = first_paid THEN mrr ELSE 0 END) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
