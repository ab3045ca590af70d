# Defaults for what arithmetic cannot tell. Each is a whole name or a whole value, compared without case, accents or
# punctuation, and what it decides is always shown. Of two names for one role, the earlier wins.
names:
  id: >-
    id, invoice id, invoice number, invoice no, invoice, payment id, charge id, transaction id, subscription id, number,
    rechnungsnummer, rechnungsnr, rechnungs nr, rechnung, belegnummer, numero de facture, facture, factura, factuurnummer
  order: order id, order number, order no, order, bestellnummer, bestellung, numero de commande, pedido
  customer: >-
    customer id, client id, account id, company id, organization id, organisation id, subscriber id, member id,
    tenant id, workspace id, user id, customer number, customer no, customer ref, customer code, client number,
    client no, client ref, client code, debitor, kundennummer, kundennr, kunden nr, kunden id, kunde id, id client, code client,
    numero client, id cliente, klantnummer, customer, client, subscriber, member, tenant, kunde, cliente, klant,
    customer name, client name, kundenname, company, company name, account name, account, organization, organisation,
    firma, contact name, contact, bill to, billed to, customer email, client email, email, e mail
  date: >-
    invoice date, issue date, date issued, issued, issued date, date, order date, transaction date, booking date,
    posting date, post date, posted date, date posted, posted, booked, created, created date, date created, billing date,
    billed, billed date, payment date, completed date, date completed, sale date, start date, started, start,
    subscription start, subscribed, date time, timestamp, day, month, period, time, paid, paid date, date paid,
    signup date, signed up, customer since, rechnungsdatum, buchungstag, buchungsdatum, belegdatum, buchung, datum,
    startdatum, beginn, monat, date de facture, date d emission, date operation, date d operation, date de debut, mois,
    fecha de factura, fecha de emision, fecha, fecha operacion, mes, data, factuurdatum, value date, wertstellung, valuta
  end: >-
    ended, end date, ended date, end, subscription end, churn date, churned, cancellation date, cancel date,
    canceled, cancelled, canceled date, cancelled date, date canceled, date cancelled, terminated, termination date,
    enddatum, ende, beendet am, vertragsende, gekundigt, gekundigt am, kundigungsdatum, date de fin, fin, fecha de baja, fecha de fin
  trial end: trial end, trial ends, trial end date, trial ended, trial until
  start: start date, started, start, subscription start, activated, startdatum, beginn, date de debut
  label: >-
    plan, tier, product, channel, source, region, country, state, city, segment, industry, owner, sales rep, team,
    method, payment method, card brand, type, category, billing, billing reason, collection method, description
  covers from: period start, service start, service period start, billing period start, service from, leistung von
  covers to: period end, service end, service period end, billing period end, service to, leistung bis
  amount: >-
    converted amount, amount, invoice amount, transaction amount, payment amount, total, total amount, invoice total,
    order total, grand total, amount paid, paid amount, amount billed, billed amount, billed, amount charged, amount due,
    gross, gross amount, revenue, sales, net amount, net, subtotal, charge, charges, sum, price, fee, betrag,
    rechnungsbetrag, gesamtbetrag, nettobetrag, netto, bruttobetrag, brutto, umsatz, summe, gesamt, preis, montant,
    montant ht, total ht, montant ttc, total ttc, importe, monto, importo, valor, bedrag, belopp
  monthly amount: >-
    mrr, monthly recurring revenue, monthly charges, monthly charge, monthly amount, monthly fee, monthly price,
    monthly revenue, monthly value, monthly, monatsbetrag, monatlicher betrag
  yearly amount: arr, annual recurring revenue, annual contract value, acv, annual fee, annual amount, jahresbetrag
  price: unit price, unit amount, price per seat, price per unit, seat price, price each, einzelpreis, prix unitaire
  quantity: quantity, qty, seats, units, licenses, licences, menge, anzahl, quantite, cantidad
  money in: >-
    money in, paid in, credit, credits, credit amount, deposit, deposits, received, inflow, cash in, amount in, in,
    haben, eingang, einnahmen, gutschrift, abono, abonos, haber, ingresos, entrate, bij
  money out: >-
    money out, paid out, debit, debits, debit amount, withdrawal, withdrawals, spent, outflow, cash out, amount out, out,
    soll, ausgang, ausgaben, belastung, cargo, cargos, debe, uscite, af
  refunded: converted amount refunded, amount refunded, refunded amount, refund amount, refunded, refund, refunds, erstattet
  tax: tax, tax total, total tax, vat total, total vat, taxes, tax amount, vat, vat amount, sales tax, gst, mwst, ust, umsatzsteuer, tva, iva, btw
  balance: >-
    balance, running balance, closing balance, ending balance, account balance, ledger balance, saldo,
    kontostand, saldo nach buchung, solde
  currency: converted currency, currency, currency code, ccy, cur, curr, wahrung, waehrung, devise, moneda, divisa
  status: >-
    status, payment status, invoice status, financial status, transaction status, charge status, subscription status,
    billing status, order status, payment state, invoice state, outcome, result, zahlungsstatus, zahlstatus,
    rechnungsstatus, statut, etat, estado, stato
  type: type, transaction type, reporting category, category, kind, entry type, document type, typ, art, belegart, tipo
  direction: >-
    direction, type, transaction type, debit credit, credit debit, dr cr, cr dr, d c, c d, in out, balance impact,
    soll haben, s h, soll haben kennzeichen, af bij, sens, details, flow
  interval: >-
    interval, billing interval, billing cycle, billing period, billing frequency, billing term, billing, frequency, cycle,
    cadence, recurrence, plan interval, billing period unit, period unit, intervall, abrechnungsintervall, abrechnung,
    abrechnungszeitraum, zahlungsweise, turnus, periodicite, frequence, periodicidad, frecuencia
  interval count: interval count, billing interval count, billing period count, billing period, interval length
  description: >-
    description, details, memo, narrative, payee, counterparty, counterparty name, merchant, reference, particulars, text,
    name, bank description, transaction description, note, notes, category, verwendungszweck, buchungstext, beschreibung,
    empfanger, auftraggeber, libelle, concepto, descripcion, descrizione, omschrijving
  account: account, account name, account number, source account, bank account, konto, auftragskonto, compte, cuenta
  scenario: scenario, version, szenario, escenario
  supplier: vendor, vendor name, supplier, supplier name, payee, merchant, employee, lieferant, fournisseur, proveedor
  must be true: paid, is paid, captured, livemode, succeeded, bezahlt
  must be false: void, voided, is void, failed, is test, storniert
  is refunded: refunded, is refunded
  is current: active, is active, aktiv, actif, activo
  is former: churn, churned, is churned, cancelled, canceled, is cancelled, is canceled

# A name with one of these words holds money, whatever else it says, unless it also has one of the second list.
money words: monthly, amount, revenue, gross, net, charge, charges, price, mrr, arr, fee, fees, sales, total, subtotal, tax, cost
not money words: refund, refunded, refunds, id, count, number, no, qty, quantity, rate, percent, pct, days, months, users, seats, units, score
amount words: amount, total, betrag, montant, importe, importo, bedrag, belopp, valor, value
gross words: total, gross, due, paid, incl, brutto, ttc
count words: count, frequency, length, number, every
customer words: customer, client, account, subscriber, member, tenant, company, organization, organisation, kd, kunden
key words: id, code, no, nr, number, num, ref, reference, key, uuid
short forms: {amt: amount, bal: balance, dt: date, acct: account, cust: customer, org: organization, inv: invoice}
minor units: cents, cent, minor, pence, centimes, centavos

values:
  "yes": "yes, true, y, 1, ja, oui, si"
  "no": "no, false, n, 0, nein, non"
  plainly paid: paid, bezahlt
  payment:
    counts: >-
      paid, succeeded, success, successful, completed, complete, settled, captured, collected, cleared, received, posted,
      sent, booked, processed, reconciled, executed, approved, closed, ok, done, paid in full, fully paid, paid late, bezahlt,
      beglichen, gebucht, umsatz gebucht, abgeschlossen, erfolgreich, ausgefuhrt, paye, payee, regle, reglee, encaisse,
      encaissee, pagado, pagada, cobrado, cobrada, completado, pagato, pagata, pago, betaald, betald
    left out: >-
      void, voided, failed, failure, payment failed, declined, denied, refused, rejected, canceled, cancelled, pending, draft, open,
      unpaid, not paid, overdue, past due, due, payment due, outstanding, awaiting payment, uncollectible, uncollectable,
      written off, write off, bad debt, incomplete, expired, blocked, reversed, reverted, returned, bounced, error,
      uncaptured, authorized, authorised, disputed, chargeback, charged back, deleted, credited, annulled, abandoned,
      processing, on hold, held, scheduled, trial, trialing, requires payment method, requires action,
      requires confirmation, requires capture, storniert, storno, annulliert, offen, uneinbringlich, irrecouvrable, incobrable, uberfallig, unbezahlt, entwurf,
      fehlgeschlagen, abgelehnt, ausstehend, vorgemerkt, umsatz vorgemerkt, annule, annulee, impaye, impayee, echoue,
      en attente, brouillon, anulado, anulada, cancelado, cancelada, pendiente, fallido, impagada, borrador, annullato,
      annullata, geannuleerd, mislukt
    refunded: refunded, fully refunded, refund, erstattet, rembourse, remboursee, reembolsado, reembolsada
    partly: partially refunded, partial refund, partly refunded, partially paid, partly paid, partial, teilweise bezahlt
  type:
    counts: charge, payment, sale, invoice, order, subscription, renewal, dispute reversal, zahlung, rechnung, verkauf
    subtracts: refund, refunded, payment refund, credit note, credit memo, chargeback, dispute, erstattung, gutschrift, avoir
    left out: >-
      payout, transfer, fee, stripe fee, topup, top up, withdrawal, authorization, authorisation, hold, reserve, estimate,
      quote, auszahlung, gebuhr
  subscription:
    counts: active, live, current, paying, past due, non renewing, aktiv, laufend, actif, activo, activa
    ended: >-
      canceled, cancelled, churned, ended, expired, inactive, terminated, lost, former, closed, gekundigt, beendet,
      inaktiv, resilie, cancelado, cancelada, baja
    left out: >-
      trialing, trial, in trial, free trial, incomplete, incomplete expired, unpaid, future, pending, draft, lead, prospect,
      testphase, essai, prueba
  direction:
    in: credit, cr, c, in, inflow, incoming, deposit, income, money in, receive, received, h, haben, eingang, bij, abono
    out: >-
      debit, dr, db, d, out, outflow, outgoing, withdrawal, expense, money out, spend, spent, s, soll, ausgang, af, cargo
    left out: memo
  interval:
    day: day, daily, taglich
    week: week, weekly, wochentlich
    month: month, monthly, mo, mth, 1 month, per month, every month, monat, monatlich, mois, mensuel, mensuelle, mes, mensual, mensile, maandelijks
    quarter: quarter, quarterly, qtr, 3 months, 3 month, every 3 months, quartal, quartalsweise, vierteljahrlich, trimestre, trimestriel, trimestrielle, trimestral
    half year: half year, half yearly, semiannual, semi annual, semiannually, semi annually, 6 months, 6 month, halbjahrlich, semestriel, semestral
    year: year, yearly, annual, annually, yr, 1 year, 12 months, 12 month, 12months, per year, every year, jahr, jahrlich, jaehrlich, an, annee, annuel, annuelle, ano, anual, annuale, jaarlijks
    two months: 2 months, every 2 months
    two years: 2 years, 2 year, 24 months, biennial, every 2 years
    three years: 3 years, 3 year, 36 months, triennial, every 3 years
    once: once, one time, onetime, one off, oneoff, single, setup, none, einmalig, ponctuel, unique, unico
  scenario:
    actual: actual, actuals, act, ist, reel, realise, real, werkelijk
    plan: plan, planned, budget, budgeted, budgets, bud, forecast, projection, projections, aop, soll, planung, planwerte, planzahlen, prevision, previsionnel, presupuesto, begroting
  line:
    revenue: >-
      total revenue, total revenues, total net revenue, net revenue, net revenues, total income, total for income,
      total trading income, total turnover, total sales, net sales, revenue, revenues, turnover, income, trading income,
      operating revenue, sales, summe umsatzerlose, umsatzerlose gesamt, gesamtumsatz, summe umsatz, umsatz gesamt,
      summe erlose, summe einnahmen, umsatzerlose, umsatzerloese, umsatz, erlose, einnahmen, gesamtleistung,
      total chiffre d affaires, chiffre d affaires, total produits, total des produits, produits, total ingresos,
      ingresos totales, total de ingresos, ingresos, ventas, totale ricavi, ricavi, totale omzet, omzet, receita liquida, receita
    cost of sales: >-
      total cost of goods sold, total for cost of goods sold, total cost of sales, total cost of revenue, total cogs,
      total direct costs, cost of goods sold, cost of sales, less cost of sales, cost of revenue, cost of revenues, cogs,
      direct costs, herstellungskosten, umsatzkosten, wareneinsatz, materialaufwand, direkte kosten, cout des ventes,
      couts directs, coste de ventas, costo de ventas, costo del venduto, kostprijs omzet
    gross profit: >-
      gross profit, gross profit loss, gross margin, rohertrag, rohgewinn, bruttogewinn, bruttoergebnis, marge brute,
      margen bruto, beneficio bruto, utilidad bruta, margine lordo, lucro bruto, brutowinst, brutomarge
    expenses: >-
      total expenses, total for expenses, total operating expenses, total opex, total overheads, expenses, expense,
      operating expenses, less operating expenses, opex, overheads, summe aufwendungen, summe kosten, gesamtkosten,
      betriebsausgaben, betriebliche aufwendungen, aufwendungen, kosten, total charges, charges, total gastos, gastos
    net income: >-
      net income, net profit, net income loss, net profit loss, net loss income, net loss, net earnings, net result, profit after taxation, nettoresultaat, lucro liquido,
      profit after tax, profit for the period, profit loss, profit or loss, profit, result, loss, jahresuberschuss,
      jahresuberschuss fehlbetrag, jahresfehlbetrag, jahresergebnis, periodenergebnis, monatsergebnis, nettoergebnis,
      ergebnis nach steuern, vorlaufiges ergebnis, nettogewinn, gewinn verlust, ergebnis, gewinn, resultat net, resultat,
      resultado neto, beneficio neto, utilidad neta, resultado, utile netto, nettowinst, resultaat
  loss: net loss, loss, jahresfehlbetrag
  # A result that comes before net income, and is not to be taken for it.
  earlier result: >-
    ebitda, ebit, operating income, operating profit, operating loss, operating result, net operating income,
    contribution margin, profit before tax, betriebsergebnis, resultat d exploitation

# These may stand anywhere in a plan's name, a column's name, or a bank's description of a movement.
phrases:
  interval:
    month: monthly, per month, monatlich, monatsabo, mensuel, mensual
    quarter: quarterly, per quarter, vierteljahrlich, trimestriel, trimestral
    half year: half yearly, semi annual, semiannual, halbjahrlich, semestriel, semestral
    year: annual, annually, yearly, per year, jahrlich, jahresabo, annuel, anual
  months: months, monate, monaten, mois, meses, mesi, maanden
  rate: exchange rate, fx rate, conversion rate, wechselkurs, umrechnungskurs, taux de change, tipo de cambio
  type:
    subtracts: refund, refunds, chargeback
    left out: authorization, authorisation, hold
    moved: withdrawal, payout, transfer, fee, conversion
    counts: payment, charge, sale, checkout
  schedule: mrr, recurring
  loan: loan, -darlehen, -tilgung, pret, emprunt, prestamo, venture debt, credit facility, line of credit, drawdown
  interest: interest, zinsen, interets, intereses, fee, fees
  investment: >-
    safe, investment, investor, investors, convertible, seed, series a, series b, series c, equity, financing,
    funding round, bridge round, share capital, share issue, share subscription, stock purchase, preferred stock,
    capital contribution, capital increase, capital injection, kapitalerhohung, -einlage,
    kapitalrucklage, beteiligung, finanzierungsrunde, investition, augmentation de capital, levee de fonds, apport,
    investissement, ampliacion de capital, inversion, ronda
  investor: capital, ventures, venture, partners, fund, vc, angel, angels, holdings, lp
  transfer: >-
    internal transfer, own account, own accounts, between accounts, to savings, from savings, to checking, from checking,
    to chk, from chk, to sav, from sav,
    to reserve, from reserve, to treasury, from treasury, money market, sweep, umbuchung, eigenubertrag, tagesgeld,
    virement interne, traspaso

scales:
  "1000": >-
    in thousands, thousands, 000s, 000, in k, k usd, k eur, usd k, eur k, gbp k, kusd, keur, tusd, teur, tchf, tsd,
    in tausend, en milliers, en miles, miles de, em milhares, tkr
  "1000000": in millions, millions, mio, meur, musd, en millones
