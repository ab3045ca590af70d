"""A made-up company, as its billing, CRM, bank and books would export it. A later day adds to the same history."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from agent.words import MONTH_NAMES

FIRST_MONTH = date(2025, 7, 1)
FIRST_OF_THE_BOOKS = 6  # the bank statement and the P&L begin so many months later
LONGEST = 30  # months that the company is simulated for
PRICES = {"Starter": 190, "Team": 490, "Business": 1190}
CHANNELS = {"Web search": 3, "Word of mouth": 3, "Trade shows": 4}
MONTHLY_CHURN = 0.012
# What the update should find: from this month on, this group leaves much faster.
TROUBLE, TROUBLE_FROM, TROUBLE_CHURN = ("Starter", "Trade shows"), 13, 0.4
OPENING_CASH, LOAN, LOAN_MONTH = 1_150_000, 150_000, 10
NOTES = {
    9: (
        "online booking is live, and 41 clinics have turned it on",
        "hired a second support engineer",
        "the calendar sync slipped to next month",
        "asks: introductions to dental groups; advice on hiring a first sales lead",
    ),
    10: (
        "released text reminders and the calendar sync",
        "online booking is now on at 58 clinics",
        "lost our designer to a larger company",
        "asks: introductions to product designers",
    ),
}

Row = dict[str, object]


@dataclass(frozen=True)
class Invoice:
    month: int  # from 0
    day: int
    customer: str
    plan: str
    months: int
    amount: int
    is_paid: bool


def _day(month: int, day: int = 1) -> date:
    year, index = divmod(FIRST_MONTH.year * 12 + FIRST_MONTH.month - 1 + month, 12)
    return date(year, index + 1, day)


def _customers() -> Iterator[tuple[Row, list[Invoice]]]:
    starts = [month for month in range(LONGEST) for _ in range(24 if month == 0 else 6 + month // 5)]
    for number, start in enumerate(starts, start=1):
        chance = random.Random(number)
        channel = chance.choices(list(CHANNELS), list(CHANNELS.values()))[0]
        plan = chance.choices(list(PRICES), [5, 4, 1])[0]
        name, day = f"C{number:03}", chance.randint(1, 28)
        row: Row = {"Customer ID": name, "Plan": plan, "Channel": channel, "Signed up": _day(start, day)}
        yield row, list(_invoices(chance, name, plan, channel, start, day))


def _invoices(chance: random.Random, name: str, plan: str, channel: str, month: int, day: int) -> Iterator[Invoice]:
    months, clinics = 12 if plan != "Starter" and chance.random() < 0.35 else 1, 1
    while month < LONGEST:
        amount = PRICES[plan] * clinics * (10 if months == 12 else 1)
        if chance.random() < 0.02:  # raised in error, and raised again
            yield Invoice(month, day, name, plan, months, amount, is_paid=False)
        yield Invoice(month, day, name, plan, months, amount, is_paid=True)
        month += months
        is_in_trouble = (plan, channel) == TROUBLE and month >= TROUBLE_FROM
        if chance.random() < (TROUBLE_CHURN if is_in_trouble else MONTHLY_CHURN):
            return
        clinics = max(clinics + chance.choices([0, 1, -1], [95, 3, 2])[0], 1)


def _costs(month: int, revenue: float) -> dict[str, int]:
    chance = random.Random(-month)
    return {
        "Hosting": round(revenue * chance.uniform(0.17, 0.19)),
        "Payroll": 58_000 + 1_900 * month + chance.randint(0, 900),
        "Marketing": 6_000 + 650 * month + chance.randint(0, 1_500),
        "Rent": 4_200,
    }


def _planned(month: int) -> tuple[int, dict[str, int]]:
    revenue = 12_000 + 3_100 * month
    costs = {"Payroll": 59_000 + 1_900 * month, "Marketing": 7_000 + 400 * month, "Rent": 4_200}
    return revenue, {"Hosting": revenue * 18 // 100} | costs


def _statement(months: dict[int, tuple[int, dict[str, int]]]) -> list[Row]:
    lines: dict[str, Row] = {}
    for month, (revenue, costs) in months.items():
        profit, expenses = revenue - costs["Hosting"], {name: costs[name] for name in costs if name != "Hosting"}
        values = {"Revenue": revenue, "Hosting": costs["Hosting"], "Gross profit": profit, **expenses}
        values["Net income"] = profit - sum(expenses.values())
        for line, value in values.items():
            lines.setdefault(line, {"Line": line})[f"{MONTH_NAMES[_day(month).month - 1][:3]} {_day(month).year}"] = (
                value
            )
    return list(lines.values())


def _bank(collected: Counter[int], books: dict[int, tuple[int, dict[str, int]]]) -> Iterator[Row]:
    balance = OPENING_CASH
    for month, (_, costs) in books.items():
        movements = [(2, "Office rent", -costs["Rent"]), (6, "Cloud hosting", -costs["Hosting"])]
        movements += [(12, "Bank loan", LOAN)] if month == LOAN_MONTH else []
        movements += [(18, "Company card", -costs["Marketing"]), (27, "Payroll", -costs["Payroll"])]
        for day, description, amount in [*movements, (28, "Card payments payout", collected[month])]:
            balance += amount
            yield {
                "Date": _day(month, day),
                "Description": description,
                "Amount": f"{amount:.2f}",
                "Balance": f"{balance:.2f}",
            }


def tables(last_day: date) -> dict[str, list[Row]]:
    """By the name of their files."""
    customers = [(row, own) for row, own in _customers() if _day(own[0].month, own[0].day) <= last_day]
    issued = (invoice for _, own in customers for invoice in own if _day(invoice.month, invoice.day) <= last_day)
    invoices = sorted(issued, key=lambda invoice: (invoice.month, invoice.day, invoice.customer))
    earned: Counter[int] = Counter()
    collected: Counter[int] = Counter()
    for invoice in (invoice for invoice in invoices if invoice.is_paid):
        collected[invoice.month] += invoice.amount
        earned.update(
            dict.fromkeys(range(invoice.month, invoice.month + invoice.months), invoice.amount // invoice.months)
        )
    closed = [month for month in range(FIRST_OF_THE_BOOKS, LONGEST) if _day(month, 28) <= last_day]
    books = {month: (earned[month], _costs(month, earned[month])) for month in closed}
    return {
        "invoices": [_invoice_row(number, invoice) for number, invoice in enumerate(invoices, start=1001)],
        "crm": [row for row, _ in customers],
        "bank": list(_bank(collected, books)),
        "profit-and-loss": _statement(books),
        "budget": _statement({month: _planned(month) for month in range(FIRST_OF_THE_BOOKS, FIRST_OF_THE_BOOKS + 12)}),
    }


def _invoice_row(number: int, invoice: Invoice) -> Row:
    return {
        "Invoice": number,
        "Date": _day(invoice.month, invoice.day),
        "Customer ID": invoice.customer,
        "Interval": "year" if invoice.months == 12 else "month",
        "Amount": f"{invoice.amount:.2f}",
        "Currency": "USD",
        "Status": "paid" if invoice.is_paid else "void",
    }


def notes(last_day: date) -> str:
    points = NOTES.get(last_day.month, ("a quiet month",))
    title = f"# Notes on {MONTH_NAMES[last_day.month - 1]} {last_day.year}"
    return "\n".join([title, "", *(f"- {point}" for point in points), ""])
