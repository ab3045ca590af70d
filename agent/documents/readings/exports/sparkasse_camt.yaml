name: Sparkasse CSV-CAMT or CSV-MT940
source: Header from importers, and from a sample file in https://github.com/reubano/csv2ofx.
confirmed: false
recognised_by:
  - [Auftragskonto, Buchungstag, Betrag]
kind: bank account
scale: 1
columns:
  Auftragskonto: account
  Buchungstag: date
  Betrag: amount
  Waehrung: currency
  Info: status
  Verwendungszweck: description
  Beguenstigter/Zahlungspflichtiger: description
  Buchungstext: description
  Kategorie: label
  Valutadatum: other
  Kontonummer: other
  Kontonummer/IBAN: other
  Lastschrift Ursprungsbetrag: other
  Auslagenersatz Ruecklastschrift: other
values:
  Info: {Umsatz gebucht: counts, Umsatz vorgemerkt: left out}
