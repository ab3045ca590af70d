"""Finds the columns whose values say whether a row counts."""

from agent.documents.readings.amounts import main_amount
from agent.documents.readings.columns import best_named, is_flag, is_text, looks_like_money, values_of
from agent.documents.readings.draft import MOST_VALUES, Draft, Tally
from agent.documents.readings.model import Kind, Meaning, Reading, Role
from agent.documents.readings.vocabulary import has_phrase, key, listed, plain_name, rank, word_for
from agent.documents.tables import Column
from agent.documents.tables.model import shown

FLAGS = ("must be true", "must be false", "is refunded")
USUAL = 0.8  # of the rows of an export were paid
MOST_STATES = 6


def find_statuses(draft: Draft) -> None:
    reading = draft.reading
    if not (main_amount(draft) or any(map(looks_like_money, draft.table.columns))):
        return
    group = "subscription" if reading.kind is Kind.SUBSCRIPTIONS else "payment"

    def words(column: Column) -> set[str | None]:
        return {word_for(value, group) for value in values_of(draft, column)}

    texts = [column for column in draft.open_columns() if is_text(column) and column.distinct <= MOST_VALUES]

    def says_anything(column: Column) -> bool:
        return any(words(column)) or any(map(hints_at_failure, values_of(draft, column)))

    found = best_named(texts, "status", is_text)
    if reading.kind in (Kind.LIST, Kind.CUSTOMERS):  # the status of a project or a lead says nothing about its money
        found = list(filter(says_anything, found))
    found = [column for column in found if "counts" in words(column)] or found[:1]
    if not found and not reading.column(Role.STATUS):
        found = [column for column in texts if _is_about_payment(draft, column, words(column))][:1]
    if reading.kind is not Kind.BANK:
        flags = ("is current", "is former") if reading.kind is Kind.SUBSCRIPTIONS else FLAGS
        found += [column for names in flags for column in best_named(draft.open_columns(), names, is_flag)]
        found += ledger_types(draft)
    draft.offer(columns={column.name: Role.STATUS for column in found})
    if reading.kind is Kind.PAYMENTS and not draft.column(Role.STATUS):
        _ask_about_lookalike(draft, texts)


def hints_at_failure(value: str) -> bool:
    """As "Cancelled by user" does. It is only a likely answer, to a question that is still put."""
    named = {word_for(word, "payment") for word in key(value).split()}
    return "left out" in named and "counts" not in named


def _is_of_something_else(column: Column) -> bool:
    """A status of shipping, say, has that in its name."""
    name = plain_name(column.name).split()
    return len(name) > 1 and name[-1] in ("status", "state")


def _is_about_payment(draft: Draft, column: Column, words: set[str | None]) -> bool:
    """By its values alone."""
    says_paid = any(key(value) in listed("values", "plainly paid") for value in values_of(draft, column))
    if (_is_of_something_else(column) and not says_paid) or len(words) < 2:
        return False
    if "counts" in words:
        return None not in words or len(words) > 2 or _is_shaped_like_a_status(draft, column)
    return draft.reading.kind is Kind.PAYMENTS and "left out" in words and _is_shaped_like_a_status(draft, column)


def _is_shaped_like_a_status(draft: Draft, column: Column) -> bool:
    """One value in most rows, and a few others."""
    return 1 < column.distinct <= MOST_STATES and draft.tallies(column.name)[0].rows >= USUAL * draft.table.rows


def _ask_about_lookalike(draft: Draft, texts: list[Column]) -> None:
    """In a language that has no words here, only its shape gives a status away."""
    unknown = [column for column in texts if rank(column.name, "label") is None and not _is_of_something_else(column)]
    for column in [column for column in unknown if _is_shaped_like_a_status(draft, column)][:1]:
        usual, *others = (tally.value for tally in draft.tallies(column.name))
        meanings = {usual: Meaning.COUNTS} | dict.fromkeys(others, Meaning.LEFT_OUT)
        draft.doubt(
            f"No column is known to say whether a row was paid. {shown(column.name)} is {shown(usual)} in most rows, "
            f"and else {' or '.join(map(shown, others))}. Do all rows count, or only those?",
            {
                "all": Reading(columns={column.name: Role.LABEL}),
                "only those": Reading(columns={column.name: Role.STATUS}, values={column.name: meanings}),
            },
            "all",
            [column.name],
        )


def ledger_types(draft: Draft) -> list[Column]:
    """Columns that tell takings from refunds and payouts."""
    found = []
    for column in best_named(draft.open_columns(), "type", lambda one: is_text(one) and one.distinct <= MOST_VALUES):
        words = {word_for(tally.value, "type") or type_by_its_words(tally) for tally in draft.tallies(column.name)}
        if {"counts", "left out"} <= words or ("subtracts" in words and len(words) > 1):
            found.append(column)
    return found


def type_by_its_words(tally: Tally) -> Meaning | None:
    """A transfer that comes in may be a way to pay, and a payment that goes out is no sale."""
    if has_phrase(tally.value, "phrases", "type", "moved"):
        return Meaning.LEFT_OUT if tally.amount < 0 else None
    for meaning in (Meaning.SUBTRACTS, Meaning.LEFT_OUT):
        if has_phrase(tally.value, "phrases", "type", meaning.value):
            return meaning
    return Meaning.COUNTS if tally.amount > 0 and has_phrase(tally.value, "phrases", "type", "counts") else None
