-- name: Net income
-- also: net profit, net loss, profit, loss, bottom line
-- unit: money
-- order: 52
-- definition: The P&L's last line, or revenue less all costs if it has none. A loss is negative.
-- otherwise: It needs a line for net income, or every line under revenue, cost of sales or expenses.
SELECT period, scenario, coalesce(stated, CASE WHEN unplaced = 0 THEN revenue - expenses - cost_of_sales END) AS value
FROM (
    SELECT
        period,
        scenario,
        sum(value) FILTER (meaning = 'net income') AS stated,
        sum(value) FILTER (meaning = 'revenue') AS revenue,
        sum(value) FILTER (meaning = 'expenses') AS expenses,
        coalesce(sum(value) FILTER (meaning = 'cost of sales'), 0) AS cost_of_sales,
        count(*) FILTER (NOT is_placed) AS unplaced
    FROM statement_lines
    GROUP BY ALL
)
