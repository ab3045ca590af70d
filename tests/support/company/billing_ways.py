"""Ways to save what customers were billed."""

from datetime import UTC, date, datetime, time, timedelta

from .files import (
    AMERICAN,
    BRITISH,
    Style,
    by_month,
    csv_file,
    json_file,
    newest_first,
    records,
    reworded,
    titled,
    where,
    with_column,
    with_subtotals,
    without,
    workbook,
)
from .simulation import MONTHS, month_of
from .tables import TERMS, invoices, invoices_in_two_currencies, payments, rate, subscriptions
from .way import way

CENTS = r"\bcents?\b|minor unit|100 times|hundred"
CURRENCY = r"GBP|currenc|\brates?\b"
SAME_MONEY = r"same (money|rows|invoices)|twice|overlap|duplicate|repeat"
INTERVAL = r"interval|how (long|many months|often)|cover|billing (period|cycle)"
DAY_FIRST = r"day.first|month.first|day.{1,30}month|month.{1,30}day"


def in_cents(rows):
    return with_column(rows, "Amount", lambda row: int(row["Amount"] * 100))


def covered_until(row):
    return month_of(row["Date"]).plus(TERMS[row["Interval"]]).day(row["Date"].day)


@way(billing=r"which column|Billed on|Client|Billing cycle|Invoice total|\bState\b")
def other_column_names(company):
    names = {"Invoice": "Doc no.", "Date": "Billed on", "Customer": "Client", "Interval": "Billing cycle"}
    names |= {"Amount": "Invoice total", "Currency": "Ccy", "Status": "State", "Plan": "Package", "Seats": "Licences"}
    return {"billing.csv": csv_file(reworded(invoices(company), names))}


@way(billing=r"Settled|Cancelled|Written off|Annually")
def other_status_words(company):
    words = {"paid": "Settled", "void": "Cancelled", "uncollectible": "Written off"}
    words |= {"month": "Monthly", "quarter": "Quarterly", "year": "Annually"}
    return {"invoices.csv": csv_file(reworded(invoices(company), words))}


@way(billing=r"status")
def status_as_bare_codes(company):
    return {"invoices.csv": csv_file(reworded(invoices(company), {"paid": "S2", "void": "S7", "uncollectible": "S4"}))}


@way(billing=r"\bPaid\b")
def paid_as_yes_or_no(company):
    rows = with_column(invoices(company), "Paid", lambda row: "Yes" if row["Status"] == "paid" else "No")
    return {"invoices.csv": csv_file(without(rows, "Status"))}


@way(billing=CENTS)
def cents_named_in_the_header(company):
    return {"invoices.csv": csv_file(reworded(in_cents(invoices(company)), {"Amount": "amount_cents"}))}


@way(billing=CENTS)
def cents_with_no_word_of_it(company):
    return {"invoices.csv": csv_file(in_cents(invoices(company)))}


@way(billing=DAY_FIRST)
def invoices_newest_first_with_dollar_signs(company):
    return {"invoices.csv": csv_file(newest_first(without(invoices(company), "Currency")), AMERICAN)}


@way(billing=DAY_FIRST)
def invoices_all_dated_the_first_day_first(company):
    rows = with_column(invoices(company), "Date", lambda row: row["Date"].replace(day=1))
    return {"invoices.csv": csv_file(rows, BRITISH)}


@way(billing=r"total")
def invoices_with_title_and_subtotals(company):
    rows = titled(with_subtotals(invoices(company)), "Larkspur Inc.", "Invoices by month", "All dates")
    return {"invoices.xlsx": workbook({"Report": rows})}


@way(billing=INTERVAL)
def interval_as_unit_and_count(company):
    rows = with_column(invoices(company), "Interval Count", lambda row: 3 if row["Interval"] == "quarter" else 1)
    return {"invoices.csv": csv_file(reworded(rows, {"quarter": "month"}))}


@way(billing=INTERVAL + r"|Term")
def interval_as_a_number_of_months(company):
    return {"invoices.csv": csv_file(reworded(invoices(company), {"Interval": "Term (months)", **TERMS}))}


@way(billing=INTERVAL)
def interval_as_service_dates(company):
    rows = with_column(invoices(company), "Period Start", lambda row: row["Date"])
    rows = with_column(rows, "Period End", lambda row: covered_until(row) - timedelta(days=1))
    return {"invoices.csv": csv_file(without(rows, "Interval"))}


@way(billing=INTERVAL)
def interval_inside_the_plan_name(company):
    words = {"month": "Monthly", "quarter": "Quarterly", "year": "Annual"}
    rows = with_column(invoices(company), "Plan", lambda row: f"{row['Plan']} ({words[row['Interval']]})")
    return {"invoices.csv": csv_file(without(rows, "Interval"))}


@way(billing=INTERVAL)
def interval_left_out(company):
    return {"invoices.csv": csv_file(without(invoices(company), "Interval"))}


@way(billing=r"\btax|Subtotal|which.{1,30}amount")
def invoices_with_tax_and_a_due_date(company):
    rows = with_column(invoices(company), "Tax", lambda row: row["Amount"] / 5)
    rows = with_column(rows, "Total", lambda row: row["Amount"] + row["Tax"])
    rows = with_column(rows, "Due Date", lambda row: row["Date"] + timedelta(days=30))
    return {"invoices.csv": csv_file(reworded(rows, {"Amount": "Subtotal", "Date": "Issue Date"}))}


@way(billing=r"which column|issuedAt|customerId")
def invoices_as_json(company):
    names = {"Invoice": "id", "Date": "issuedAt", "Customer": "customerId"}
    rows = with_column(invoices(company), "Date", lambda row: f"{row['Date']}T10:15:00Z")
    rows[0] = [names.get(name, name.lower()) for name in rows[0]]
    return {"invoices.json": json_file(records(rows))}


@way(billing=CENTS + r"|created")
def invoices_from_an_api_in_cents_and_epoch_seconds(company):
    rows = in_cents(invoices(company, "usd"))
    rows = with_column(rows, "Date", lambda row: int(datetime.combine(row["Date"], time(12), UTC).timestamp()))
    names = {"Invoice": "id", "Date": "created", "Amount": "amount_due", "Seats": "quantity"}
    rows[0] = [names.get(name, name.lower()) for name in rows[0]]
    return {"invoices.json": json_file({"object": "list", "has_more": False, "data": records(rows)})}


@way(billing=r"subscription|" + INTERVAL)
def subscriptions_for_invoices(company):
    return {"subscriptions.csv": csv_file(subscriptions(company))}


@way(billing=r"which column|MRR|Churned|Live from")
def subscriptions_in_a_homemade_sheet(company):
    rows = with_column(subscriptions(company), "Amount", lambda row: row["Amount"] / TERMS[row["Interval"]])
    names = {"Customer": "Account", "Amount": "MRR", "Start": "Live from", "End": "Churned on", "Interval": "Billed"}
    return {"tracker.xlsx": workbook({"Sheet1": reworded(without(rows, "Subscription", "Status", "Currency"), names)})}


@way(billing=r"unit price|seats|quantity")
def subscriptions_priced_by_the_seat(company):
    rows = with_column(subscriptions(company), "Amount", lambda row: row["Amount"] / row["Seats"])
    names = {"Amount": "Unit Price", "Seats": "Quantity", "Start": "Start Date", "End": "Ended At"}
    return {"subscriptions.tsv": csv_file(reworded(rows, names), Style(delimiter="\t"))}


@way(billing=SAME_MONEY)
def subscriptions_beside_invoices(company):
    return {"invoices.csv": csv_file(invoices(company)), "subscriptions.csv": csv_file(subscriptions(company))}


@way(billing=SAME_MONEY)
def payments_beside_invoices(company):
    return {"invoices.csv": csv_file(invoices(company)), "payments.csv": csv_file(payments(company))}


@way(billing=SAME_MONEY)
def invoices_one_file_a_month(company):
    return {f"invoices-{month}.csv": csv_file(rows) for month, rows in by_month(invoices(company)).items()}


@way(billing=SAME_MONEY)
def invoice_exports_that_overlap(company):
    rows = invoices(company)
    return {
        "invoices.csv": csv_file(where(rows, lambda row: row["Date"] <= date(2026, 8, 15))),
        "invoices (1).csv": csv_file(where(rows, lambda row: row["Date"] >= date(2026, 1, 1))),
    }


@way(billing=SAME_MONEY + r"|differ|disagree")
def an_older_export_in_which_invoices_were_still_open(company):
    cut = MONTHS[-2].day(20)
    older = where(invoices(company), lambda row: row["Date"] <= cut)
    older = with_column(older, "Status", lambda row: "open" if (cut - row["Date"]).days < 14 else row["Status"])
    return {f"invoices_{cut}.csv": csv_file(older), f"invoices_{MONTHS[-1].last_day}.csv": csv_file(invoices(company))}


@way(billing=CURRENCY)
def second_currency_with_rates(company):
    rows = with_column(invoices_in_two_currencies(company), "Exchange Rate to USD", lambda row: rate(row["Currency"]))
    return {"invoices.csv": csv_file(rows)}


@way(billing=CURRENCY)
def second_currency_with_converted_amounts(company):
    rows = invoices_in_two_currencies(company)
    rows = with_column(rows, "Converted Amount", lambda row: row["Amount"] * rate(row["Currency"]))
    return {"invoices.csv": csv_file(with_column(rows, "Converted Currency", lambda row: "USD"))}


@way(billing=CURRENCY)
def second_currency_without_rates(company):
    return {"invoices.csv": csv_file(invoices_in_two_currencies(company))}
