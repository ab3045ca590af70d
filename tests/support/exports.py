"""Small exports, and the company that they give."""

from contextlib import contextmanager

from agent.documents.metrics.company import company_of
from agent.documents.options import ReadingOptions
from agent.documents.periods import parse_period
from agent.documents.readings.propose import Decided
from tests.support.tables import given, load_tables

OCTOBER = parse_period("2026-10")
HEADER = "Invoice,Date,Customer,Interval,Amount,Currency,Status"


def invoices(*more, header=HEADER, months=range(5, 11), paid="paid", monthly="month"):
    """Ten customers who each pay 100 a month, and further rows."""
    rows = [f"i{m}{n},2026-{m:02}-{19 + n},c{n},{monthly},100.00,USD,{paid}" for m in months for n in range(10)]
    return "\n".join([header, *rows, *more]) + "\n"


def bank(*more, opening=50_000):
    """Each month from July 1,000 comes in and 4,000 goes out. Further rows are (day, description, amount)."""
    monthly = [("10", "PAYOUT", 600), ("20", "PAYOUT", 400), ("29", "PAYROLL", -4000)]
    moves = [(f"2026-{month:02}-{day}", text, amount) for month in range(7, 11) for day, text, amount in monthly]
    lines = ["Date,Description,Amount,Balance"]
    for day, text, amount in sorted([*moves, *more]):
        opening += amount
        lines.append(f"{day},{text},{amount:.2f},{opening:.2f}")
    return "\n".join(lines) + "\n"


def tables_of(folder, files, options=None):
    inputs = [given(folder, name, content) for name, content in files.items()]
    return load_tables(inputs, folder / "cache", options or ReadingOptions())


@contextmanager
def company(folder, files, decided=None, own=None):
    with company_of(tables_of(folder, files), decided or Decided(), own) as opened:
        yield opened


def values(opened, *measures, period=OCTOBER, scenario="actual"):
    """The whole company's, with None for one that is not given."""
    found = {f.measure: f.value for f in opened.facts([period]) if f.scenario == scenario and not f.labels}
    return [found.get(measure) for measure in measures]
