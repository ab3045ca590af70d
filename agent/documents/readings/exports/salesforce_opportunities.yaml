name: Salesforce opportunities
source: Header from importers' sample files, and partly from memory.
confirmed: false
recognised_by:
  - [Opportunity Name, Stage, Amount]
  - [Opportunity Name, Stage, Account Name, Account Owner]  # a report may also show the account's columns
  - [StageName, CloseDate, Amount]
kind: list
columns:
  Opportunity ID: id
  Close Date: date
  CloseDate: date
  Amount (converted): amount
  Amount: amount
  Amount (converted) Currency: currency
  Amount Currency: currency
  CurrencyIsoCode: currency
  Stage: label
  StageName: label
  Type: label
  Lead Source: label
  Opportunity Owner: label
  Expected Revenue: money
  Created Date: other
  Probability (%): other
currency_of: {Amount: Amount Currency}
