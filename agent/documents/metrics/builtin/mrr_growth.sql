-- name: MRR growth
-- also: growth
-- unit: %
-- order: 11
-- definition: The change in MRR since the period before, as a share of MRR then.
-- otherwise: It needs MRR in the period before too.
SELECT now.period, now.segment, 100 * (now.value / nullif(earlier.value, 0) - 1) AS value
FROM periods
JOIN mrr AS now USING (period)
JOIN mrr AS earlier ON earlier.period = period_before AND earlier.segment = now.segment
