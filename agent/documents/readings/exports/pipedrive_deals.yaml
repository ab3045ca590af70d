name: Pipedrive deals
source: Header from importers' source code, and partly from memory.
confirmed: false
recognised_by:
  - [Deal - Title, Deal - Value]
  - [Deal - Title, Organization - Name, Organization - Owner]  # an export may also show the organisation's columns
kind: list
columns:
  Deal - ID: id
  Deal - Expected close date: date
  Deal - Value: amount
  Deal - Currency of Value: currency
  Deal - Status: label
  Deal - Stage: label
  Deal - Pipeline: label
  Deal - Owner: label
  Deal - Weighted value: money
  Deal - MRR: money
  Deal - ARR: money
  Deal - Deal created: other
  Deal - Won time: other
  Deal - Lost time: other
