-- name: Contraction MRR
-- also: contraction, downgrades
-- unit: money
-- order: 23
-- definition: How much less customers who stayed pay than they did in the month before.
-- otherwise: It needs the month before too.
SELECT period, segment, sum(CASE WHEN mrr > 0 AND mrr < previous_mrr THEN previous_mrr - mrr ELSE 0 END) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
