name: Lloyds or Halifax statement
source: Header from the sample files in https://github.com/adept/full-fledged-hledger and from importers.
confirmed: false
recognised_by:
  - [Sort Code, Transaction Description, Debit Amount, Credit Amount]
kind: bank account
scale: 1
unit: GBP
columns:
  Transaction Date: date
  Credit Amount: money in
  Debit Amount: money out
  Balance: balance
  Account Number: account
  Transaction Description: description
  Transaction Type: other
  Sort Code: other
