-- name: Revenue
-- also: sales, top line, turnover, income
-- unit: money
-- order: 50
-- definition: The P&L's revenue. With no P&L, what customers paid, less refunds.
WITH booked AS (
    SELECT period, '' AS segment, scenario, sum(value) AS value
    FROM statement_lines
    WHERE meaning = 'revenue'
    GROUP BY ALL
)
FROM booked
UNION ALL
SELECT period, segment, 'actual', sum(amount)
FROM periods
JOIN sales ON month BETWEEN first_month AND last_month
WHERE NOT EXISTS (FROM statement_lines WHERE meaning = 'revenue' AND scenario = 'actual')
GROUP BY ALL
