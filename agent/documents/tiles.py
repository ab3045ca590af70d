"""A big number and its label, which a slide or a page sets apart, as one statement."""

import re
from collections.abc import Sequence

from agent.documents.figures.text.numbers import scan
from agent.words import words

MOST_LINES = 4  # a number, its label, a change and a remark
LONGEST_LINE = 8  # words
_CHANGE = re.compile(r"\W*?[-+−–▲▼↑↓]|(?:up|down)\b", re.IGNORECASE)


def is_value(line: str) -> bool:
    """One number and at most one word after it, as in "$160K" or "19 months"."""
    found = scan(line) if is_short(line) else []
    return len(found) == 1 and not words(line[: found[0].start]) and len(words(line[found[0].end :])) <= 1


def is_label(line: str) -> bool:
    """It may have a number in it, as "Top 10 customers" has, but not an amount."""
    if not is_short(line) or is_value(line) or is_change(line):
        return False
    return any(map(str.isalpha, line)) and not any(number.unit for number in scan(line))


def is_change(line: str) -> bool:
    return bool(_CHANGE.match(line))


def is_short(line: str) -> bool:
    return len(line.split()) <= LONGEST_LINE and not line.endswith((".", "!", "?"))


def statement(label: str, value: str, remarks: Sequence[str] = ()) -> str:
    return with_remarks(f"{label.rstrip(': ')}: {value}", remarks)


def with_remarks(statement: str, remarks: Sequence[str]) -> str:
    """An arrow becomes the word that it stands for."""
    return re.sub("[▼↓] ?", "down ", re.sub("[▲↑] ?", "up ", ", ".join([statement, *remarks])))


def as_statements(lines: Sequence[str]) -> list[str] | None:
    """None unless the lines are one tile, or labels and values by turns."""
    if len(lines) < 2 or not all(map(is_short, lines)):
        return None
    if len(lines) % 2 == 0:
        for labels, values in ((lines[::2], lines[1::2]), (lines[1::2], lines[::2])):
            if all(map(is_label, labels)) and all(map(is_value, values)):
                return [statement(*pair) for pair in zip(labels, values, strict=True)]
    value = min(filter(is_value, lines), key=is_change, default=None)
    label = next(filter(is_label, lines), None)
    if value is None or label is None or len(lines) > MOST_LINES:
        return None
    remarks = list(lines)
    remarks.remove(label)
    remarks.remove(value)
    return [statement(label, value, remarks)]
