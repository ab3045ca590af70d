-- name: Net new MRR
-- unit: money
-- order: 25
-- definition: New, reactivated and expansion MRR, less contraction and churn.
-- otherwise: It needs the month before too.
SELECT period, segment, sum(mrr - previous_mrr) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
