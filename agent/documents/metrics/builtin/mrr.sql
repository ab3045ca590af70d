-- name: MRR
-- also: monthly recurring revenue, recurring revenue
-- unit: money
-- order: 10
-- definition: The monthly value of what covers the month. A paid invoice counts from the month of its date, spread over
--   the months that it covers. A subscription counts from its start until the month of its end, which is left out.
SELECT period, segment, sum(mrr) AS value
FROM periods
JOIN recurring_revenue ON month = last_month
GROUP BY ALL
