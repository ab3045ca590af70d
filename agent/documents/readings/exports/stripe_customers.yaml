name: Stripe customers
source: Header from importers' source code.
confirmed: false
recognised_by:
  - [id, Total Spend, Payment Count]
  - [id, Email, Created (UTC), Delinquent]
kind: customers
columns:
  id: customer
  Created (UTC): date
  Plan: label
  Address Country: label
  Total Spend: money
  Average Order: money
  Refunded Volume: money
  Dispute Losses: money
  Account Balance: money
  Payment Count: other
  Status: other
  Delinquent: other
  Email: other
  Name: other
