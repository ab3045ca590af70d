name: Revolut personal or Pro statement
source: Header from the sample files in https://github.com/mlaitinen/ofxstatement-revolut. States partly from memory.
confirmed: false
recognised_by:
  - [Type, Completed Date, Amount, Currency, State]
kind: bank account
scale: 1
columns:
  Completed Date: date
  Amount: amount
  Currency: currency
  Balance: balance
  Product: account
  State: status
  Description: description
  Type: description
  Fee: money out
  Started Date: other
values:
  State: {COMPLETED: counts, PENDING: left out, DECLINED: left out, FAILED: left out, REVERTED: left out}
  Type: {EXCHANGE: transfer}
