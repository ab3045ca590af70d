name: Stripe invoices
source: Header from importers' source code. Statuses from memory of the API.
confirmed: false
recognised_by:
  - [Amount Due, Date (UTC), Starting Balance]
  - [Amount Due, Date (UTC), Finalized At (UTC)]
  - [Amount Due, Date (UTC), Billing, Closed]
  - [Amount Due, Date (UTC), Minimum Line Item Period Start (UTC)]
kind: payments
scale: 1
columns:
  id: id
  Date (UTC): date
  Customer: customer
  Customer Email: customer
  Total: amount
  Amount Due: amount  # less any credit that the customer held
  Tax: tax
  Currency: currency
  Status: status
  Paid: status
  Minimum Line Item Period Start (UTC): covers from
  Maximum Line Item Period End (UTC): covers to
  Period Start (UTC): other  # on a renewal, these two give the period before the one that is paid for
  Period End (UTC): other
  Description: description
  Subtotal: money
  Amount Paid: money
  Total Discount Amount: money
  Exclusive Tax Amount: money
  Inclusive Tax Amount: money
  Application Fee: money
  Starting Balance: money
  Ending Balance: money
  Customer Address Country: label
  Billing: other
  Closed: other
  Forgiven: other
  Subscription: other
  Due Date (UTC): other
  Paid At (UTC): other
  Finalized At (UTC): other
  Voided At (UTC): other
  Marked Uncollectible At (UTC): other
  Tax Percent: other
  Tax Filing Amount: other
  Tax Filing Currency: other
  Tax Filing Currency Fx Rate: other
  Customer Address State: other
values:
  Status: {paid: counts, draft: left out, open: left out, uncollectible: left out, void: left out}
  Paid: {"true": counts, "false": left out, (blank): counts}
