name: Xero budget summary
source: The report is described at https://help.xero.com/us/Report_BudgetSummary. Layout and labels from memory.
confirmed: false
title: Budget Summary
recognised_by:
  - [Account]
kind: statement
scenario: plan
columns:
  Account: line
lines:
  Total Trading Income: revenue
  Total Turnover: revenue
  Total Revenue: revenue
  Total Income: revenue
  Total Cost of Sales: cost of sales
  Total Cost of Goods Sold: cost of sales
  Gross Profit: gross profit
  Total Operating Expenses: expenses
  Net Profit: net income
  Net Income: net income
  Total Other Income: line
