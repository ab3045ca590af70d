"""A seeded subscription company: its customers month by month, its invoices, its bank account and its books."""

import random
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

SEAT_PRICES = {"Solo": Decimal("39.50"), "Team": Decimal("64.00"), "Business": Decimal("112.50")}
CHANNELS = ["Search", "Partner", "Events", "Word of mouth"]
INCOME = ["Subscriptions", "Services"]
COST_OF_SALES = ["Hosting", "Support"]
EXPENSES = ["Payroll", "Marketing", "Software", "Rent"]


class Month(NamedTuple):
    year: int
    number: int

    def plus(self, months: int) -> "Month":
        year, index = divmod(self.year * 12 + self.number - 1 + months, 12)
        return Month(year, index + 1)

    def day(self, number: int) -> date:
        return date(self.year, self.number, number)

    @property
    def last_day(self) -> date:
        return self.plus(1).day(1) - timedelta(days=1)

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"


def month_of(day: date) -> Month:
    return Month(day.year, day.month)


MONTHS = [Month(2025, 2).plus(n) for n in range(20)]
PLANNED = [Month(2026, n) for n in range(1, 13)]
BOOKED = [month for month in PLANNED if month in MONTHS]
FINANCING = {Month(2026, 5): ("TERM LOAN DRAWDOWN", 150_000), Month(2026, 8): ("WIRE IN SAFE INVESTMENT", 600_000)}


@dataclass
class Customer:
    id: str
    plan: str
    channel: str
    joined: date
    term: int  # the months that one invoice covers
    seats: int
    abroad: bool
    mrr: dict[Month, Decimal] = field(default_factory=dict)


@dataclass
class Subscription:
    """A stretch at one price. A change of seats ends one subscription and starts the next."""

    customer: Customer
    seats: int
    start: date
    end: date | None = None

    @property
    def monthly(self) -> Decimal:
        return SEAT_PRICES[self.customer.plan] * self.seats


@dataclass
class Invoice:
    customer: Customer
    issued: date
    seats: int
    status: str

    @property
    def amount(self) -> Decimal:
        return SEAT_PRICES[self.customer.plan] * self.seats * self.customer.term


@dataclass
class Movement:
    day: date
    text: str
    amount: Decimal
    financing: bool = False


@dataclass
class Company:
    opening_cash: Decimal
    customers: list[Customer] = field(default_factory=list)
    subscriptions: list[Subscription] = field(default_factory=list)
    invoices: list[Invoice] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    books: dict[str, dict[Month, dict[str, int]]] = field(default_factory=dict)  # by scenario, month and line

    def mrr(self, month: Month) -> dict[str, Decimal]:
        return {customer.id: customer.mrr[month] for customer in self.customers if month in customer.mrr}


def simulate(seed: int = 0) -> Company:
    rng = random.Random(seed)
    company = Company(opening_cash=Decimal(rng.randrange(140_000_000, 190_000_000)) / 100)
    for age, month in enumerate(MONTHS):
        for _ in range(rng.randint(5, 9) + age // 4):
            customer = _new_customer(rng, len(company.customers), month)
            company.customers.append(customer)
            _live(rng, company, customer)
    company.invoices.sort(key=lambda invoice: invoice.issued)
    company.subscriptions.sort(key=lambda subscription: subscription.start)
    company.books = {
        "actual": {month: _books(rng, month, float(sum(company.mrr(month).values()))) for month in BOOKED},
        "plan": {month: _books(rng, month, 34_000 + 4_100 * month.number) for month in PLANNED},
    }
    for month in BOOKED:
        company.movements += _movements(rng, company, month)
    return company


def _new_customer(rng: random.Random, number: int, month: Month) -> Customer:
    return Customer(
        id=f"C{1001 + number}",
        plan=rng.choices(list(SEAT_PRICES), [5, 3, 2])[0],
        channel=rng.choice(CHANNELS),
        joined=month.day(rng.randint(1, 28)),
        term=rng.choices([1, 3, 12], [7, 2, 2])[0],
        seats=rng.randint(2, 12),
        abroad=rng.random() < 0.2,
    )


def _live(rng: random.Random, company: Company, customer: Customer) -> None:
    """Play out one customer. Seats change and customers leave only at a renewal."""
    month, seats = month_of(customer.joined), customer.seats
    current: Subscription | None = None
    while month <= MONTHS[-1]:
        today = month.day(customer.joined.day)
        if current and rng.random() < 0.05 + 0.01 * customer.term:
            current.end, current = today, None
            if rng.random() < 0.4:
                company.invoices.append(Invoice(customer, today, seats, "uncollectible"))
            if rng.random() < 0.6:
                return
            month = month.plus(rng.randint(1, 4))
            continue
        if current and rng.random() < 0.14:
            seats = max(1, seats + rng.choice([-2, -1, 1, 2, 3]))
        if current and seats != current.seats:
            current.end, current = today, None
        if current is None:
            current = Subscription(customer, seats, today)
            company.subscriptions.append(current)
        if rng.random() < 0.04:
            company.invoices.append(Invoice(customer, today, seats + 1, "void"))
        company.invoices.append(Invoice(customer, today, seats, "paid"))
        for covered in range(customer.term):
            customer.mrr[month.plus(covered)] = current.monthly
        month = month.plus(customer.term)


def _books(rng: random.Random, month: Month, subscriptions: float) -> dict[str, int]:
    """Lines are whole tens, so that a sheet in thousands with two decimals loses nothing."""
    typical = {
        "Services": 3_800,
        "Hosting": subscriptions * 0.13,
        "Support": 4_300,
        "Payroll": 98_000 + 2_300 * month.number,
        "Marketing": 15_000 + 900 * month.number,
        "Software": 5_600,
        "Rent": 7_100,
    }
    lines = {"Subscriptions": subscriptions} | {line: size * rng.uniform(0.92, 1.08) for line, size in typical.items()}
    return {line: round(amount / 10) * 10 for line, amount in lines.items()}


def _movements(rng: random.Random, company: Company, month: Month) -> list[Movement]:
    books = company.books["actual"][month]
    paid = [invoice for invoice in company.invoices if invoice.status == "paid" and month_of(invoice.issued) == month]
    movements = []
    for day in (7, 14, 21, 28):
        takings = sum(invoice.amount for invoice in paid if day - 7 < invoice.issued.day <= day)
        movements.append(Movement(month.day(day), "CARD PROCESSOR PAYOUT", round(takings * Decimal("0.971"), 2)))
    bills = [
        (2, "OFFICE RENT", books["Rent"]),
        (5, "CLOUD HOSTING", books["Hosting"]),
        (9, "SOFTWARE LICENCES", books["Software"]),
        (14, "ADVERTISING", books["Marketing"]),
        (18, "SUPPORT CONTRACTOR", books["Support"]),
        (month.last_day.day, "PAYROLL", books["Payroll"]),
    ]
    for day, text, amount in bills:
        movements.append(Movement(month.day(day), text, -amount - Decimal(rng.randrange(9_000)) / 100))
    # Two equal charges on one day are both real, and must survive any removal of duplicates.
    movements += [Movement(month.day(23), "WIRE FEE", Decimal("-25.00")) for _ in range(2)]
    movements.append(Movement(month.day(19), "CUSTOMER PAYMENT SERVICES", Decimal(books["Services"])))
    if month in FINANCING:
        text, amount = FINANCING[month]
        movements.append(Movement(month.day(16), text, Decimal(amount), financing=True))
    return sorted(movements, key=lambda movement: movement.day)
