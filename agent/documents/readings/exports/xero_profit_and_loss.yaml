name: Xero profit and loss
source: Layout and labels from importers' sample files. Some labels from memory.
confirmed: false
title: Profit and Loss
recognised_by:  # A home-made sheet can look the same, so the scale and the scenario are left open.
  - [Account]
kind: statement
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
  Profit after Taxation: net income
  Operating Profit: line
  Total Other Income: line
