-- name: Customer churn
-- also: logo churn, churn, churn rate
-- unit: %
-- order: 33
-- definition: The share of the opening customers who have no MRR at the end.
-- otherwise: It needs the month before too.
SELECT period, closing.segment, 100.0 * count(*) FILTER (closing.mrr = 0) / count(*) AS value
FROM periods
JOIN recurring_revenue AS opening ON opening.month = month_before AND opening.mrr > 0
JOIN recurring_revenue AS closing ON closing.month = last_month AND closing.customer = opening.customer
GROUP BY ALL
