name: PayPal activity
source: >-
  Header from sample files, as in https://github.com/simonmichael/hledger. Statuses from
  https://developer.paypal.com/reports/reference/changed-fields, and types from others' copies of
  https://developer.paypal.com/docs/reports/reference/tcodes/.
confirmed: false
recognised_by:
  - [Type, Gross, Balance Impact]
  - [Type, Gross, TimeZone, Transaction ID]
  - [Type, Gross, Time Zone, Transaction ID]
kind: payments
scale: 1
columns:
  Transaction ID: id
  Date: date
  Name: customer  # the other party, also on a refund, where the two addresses change places
  Gross: amount
  Sales Tax: tax
  Currency: currency
  Type: status
  Status: status
  Balance Impact: direction
  Item Title: label
  Country Code: label
  Fee: money
  Net: money
  Shipping and Handling Amount: money
  Insurance Amount: money
  Balance: other
  Quantity: other
  Time: other
  TimeZone: other
  Time Zone: other
  From Email Address: other
  To Email Address: other
  Address Status: other
  CounterParty Status: other
  Closing Date: other
values:
  Balance Impact: {Credit: in, Debit: out, Memo: left out}
  Status:
    Completed: counts
    Completed - Funds not yet available: counts
    Cleared: counts
    Processed: counts
    Refunded: counts  # the refund or the reversal is a row of its own
    Partially Refunded: counts
    Reversed: counts
    Pending: left out
    Pending Verification: left out
    Processing: left out
    Denied: left out
    Failed: left out
    Canceled: left out
    Cancelled: left out
    Expired: left out
    Voided: left out
    Unclaimed: left out
    Uncleared: left out
    Unpaid: left out
    Paid: left out  # of an invoice or a request, whose payment is a row of its own
    Returned: left out
    Held: left out
    Placed: left out
    Removed: left out
  Type:
    General Payment: counts if received
    Express Checkout Payment: counts if received
    Website Payment: counts if received
    Subscription Payment: counts if received
    PreApproved Payment Bill User Payment: counts if received
    Mobile Payment: counts if received
    Mass Pay Payment: counts if received
    Donation Payment: counts if received
    Direct Credit Card Payment: counts if received
    Virtual Terminal Payment: counts if received
    PayPal Here Payment: counts if received
    eBay Auction Payment: counts if received
    3rd Party Auction Payment: counts if received
    Generic Instrument funded Payment: counts if received
    Payment Received: counts
    Recurring Payment Received: counts
    Donation Received: counts
    Chargeback Reversal: counts
    Reimbursement of Chargeback: counts
    Payment Refund: subtracts
    Refund: subtracts
    Payment Reversal: subtracts
    Chargeback: subtracts
    Instant Payment Review (IPR) reversal: subtracts
    # Notices and authorisations
    General Authorization: left out
    ReAuthorization: left out
    Void of Authorization: left out
    Order: left out
    Shopping Cart Item: left out
    Invoice Sent: left out
    Invoice Received: left out
    Invoice Item: left out
    Request Sent: left out
    Request Received: left out
    # Holds
    Account Hold for Open Authorization: left out
    Account Hold for ACH deposit: left out
    General Account Hold: left out
    Reversal of General Account Hold: left out
    General Hold: left out
    General Hold Release: left out
    Hold on Available Balance: left out
    Hold on Balance for Dispute Investigation: left out
    Cancellation of Hold for Dispute Resolution: left out
    Payment Hold: left out
    Payment Release: left out
    Payment Review Hold: left out
    Payment Review Release: left out
    Reserve Hold: left out
    Reserve Release: left out
    Temporary Hold: left out
    External Hold: left out
    External Release: left out
    Blocked Payments: left out
    # The company's own money
    General Withdrawal: left out
    General Withdrawal - Bank Account: left out
    User Initiated Withdrawal: left out
    Auto-sweep: left out
    Bank Deposit to PP Account: left out
    Add Funds from a Bank Account: left out
    Charge From Debit Card: left out
    Electronic Funds Transfer Funding: left out
    General Credit Card Deposit: left out
    General Credit Card Withdrawal: left out
    Credit Card Deposit for Negative PayPal Account Balance: left out
    Reversal of ACH Deposit: left out
    Reversal of ACH Withdrawal Transaction: left out
    General Currency Conversion: left out
    User Initiated Currency Conversion: left out
    Conversion to Cover Negative Balance: left out
    General intraaccount transfer: left out
    Consolidation Transfer: left out
    Cancelled Transfer: left out
    Funds Payable: left out
    Funds Receivable: left out
    # Spending
    Payment Sent: left out
    Recurring Payment Sent: left out
    Postage Payment: left out
    BillPay transaction: left out
    General PayPal Debit Card Transaction: left out
    Virtual PayPal Debit Card Transaction: left out
    PayPal Debit Card Withdrawal to ATM: left out
    PayPal Debit Authorization: left out
    Reversal of Debit Card Transaction: left out
    Mass Pay Refund: left out
    Mass Pay Reversal: left out
    General Buyer Credit Payment: left out
    PayPal Buyer Credit Payment Funding: left out
    # Fees, bonuses and corrections
    Payment Fee: left out
    Partner Fee: left out
    Chargeback Fee: left out
    Dispute Fee: left out
    Bank Return Fee: left out
    Fee for Mass Pay request: left out
    Web Site Payment Pro Account Monthly Fee: left out
    General NonPayment Related Fee: left out
    Fee Refund: left out
    Fee Reversal: left out
    Tax collected by Partner: left out
    General Bonus: left out
    Debit Card Cash Back Bonus: left out
    General Incentive/Certificate Redemption: left out
    General Account Adjustment: left out
    General Account Correction: left out
    Charge-off Adjustment: left out
