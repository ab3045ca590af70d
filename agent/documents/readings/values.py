"""The meaning of each value of a status, a direction, an interval and a scenario."""

from agent.documents.readings.cadence import intervals_by_rhythm
from agent.documents.readings.draft import MOST_VALUES, Draft, Origin, Tally, value_sql
from agent.documents.readings.model import BLANK, MEANINGS, Kind, Meaning, Reading, Role
from agent.documents.readings.statuses import hints_at_failure, type_by_its_words
from agent.documents.readings.vocabulary import interval_in, key, listed, rank, word_for
from agent.documents.tables.model import shown
from agent.documents.tables.sql import literal, quoted
from agent.words import counted

RARE = 0.05  # of the rows: an export has one word for paid, and many for the ways in which a few were not
USUAL = 0.8
FEWEST_ENDED = 3
QUESTIONS = {
    Role.STATUS: "Do they count?",
    Role.DIRECTION: "Is that money in or out?",
    Role.INTERVAL: "How long does each pay for?",
    Role.SCENARIO: "Are they actual, or plan?",
}


def read_values(draft: Draft) -> None:
    for name, role in draft.reading.columns.items():
        if role not in QUESTIONS:
            continue
        tallies = draft.tallies(name)
        if len(tallies) > MOST_VALUES:
            text = f"{shown(name)} has over {MOST_VALUES} values, too many for a {role}. Give it another role."
            draft.doubt(text, columns=[name], withholds=True)
        else:
            _read_column(draft, name, role, tallies)


def _read_column(draft: Draft, name: str, role: Role, tallies: list[Tally]) -> None:
    given = {key(value): meaning for value, meaning in draft.settled.values.get(name, {}).items()}
    is_confirmed = draft.origin is Origin.CONFIRMED and bool(given)
    known: dict[str, Meaning] = {}
    doubtful: list[tuple[Tally, Meaning | None]] = []
    for tally in tallies:
        default = _default(draft, name, role, tally)
        if key(tally.value) in given:
            known[tally.value] = given[key(tally.value)]
        elif default and not is_confirmed and not _is_partial(draft, tally):
            known[tally.value] = default
        else:
            doubtful.append((tally, default))
    draft.offer(values={name: known})
    for tally, default in doubtful:
        likely = default or _likely(draft, name, role, tally, Meaning.COUNTS in known.values())
        _ask(draft, name, role, tally, likely, is_new=is_confirmed)


def _default(draft: Draft, name: str, role: Role, tally: Tally) -> Meaning | None:
    if role is Role.STATUS:
        return _status(draft, name, tally)
    if role is Role.INTERVAL and tally.value == BLANK:
        return Meaning.ONCE
    word = word_for(tally.value, role.value)
    if role is Role.INTERVAL:
        word = interval_in(tally.value) or intervals_by_rhythm(draft, name).get(tally.value)
    return Meaning(word) if word else None


def _status(draft: Draft, name: str, tally: Tally) -> Meaning | None:
    reading = draft.reading
    if flagged := _of_a_flag(draft, name, tally.value):
        return flagged
    if tally.value == BLANK and name in (reading.per_order or ()):
        return Meaning.COUNTS  # a later line of an order, which has the status of its first
    if reading.kind is Kind.SUBSCRIPTIONS:
        word = word_for(tally.value, "subscription") or _if_all_have_ended(draft, name, tally)
    else:
        word = word_for(tally.value, "type") if rank(name, "type") is not None else None
        word = word or word_for(tally.value, "payment")
    if word == "refunded":
        if tally.amount < 0:
            return Meaning.SUBTRACTS
        return Meaning.COUNTS if reading.column(Role.REFUNDED) else Meaning.LEFT_OUT
    if word == "partly":
        return Meaning.COUNTS
    return Meaning(word) if word else None


def _if_all_have_ended(draft: Draft, name: str, tally: Tally) -> str | None:
    end = draft.reading.column(Role.END)
    if end is None or tally.rows < FEWEST_ENDED:
        return None
    running = f"{value_sql(quoted(name))} = {literal(tally.value)} AND {quoted(end)} IS NULL"
    return None if draft.query(f"SELECT 1 FROM {draft.source} WHERE {running} LIMIT 1") else Meaning.ENDED.value


def _of_a_flag(draft: Draft, name: str, value: str) -> Meaning | None:
    is_yes = key(value) in listed("values", "yes")
    if not is_yes and key(value) not in listed("values", "no") and value != BLANK:
        return None
    if_refunded = Meaning.COUNTS if draft.reading.column(Role.REFUNDED) else Meaning.LEFT_OUT
    if_yes_and_no = {
        "must be true": (Meaning.COUNTS, Meaning.LEFT_OUT),
        "must be false": (Meaning.LEFT_OUT, Meaning.COUNTS),
        "is refunded": (if_refunded, Meaning.COUNTS),
        "is current": (Meaning.COUNTS, Meaning.ENDED),
        "is former": (Meaning.ENDED, Meaning.COUNTS),
    }
    for names, (if_yes, if_no) in if_yes_and_no.items():
        if rank(name, names) is None:
            continue
        if value == BLANK:  # it says nothing against the row
            return Meaning.COUNTS
        return if_yes if is_yes else if_no
    return None


def _is_partial(draft: Draft, tally: Tally) -> bool:
    """Whether only a part of the amount was kept, and no column says how much."""
    return word_for(tally.value, "payment") == "partly" and draft.reading.column(Role.REFUNDED) is None


def _likely(draft: Draft, name: str, role: Role, tally: Tally, another_counts: bool) -> Meaning | None:
    """For a word that nobody has described."""
    if role is not Role.STATUS:
        return None
    share = tally.rows / draft.table.rows
    if rank(name, "type") is not None:
        return type_by_its_words(tally) or Meaning.COUNTS
    if hints_at_failure(tally.value) and draft.reading.kind is not Kind.SUBSCRIPTIONS:
        return Meaning.LEFT_OUT
    if draft.reading.kind in (Kind.LIST, Kind.CUSTOMERS, Kind.BANK):
        return Meaning.COUNTS
    if share >= USUAL and not another_counts:
        return Meaning.COUNTS
    return Meaning.LEFT_OUT if share <= RARE else None


def _ask(draft: Draft, name: str, role: Role, tally: Tally, likely: Meaning | None, *, is_new: bool) -> None:
    unsuited = (Meaning.RECEIVED, Meaning.SUBTRACTS if draft.reading.kind is Kind.SUBSCRIPTIONS else Meaning.ENDED)
    meanings = [meaning for meaning in MEANINGS[role] if meaning not in unsuited or meaning is likely]
    answers = {meaning.value: Reading(values={name: {tally.value: meaning}}) for meaning in meanings}
    held = "blank" if tally.value == BLANK else shown(tally.value)
    amount = f", for {tally.amount:,.2f}" if tally.amount else ""
    new = " That is new." if is_new else ""
    text = f"{shown(name)} is {held} in {counted(tally.rows, 'row')}{amount}.{new} {QUESTIONS[role]}"
    draft.doubt(text, answers, likely.value if likely else None, [name], withholds=likely is None)
