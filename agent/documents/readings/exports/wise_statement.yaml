name: Wise statement
source: Header from importers' sample files. Types from memory.
confirmed: false
recognised_by:
  - [TransferWise ID, Amount, Currency]
kind: bank account
scale: 1
columns:
  TransferWise ID: id
  Date: date
  Amount: amount
  Currency: currency
  Running Balance: balance
  Description: description
  Payment Reference: description
  Transaction Details Type: description
  Total fees: money
  Exchange To Amount: money
  Exchange From: other
  Exchange To: other
  Exchange Rate: other
  Date Time: other
  Transaction Type: other  # CREDIT or DEBIT. The amount already has its sign.
  Payer Name: other
  Payee Account Number: other
currency_of: {Exchange To Amount: Exchange To}
values:
  Transaction Details Type: {CONVERSION: transfer}
