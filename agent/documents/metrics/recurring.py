"""The views of what customers pay: `recurring_revenue` and `sales`."""

from collections.abc import Sequence
from datetime import date

from agent.documents.metrics.feeds import Feed, customer_sql, label_cells, rows_of
from agent.documents.readings.model import BLANK, Kind, Role
from agent.documents.readings.propose import Understood
from agent.documents.tables.sql import Database, literal

MOST_MONTHS = 240  # of history, and that one invoice may pay for


def stage_customers(database: Database, tables: Sequence[Understood], labels: Sequence[str]) -> None:
    """What each table that names a customer says of them, for a split by a label that their bills lack."""
    about = [one for one in tables if one.reading.column(Role.CUSTOMER) and one.reading.kind is not Kind.LIST]
    columns = [f"label_{number}" for number in range(len(labels))]
    selects = [
        ", ".join(["NULL::TEXT AS customer", *(f"NULL::TEXT AS {column}" for column in columns)]) + " WHERE false"
    ]
    for one in sorted(about, key=lambda one: one.reading.kind is Kind.CUSTOMERS):
        rows = rows_of(one)
        selects.append(f"{', '.join([customer_sql(rows), *label_cells(one, labels)])} FROM {rows.source}")
    numbered = f"SELECT *, row_number() OVER () AS position FROM (SELECT {' UNION ALL SELECT '.join(selects)})"
    latest = "".join(f", arg_max({column}, position) AS {column}" for column in columns)
    database.execute(f"CREATE TEMP TABLE _customers AS SELECT customer{latest} FROM ({numbered}) GROUP BY 1")


def stage_recurring(database: Database, feeds: Sequence[Feed], labels: int, last_day: date) -> None:
    """A row for each customer and month, from their first month with MRR to the last that the data covers."""
    last = f"DATE '{last_day.replace(day=1)}'"
    own = "".join(f", label_{number}" for number in range(labels))
    covered = [_covered(feed, last, own) for feed in feeds] or [_nothing_covered(labels)]
    latest = "".join(
        f", arg_max(label_{n}, row(mrr, label_{n})) FILTER (label_{n} IS NOT NULL) AS label_{n}" for n in range(labels)
    )
    carried = "".join(f", last(label_{n} IGNORE NULLS) OVER past AS label_{n}" for n in range(labels))
    billed = [feed.first_day for feed in feeds if feed.kind is not Kind.SUBSCRIPTIONS]
    # Bills show nothing of the time before them, while a list of subscriptions holds each one's start.
    known_from = f"DATE '{min(billed).replace(day=1)}'" if billed else "DATE '0001-01-01'"

    def earlier(months: int) -> str:
        known = f"customer IS NOT NULL AND month - INTERVAL {months} MONTH >= {known_from}"
        return f"CASE WHEN {known} THEN lag(coalesce(mrr, 0), {months}, 0) OVER past END"

    database.execute(f"""
        CREATE TEMP TABLE _recurring AS
        WITH paid AS (
            SELECT customer, currency, month, round(sum(mrr), 6) AS mrr{latest}
            FROM ({" UNION ALL ".join(covered)})
            WHERE month BETWEEN {last} - INTERVAL {MOST_MONTHS} MONTH AND {last}
            GROUP BY customer, currency, month HAVING round(sum(mrr), 6) > 0
        ), months AS (
            SELECT *, unnest(generate_series(first_paid, {last}, INTERVAL 1 MONTH))::DATE AS month
            FROM (SELECT customer, currency, min(month) AS first_paid FROM paid GROUP BY ALL)
        ), filled AS (
            SELECT months.*, paid.* EXCLUDE (customer, currency, month)
            FROM months LEFT JOIN paid ON months.customer IS NOT DISTINCT FROM paid.customer
                AND months.currency = paid.currency AND months.month = paid.month
        )
        SELECT customer, currency, month, first_paid, {earlier(1)} AS previous_mrr, {earlier(12)} AS year_ago_mrr,
            coalesce(mrr, 0) AS mrr{carried}
        FROM filled WINDOW past AS (PARTITION BY customer, currency ORDER BY month)
    """)


def _covered(feed: Feed, last: str, labels: str) -> str:
    start = "date_trunc('month', day)"
    if feed.kind is Kind.SUBSCRIPTIONS:
        customer = "customer" if feed.has(Role.CUSTOMER) else f"'{feed.name} ' || position"
        monthly, first = "amount / months", f"greatest({start}, {last} - INTERVAL {MOST_MONTHS} MONTH)"
        until = f"least(coalesce(date_trunc('month', ends) - INTERVAL 1 MONTH, {last}), {last})"
    else:  # bills for a week or a day add up to their month's value as they are
        customer, monthly, first = "customer", "amount / greatest(months, 1)", start
        until = f"{start} + to_months(least(greatest(round(months), 1), {MOST_MONTHS})::INT - 1)"
    months = f"unnest(generate_series(({first})::TIMESTAMP, ({until})::TIMESTAMP, INTERVAL 1 MONTH))::DATE"
    return (
        f"SELECT {customer} AS customer, currency, {months} AS month, {monthly} AS mrr{labels} "
        f"FROM {feed.name} WHERE counts AND months > 0 AND day IS NOT NULL AND amount IS NOT NULL"
    )


def _nothing_covered(labels: int) -> str:
    own = "".join(f", '' AS label_{number}" for number in range(labels))
    return f"SELECT '' AS customer, '' AS currency, current_date AS month, 0.0::DOUBLE AS mrr{own} WHERE false"


def stage_sales(database: Database, feeds: Sequence[Feed], labels: int) -> None:
    own = "".join(f", label_{number}" for number in range(labels))
    selects = [
        f"SELECT customer, currency, date_trunc('month', day)::DATE AS month, amount{own} FROM {feed.name} WHERE counts"
        for feed in feeds
    ]
    nothing = f"SELECT customer, currency, month, mrr AS amount{own} FROM ({_nothing_covered(labels)})"
    database.execute(f"CREATE TEMP VIEW _sales AS {' UNION ALL '.join(selects) or nothing}")


def bind(database: Database, view: str, staged: str, by: dict[str, int], *, by_currency: bool) -> None:
    """Makes the view for one split. `segment` holds a row's labels, and is empty for the company as a whole."""
    cells = {label: f"coalesce(own.label_{n}, _customers.label_{n}, {literal(BLANK)})" for label, n in by.items()}
    database.execute(
        f"CREATE OR REPLACE TEMP VIEW {view} AS SELECT {segment_sql(cells, by_currency)} AS segment, own.* "
        f"FROM {staged} AS own{' LEFT JOIN _customers USING (customer)' if by else ''}"
    )


def segment_sql(cells: dict[str, str], by_currency: bool) -> str:
    cells = cells | ({"currency": "currency"} if by_currency else {})
    return (
        f"json_object({', '.join(f'{literal(name)}, {cell}' for name, cell in cells.items())})::TEXT" if cells else "''"
    )
