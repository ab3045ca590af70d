name: HubSpot deals
source: Header from importers' sample files, and partly from memory.
confirmed: false
recognised_by:
  - [Deal Name, Deal Stage, Amount]
  - [Deal Name, Deal Stage, Record ID, Deal owner]
kind: list
columns:
  Record ID: id
  Close Date: date
  Amount in company currency: amount
  Amount: amount
  Deal Stage: label
  Pipeline: label
  Deal Type: label
  Deal owner: label
  Weighted amount: money
  Annual recurring revenue: money
  Monthly recurring revenue: money
  Currency: other
  Create Date: other
currency_of: {Amount: Currency}
