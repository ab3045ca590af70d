name: Stripe payments
source: Header from the sample files in https://github.com/reubano/csv2ofx and from importers. Statuses partly from memory.
confirmed: false
recognised_by:  # not by Amount Refunded alone, since a dump of the API has that too, in cents
  - [Amount Refunded, Converted Amount, Converted Currency]
  - [Amount Refunded, Amount, Created date (UTC)]
  - [Amount Refunded, Amount, Seller Message]
kind: payments
scale: 1
columns:
  id: id
  Created date (UTC): date
  Created (UTC): date
  Created: date
  Customer ID: customer
  Customer Email: customer
  Converted Amount: amount
  Amount: amount
  Converted Amount Refunded: refunded
  Amount Refunded: refunded
  Converted Currency: currency
  Currency: currency
  Status: status
  Captured: status
  Mode: status
  Dispute Status: status
  Description: description
  Fee: money
  Tax: money  # on Stripe's fee, not on the sale
  Taxes On Fee: money
  Disputed Amount: money
  Application Fee: money
  Payment Source Type: label
  Card Issue Country: label
  UTM Source: label
  UTM Campaign: label
  Refunded date (UTC): other
  Dispute Date (UTC): other
  Dispute Evidence Due (UTC): other
  Card Funding: other
  Card Address State: other
  Shipping Address State: other
  Card CVC Status: other
  Card AVS Line1 Status: other
  Card AVS Zip Status: other
  Seller Message: other
currency_of: {Amount: Currency, Amount Refunded: Currency, Disputed Amount: Currency}
values:
  Status:
    Paid: counts
    Succeeded: counts
    Refunded: counts  # less the amount refunded
    Partially Refunded: counts
    Failed: left out
    Blocked: left out
    Canceled: left out
    Pending: left out
    Processing: left out
    Incomplete: left out
    Uncaptured: left out
    Disputed: left out
    requires_action: left out
    requires_capture: left out
    requires_confirmation: left out
    requires_payment_method: left out
  Captured: {"true": counts, "false": left out, (blank): counts}
  Mode: {Live: counts, Test: left out, (blank): counts}
  Dispute Status:  # Stripe takes the money when a dispute opens. A warning takes none.
    (blank): counts
    won: counts
    prevented: counts
    charge_refunded: counts
    warning_needs_response: counts
    warning_under_review: counts
    warning_closed: counts
    needs_response: left out
    under_review: left out
    lost: left out
