name: Starling statement
source: Header from importers' sample files.
confirmed: false
recognised_by:
  - [Counter Party, Amount (GBP), Balance (GBP)]
kind: bank account
scale: 1
unit: GBP
columns:
  Date: date
  Amount (GBP): amount
  Balance (GBP): balance
  Counter Party: description
  Reference: description
  Spending Category: label
  Type: other
