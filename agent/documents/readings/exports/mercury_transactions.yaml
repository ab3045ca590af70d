name: Mercury transactions
source: Header from importers' sample files. Statuses and the wording of a transfer partly from memory.
confirmed: false
recognised_by:
  - [Amount, Source Account, Bank Description]
kind: bank account
scale: 1
unit: USD
columns:
  Date (UTC): date
  Date: date
  Amount: amount
  Source Account: account
  Status: status
  Description: description
  Bank Description: description
  Note: description
  Category: label
  Mercury Category: label
  Original Currency: other  # the amount is in dollars whatever this says
  Timestamp: other
  Reference: other
values:
  Status: {Sent: counts, Pending: left out, Failed: left out, Cancelled: left out, Reversed: left out, Blocked: left out}
  Bank Description: {Transfer between your Mercury accounts: transfer}
