name: HubSpot contacts
source: Header from importers' sample files, and partly from memory.
confirmed: false
recognised_by:
  - [Record ID, First Name, Email, Contact owner]
  - [Record ID, First Name, Email, Lifecycle Stage]
kind: customers
columns:
  Record ID: id
  Stripe Customer ID: customer  # these two are properties that a company adds itself
  Customer ID: customer
  Email: customer
  Create Date: date
  Country/Region: label
  Original Source: label
  Original Traffic Source: label
  Contact owner: label
  Lifecycle Stage: label
  Annual Revenue: other
  Total Revenue: other
  Lead Status: other
  Marketing contact status: other
  Last Activity Date: other
