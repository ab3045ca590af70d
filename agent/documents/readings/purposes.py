"""Which of a bank account's movements are financing or transfers, and so are no part of its burn."""

from dataclasses import dataclass
from statistics import median

from agent.documents.readings.draft import Draft, Origin, column_named, day_sql, is_day
from agent.documents.readings.model import MEANINGS, Meaning, Reading, Role
from agent.documents.readings.rows import Rows
from agent.documents.readings.vocabulary import has_phrase
from agent.documents.tables.model import shown
from agent.documents.tables.sql import quoted

MOST_DESCRIPTIONS = 20_000  # the largest are looked at
OUTSIZE = 3  # times what the largest ordinary receipts come to
MOST_ASKED = 5
ROUND = 5_000  # an investment or a loan is a multiple of it, and a payout seldom is


@dataclass(frozen=True)
class Movement:
    """All the rows that have one description."""

    texts: dict[str, str]  # by column
    total: float
    largest: float
    rows: int

    @property
    def text(self) -> str:
        return " ".join(self.texts.values())

    def meaning(self, meaning: Meaning, phrases: str | None = None) -> Reading:
        """Under the column that says so, or else under the one that says most."""
        telling = [name for name, text in self.texts.items() if phrases and has_phrase(text, "phrases", phrases)]
        name = max(telling or self.texts, key=lambda name: len(self.texts[name]))
        return Reading(values={name: {self.texts[name]: meaning}})


def read_purposes(draft: Draft) -> None:
    reading, day = draft.reading, draft.column(Role.DATE)
    names = reading.all_with(Role.DESCRIPTION)
    rows = Rows(draft.table, reading, draft.source)
    if not rows.has_amount or not (day and is_day(day)):
        return
    amount = rows.signed_amount()
    if not any(column_named(draft.table, name).distinct for name in names):
        draft.doubt("No column says what its movements are for.", assumed="none is financing or a transfer")
        return
    grouped = draft.query(
        f"SELECT sum({amount}), max({amount}), count(*), {', '.join(f'{quoted(name)}::TEXT' for name in names)} "
        f"FROM {rows.source} WHERE {rows.counts} AND {amount} IS NOT NULL GROUP BY ALL "
        f"ORDER BY abs(sum({amount})) DESC, 4 LIMIT {MOST_DESCRIPTIONS}"
    )
    movements = [
        Movement({name: text for name, text in zip(names, texts, strict=True) if text}, total, largest, count)
        for total, largest, count, *texts in grouped
        if any(texts)
    ]
    ((monthly_costs, monthly_receipts),) = draft.query(
        f"SELECT median(costs), median(receipts) FROM (SELECT -sum(least({amount}, 0)) AS costs, "
        f"sum(greatest({amount}, 0)) AS receipts FROM {rows.source} GROUP BY date_trunc('month', {day_sql(day)}))"
    )
    undecided = [m for m in movements if not any(m.texts[n] in reading.values.get(n, {}) for n in m.texts)]
    unflagged = _apply_phrases(draft, undecided, monthly_costs or 0)
    _ask_about_outsize_receipts(draft, unflagged, monthly_costs or 0, monthly_receipts or 0)


def _apply_phrases(draft: Draft, movements: list[Movement], monthly_costs: float) -> list[Movement]:
    """Returns those whose words say nothing."""
    unflagged = []
    for movement in movements:
        phrases = _phrases_in(movement, monthly_costs)
        meaning = Meaning.TRANSFER if phrases == "transfer" else Meaning.FINANCING
        if phrases is None:
            unflagged.append(movement)
        elif draft.origin is Origin.CONFIRMED and len(draft.doubts) < MOST_ASKED:
            _ask(draft, movement, "is new", meaning, phrases)
        else:
            draft.offer(values=movement.meaning(meaning, phrases).values)
    return unflagged


def _phrases_in(movement: Movement, monthly_costs: float) -> str | None:
    """An investment comes in, seldom, and is no small change. A customer's name may have the same words."""
    text = movement.text
    if has_phrase(text, "phrases", "loan") and not has_phrase(text, "phrases", "interest"):
        return "loan"
    if has_phrase(text, "phrases", "investment") and movement.largest > monthly_costs / 10 and movement.rows <= 4:
        return "investment"
    if has_phrase(text, "phrases", "transfer") and not has_phrase(text, "phrases", "interest"):
        return "transfer"
    return None


def _ask_about_outsize_receipts(
    draft: Draft, movements: list[Movement], monthly_costs: float, monthly_receipts: float
) -> None:
    receipts = sorted((m for m in movements if m.largest > 0), key=lambda movement: -movement.largest)
    ordinary = [movement.largest for movement in receipts[MOST_ASKED:] or receipts[1:]]
    usual = median(ordinary[: MOST_ASKED * 2]) if ordinary else 0
    regular = max((movement.largest for movement in receipts if movement.rows > 2), default=0)
    for movement in receipts[:MOST_ASKED]:
        if movement.rows <= 2 and movement.largest > max(OUTSIZE * max(usual, regular), monthly_costs / 2):
            is_a_round_sum = movement.largest % ROUND == 0 and movement.largest > monthly_receipts
            likely = Meaning.FINANCING if is_a_round_sum or has_phrase(movement.text, "phrases", "investor") else None
            if ordinary or likely or movement.largest > OUTSIZE * monthly_costs > 0:
                _ask(draft, movement, "is far above the other receipts", likely, None)


def _ask(draft: Draft, movement: Movement, why: str, likely: Meaning | None, phrases: str | None) -> None:
    answers = {meaning.value: movement.meaning(meaning, phrases) for meaning in MEANINGS[Role.DESCRIPTION]}
    text = (
        f"{shown(movement.text)}, for {movement.total:,.2f}, {why}. Is it operating, financing or a transfer between "
        "your own accounts? Burn and runway depend on it."
    )
    draft.doubt(text, answers, likely.value if likely else None, list(movement.texts))
