name: Revolut Business statement
source: Header from importers' sample files. States partly from memory of the API.
confirmed: false
recognised_by:
  - [Date completed (UTC), Payment currency, Amount]
  - [Date completed (UTC), Date started (UTC), Amount, Balance]
kind: bank account
scale: 1
columns:
  ID: id
  Date completed (UTC): date
  Total amount: amount  # with the fee
  Amount: amount
  Payment currency: currency
  Balance: balance
  Account: account
  State: status
  Description: description
  Reference: description
  Type: description
  Orig amount: money
  Fee: money
  Orig currency: other
  Fee currency: other
  Exchange rate: other
  Date started (UTC): other
  Card state: other
  Payer: other
currency_of: {Orig amount: Orig currency, Fee: Fee currency}
values:
  State:
    COMPLETED: counts
    CREATED: left out
    PENDING: left out
    DECLINED: left out
    FAILED: left out
    REVERTED: left out
  Type: {EXCHANGE: transfer}
