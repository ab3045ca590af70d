name: Salesforce accounts
source: Header from importers' sample files, and partly from memory.
confirmed: false
recognised_by:
  - [Account Name, Account Owner, Account ID]
  - [Account Name, Account Owner, Billing State/Province]
  - [Account Name, Account Owner, Industry]
kind: customers
columns:
  Account ID: id
  Stripe Customer ID: customer  # these two are fields that a company adds itself
  Customer ID: customer
  Account Name: customer
  Created Date: date
  Type: label
  Industry: label
  Account Source: label
  Account Owner: label
  Billing Country: label
  Annual Revenue: other  # the customer's own
  Billing State/Province: other
  Last Activity: other
  Last Modified Date: other
