-- name: Churned MRR
-- also: lost MRR, revenue churn
-- unit: money
-- order: 24
-- definition: The month before's MRR from customers who now have none.
-- otherwise: It needs the month before too.
SELECT period, segment, sum(CASE WHEN mrr = 0 THEN previous_mrr ELSE 0 END) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
