name: QuickBooks profit and loss detail
source: From memory.
confirmed: false
title: Profit and Loss Detail
recognised_by:
  - [Transaction Type, Amount, Balance]
kind: list  # income and expenses are both positive here, so their sum means nothing
columns:
  Date: date
  Transaction date: date
  Amount: money
  Balance: other  # a running total within one account, and not cash
  Transaction Type: label
  Name: label
