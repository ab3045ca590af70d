-- name: Net revenue retention
-- also: NRR, net retention, net dollar retention
-- unit: %
-- order: 40
-- definition: Today's MRR from the customers of twelve months ago, including any who left and came back, over their MRR
--   then.
-- otherwise: It needs customers with MRR twelve months earlier.
SELECT period, segment, 100 * sum(mrr) / sum(year_ago_mrr) AS value
FROM periods
JOIN recurring_revenue ON month = last_month
WHERE year_ago_mrr > 0
GROUP BY ALL
