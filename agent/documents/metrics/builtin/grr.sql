-- name: Gross revenue retention
-- also: GRR, gross retention
-- unit: %
-- order: 41
-- definition: Like net revenue retention, but no customer counts for more than they paid twelve months ago.
-- otherwise: It needs customers with MRR twelve months earlier.
SELECT period, segment, 100 * sum(least(mrr, year_ago_mrr)) / sum(year_ago_mrr) AS value
FROM periods
JOIN recurring_revenue ON month = last_month
WHERE year_ago_mrr > 0
GROUP BY ALL
