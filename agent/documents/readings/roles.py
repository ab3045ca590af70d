"""Plain defaults for the role of each column, from its whole name and its values, and the table's kind from those."""

from agent.documents.readings.amounts import main_amount
from agent.documents.readings.columns import (
    best_named,
    flag_value,
    give_or_ask,
    give_role,
    is_figure,
    is_flag,
    is_key,
    is_text,
    looks_like_money,
    values_of,
)
from agent.documents.readings.draft import Draft, Origin, day_sql, is_day, is_number
from agent.documents.readings.model import Kind, Meaning, Reading, Role
from agent.documents.readings.money_roles import find_amounts, find_currencies
from agent.documents.readings.statuses import find_statuses, ledger_types
from agent.documents.readings.vocabulary import (
    has_phrase,
    interval_in,
    key,
    rank,
    word_for,
)
from agent.documents.tables import Column
from agent.documents.tables.model import shown
from agent.documents.tables.sql import quoted

MOST_LABEL_VALUES = 24
TERMS = {0, 1, 2, 3, 4, 6, 12, 18, 24, 36}


def default_roles(draft: Draft) -> None:
    _keys(draft)
    _dates(draft)
    _interval(draft)
    find_amounts(draft)
    find_currencies(draft)
    _term(draft)
    _direction(draft)
    if draft.reading.kind is None:
        draft.offer(kind=_kind(draft))
    if draft.reading.kind is Kind.BANK:
        _of_a_bank(draft)
    if draft.reading.kind is Kind.SUBSCRIPTIONS and draft.origin is Origin.DEFAULTS:
        starts = best_named(draft.table.columns, "start", is_day)
        draft.overrule(columns={column.name: Role.DATE for column in starts[:1]})
    if draft.reading.kind is not Kind.CUSTOMERS:
        find_statuses(draft)
    if draft.reading.kind is Kind.LIST and _has_takings(draft):
        draft.overrule(kind=Kind.PAYMENTS)


def label_the_rest(draft: Draft) -> None:
    draft.offer(columns={column.name: plain_role(draft, column) for column in draft.open_columns()})


def plain_role(draft: Draft, column: Column) -> Role:
    if looks_like_money(column):
        return Role.MONEY
    is_label = column.kind == "text" and 1 < column.distinct <= min(MOST_LABEL_VALUES, draft.table.rows / 2)
    return Role.LABEL if is_label and not is_day(column) and flag_value(column) is None else Role.OTHER


def _keys(draft: Draft) -> None:
    give_role(draft, Role.ORDER, is_key)
    if draft.column(Role.BALANCE) is None:
        give_role(draft, Role.CUSTOMER, is_key)
    give_role(draft, Role.ID, is_key)


def _dates(draft: Draft) -> None:
    def is_date(column: Column) -> bool:  # one that could be read in two ways keeps its role, and says why it is stuck
        return is_day(column) or (column.kind == "text" and column.ambiguity is not None)

    give_role(draft, Role.TRIAL_END, is_day)
    give_role(draft, Role.COVERS_FROM, is_day)
    give_role(draft, Role.COVERS_TO, is_day)
    give_role(draft, Role.END, lambda column: is_date(column) or not column.distinct)
    if draft.column(Role.DATE) or give_role(draft, Role.DATE, is_date):
        return
    days = [column for column in draft.open_columns() if is_day(column)]
    if not days and (start := draft.column(Role.COVERS_FROM)):
        draft.overrule(columns={start.name: Role.DATE})
    fewest = min((column.nulls for column in days), default=0)
    fullest = [column for column in days if column.nulls == fewest]
    earliest = min(fullest, key=lambda column: str(column.first_day or column.minimum), default=None)
    if earliest and 1 < len(fullest) <= 8 and _are_in_one_month(draft, fullest):
        fullest = [earliest]
    give_or_ask(draft, Role.DATE, fullest, "Which date does a row belong to", earliest)


def _are_in_one_month(draft: Draft, days: list[Column]) -> bool:
    """In every row. Then it makes no difference which is meant."""
    months = ", ".join(f"date_trunc('month', {day_sql(day)})" for day in days)
    return not draft.query(f"SELECT 1 FROM {draft.source} WHERE least({months}) <> greatest({months}) LIMIT 1")


def _interval(draft: Draft) -> None:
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
    if found := [column for column in named if column in holding] or holding or (named if may_be_bills else []):
        draft.offer(columns={found[0].name: Role.INTERVAL})


def _term(draft: Draft) -> None:
    """How many intervals a row pays for."""
    if draft.column(Role.INTERVAL):
        give_role(draft, Role.INTERVAL_COUNT, is_number)
        _unnamed_parts_of_a_bill(draft)
    elif draft.reading.interval is None and main_amount(draft):
        for column in filter(_holds_terms_in_months, draft.open_columns()):
            draft.offer(columns={column.name: Role.INTERVAL_COUNT}, interval=Meaning.MONTH)


def _holds_terms_in_months(column: Column) -> bool:
    """A tenure or an age in months has every value, while a term has a few."""
    is_named_so = has_phrase(column.name, "phrases", "months") or rank(column.name, "interval") is not None
    return is_named_so and is_number(column) and 0 < column.distinct <= len(TERMS) and {*column.common} <= TERMS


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


def _direction(draft: Draft) -> None:
    """Credit and debit are also kinds of card, so those values say too little under another name."""
    amount = draft.column(Role.AMOUNT)
    if amount is None or draft.column(Role.DIRECTION) or draft.reading.signs:
        return
    for column in draft.open_columns():
        values = values_of(draft, column) if is_text(column) else []
        if not values or not all(word_for(value, "direction") for value in values):
            continue
        if rank(column.name, "direction") is not None:
            draft.offer(columns={column.name: Role.DIRECTION})
        elif len(values) > 1 and min(map(len, values)) > 1 and draft.column(Role.CUSTOMER) is None:
            answers = {"direction": Role.DIRECTION, "label": Role.LABEL}
            draft.doubt(
                f"Does {shown(column.name)} ({', '.join(map(shown, values))}) give the direction of each amount, "
                "or is it only a label?",
                {answer: Reading(columns={column.name: role}) for answer, role in answers.items()},
                "label" if draft.column(Role.CURRENCY) else "direction",
                [column.name],
            )
        else:
            continue
        return


def _kind(draft: Draft) -> Kind:
    has = set(draft.reading.columns.values())
    customer, table = draft.column(Role.CUSTOMER), draft.table
    is_dated, has_amount = Role.DATE in has, bool(has & {Role.AMOUNT, Role.PRICE})
    if is_dated and _is_an_account(draft):
        return Kind.BANK
    if has_amount and _are_subscriptions(draft):
        return Kind.SUBSCRIPTIONS
    if has_amount and is_dated and not best_named(table.columns, "supplier", is_text):
        if Role.ORDER in has:
            return Kind.ORDERS
        if has & {Role.CUSTOMER, Role.INTERVAL, Role.REFUNDED}:
            return Kind.PAYMENTS
    if customer and customer.distinct >= table.rows - customer.nulls:
        return Kind.CUSTOMERS
    return Kind.LIST


def _is_an_account(draft: Draft) -> bool:
    if draft.column(Role.BALANCE) or draft.column(Role.MONEY_IN):
        return True
    amount = draft.column(Role.AMOUNT)
    if amount is None or draft.column(Role.INTERVAL) or draft.column(Role.REFUNDED) or ledger_types(draft):
        return False
    customer = draft.column(Role.CUSTOMER)
    if customer and rank(customer.name, "account") is None:
        return False
    if draft.column(Role.DIRECTION) or any(row.kind == "balance" for row in draft.table.layout.special_rows):
        return True
    ((outward,),) = draft.query(f"SELECT count(*) FROM {draft.source} WHERE {quoted(amount.name)} < 0")
    return outward / draft.table.rows > 0.2 and bool(best_named(draft.table.columns, "description", is_text))


def _are_subscriptions(draft: Draft) -> bool:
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
    stands_once = customer is not None and customer.distinct == draft.table.rows
    is_named_for_it = draft.reading.interval is not None and draft.column(Role.INTERVAL_COUNT) is None
    return is_named_for_it and (stands_once or draft.column(Role.DATE) is None)


def _of_a_bank(draft: Draft) -> None:
    if customer := draft.column(Role.CUSTOMER):
        draft.overrule(columns={customer.name: Role.OTHER if rank(customer.name, "account") is None else Role.ACCOUNT})
    give_role(draft, Role.BALANCE, is_figure)
    give_role(draft, Role.ACCOUNT, lambda column: is_key(column) and column.distinct <= 12)
    texts = [column for column in draft.open_columns() if is_text(column) and rank(column.name, "status") is None]
    described = best_named(texts, "description", is_text)
    if not described and not draft.column(Role.DESCRIPTION):
        described = [column for column in texts if any(" " in str(value) for value in column.common)]
    draft.offer(columns={column.name: Role.DESCRIPTION for column in described[:4]})


def _has_takings(draft: Draft) -> bool:
    """Whether a dated list of amounts says of some that they were charged or paid, and names no supplier."""
    if not (draft.column(Role.DATE) and draft.column(Role.AMOUNT) and draft.column(Role.STATUS)):
        return False
    return draft.column(Role.ID) is not None and not best_named(draft.table.columns, "supplier", is_text)
