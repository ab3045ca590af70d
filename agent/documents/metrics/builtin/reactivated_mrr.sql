-- name: Reactivated MRR
-- also: reactivation, won back
-- unit: money
-- order: 21
-- definition: MRR from customers who had none in the month before, and had some earlier.
-- otherwise: It needs the month before too.
SELECT period, segment, sum(CASE WHEN previous_mrr = 0 AND month > first_paid THEN mrr ELSE 0 END) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
