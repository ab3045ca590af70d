name: QuickBooks profit and loss
source: Layout and labels from importers' sample files. Labels outside the US from memory.
confirmed: false
title: Profit and Loss
recognised_by:  # A home-made sheet can look the same, so the scale and the scenario are left open.
  - [column1]
  - [Distribution account]
kind: statement
columns:
  column1: line
  Distribution account: line
lines:
  Total Income: revenue
  Total for Income: revenue
  Total Cost of Goods Sold: cost of sales
  Total for Cost of Goods Sold: cost of sales
  Total Cost of Sales: cost of sales
  Total for Cost of Sales: cost of sales
  Gross Profit: gross profit
  Total Expenses: expenses
  Total for Expenses: expenses
  Net Income: net income
  Net Earnings: net income
  Net Operating Income: line
  Net Other Income: line
