"""Ways that change every file at once: other languages, one workbook, and several habits together."""

from .bank_ways import ACCOUNTS, BALANCE, DIRECTION, FINANCING, between_balances
from .billing_ways import CENTS, INTERVAL, SAME_MONEY, in_cents
from .files import (
    AMERICAN,
    BRITISH,
    by_month,
    csv_file,
    json_file,
    newest_first,
    records,
    reworded,
    titled,
    transposed,
    with_column,
    with_subtotals,
    workbook,
)
from .languages import FRENCH, FRENCH_STYLE, GERMAN, GERMAN_STYLE, SPANISH, SPANISH_STYLE
from .statement_ways import LINES, SCALE, SCENARIO, with_year_total
from .tables import bank, crm, debit_and_credit, invoices, payments, subscriptions, two_accounts, unsigned
from .way import both_scenarios, way

UNKNOWN_COLUMNS = r"which column|what kind of table"
FOREIGN = {
    "billing": f"{UNKNOWN_COLUMNS}|{INTERVAL}|status|statut|estado",
    "crm": UNKNOWN_COLUMNS,
    "bank": f"{UNKNOWN_COLUMNS}|{DIRECTION}|{FINANCING}|{BALANCE}",
    "statement": f"{UNKNOWN_COLUMNS}|{LINES}|{SCENARIO}|{SCALE}",
}
ALL_UNKNOWN = dict.fromkeys(FOREIGN, UNKNOWN_COLUMNS)


def translated(tables, words, style):
    return {f"{name}.csv": csv_file(reworded(rows, words), style) for name, rows in tables.items()}


def translated_sheets(sheets, words):
    return {words[name]: reworded(rows, words) for name, rows in sheets.items()}


@way()
def plain(company):
    return {}


@way(**ALL_UNKNOWN)
def everything_in_one_workbook(company):
    sheets = {"Invoices": invoices(company), "Customers": crm(company), "Bank": bank(company)}
    return {"finance.xlsx": workbook(sheets | both_scenarios(company))}


@way(**ALL_UNKNOWN)
def everything_as_json(company):
    tables = {"invoices": invoices(company), "customers": crm(company), "bank": bank(company)}
    for name, rows in both_scenarios(company, headings=False).items():
        tables[f"pnl_{name.lower()}"] = [[str(cell) for cell in rows[0]], *rows[1:]]
    return {f"{name}.json": json_file(records(rows)) for name, rows in tables.items()}


@way(**ALL_UNKNOWN | {"statement": SCENARIO})
def file_names_that_say_nothing(company):
    actual, plan = both_scenarios(company).values()
    tables = [bank(company), titled(plan, "Budget"), invoices(company), crm(company), titled(actual, "Profit and Loss")]
    return {f"export ({number}).csv": csv_file(rows) for number, rows in enumerate(tables, 1)}


@way(currency="EUR", measures={"rent": "miete"}, **FOREIGN)
def german(company):
    actual, plan = both_scenarios(company).values()
    tables = {"Rechnungen": invoices(company, "EUR"), "Kunden": crm(company), "Umsätze": bank(company)}
    return translated(tables | {"GuV Ist": actual, "GuV Plan": plan}, GERMAN, GERMAN_STYLE)


@way(currency="EUR", measures={"rent": "miete"}, **FOREIGN)
def german_with_subtotals_thousands_and_direction_letters(company):
    account = unsigned(with_column(bank(company), "Soll/Haben", lambda row: "S" if row["Amount"] < 0 else "H"))
    tables = {
        "Rechnungen": with_subtotals(invoices(company, "EUR"), "Zwischensumme", "Gesamt"),
        "Kunden": crm(company),
        "Konto": titled(newest_first(account), "Umsatzanzeige", "Geschäftskonto 00482209"),
    }
    sheets = translated_sheets(both_scenarios(company, scale=1000, cost_sign=-1), GERMAN)
    sheets = {name: titled(rows, "Gewinn- und Verlustrechnung", "in TEUR") for name, rows in sheets.items()}
    return translated(tables, GERMAN, GERMAN_STYLE) | {"GuV.xlsx": workbook(sheets, GERMAN_STYLE)}


@way(currency="EUR", measures={"rent": "loyer"}, **FOREIGN)
def french(company):
    tables = {"factures": invoices(company, "EUR"), "clients": crm(company), "relevé": debit_and_credit(bank(company))}
    sheets = translated_sheets(both_scenarios(company), FRENCH)
    return translated(tables, FRENCH, FRENCH_STYLE) | {"compte de résultat.xlsx": workbook(sheets, FRENCH_STYLE)}


@way(currency="EUR", measures={"rent": "alquiler"}, **FOREIGN)
def spanish_with_subscriptions(company):
    actual, plan = both_scenarios(company).values()
    tables = {"suscripciones": subscriptions(company, "EUR"), "clientes": crm(company)}
    tables |= {"movimientos": newest_first(bank(company)), "PyG real": actual, "PyG presupuesto": plan}
    return translated(tables, SPANISH, SPANISH_STYLE)


@way(billing=f"{CENTS}|{SAME_MONEY}", bank=f"{ACCOUNTS}|{DIRECTION}", statement=f"{SCALE}|negative")
def cents_payments_two_accounts_and_thousands(company):
    current, savings = two_accounts(company)
    sheets = both_scenarios(company, scale=1000, cost_sign=-1)
    return {
        "invoices.csv": csv_file(newest_first(reworded(in_cents(invoices(company)), {"Amount": "Amount (cents)"}))),
        "payments.csv": csv_file(newest_first(payments(company))),
        "checking.csv": csv_file(newest_first(debit_and_credit(current)), AMERICAN),
        "savings.csv": csv_file(savings, AMERICAN),
        "pnl.xlsx": workbook({name: titled(with_year_total(rows), "P&L, $K") for name, rows in sheets.items()}),
    }


@way(currency="GBP", billing=SAME_MONEY, bank=f"{BALANCE}|{ACCOUNTS}", statement=f"{LINES}|{SCENARIO}")
def pounds_with_a_sheet_a_month_and_periods_down_the_side(company):
    statements = {BRITISH.text(month): between_balances(rows) for month, rows in by_month(bank(company)).items()}
    sheets = both_scenarios(company, headings=False, cost_sign=-1)
    sheets = {name: reworded(transposed(with_year_total(rows)), {"Account": "Month"}) for name, rows in sheets.items()}
    return {
        "contracts.csv": csv_file(subscriptions(company, "GBP"), BRITISH),
        "sales invoices.csv": csv_file(newest_first(invoices(company, "GBP")), BRITISH),
        "cashbook.xlsx": workbook(statements),
        "management accounts.xlsx": workbook(sheets, BRITISH),
    }
