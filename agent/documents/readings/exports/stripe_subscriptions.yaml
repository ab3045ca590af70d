name: Stripe subscriptions
source: Header from importers' source code. Statuses from memory of the API.
confirmed: false
recognised_by:
  - [Customer ID, Interval, Amount, Current Period End (UTC)]
  - [Customer ID, Interval, Amount, Canceled At (UTC)]
kind: subscriptions
scale: 1
columns:
  id: id
  Customer ID: customer
  Start Date (UTC): date
  Created (UTC): date
  Start (UTC): date
  Ended At (UTC): end
  Canceled At (UTC): end  # when it was asked for, which may be months before it ends
  Amount: price
  Quantity: quantity
  Currency: currency
  Interval: interval
  Interval Count: interval count
  Status: status
  Plan: label
  Product: label
  Current Period Start (UTC): other
  Current Period End (UTC): other
  Trial Start (UTC): other
  Trial End (UTC): trial end
  Cancel At Period End: other
  Cancellation Reason: other
  Customer Email: other
  Tax Percent: other
  Application Fee Percent: other
  Exclusive Tax Rate: other
  Inclusive Tax Rate: other
values:
  Interval: {day: day, week: week, month: month, year: year}
  Status:
    active: counts
    past_due: counts
    canceled: ended
    unpaid: left out  # it has no end date, so it would count for ever
    trialing: left out
    paused: left out  # a trial that ended with no way to pay
    incomplete: left out
    incomplete_expired: left out
