name: Shopify orders
source: >-
  Header from importers' sample files. Statuses from
  https://shopify.dev/docs/api/admin-graphql/latest/enums/OrderDisplayFinancialStatus.
confirmed: false
recognised_by:
  - [Name, Financial Status, Total]
  - [Name, Financial Status, Lineitem price]
kind: orders
scale: 1
columns:
  Name: order
  Created at: date
  Paid at: date
  Email: customer
  Total: amount
  Taxes: tax
  Refunded Amount: refunded
  Currency: currency
  Financial Status: status
  Lineitem price: price
  Lineitem quantity: quantity
  Subtotal: money
  Shipping: money
  Duties: money
  Discount Amount: money
  Outstanding Balance: money
  Lineitem discount: money
  Lineitem compare at price: money
  Source: label
  Payment Method: label
  Shipping Country: label
  Discount Code: label
  Id: other
  Lineitem name: other  # an order's total cannot be split by its lines
  Vendor: other
  Fulfillment Status: other
  Lineitem fulfillment status: other
  Fulfilled at: other
  Cancelled at: other
  Next Payment Due At: other
  Payment Terms Name: other
values:
  Financial Status:
    paid: counts
    partially_refunded: counts  # less the amount refunded
    refunded: left out
    partially_paid: left out
    authorized: left out
    pending: left out
    expired: left out
    voided: left out
