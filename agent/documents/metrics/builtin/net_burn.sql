-- name: Net burn
-- also: burn, burn rate, cash burn
-- unit: money
-- order: 61
-- definition: Cash out less cash in, without financing or transfers between own accounts.
-- otherwise: One of the period's movements is still in question.
SELECT period, segment, sum(CASE WHEN purpose = 'operating' THEN -amount ELSE 0 END) AS value
FROM periods
JOIN cash_movements ON month BETWEEN first_month AND last_month
GROUP BY ALL
HAVING count(purpose) = count(*) AND count(amount) = count(*)
