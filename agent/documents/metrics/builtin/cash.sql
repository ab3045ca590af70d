-- name: Cash
-- also: cash balance, cash in the bank, closing balance
-- unit: money
-- order: 60
-- definition: The closing balance of the bank accounts.
-- otherwise: It needs a balance: a column, an opening row, or `balance_on` in the account's reading.
SELECT period, segment, sum(balance) AS value
FROM periods
JOIN cash_balances ON month = last_month
GROUP BY ALL
HAVING count(balance) = count(*)
