"""Ways to save the company's cash."""

from datetime import date
from decimal import Decimal

from .billing_ways import SAME_MONEY
from .files import (
    AMERICAN,
    BRITISH,
    by_month,
    csv_file,
    newest_first,
    reworded,
    titled,
    where,
    with_column,
    with_subtotals,
    without,
    workbook,
)
from .simulation import BOOKED
from .tables import bank, debit_and_credit, two_accounts, unsigned
from .way import way

DIRECTION = r"\bsigns?\b|direction|debit|credit|money (in|out)|in or out"
BALANCE = r"balance"
ACCOUNTS = r"(same|one|two|own|separate|different) (bank )?accounts?|transfer"
FINANCING = r"financing|invest|\bloan"


def between_balances(rows, opening="Opening balance", closing="Closing balance"):
    """Put the balances in the amount column of a first and a last row, as a statement with no running balance does."""
    (_, _, first_amount, first_balance), (last_day, _, _, last_balance) = rows[1], rows[-1]
    header, *movements = without(rows, "Balance")
    first = [rows[1][0].replace(day=1), opening, first_balance - first_amount]
    return [header, first, *movements, [last_day, closing, last_balance]]


@way(bank=DIRECTION)
def debit_and_credit_columns(company):
    return {"bank.csv": csv_file(debit_and_credit(bank(company)))}


@way(bank=DIRECTION + r"|Paid (in|out)")
def paid_in_and_paid_out_newest_first(company):
    names = {"Debit": "Paid out", "Credit": "Paid in", "Description": "Details"}
    return {"statement.csv": csv_file(newest_first(reworded(debit_and_credit(bank(company)), names)), BRITISH)}


@way(bank=DIRECTION)
def debits_are_money_in_as_in_a_ledger(company):
    rows = reworded(debit_and_credit(bank(company)), {"Debit": "Credit", "Credit": "Debit"})
    return {"cash ledger.csv": csv_file(rows)}


@way(bank=DIRECTION)
def unsigned_with_a_direction_column(company):
    rows = with_column(bank(company), "Type", lambda row: "DR" if row["Amount"] < 0 else "CR")
    return {"bank.csv": csv_file(unsigned(rows))}


@way(bank=DIRECTION)
def unsigned_with_only_a_balance(company):
    return {"bank.csv": csv_file(unsigned(bank(company)))}


@way(bank=r"order|newest|" + BALANCE)
def bank_newest_first_with_brackets(company):
    return {"bank.csv": csv_file(newest_first(bank(company)), AMERICAN)}


@way(bank=BALANCE)
def opening_and_closing_balance_rows(company):
    header, *rows = bank(company)
    opening = [BOOKED[0].day(1), "Balance brought forward", None, company.opening_cash]
    closing = [BOOKED[-1].last_day, "Balance carried forward", None, rows[-1][-1]]
    return {"bank.csv": csv_file(titled([header, opening, *rows, closing], "Harbour Bank", "Account 00482209"))}


@way(bank=BALANCE)
def balances_only_in_the_first_and_last_rows(company):
    return {"bank.csv": csv_file(between_balances(bank(company)))}


@way(bank=BALANCE)
def a_balance_only_at_the_end_of_each_day(company):
    rows = bank(company)
    closing = {day: balance for day, _, _, balance in rows[1:]}
    shown = with_column(rows, "Balance", lambda row: row["Balance"] if row["Balance"] == closing[row["Date"]] else None)
    return {"bank.csv": csv_file(shown)}


@way(bank=r"total")
def bank_with_monthly_subtotals(company):
    return {"cash.xlsx": workbook({"2026": with_subtotals(bank(company), "Net for {}", "Net for the year")})}


@way(bank=r"status|Failed")
def bank_with_failed_payments(company):
    rows = with_column(bank(company), "Status", lambda row: "Sent")
    for back in (4, 20):
        rows.insert(-back, [rows[-back][0], "CONTRACTOR WIRE", Decimal("-8400.00"), None, "Failed"])
    return {"bank.csv": csv_file(rows)}


@way(bank=ACCOUNTS + "|" + SAME_MONEY)
def bank_one_file_a_month(company):
    return {f"bank {month}.csv": csv_file(rows) for month, rows in by_month(bank(company)).items()}


@way(bank=ACCOUNTS + "|" + SAME_MONEY)
def bank_exports_that_overlap(company):
    rows = bank(company)
    return {
        "transactions.csv": csv_file(where(rows, lambda row: row["Date"] <= date(2026, 8, 25))),
        "transactions (2).csv": csv_file(where(rows, lambda row: row["Date"] >= date(2026, 7, 1))),
    }


@way(bank=ACCOUNTS)
def two_accounts_in_two_files(company):
    current, savings = two_accounts(company)
    return {"checking.csv": csv_file(current), "savings.csv": csv_file(savings)}


@way(bank=ACCOUNTS)
def two_accounts_in_one_file(company):
    current, savings = two_accounts(company)
    header, *current = with_column(current, "Account", lambda row: "Checking 2209")
    _, *savings = with_column(savings, "Account", lambda row: "Savings 7731")
    return {"bank.csv": csv_file([header, *sorted(current + savings, key=lambda row: row[0])])}


@way(bank=FINANCING)
def financing_named_only_in_a_category(company):
    financing = {movement.text for movement in company.movements if movement.financing}
    rows = with_column(bank(company), "Category", lambda r: "Financing" if r["Description"] in financing else "Trading")
    return {"bank.csv": csv_file(reworded(rows, dict.fromkeys(financing, "INCOMING WIRE")))}


@way(bank=FINANCING + r"|HALDEN")
def financing_under_the_name_of_its_sender(company):
    return {"bank.csv": csv_file(reworded(bank(company), {"WIRE IN SAFE INVESTMENT": "WIRE IN J HALDEN REF 88120"}))}
