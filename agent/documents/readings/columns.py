"""What a column looks like, and how a role is given to the one that suits it best."""

import re
from collections.abc import Callable, Sequence

from agent.documents.readings.draft import MOST_VALUES, Draft, is_day, is_number
from agent.documents.readings.model import Reading, Role
from agent.documents.readings.vocabulary import (
    has_word,
    key,
    listed,
    plain_name,
    rank,
)
from agent.documents.tables import Column
from agent.documents.tables.model import shown
from agent.documents.tables.numbers import CURRENCY

Test = Callable[[Column], bool]


def looks_like_money(column: Column) -> bool:
    if not is_number(column) or column.unit == "%" or has_word(plain_name(column.name), "not money words"):
        return False
    return currency_sign(column) or has_word(column.name, "money words")


def flag_value(column: Column, answer: str = "yes") -> object | None:
    """How a yes-or-no column spells yes (or no), or None if it is another kind of column."""
    spellings = listed("values", "yes") + listed("values", "no")
    if not column.common or any(key(str(value)) not in spellings for value in column.common):
        return None
    return next((value for value in column.common if key(str(value)) in listed("values", answer)), None)


def is_flag(column: Column) -> bool:
    return flag_value(column) is not None or flag_value(column, "no") is not None


def is_text(column: Column) -> bool:
    return column.kind == "text" and not is_day(column) and column.distinct > 0


def is_figure(column: Column) -> bool:
    return is_number(column) and column.unit != "%"


def is_key(column: Column) -> bool:
    return (is_text(column) or column.kind == "integer") and not column.unit


def best_named(columns: Sequence[Column], names: str, test: Test) -> list[Column]:
    """The best name first."""
    ranks = {column.name: rank(column.name, names) for column in columns if test(column)}
    return sorted((c for c in columns if ranks.get(c.name) is not None), key=lambda c: ranks[c.name] or 0)


def give_role(draft: Draft, role: Role, test: Test, names: str | None = None) -> Column | None:
    """Gives the role to the open column that is best named for it, unless a column has it already."""
    if draft.column(role) or not (found := best_named(draft.open_columns(), names or role.value, test)):
        return None
    draft.offer(columns={found[0].name: role})
    return found[0]


def give_or_ask(draft: Draft, role: Role, candidates: Sequence[Column], question: str, assumed: Column | None) -> None:
    """One candidate gets the role. Of several, the user says which."""
    if len(candidates) == 1:
        draft.offer(columns={candidates[0].name: role})
    elif candidates:
        rest = {column.name: Role.MONEY if role is Role.AMOUNT else Role.OTHER for column in candidates}
        answers = {name: Reading(columns=rest | {name: role}) for name in list(rest)[:8]}
        text = f"{question}: {' or '.join(map(shown, answers))}?"
        draft.doubt(text, answers, assumed.name if assumed else None, list(rest), withholds=assumed is None)


def values_of(draft: Draft, column: Column) -> list[str]:
    if column.distinct <= len(column.common):
        return [str(value) for value in column.common]
    return [tally.value for tally in draft.tallies(column.name)] if column.distinct <= MOST_VALUES else []


def currency_sign(column: Column) -> bool:
    return column.unit is not None and re.fullmatch(CURRENCY, column.unit) is not None
