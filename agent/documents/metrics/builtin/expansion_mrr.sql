-- name: Expansion MRR
-- also: expansion, upgrades, upsell
-- unit: money
-- order: 22
-- definition: How much more customers pay than they did in the month before.
-- otherwise: It needs the month before too.
SELECT period, segment, sum(CASE WHEN previous_mrr > 0 AND mrr > previous_mrr THEN mrr - previous_mrr ELSE 0 END) AS value
FROM periods
JOIN recurring_revenue ON month BETWEEN first_month AND last_month
WHERE previous_mrr IS NOT NULL
GROUP BY ALL
