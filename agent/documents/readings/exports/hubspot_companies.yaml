name: HubSpot companies
source: Header from importers' sample files.
confirmed: false
recognised_by:
  - [Record ID, Company name, Company owner]
  - [Record ID, Company name, Company Domain Name]
kind: customers
columns:
  Record ID: id
  Stripe Customer ID: customer  # these two are properties that a company adds itself
  Customer ID: customer
  Company name: customer
  Create Date: date
  Industry: label
  Country/Region: label
  Original Source: label
  Original Traffic Source: label
  Company owner: label
  Lifecycle Stage: label
  Annual Revenue: other  # the customer's own
  Total Revenue: other
  Lead Status: other
  Last Activity Date: other
  Close Date: other
