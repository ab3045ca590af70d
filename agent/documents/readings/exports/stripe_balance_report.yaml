name: Stripe balance report, itemised
source: >-
  Header from sample files, and from others' copies of https://docs.stripe.com/reports/report-types/balance.
  Categories from https://docs.stripe.com/reports/reporting-categories and https://github.com/stripe/stripe-go.
confirmed: false
recognised_by:
  - [balance_transaction_id, gross, reporting_category]
kind: payments
scale: 1
columns:
  balance_transaction_id: id
  created: date  # in the time zone that the report was run for
  created_utc: date
  effective_at: date
  effective_at_utc: date
  customer_id: customer
  customer_email: customer
  gross: amount
  currency: currency
  reporting_category: status
  description: description
  fee: money
  net: money
  customer_facing_amount: money
  payment_method_type: label
  card_country: label
  customer_facing_currency: other
  available_on: other
  available_on_utc: other
  charge_created: other
  charge_created_utc: other
  automatic_payout_effective_at: other
  automatic_payout_effective_at_utc: other
  payout_status: other
  card_funding: other
  trace_id_status: other
currency_of: {customer_facing_amount: customer_facing_currency}
values:
  reporting_category:
    charge: counts
    dispute_reversal: counts
    refund_failure: counts
    refund: subtracts
    dispute: subtracts
    charge_failure: subtracts
    partial_capture_reversal: subtracts
    advance: left out
    advance_funding: left out
    anticipation_repayment: left out
    climate_order_purchase: left out
    climate_order_refund: left out
    connect_collection_transfer: left out
    connect_reserved_funds: left out
    contribution: left out
    currency_conversion: left out
    fee: left out
    fee_credit_funding: left out
    financing_paydown: left out
    issuing_authorization_hold: left out
    issuing_authorization_release: left out
    issuing_disbursement: left out
    issuing_dispute: left out
    issuing_dispute_fraud_liability_debit: left out
    issuing_dispute_provisional_credit: left out
    issuing_dispute_provisional_credit_reversal: left out
    issuing_transaction: left out
    network_cost: left out
    other_adjustment: left out
    payment_network_reserve_hold: left out
    payment_network_reserve_release: left out
    payout: left out
    payout_minimum_balance_hold: left out
    payout_minimum_balance_release: left out
    payout_reversal: left out
    platform_earning: left out
    platform_earning_refund: left out
    revenue_share: left out
    reward: left out
    risk_reserved_funds: left out
    stripe_balance_payment_debit: left out
    stripe_balance_payment_debit_reversal: left out
    tax: left out
    tax_fund: left out
    tax_withholding: left out
    topup: left out
    topup_reversal: left out
    transfer: left out
    transfer_reversal: left out
    unreconciled_customer_funds: left out
