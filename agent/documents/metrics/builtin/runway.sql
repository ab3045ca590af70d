-- name: Runway
-- also: months of cash
-- unit: months
-- order: 62
-- definition: Cash over the mean burn of the last month and the two before.
-- otherwise: It needs cash, and three months in which more went out than came in.
WITH recent AS (
    SELECT periods.period, segment, avg(net_burn.value) AS burn
    FROM periods
    JOIN periods AS earlier ON earlier.first_month = earlier.last_month
        AND earlier.last_month BETWEEN periods.last_month - INTERVAL 2 MONTH AND periods.last_month
    JOIN net_burn ON net_burn.period = earlier.period
    GROUP BY ALL
    HAVING count(net_burn.value) = 3 AND burn > 0
)
SELECT period, segment, greatest(cash.value, 0) / burn AS value
FROM cash
JOIN recent USING (period, segment)
