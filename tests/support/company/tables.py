"""The company's records as plain tables, from which every way of saving them starts."""

from decimal import Decimal

from .files import Rows, with_column, without
from .simulation import COST_OF_SALES, EXPENSES, INCOME, MONTHS, Company, Movement

INTERVALS = {1: "month", 3: "quarter", 12: "year"}
TERMS = {interval: term for term, interval in INTERVALS.items()}
DOLLARS_TO_THE_POUND = Decimal("1.25")


def invoices(company: Company, currency: str = "USD") -> Rows:
    rows: Rows = [["Invoice", "Date", "Customer", "Plan", "Interval", "Seats", "Amount", "Currency", "Status"]]
    for number, invoice in enumerate(company.invoices, 1):
        customer = invoice.customer
        terms = [customer.plan, INTERVALS[customer.term], invoice.seats]
        rows.append([f"INV-{number:05}", invoice.issued, customer.id, *terms, invoice.amount, currency, invoice.status])
    return rows


def invoices_in_two_currencies(company: Company) -> Rows:
    abroad = {customer.id for customer in company.customers if customer.abroad}
    rows = with_column(invoices(company), "Currency", lambda row: "GBP" if row["Customer"] in abroad else "USD")
    return with_column(rows, "Amount", lambda row: row["Amount"] / rate(row["Currency"]))


def rate(currency: str) -> Decimal:
    return DOLLARS_TO_THE_POUND if currency == "GBP" else Decimal(1)


def subscriptions(company: Company, currency: str = "USD") -> Rows:
    rows: Rows = [
        ["Subscription", "Customer", "Plan", "Interval", "Seats", "Amount", "Currency", "Start", "End", "Status"]
    ]
    for number, held in enumerate(company.subscriptions, 1):
        customer = held.customer
        terms = [customer.plan, INTERVALS[customer.term], held.seats, held.monthly * customer.term, currency]
        status = "canceled" if held.end else "active"
        rows.append([f"SUB-{number:04}", customer.id, *terms, held.start, held.end, status])
    return rows


def payments(company: Company) -> Rows:
    """The charges behind the invoices: the same money again, with no word of how long it covers."""
    outcomes = {"paid": "succeeded", "uncollectible": "failed"}
    rows: Rows = [["Payment", "Date", "Customer", "Amount", "Fee", "Currency", "Status", "Invoice"]]
    for number, invoice in enumerate(company.invoices, 1):
        if invoice.status not in outcomes:
            continue
        fee = round(invoice.amount * Decimal("0.029"), 2) if invoice.status == "paid" else Decimal(0)
        charge = [f"PAY-{len(rows):05}", invoice.issued, invoice.customer.id, invoice.amount, fee, "USD"]
        rows.append([*charge, outcomes[invoice.status], f"INV-{number:05}"])
    return rows


def crm(company: Company) -> Rows:
    rows: Rows = [["Customer", "Plan", "Channel", "Signed up", "Active"]]
    for customer in company.customers:
        active = "Yes" if MONTHS[-1] in customer.mrr else "No"
        rows.append([customer.id, customer.plan, customer.channel, customer.joined, active])
    return rows


def bank(company: Company) -> Rows:
    return _account(company.opening_cash, company.movements)


def two_accounts(company: Company) -> tuple[Rows, Rows]:
    """The same cash in a current account and a reserve, which has no rows at all in some months."""
    reserve = Decimal(700_000)
    current, savings = list(company.movements), []
    for month, amount in [(-9, 50_000), (-6, -120_000), (-4, -90_000), (-2, 450_000)]:
        day = MONTHS[month].day(20)
        out, back = ("TO", "FROM") if amount > 0 else ("FROM", "TO")
        current.append(Movement(day, f"TRANSFER {out} SAVINGS 7731", Decimal(-amount)))
        savings.append(Movement(day, f"TRANSFER {back} CHECKING 2209", Decimal(amount)))
    current.sort(key=lambda movement: movement.day)
    return _account(company.opening_cash - reserve, current), _account(reserve, savings)


def _account(balance: Decimal, movements: list[Movement]) -> Rows:
    rows: Rows = [["Date", "Description", "Amount", "Balance"]]
    for movement in movements:
        balance += movement.amount
        rows.append([movement.day, movement.text, movement.amount, balance])
    return rows


def debit_and_credit(account: Rows) -> Rows:
    rows = with_column(account, "Debit", lambda row: -row["Amount"] if row["Amount"] < 0 else None)
    rows = with_column(rows, "Credit", lambda row: row["Amount"] if row["Amount"] > 0 else None)
    return [[day, text, debit, credit, balance] for day, text, balance, debit, credit in without(rows, "Amount")]


def unsigned(account: Rows) -> Rows:
    return with_column(account, "Amount", lambda row: abs(row["Amount"]))


def statement(company: Company, scenario: str, *, cost_sign: int = 1, scale: int = 1, headings: bool = True) -> Rows:
    """A P&L with months across, and totals under each section."""
    books = company.books[scenario]

    def row(label: str, added: list[str], taken: list[str], sign: int = 1) -> list:
        sums = [sum(lines[name] for name in added) - sum(lines[name] for name in taken) for lines in books.values()]
        return [label, *(Decimal(sign * amount) / scale for amount in sums)]

    def section(name: str, lines: list[str], sign: int) -> Rows:
        heading = [[name, *[None] * len(books)]] if headings else []
        return [*heading, *(row(line, [line], [], sign) for line in lines), row(f"Total {name}", lines, [], sign)]

    return [
        ["Account", *books],
        *section("Income", INCOME, 1),
        *section("Cost of Sales", COST_OF_SALES, cost_sign),
        row("Gross Profit", INCOME, COST_OF_SALES),
        *section("Expenses", EXPENSES, cost_sign),
        row("Net Income", INCOME, COST_OF_SALES + EXPENSES),
    ]
