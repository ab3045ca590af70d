name: Stripe balance history
source: >-
  Header from sample files and importers. Types from https://docs.stripe.com/reports/balance-transaction-types and
  https://github.com/stripe/stripe-go.
confirmed: false
recognised_by:
  - [Type, Amount, Net, Available On (UTC)]
  - [Type, Amount, Net, Source, Created (UTC)]
kind: payments
scale: 1
columns:
  id: id
  Created (UTC): date
  Amount: amount
  Currency: currency
  Type: status
  Description: description
  Fee: money
  Net: money
  Customer Facing Amount: money
  Destination Platform Fee: money
  Customer Facing Currency: other
  Destination Platform Fee Currency: other
  Available On (UTC): other
  Transfer Date (UTC): other
  Transfer: other
  Source: other
  Status: other  # whether the money can be paid out yet
currency_of:
  Customer Facing Amount: Customer Facing Currency
  Destination Platform Fee: Destination Platform Fee Currency
values:
  Type:
    charge: counts
    payment: counts
    refund_failure: counts
    adjustment: counts  # with its sign: a dispute and its reversal both have this type
    refund: subtracts
    payment_refund: subtracts
    payment_failure_refund: subtracts
    payment_reversal: subtracts
    advance: left out
    advance_funding: left out
    anticipation_repayment: left out
    application_fee: left out
    application_fee_refund: left out
    climate_order_purchase: left out
    climate_order_refund: left out
    connect_collection_transfer: left out
    contribution: left out
    fee_credit_funding: left out
    inbound_transfer: left out
    inbound_transfer_reversal: left out
    issuing_authorization_hold: left out
    issuing_authorization_release: left out
    issuing_dispute: left out
    issuing_dispute_provisional_credit: left out
    issuing_dispute_provisional_credit_reversal: left out
    issuing_transaction: left out
    obligation_outbound: left out
    obligation_reversal_inbound: left out
    payment_network_reserve_hold: left out
    payment_network_reserve_release: left out
    payment_unreconciled: left out
    payout: left out
    payout_cancel: left out
    payout_failure: left out
    payout_minimum_balance_hold: left out
    payout_minimum_balance_release: left out
    reserve_hold: left out
    reserve_release: left out
    reserve_transaction: left out
    reserved_funds: left out
    stripe_balance_payment_debit: left out
    stripe_balance_payment_debit_reversal: left out
    stripe_fee: left out
    stripe_fx_fee: left out
    tax_fee: left out
    tax_fund: left out
    topup: left out
    topup_reversal: left out
    transfer: left out
    transfer_cancel: left out
    transfer_failure: left out
    transfer_refund: left out
