name: Stripe invoices
source: https://docs.stripe.com/api/invoices/object
confirmed: false
recognised_by:
  - [Amount Due, Customer, Date (UTC), Subscription, Starting Balance]
kind: payments
columns:
  id: id
  Date (UTC): date
  Customer: customer
  Total: amount
  Amount Due: amount
  Tax: tax
  Currency: currency
  Status: status
values:
  Status: {paid: counts, draft: left out, open: left out, uncollectible: left out, void: left out}
