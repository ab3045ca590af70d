"""What marks such as CR and DR mean in one column of amounts."""

import re
from dataclasses import dataclass

from agent.documents.tables.model import shown
from agent.documents.tables.numbers import is_debit, is_negative, number_value, parse_number
from agent.documents.tables.sql import literal


@dataclass(frozen=True, slots=True)
class Sides:
    note: str
    is_certain: bool
    factor: str | None = None  # SQL to multiply by, where a credit is not positive


def _marks(examples: list[str]) -> dict[str, str]:
    """Each example that has a mark, and the mark."""
    return {text: number.side for text in examples if (number := parse_number(text)) and number.side}


def are_labels(examples: list[str]) -> bool:
    """Whether the marks are all on one side and more likely mean something else, as in "CR 17" or "36.60 C"."""
    marks = _marks(examples)
    if len({is_debit(text) for text in marks}) != 1:
        return False
    if all(len(mark) == 1 for mark in marks.values()):
        return not all(mark in "SH" and re.search(r",\d\d(?!\d)", text) for text, mark in marks.items())
    return all(re.fullmatch(r"[A-Za-z.]+ \d+", text) for text in marks)


def read_sides(name: str, cell: str, examples: list[str], decimal: str) -> Sides | None:
    """A credit is positive and a debit negative, except on a statement that marks only what reduces the bill."""
    marks = _marks(examples)
    if not marks:
        return None
    credits = sorted({mark for text, mark in marks.items() if not is_debit(text)})
    debits = sorted({mark for text, mark in marks.items() if is_debit(text)})
    bare = [text for text in examples if text not in marks and number_value(text, decimal)]
    start = f"Column {shown(name)}: amounts marked"
    if bare and not debits and not any(map(is_negative, bare)):
        note = f"{start} {credits[0]} were read as negative, since the others, such as {shown(bare[0])}, have no mark."
        return Sides(note, False, f"CASE WHEN regexp_matches({cell}, {literal('|'.join(credits))}) THEN -1 ELSE 1 END")
    if not debits:
        return Sides(f"{start} {credits[0]} were read as credits, which are positive.", False)
    note = f"{start} {debits[0]} were read as negative"
    if not credits:
        return Sides(f"{note}.", bool(bare))
    note += f", and those marked {credits[0]} as positive."
    if bare:
        return Sides(f"{note} Those with no mark, such as {shown(bare[0])}, were read as written.", False)
    return Sides(note, True)
