-- name: Retention by cohort
-- also: cohort retention, cohorts
-- unit: %
-- order: 42
-- definition: Of the customers who first had MRR in a month, the share who have it now. Those in the data's first month
--   may be older.
SELECT period, segment, strftime(first_paid, '%Y-%m') AS cohort, 100.0 * count(*) FILTER (mrr > 0) / count(*) AS value
FROM periods
JOIN recurring_revenue ON month = last_month
WHERE customer IS NOT NULL
GROUP BY ALL
