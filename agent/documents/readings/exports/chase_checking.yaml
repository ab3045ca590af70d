name: Chase checking or savings account
source: Header and types from importers' sample files.
confirmed: false
recognised_by:
  - [Details, Posting Date, Amount, Type, Balance]
kind: bank account
scale: 1
unit: USD
columns:
  Posting Date: date
  Amount: amount
  Balance: balance
  Description: description
  Type: description
  Details: other  # DEBIT, CREDIT, CHECK or DSLIP. The amount already has its sign.
  "Check or Slip #": other
values:
  Type: {ACCT_XFER: transfer}
