-- name: Gross margin
-- unit: %
-- order: 51
-- definition: Revenue less the cost of sales, as a share of revenue.
-- otherwise: It needs a line for gross profit or for the cost of sales.
SELECT period, scenario, 100 * coalesce(gross_profit, revenue - cost_of_sales) / nullif(revenue, 0) AS value
FROM (
    SELECT
        period,
        scenario,
        sum(value) FILTER (meaning = 'revenue') AS revenue,
        sum(value) FILTER (meaning = 'cost of sales') AS cost_of_sales,
        sum(value) FILTER (meaning = 'gross profit') AS gross_profit
    FROM statement_lines
    GROUP BY ALL
)
