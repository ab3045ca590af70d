"""What the amounts of a table are: their unit, whose they are within an order, and whether they include tax."""

from collections.abc import Sequence

from agent.documents.readings.draft import Draft, Origin, is_number
from agent.documents.readings.model import Kind, Reading, Role
from agent.documents.readings.rows import Rows
from agent.documents.readings.vocabulary import SIGNS, currency_in, has_word, rank
from agent.documents.tables import Column
from agent.documents.tables.model import shown
from agent.documents.tables.sql import quoted
from agent.words import counted

MOST_COLUMNS = 150  # that are compared within orders
FEWEST_ORDERS = 5  # of several lines, before an amount that never varies within one is taken for the order's


def main_amount(draft: Draft) -> Column | None:
    return draft.column(Role.AMOUNT) or draft.column(Role.PRICE) or draft.column(Role.MONEY_IN)


def _texts_on_the_unit(draft: Draft) -> list[str]:
    main, table = main_amount(draft), draft.table
    amounts = [main] if main else [column for column in table.columns if is_number(column)]
    texts = [*(column.name for column in amounts), *table.layout.title, *table.layout.footer, table.layout.part or ""]
    texts += [*(column.unit or "" for column in amounts), table.source.name.rpartition(".")[0]]
    return [*texts, table.columns[0].name] if draft.reading.kind is Kind.STATEMENT else texts


def read_unit(draft: Draft) -> None:
    """From the cells, the column's name, the title or the file's name, unless a column gives each row's."""
    if draft.column(Role.CURRENCY) is None:
        draft.offer(unit=next(filter(None, map(currency_in, _texts_on_the_unit(draft))), None))


def settle_dollars(drafts: Sequence[Draft]) -> None:
    """A bare $ is the one kind of dollar that the other tables name, and else the US's."""
    named = {draft.reading.unit for draft in drafts}
    named |= {
        str(code).upper() for draft in drafts if (column := draft.column(Role.CURRENCY)) for code in column.common
    }
    dollars = named & {code for sign, code in SIGNS.items() if "$" in sign}
    for draft in drafts:
        if draft.column(Role.CURRENCY) is None and any("$" in text for text in _texts_on_the_unit(draft)):
            draft.offer(unit=next(iter(dollars)) if len(dollars) == 1 else "USD")


def read_orders(draft: Draft) -> None:
    """An amount that is constant within an order is the order's, and counts once."""
    if (
        draft.reading.kind in (Kind.BANK, Kind.CUSTOMERS, Kind.SUBSCRIPTIONS, Kind.SCHEDULE)
        or draft.reading.per_order is not None
    ):
        return
    amount, first = main_amount(draft), draft.table.columns[0]
    order = draft.column(Role.ORDER) or draft.column(Role.ID)
    if order is None and amount and amount.nulls and first.name not in draft.reading.columns:
        order = first  # only the first line of each has the amount
    if order is None or amount is None or order.distinct >= draft.table.rows - order.nulls:
        return
    others = [column for column in draft.table.columns if column != order][:MOST_COLUMNS]
    orders, varying, sparse = _within_orders(draft, order, others)
    day = draft.column(Role.DATE)
    if not orders or (day and day in varying):
        return
    constant = [column for column in others if column not in varying and column.distinct]
    if not varying and not sparse:
        _ask_about_copies(draft, order, orders, constant)
        return
    is_telling = orders >= FEWEST_ORDERS or any(map(is_number, varying))
    owned = [column.name for column in constant if column in sparse or (is_telling and not _is_count(draft, column))]
    if draft.column(Role.ORDER) or amount.name in owned:
        draft.offer(per_order=owned)
        draft.overrule(columns={order.name: Role.ORDER})
    if amount.name in owned and draft.origin is Origin.DEFAULTS and not draft.column(Role.REFUNDED):
        _prefer_the_lines(draft, order, amount, [column for column in varying if is_number(column)])


def _prefer_the_lines(draft: Draft, order: Column, total: Column, figures: list[Column]) -> None:
    """Where lines add up to their bill, with or without its tax, each line counts: they may pay for different times."""
    if not figures or not Rows(draft.table, draft.reading, draft.source).may_recur:
        return
    tax = draft.column(Role.TAX) or next(iter(_taxes(draft)), None)
    taxed = "0" if tax is None else f"{'sum' if tax in figures else 'max'}({quoted(tax.name)})"
    sums = ", ".join(f"sum({quoted(column.name)}) AS s{number}" for number, column in enumerate(figures))
    bills = f"SELECT max({quoted(total.name)}) AS total, {taxed} AS tax, {sums} FROM {draft.source}"
    fits = ", ".join(
        f"avg((least(abs(s{number} - total), abs(s{number} + tax - total)) < 0.05)::INT)"
        for number in range(len(figures))
    )
    (shares,) = draft.query(f"SELECT {fits} FROM ({bills} GROUP BY {quoted(order.name)})")
    for column, share in zip(figures, shares, strict=True):
        if (share or 0) > 0.95:
            taxes = {one.name: Role.MONEY for one in (draft.column(Role.TAX),) if one}
            draft.overrule(columns={column.name: Role.AMOUNT, total.name: Role.MONEY} | taxes)
            return


def _taxes(draft: Draft) -> list[Column]:
    return [column for column in draft.open_columns() if is_number(column) and rank(column.name, "tax") is not None]


def _is_count(draft: Draft, column: Column) -> bool:
    return is_number(column) and (column == draft.column(Role.QUANTITY) or column.common == (1,))


def _within_orders(draft: Draft, order: Column, others: list[Column]) -> tuple[int, list[Column], list[Column]]:
    """How many orders have several lines, the columns that vary within one, and those that only one line fills."""
    cells = [quoted(column.name) for column in others]
    each = ", ".join(f"min({c}) <> max({c}) AS v{n}, count({c}) = 1 AS s{n}" for n, c in enumerate(cells))
    overall = ", ".join(f"bool_or(v{n}), bool_and(s{n})" for n in range(len(cells)))
    key = quoted(order.name)
    several = f"SELECT {each} FROM {draft.source} WHERE {key} IS NOT NULL GROUP BY {key} HAVING count(*) > 1"
    ((orders, *found),) = draft.query(f"SELECT count(*), {overall} FROM ({several})")
    varying = [column for column, varies in zip(others, found[::2], strict=True) if varies]
    return orders, varying, [column for column, once in zip(others, found[1::2], strict=True) if once]


def _ask_about_copies(draft: Draft, order: Column, repeated: int, columns: list[Column]) -> None:
    answers = {"once": Reading(per_order=[column.name for column in columns]), "each": Reading(per_order=[])}
    text = (
        f"{counted(repeated, 'value')} of {shown(order.name)} stand in several rows that are alike in every cell. "
        "Do such rows count once, or each?"
    )
    draft.doubt(text, answers, "each" if draft.reading.kind is Kind.LIST else "once", [order.name])


def read_tax(draft: Draft) -> None:
    """The amount includes the tax if another column is the one less the other. A total is likely to in any case."""
    amount, taxes = draft.column(Role.AMOUNT), _taxes(draft)
    if amount is None or not taxes or draft.column(Role.TAX) or draft.reading.kind is Kind.BANK:
        return
    tax = taxes[0]
    others = [column for column in draft.table.columns if is_number(column) and column not in (amount, tax)][:20]

    def has_a_column_for(sign: str) -> bool:
        if not others:
            return False
        wanted = f"{quoted(amount.name)} {sign} {quoted(tax.name)}"
        shares = ", ".join(f"avg((abs({wanted} - {quoted(column.name)}) < 0.015)::INT)" for column in others)
        (found,) = draft.query(f"SELECT {shares} FROM {draft.source} WHERE {quoted(tax.name)} <> 0")
        return any((share or 0) > 0.5 for share in found)

    if has_a_column_for("-"):
        draft.offer(columns={tax.name: Role.TAX})
    elif draft.reading.kind is not Kind.LIST and tax.maximum and not has_a_column_for("+"):
        answers = {"included": Reading(columns={tax.name: Role.TAX}), "on top": Reading(columns={tax.name: Role.MONEY})}
        likely = "included" if has_word(amount.name, "gross words") else "on top"
        draft.doubt(
            f"Is {shown(tax.name)} included in {shown(amount.name)}, or on top of it?", answers, likely, [tax.name]
        )


def read_price(draft: Draft) -> None:
    """A subscription's amount that stays the same for a plan while its quantity varies is the price of one."""
    amount, quantity = draft.column(Role.AMOUNT), draft.column(Role.QUANTITY)
    reading = draft.reading
    if reading.kind is not Kind.SUBSCRIPTIONS or reading.interval or not (amount and quantity):
        return
    if draft.origin is Origin.CONFIRMED or quantity.distinct < 2:
        return
    cell, count = quoted(amount.name), quoted(quantity.name)
    ((each,),) = draft.query(f"SELECT count(DISTINCT round({cell} / {count}, 2)) FROM {draft.source}")
    if amount.distinct < each:
        answers = {"for one": Role.PRICE, "for all": Role.AMOUNT}
        draft.doubt(
            f"{shown(amount.name)} does not grow with {shown(quantity.name)}. Is it the price for one, or for all?",
            {answer: Reading(columns={amount.name: role}) for answer, role in answers.items()},
            "for one",
            [amount.name],
        )
