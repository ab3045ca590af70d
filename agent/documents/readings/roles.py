"""Plain defaults for the role of each column, from its whole name and its values, and the table's kind from those."""

from collections.abc import Callable, Sequence

from agent.documents.readings.amounts import main_amount
from agent.documents.readings.draft import MOST_VALUES, Draft, Origin, is_day, is_number
from agent.documents.readings.model import Kind, Meaning, Reading, Role
from agent.documents.readings.vocabulary import (
    CURRENCIES,
    currency_in,
    has_phrase,
    has_word,
    interval_in,
    key,
    listed,
    plain_name,
    rank,
    word_for,
)
from agent.documents.tables import Column
from agent.documents.tables.model import shown
from agent.documents.tables.sql import quoted

MOST_LABEL_VALUES = 24
TERMS = {0, 1, 2, 3, 4, 6, 12, 18, 24, 36}
FLAGS = ("must be true", "must be false", "is refunded")
Test = Callable[[Column], bool]


def default_roles(draft: Draft) -> None:
    _money(draft)
    _currencies(draft)
    _keys(draft)
    _dates(draft)
    _intervals(draft)
    _direction(draft)
    draft.offer(kind=_kind(draft))
    if draft.reading.kind is Kind.BANK:
        _of_a_bank(draft)
    if draft.reading.kind is not Kind.CUSTOMERS:
        _statuses(draft)
    if draft.reading.kind is Kind.LIST and _has_takings(draft):
        draft.overrule(kind=Kind.PAYMENTS)


def label_the_rest(draft: Draft) -> None:
    draft.offer(columns={column.name: plain_role(draft, column) for column in draft.open_columns()})


def plain_role(draft: Draft, column: Column) -> Role:
    if looks_like_money(column):
        return Role.MONEY
    is_label = column.kind == "text" and 1 < column.distinct <= min(MOST_LABEL_VALUES, draft.table.rows / 2)
    return Role.LABEL if is_label and not is_day(column) and flag_value(column) is None else Role.OTHER


def looks_like_money(column: Column) -> bool:
    if not is_number(column) or column.unit == "%" or has_word(column.name, "not money words"):
        return False
    return column.unit is not None or has_word(column.name, "money words")


def flag_value(column: Column, answer: str = "yes") -> object | None:
    """How a yes-or-no column spells yes (or no), or None if it is another kind of column."""
    spellings = listed("values", "yes") + listed("values", "no")
    if not column.common or any(key(str(value)) not in spellings for value in column.common):
        return None
    return next((value for value in column.common if key(str(value)) in listed("values", answer)), None)


def _is_flag(column: Column) -> bool:
    return flag_value(column) is not None or flag_value(column, "no") is not None


def _is_text(column: Column) -> bool:
    return column.kind == "text" and not is_day(column) and column.distinct > 0


def _is_figure(column: Column) -> bool:
    return is_number(column) and column.unit != "%"


def _is_key(column: Column) -> bool:
    return (_is_text(column) or column.kind == "integer") and not column.unit


def _named(columns: Sequence[Column], names: str, test: Test) -> list[Column]:
    """The best name first."""
    ranks = {column.name: rank(column.name, names) for column in columns if test(column)}
    return sorted((c for c in columns if ranks.get(c.name) is not None), key=lambda c: ranks[c.name] or 0)


def _take(draft: Draft, role: Role, test: Test, names: str | None = None) -> Column | None:
    """Gives the role to the open column that is best named for it, unless a column has it already."""
    if draft.column(role) or not (found := _named(draft.open_columns(), names or role.value, test)):
        return None
    draft.offer(columns={found[0].name: role})
    return found[0]


def _choose(draft: Draft, role: Role, candidates: Sequence[Column], question: str, assumed: Column | None) -> None:
    """One candidate gets the role. Of several, the user says which."""
    if len(candidates) == 1:
        draft.offer(columns={candidates[0].name: role})
    elif candidates:
        rest = {column.name: Role.MONEY if role is Role.AMOUNT else Role.OTHER for column in candidates}
        answers = {name: Reading(columns=rest | {name: role}) for name in list(rest)[:8]}
        text = f"{question}: {' or '.join(map(shown, answers))}?"
        draft.doubt(text, answers, assumed.name if assumed else None, list(rest), withholds=assumed is None)


def _values(draft: Draft, column: Column) -> list[str]:
    if column.distinct <= len(column.common):
        return [str(value) for value in column.common]
    return [tally.value for tally in draft.tallies(column.name)] if column.distinct <= MOST_VALUES else []


def _money(draft: Draft) -> None:
    has_amount = main_amount(draft) is not None
    columns = draft.open_columns()
    if not has_amount and _named(columns, "money in", _is_figure) and _named(columns, "money out", _is_figure):
        _take(draft, Role.MONEY_IN, _is_figure)
        _take(draft, Role.MONEY_OUT, _is_figure)
    elif not has_amount:
        _amount(draft)
    _take(draft, Role.REFUNDED, lambda column: _is_figure(column) and not (_is_flag(column) and column.maximum))
    _refunds_of_other_amounts(draft)
    _take(draft, Role.QUANTITY, is_number)


def _refunds_of_other_amounts(draft: Draft) -> None:
    """`Amount Refunded` is of `Amount`, even where a converted amount is the main one."""
    figures = {key(column.name): column.name for column in draft.table.columns if _is_figure(column)}
    for spelling, name in figures.items():
        refunds = figures.get(f"{spelling} refunded")
        if refunds and refunds != draft.reading.column(Role.REFUNDED):
            draft.offer(refunds_of={name: refunds}, columns={refunds: Role.OTHER})


def _amount(draft: Draft) -> None:
    for names, interval in (("monthly amount", Meaning.MONTH), ("yearly amount", Meaning.YEAR)):
        if _take(draft, Role.AMOUNT, _is_figure, names):
            draft.offer(interval=interval)
            return
    if not _take(draft, Role.AMOUNT, _is_figure):
        _take(draft, Role.PRICE, _is_figure)


def _currencies(draft: Draft) -> None:
    """An amount goes with the currency that is named like it, as `local_amount` goes with `local_currency`."""

    def holds_codes(column: Column) -> bool:
        values = _values(draft, column) if _is_text(column) and len(str(column.maximum)) == 3 else []
        return bool(values) and all(value.upper() in CURRENCIES for value in values if len(value) == 3)

    found = [
        c for c in draft.open_columns() if _is_text(c) and (rank(c.name, "currency") is not None or holds_codes(c))
    ]
    has_money = draft.column(Role.AMOUNT) or any(map(looks_like_money, draft.table.columns))
    if not found or not (has_money or len(_values(draft, found[0])) > 1 or rank(found[0].name, "currency") is not None):
        return
    sums = [column for column in draft.open_columns() if looks_like_money(column)]
    if len(sums) == 1 and main_amount(draft) is None:
        draft.offer(columns={sums[0].name: Role.AMOUNT})
    amount = draft.column(Role.AMOUNT)
    partners = {c.name: _partner(c, found) for c in draft.table.columns if looks_like_money(c) or c == amount}
    main = draft.column(Role.CURRENCY) or (partners[amount.name] if amount else found[0])
    draft.offer(columns={column.name: Role.CURRENCY if column == main else Role.OTHER for column in found})
    for column in draft.open_columns():
        if is_number(column) and has_phrase(column.name, "phrases", "rate"):
            draft.offer(columns={column.name: Role.RATE}, unit=currency_in(column.name))
    if draft.origin is not Origin.KNOWN_EXPORT:
        draft.offer(currency_of={name: partner.name for name, partner in partners.items() if partner != main})


def _partner(amount: Column, currencies: list[Column]) -> Column:
    own = set(key(amount.name).split())

    def likeness(currency: Column) -> tuple[int, int]:
        qualifiers = {word for word in key(currency.name).split() if word not in listed("names", "currency")}
        return len(qualifiers & own), -len(qualifiers - own)

    return max(currencies, key=likeness)


def _keys(draft: Draft) -> None:
    _take(draft, Role.ORDER, _is_key)
    if draft.column(Role.BALANCE) is None and draft.column(Role.MONEY_IN) is None:
        _take(draft, Role.CUSTOMER, _is_key)
    _take(draft, Role.ID, _is_key)


def _dates(draft: Draft) -> None:
    def is_date(column: Column) -> bool:  # one that could be read in two ways keeps its role, and says why it is stuck
        return is_day(column) or (column.kind == "text" and column.ambiguity is not None)

    _take(draft, Role.TRIAL_END, is_day)
    _take(draft, Role.COVERS_FROM, is_day)
    _take(draft, Role.COVERS_TO, is_day)
    _take(draft, Role.END, lambda column: is_date(column) or not column.distinct)
    if draft.column(Role.DATE) or _take(draft, Role.DATE, is_date):
        return
    days = [column for column in draft.open_columns() if is_day(column)]
    if not days and (start := draft.column(Role.COVERS_FROM)):
        draft.overrule(columns={start.name: Role.DATE})
    fewest = min((column.nulls for column in days), default=0)
    fullest = [column for column in days if column.nulls == fewest]
    earliest = min(fullest, key=lambda column: str(column.first_day or column.minimum), default=None)
    _choose(draft, Role.DATE, fullest, "Which date does a row belong to", earliest)


def _intervals(draft: Draft) -> None:
    def holds_intervals(column: Column) -> bool:
        values = _values(draft, column) if _is_text(column) else []
        known = [interval_in(value) not in (None, Meaning.ONCE) for value in values]
        return sum(known) * 2 >= len(known) > 0

    if not (draft.column(Role.AMOUNT) or draft.column(Role.PRICE) or draft.column(Role.CUSTOMER)):
        return
    if draft.reading.interval is None and draft.column(Role.INTERVAL) is None:
        holding = [column for column in draft.open_columns() if holds_intervals(column)]
        named = _named(draft.open_columns(), "interval", lambda column: _is_text(column) and column.distinct <= 8)
        if found := [column for column in named if column in holding] or holding or named:
            draft.offer(columns={found[0].name: Role.INTERVAL})
        elif counting := next(filter(_holds_terms_in_months, draft.open_columns()), None):
            draft.offer(columns={counting.name: Role.INTERVAL_COUNT}, interval=Meaning.MONTH)
    if draft.column(Role.INTERVAL):
        _take(draft, Role.INTERVAL_COUNT, is_number)
        _unnamed_parts_of_a_bill(draft)


def _holds_terms_in_months(column: Column) -> bool:
    """A tenure or an age in months has every value, while a term has a few."""
    is_named_so = has_phrase(column.name, "phrases", "months") or rank(column.name, "interval") is not None
    return is_named_so and is_number(column) and 0 < column.distinct <= len(TERMS) and {*column.common} <= TERMS


def _unnamed_parts_of_a_bill(draft: Draft) -> None:
    """A table with a billing interval has an amount and a customer, whatever it calls them."""
    if not (draft.column(Role.AMOUNT) or draft.column(Role.PRICE)):
        figures = [c for c in draft.open_columns() if _is_figure(c) and c.distinct > 1 and not _is_flag(c)]
        figures = [column for column in figures if column.kind == "number"] or [
            column for column in figures if column.distinct < draft.table.rows and column.maximum > 24
        ]
        _choose(draft, Role.AMOUNT, figures, "Which column holds the amount", None)
    if draft.column(Role.CUSTOMER) is None:
        many = [c for c in draft.open_columns() if _is_text(c) and c.distinct > 12 and not c.nulls]
        repeating = [column for column in many if column.distinct < draft.table.rows * 0.9]
        most = max(repeating, key=lambda column: column.distinct, default=None)
        _choose(draft, Role.CUSTOMER, repeating, "Which column says who the customer is", most)


def _direction(draft: Draft) -> None:
    """Credit and debit are also kinds of card, so those values say too little under another name."""
    amount = draft.column(Role.AMOUNT)
    if amount is None or draft.column(Role.DIRECTION) or draft.reading.signs:
        return
    for column in draft.open_columns():
        values = _values(draft, column) if _is_text(column) else []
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
    if has_amount and is_dated and not _named(table.columns, "supplier", _is_text):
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
    if amount is None or draft.column(Role.INTERVAL) or draft.column(Role.REFUNDED) or _ledger_types(draft):
        return False
    customer = draft.column(Role.CUSTOMER)
    if customer and rank(customer.name, "account") is None:
        return False
    if draft.column(Role.DIRECTION) or any(row.kind == "balance" for row in draft.table.layout.special_rows):
        return True
    ((outward,),) = draft.query(f"SELECT count(*) FROM {draft.source} WHERE {quoted(amount.name)} < 0")
    return outward / draft.table.rows > 0.2 and bool(_named(draft.table.columns, "description", _is_text))


def _are_subscriptions(draft: Draft) -> bool:
    """Bills come again and again for one customer. A subscription stands once, and may have ended."""
    if draft.column(Role.INTERVAL) is None and draft.reading.interval is None:
        return False
    end, customer = draft.column(Role.END), draft.column(Role.CUSTOMER)
    for column in _named(draft.table.columns, "status", _is_text):
        values = _values(draft, column)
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
        draft.overrule(columns={customer.name: Role.ACCOUNT})
    _take(draft, Role.BALANCE, _is_figure)
    _take(draft, Role.ACCOUNT, lambda column: _is_key(column) and column.distinct <= 12)
    texts = [column for column in draft.open_columns() if _is_text(column) and rank(column.name, "status") is None]
    described = _named(texts, "description", _is_text)
    if not described and not draft.column(Role.DESCRIPTION):
        described = [column for column in texts if any(" " in str(value) for value in column.common)]
    draft.offer(columns={column.name: Role.DESCRIPTION for column in described[:4]})


def _ledger_types(draft: Draft) -> list[Column]:
    """Columns that tell takings from refunds and payouts."""
    found = []
    for column in _named(draft.open_columns(), "type", _is_text):
        words = {word_for(value, "type") for value in _values(draft, column)}
        if {"counts", "left out"} <= words or ("subtracts" in words and len(words) > 1):
            found.append(column)
    return found


def _statuses(draft: Draft) -> None:
    reading = draft.reading
    if not (main_amount(draft) or any(map(looks_like_money, draft.table.columns))):
        return
    group = "subscription" if reading.kind is Kind.SUBSCRIPTIONS else "payment"

    def words(column: Column) -> set[str | None]:
        return {word_for(value, group) for value in _values(draft, column)}

    texts = [column for column in draft.open_columns() if _is_text(column) and column.distinct <= MOST_VALUES]
    found = _named(texts, "status", lambda column: reading.kind is not Kind.LIST or any(words(column)))
    found = [column for column in found if "counts" in words(column)] or found[:1]
    if not found and not reading.column(Role.STATUS):
        found = [column for column in texts if _is_about_payment(column, words(column))][:1]
    if reading.kind is not Kind.BANK:
        flags = ("is current", "is former") if reading.kind is Kind.SUBSCRIPTIONS else FLAGS
        found += [column for names in flags for column in _named(draft.open_columns(), names, _is_flag)]
        found += _ledger_types(draft)
    draft.offer(columns={column.name: Role.STATUS for column in found})


def _is_about_payment(column: Column, words: set[str | None]) -> bool:
    """By its values alone. A status of something else, such as shipping, says so in its name."""
    name = plain_name(column.name).split()
    is_of_something_else = len(name) > 1 and name[-1] in ("status", "state")
    is_known = None not in words or len(words) > 2
    return "counts" in words and len(words) > 1 and is_known and not is_of_something_else


def _has_takings(draft: Draft) -> bool:
    """Whether a dated list of amounts says of some that they were charged or paid, and names no supplier."""
    if not (draft.column(Role.DATE) and draft.column(Role.AMOUNT) and draft.column(Role.STATUS)):
        return False
    return draft.column(Role.ID) is not None and not _named(draft.table.columns, "supplier", _is_text)
