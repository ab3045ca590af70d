name: Pipedrive organisations
source: Header from importers' source code, and partly from memory.
confirmed: false
recognised_by:
  - [Organization - Name, Organization - Owner]
  - [Organization - Name, Organization - Organization created]
kind: customers
columns:
  Organization - ID: id
  Organization - Stripe Customer ID: customer  # these two are fields that a company adds itself
  Organization - Customer ID: customer
  Organization - Name: customer
  Organization - Organization created: date
  Organization - Label: label
  Organization - Labels: label
  Organization - Industry: label
  Organization - Owner: label
  Organization - Annual revenue: other  # the customer's own
  Organization - Update time: other
