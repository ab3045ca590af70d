"""How long each bill pays for, where no column says so outright."""

from agent.documents.readings.draft import Draft, column_named, value_sql
from agent.documents.readings.model import MONTHS_IN, Kind, Meaning, Reading, Role
from agent.documents.readings.rows import Rows
from agent.documents.tables.sql import quoted
from agent.words import counted

REGULAR = 0.6  # of a customer's further bills come a month, a quarter or a year after the one before
STEADY = 0.85
FEWEST_GAPS = 6
FEWEST_OF_A_VALUE = 3
MOST_LABELS = 8
ENOUGH_ROWS = 30_000
OUTSIZE = 6  # times the median bill: it may pay for more than a month


def read_cadence(draft: Draft) -> None:
    rows = Rows(draft.table, draft.reading, draft.source)
    if draft.reading.kind is not Kind.PAYMENTS or draft.reading.interval or draft.column(Role.INTERVAL):
        return
    if rows.months() and rows.day(Role.COVERS_TO):
        _note_part_months(draft, rows)
    elif not rows.months() and rows.has_amount and rows.day() and rows.cell(Role.CUSTOMER):
        _ask_if_monthly(draft, rows)


def _some_customers(draft: Draft, customer: str) -> str:
    """SQL for all the rows of as many customers as show a rhythm well enough."""
    return f"hash({customer}) % {every} = 0" if (every := draft.table.rows // ENOUGH_ROWS) > 1 else "true"


def _rhythms(draft: Draft, name: str) -> list[tuple[str, int, int, int]]:
    """For each value: the usual months until the customer's next bill, how often that is so, and out of how many."""
    rows = Rows(draft.table, draft.reading, draft.source)
    customer, day = rows.cell(Role.CUSTOMER), rows.day()
    if not (customer and day) or draft.reading.kind is Kind.SUBSCRIPTIONS:
        return []
    month = f"year({day}) * 12 + month({day})"
    billed = f"SELECT DISTINCT {customer} AS customer, {value_sql(quoted(name))} AS value, {month} AS month"
    return draft.query(f"""
        WITH steps AS (
            SELECT value, lead(month) OVER (PARTITION BY customer ORDER BY month) - month AS gap
            FROM ({billed} FROM {draft.source} WHERE {_some_customers(draft, customer)})
        ), counted AS (SELECT value, gap, count(*) AS n FROM steps WHERE gap > 0 GROUP BY ALL)
        SELECT value, arg_max(gap, n), max(n), sum(n) FROM counted GROUP BY value
    """)


def intervals_by_rhythm(draft: Draft, name: str) -> dict[str, Meaning]:
    """The months between a customer's bills say what a value means, in any language."""
    by_months = {months: meaning for meaning, months in MONTHS_IN.items()}
    return {
        value: by_months[gap]
        for value, gap, usual, gaps in _rhythms(draft, name)
        if gap in by_months and usual >= STEADY * gaps and gaps >= FEWEST_OF_A_VALUE
    }


def find_interval_by_rhythm(draft: Draft) -> None:
    """A label whose values have different rhythms, each a steady one."""
    rows = Rows(draft.table, draft.reading, draft.source)
    if (
        draft.reading.kind is not Kind.PAYMENTS
        or draft.reading.interval
        or draft.column(Role.INTERVAL)
        or rows.months()
    ):
        return
    labels = [column_named(draft.table, name) for name in draft.reading.all_with(Role.LABEL)[:MOST_LABELS]]
    for column in sorted(labels, key=lambda column: column.distinct):
        found = intervals_by_rhythm(draft, column.name)
        if len(set(found.values())) > 1 and len(found) >= column.distinct - 1:
            draft.overrule(columns={column.name: Role.INTERVAL})
            return


def _note_part_months(draft: Draft, rows: Rows) -> None:
    days = f"({rows.day(Role.COVERS_TO)} - {rows.day(Role.COVERS_FROM) or rows.day()})"
    odd = f"{rows.counts} AND {rows.months()} > 0 AND abs({days} - {rows.months()} * 30.44) > 4"
    ((count,),) = draft.query(f"SELECT count(*) FROM {rows.source} WHERE {odd}")
    if count:
        text = f"In {counted(count, 'row')} the time paid for is no whole number of months, as with a proration."
        draft.doubt(text, assumed="each is spread over the nearest whole number, which makes MRR inexact")


def _ask_if_monthly(draft: Draft, rows: Rows) -> None:
    """Bills that come like clockwork recur. They are likely all monthly only if none looks like a longer plan."""
    month = f"year({rows.day()}) * 12 + month({rows.day()})"
    billed = (
        f"SELECT {rows.cell(Role.CUSTOMER)} AS customer, {month} AS month, sum({rows.signed_amount()}) AS paid "
        f"FROM {rows.source} WHERE {rows.counts} AND {rows.signed_amount()} > 0 "
        f"AND {_some_customers(draft, str(rows.cell(Role.CUSTOMER)))} GROUP BY 1, 2"
    )
    ((gaps, monthly, longer, is_outsize),) = draft.query(f"""
        WITH steps AS (
            SELECT paid, month - lag(month) OVER own AS gap, paid = lag(paid) OVER own AS is_alike,
                count(*) OVER (PARTITION BY customer) AS bills, median(paid) OVER () AS usual
            FROM ({billed}) WINDOW own AS (PARTITION BY customer ORDER BY month)
        )
        SELECT count(gap), count_if(gap = 1 AND is_alike), count_if(gap IN (3, 6, 12) AND is_alike),
            bool_or(bills = 1 AND paid > {OUTSIZE} * usual)
        FROM steps
    """)
    if gaps < FEWEST_GAPS or monthly + longer < REGULAR * gaps:
        return
    is_likely = longer <= gaps / 200 and not is_outsize
    others = "" if is_likely else " Some look like longer plans, which need a column with the interval."
    draft.doubt(
        f"Customers are billed regularly, and no column gives the billing interval, which MRR needs.{others} "
        "Does every row pay for one month, or does none recur?",
        {"month": Reading(interval=Meaning.MONTH), "once": Reading(interval=Meaning.ONCE)},
        "month" if is_likely else None,
    )
