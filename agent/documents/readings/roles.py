"""Plain defaults for the role of each column, from its whole name and its values, and the table's kind from those."""

from agent.documents.readings.billing_roles import (
    are_subscriptions,
    find_covered_time,
    find_interval,
    find_start_and_end,
    find_term,
)
from agent.documents.readings.columns import (
    best_named,
    flag_value,
    give_or_ask,
    give_role,
    is_figure,
    is_key,
    is_text,
    looks_like_money,
    values_of,
)
from agent.documents.readings.draft import Draft, Origin, day_sql, is_day
from agent.documents.readings.model import Kind, Reading, Role
from agent.documents.readings.money_roles import find_amounts, find_currencies
from agent.documents.readings.statuses import find_statuses, ledger_types
from agent.documents.readings.vocabulary import (
    names_a_customers_key,
    rank,
    word_for,
)
from agent.documents.tables import Column
from agent.documents.tables.model import shown
from agent.documents.tables.sql import quoted

MOST_LABEL_VALUES = 24


def default_roles(draft: Draft) -> None:
    _keys(draft)
    _dates(draft)
    find_interval(draft)
    find_covered_time(draft)
    find_amounts(draft)
    find_currencies(draft)
    find_term(draft)
    _direction(draft)
    if draft.reading.kind is None:
        draft.offer(kind=_kind(draft))
    if draft.reading.kind is Kind.BANK:
        _of_a_bank(draft)
    if draft.reading.kind is Kind.SUBSCRIPTIONS:
        find_start_and_end(draft)
    if draft.reading.kind is not Kind.CUSTOMERS or (draft.origin is Origin.DEFAULTS and draft.column(Role.AMOUNT)):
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
        keys = [column for column in draft.open_columns() if is_key(column) and names_a_customers_key(column.name)]
        # A ledger's account code is named alike, and has a few values in many rows.
        keys = [column for column in keys if column.distinct > min(12, draft.table.rows / 10)]
        if keys and not draft.column(Role.CUSTOMER):
            best = best_named(keys, "customer", is_key) or keys
            draft.offer(columns={best[0].name: Role.CUSTOMER})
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
    if has_amount and are_subscriptions(draft):
        return Kind.SUBSCRIPTIONS
    if has_amount and is_dated and not best_named(table.columns, "supplier", is_text):
        if Role.ORDER in has:
            return Kind.ORDERS
        if has & {Role.CUSTOMER, Role.INTERVAL, Role.REFUNDED, Role.COVERS_TO, Role.COVERS}:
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


def _of_a_bank(draft: Draft) -> None:
    if customer := draft.column(Role.CUSTOMER):
        is_an_account = rank(customer.name, "account") is not None and customer.distinct <= 12
        draft.overrule(columns={customer.name: Role.ACCOUNT if is_an_account else Role.OTHER})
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
