"""Plain defaults for the columns that hold money, and for their currencies."""

from agent.documents.readings.amounts import main_amount
from agent.documents.readings.columns import (
    best_named,
    currency_sign,
    give_role,
    is_figure,
    is_flag,
    is_text,
    looks_like_money,
    values_of,
)
from agent.documents.readings.draft import Draft, Origin, is_number
from agent.documents.readings.model import BLANK, Meaning, Role
from agent.documents.readings.vocabulary import (
    CURRENCIES,
    SIGNS,
    currency_in,
    has_phrase,
    has_word,
    key,
    listed,
    plain_name,
    rank,
)
from agent.documents.tables import Column


def find_amounts(draft: Draft) -> None:
    has_amount = main_amount(draft) is not None
    columns = draft.open_columns()
    if not has_amount and best_named(columns, "money in", is_figure) and best_named(columns, "money out", is_figure):
        give_role(draft, Role.MONEY_IN, is_figure)
        give_role(draft, Role.MONEY_OUT, is_figure)
    elif not has_amount:
        _amount(draft)
    give_role(draft, Role.REFUNDED, lambda column: is_figure(column) and not (is_flag(column) and column.maximum))
    _refunds_of_other_amounts(draft)
    give_role(draft, Role.QUANTITY, is_number)


def _refunds_of_other_amounts(draft: Draft) -> None:
    """`Amount Refunded` is of `Amount`, even where a converted amount is the main one."""
    figures = {key(column.name): column.name for column in draft.table.columns if is_figure(column)}
    for spelling, name in figures.items():
        refunds = figures.get(f"{spelling} refunded")
        if refunds and refunds != draft.reading.column(Role.REFUNDED):
            draft.offer(refunds_of={name: refunds}, columns={refunds: Role.OTHER})


def _amount(draft: Draft) -> None:
    """A price with its interval comes before an MRR, which a vendor may set to 0 once it has ended."""
    if draft.column(Role.INTERVAL) and _plain_amount(draft):
        return
    for names, interval in (("monthly amount", Meaning.MONTH), ("yearly amount", Meaning.YEAR)):
        if give_role(draft, Role.AMOUNT, is_figure, names):
            draft.offer(interval=interval)
            return
    _plain_amount(draft)


def _plain_amount(draft: Draft) -> bool:
    """By its whole name, or else as the one column of dated rows that has a word or a sign of money."""
    if give_role(draft, Role.AMOUNT, is_figure) or give_role(draft, Role.PRICE, is_figure):
        return True
    figures = [c for c in draft.open_columns() if is_figure(c) and not has_word(plain_name(c.name), "not money words")]
    figures = [c for c in figures if rank(c.name, "monthly amount") is None and rank(c.name, "tax") is None]
    found = [column for column in figures if has_word(column.name, "amount words")]
    found = found or [column for column in figures if currency_sign(column) or currency_in(column.name)]
    if len(found) == 1 and (draft.column(Role.DATE) or draft.column(Role.ORDER)):
        draft.offer(columns={found[0].name: Role.AMOUNT})
    return draft.column(Role.AMOUNT) is not None


def find_currencies(draft: Draft) -> None:
    """An amount goes with the currency that is named like it, as `local_amount` goes with `local_currency`."""

    found = [column for column in draft.open_columns() if _holds_currencies(draft, column)]
    if not found:
        return
    figures = [column for column in draft.open_columns() if is_figure(column)]
    sums = [c for c in figures if looks_like_money(c)] or [c for c in figures if c.kind == "number"]
    if len(sums) == 1 and main_amount(draft) is None:
        draft.offer(columns={sums[0].name: Role.AMOUNT})
    amount = draft.column(Role.AMOUNT)
    amounts = [c for c in draft.table.columns if (looks_like_money(c) or c == amount) and not currency_in(c.name)]
    partners = {column.name: _partner(column, found) for column in amounts}
    main = draft.column(Role.CURRENCY) or (partners.get(amount.name) if amount else found[0])
    draft.offer(columns={column.name: Role.CURRENCY if column == main else Role.OTHER for column in found})
    for column in figures:
        if main and has_phrase(column.name, "phrases", "rate"):
            draft.offer(columns={column.name: Role.RATE}, unit=currency_in(column.name))
    if draft.origin is not Origin.KNOWN_EXPORT:
        draft.offer(currency_of={name: partner.name for name, partner in partners.items() if partner != main})


def _holds_currencies(draft: Draft, column: Column) -> bool:
    """One code alone, in a table with no sign of money, may be any other abbreviation."""
    if not is_text(column) or rank(column.name, "currency") is not None:
        return is_text(column)
    values = [value for value in values_of(draft, column) if value != BLANK] if len(str(column.maximum)) <= 3 else []
    has_money = main_amount(draft) is not None or any(map(looks_like_money, draft.table.columns))
    are_codes = all(value.upper() in CURRENCIES or value in SIGNS for value in values)
    return are_codes and len(values) >= (1 if has_money else 2)


def _partner(amount: Column, currencies: list[Column]) -> Column:
    own = set(key(amount.name).split())

    def likeness(currency: Column) -> tuple[int, int]:
        qualifiers = {word for word in key(currency.name).split() if word not in listed("names", "currency")}
        return len(qualifiers & own), -len(qualifiers - own)

    return max(currencies, key=likeness)
