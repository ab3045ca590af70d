name: QuickBooks budget overview
source: From memory, with the labels of the profit and loss.
confirmed: false
title: Budget Overview
recognised_by:
  - [column1]
  - [Distribution account]
kind: statement
scenario: plan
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
