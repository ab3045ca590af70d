"""Plain defaults for what makes a row recur: its interval, the time that it pays for, or a start and an end."""

import re
from itertools import permutations

from agent.documents.readings.amounts import main_amount
from agent.documents.readings.columns import (
    best_named,
    give_or_ask,
    give_role,
    is_figure,
    is_flag,
    is_text,
    values_of,
)
from agent.documents.readings.draft import Draft, Origin, day_sql, is_day, is_number, value_sql
from agent.documents.readings.model import Meaning, Role
from agent.documents.readings.rows import months_in_text
from agent.documents.readings.vocabulary import (
    has_phrase,
    has_word,
    interval_in,
    key,
    rank,
    word_for,
)
from agent.documents.tables import Column
from agent.documents.tables.sql import literal, quoted

TERMS = {0, 1, 2, 3, 4, 6, 12, 18, 24, 36}
MOSTLY = 0.8
SAMPLE_ROWS = 2_000


def find_interval(draft: Draft) -> None:
    def holds_intervals(column: Column) -> bool:
        values = values_of(draft, column) if is_text(column) else []
        known = [interval_in(value) not in (None, Meaning.ONCE) for value in values]
        return sum(known) * 2 >= len(known) > 0

    may_be_bills = draft.column(Role.CUSTOMER) or best_named(draft.table.columns, "amount", is_figure)
    if draft.reading.interval or draft.column(Role.INTERVAL) or not (may_be_bills or draft.column(Role.DATE)):
        return
    holding = [column for column in draft.open_columns() if holds_intervals(column)]
    holding.sort(key=lambda column: column.distinct)
    named = best_named(draft.open_columns(), "interval", lambda column: is_text(column) and column.distinct <= 8)
    named = [column for column in named if not any(word_for(value, "payment") for value in values_of(draft, column))]
    if found := [column for column in named if column in holding] or holding or (named if may_be_bills else []):
        draft.offer(columns={found[0].name: Role.INTERVAL})


def find_term(draft: Draft) -> None:
    """How many intervals a row pays for."""
    if draft.column(Role.INTERVAL):
        give_role(draft, Role.INTERVAL_COUNT, is_number)
        _count_named_like_the_interval(draft)
        _unnamed_parts_of_a_bill(draft)
    elif draft.column(Role.COVERS_TO) or draft.column(Role.COVERS):
        _unnamed_parts_of_a_bill(draft)
    elif draft.reading.interval is None and main_amount(draft):
        for column in filter(_holds_terms_in_months, draft.open_columns()):
            draft.offer(columns={column.name: Role.INTERVAL_COUNT}, interval=Meaning.MONTH)
        if named := interval_in(draft.reading.column(Role.AMOUNT) or ""):  # as in "Monthly retainer"
            draft.offer(interval=named)
        if draft.reading.interval and draft.column(Role.DATE):
            _unnamed_parts_of_a_bill(draft)


def _count_named_like_the_interval(draft: Draft) -> None:
    """As `cycle_frequency` is beside `cycle_interval`."""
    words = set(key(draft.reading.column(Role.INTERVAL) or "").split())
    for column in draft.open_columns():
        is_named_so = words & set(key(column.name).split()) and has_word(column.name, "count words")
        if is_named_so and _holds_terms(column):
            draft.offer(columns={column.name: Role.INTERVAL_COUNT})


def find_covered_time(draft: Draft) -> None:
    """Two dates that are whole calendar months apart, in two columns or in one text. A due date is days after."""
    if any(draft.column(role) for role in (Role.INTERVAL, Role.COVERS_TO, Role.END)) or not draft.column(Role.DATE):
        return
    sample = f"(FROM {draft.source} LIMIT {SAMPLE_ROWS})"
    issued = draft.column(Role.DATE)
    days = [column for column in draft.open_columns() if is_day(column) and not column.as_date][:6]
    for start, end in [*permutations(days, 2), *((issued, day) for day in days if issued and is_day(issued))]:
        first, last = day_sql(start), day_sql(end)
        months = f"round(({last} - {first}) / 30.44)::INT"
        is_a_term = f"{months} IN {tuple(sorted(TERMS - {0}))}"
        is_whole = f"{is_a_term} AND ({first} + to_months({months}))::DATE - {last} IN (0, 1)"
        ((share, lengths),) = draft.query(f"SELECT avg(({is_whole})::INT), count(DISTINCT {months}) FROM {sample}")
        if (share or 0) >= MOSTLY and end.nulls * 4 < draft.table.rows and (lengths > 1 or start != issued):
            draft.offer(
                columns={end.name: Role.COVERS_TO} | ({} if start == issued else {start.name: Role.COVERS_FROM})
            )
            return
    for column in draft.open_columns():
        if is_text(column) and any(len(re.findall(r"\d{4}", str(value))) > 1 for value in column.common):
            ((share,),) = draft.query(f"SELECT count({months_in_text(quoted(column.name))}) / count(*) FROM {sample}")
            if share > 0.5:
                draft.offer(columns={column.name: Role.COVERS})
                return


def _holds_terms(column: Column) -> bool:
    return is_number(column) and 0 < column.distinct <= len(TERMS) and {*column.common} <= TERMS


def _holds_terms_in_months(column: Column) -> bool:
    """A tenure or an age in months has every value, while a term has a few."""
    is_named_so = has_phrase(column.name, "phrases", "months") or rank(column.name, "interval") is not None
    return is_named_so and _holds_terms(column)


def _unnamed_parts_of_a_bill(draft: Draft) -> None:
    """A table with a billing interval has an amount and a customer, whatever it calls them."""
    if not (draft.column(Role.AMOUNT) or draft.column(Role.PRICE)):
        figures = [c for c in draft.open_columns() if is_figure(c) and c.distinct > 1 and not is_flag(c)]
        figures = [column for column in figures if column.kind == "number"] or [
            column for column in figures if column.distinct < draft.table.rows and column.maximum > 24
        ]
        give_or_ask(draft, Role.AMOUNT, figures, "Which column holds the amount", None)
    if draft.column(Role.CUSTOMER) is None:
        many = [c for c in draft.open_columns() if is_text(c) and c.distinct > 12 and not c.nulls]
        repeating = [column for column in many if column.distinct < draft.table.rows * 0.9]
        most = max(repeating, key=lambda column: column.distinct, default=None)
        give_or_ask(draft, Role.CUSTOMER, repeating, "Which column says who the customer is", most)


def are_subscriptions(draft: Draft) -> bool:
    """Bills come again and again for one customer. A subscription stands once, and may have ended."""
    if draft.column(Role.INTERVAL) is None and draft.reading.interval is None:
        return False
    end, customer = draft.column(Role.END), draft.column(Role.CUSTOMER)
    for column in best_named(draft.table.columns, "status", is_text):
        values = values_of(draft, column)
        if any(word_for(value, "payment") == "counts" and key(value) != "closed" for value in values):
            return False
        if any(word_for(value, "subscription") == "counts" and not word_for(value, "payment") for value in values):
            return customer is None or end is not None or customer.distinct * 2 > draft.table.rows
    if end is not None:
        return end.nulls > 0
    if _stand_for_many_months(draft):
        return True
    stands_once = customer is not None and customer.distinct == draft.table.rows
    is_named_for_it = draft.reading.interval is not None and draft.column(Role.INTERVAL_COUNT) is None
    return is_named_for_it and (stands_once or draft.column(Role.DATE) is None)


def _stand_for_many_months(draft: Draft) -> bool:
    """Whether monthly rows are seldom followed by their customer's next, over a time in which bills would be."""
    interval, customer, day = (draft.column(role) for role in (Role.INTERVAL, Role.CUSTOMER, Role.DATE))
    monthly = [value for value in values_of(draft, interval) if interval_in(value) == "month"] if interval else []
    is_all_monthly = draft.reading.interval is Meaning.MONTH and not draft.column(Role.INTERVAL_COUNT)
    if not ((monthly or is_all_monthly) and customer and day and is_day(day)):
        return False
    own = (
        f"{value_sql(quoted(interval.name))} IN ({', '.join(map(literal, monthly))})"
        if interval and monthly
        else "true"
    )
    month = f"year({day_sql(day)}) * 12 + month({day_sql(day)})"
    ((followed, rows, months),) = draft.query(f"""
        WITH own AS (
            SELECT DISTINCT {quoted(customer.name)} AS customer, {month} AS month FROM {draft.source}
            WHERE {own}
        ), steps AS (SELECT month, lead(month) OVER (PARTITION BY customer ORDER BY month) - month AS gap FROM own)
        SELECT count(*) FILTER (gap = 1), count(*), count(DISTINCT month) FROM steps
    """)
    return bool(months >= 6 and rows >= 12 and followed < rows / 3)


def find_start_and_end(draft: Draft) -> None:
    """Of a subscription. Its end is the date that some rows lack, and that is never before the start."""
    if draft.origin is Origin.DEFAULTS:
        starts = best_named(draft.table.columns, "start", is_day)
        draft.overrule(columns={column.name: Role.DATE for column in starts[:1]})
    start = draft.column(Role.DATE)
    if draft.column(Role.END) or not (start and is_day(start)):
        return
    ends = [
        column
        for column in draft.open_columns()
        if is_day(column) and column.nulls
        if not draft.query(f"SELECT 1 FROM {draft.source} WHERE {day_sql(column)} < {day_sql(start)} LIMIT 1")
    ]
    give_or_ask(draft, Role.END, ends, "Which date is a subscription's end", None)
