"""What each cell of a column must be like, for the type that a sample gave it to be the type of all its cells."""

import re

from agent.documents.tables.cells import MISSING, Typed
from agent.documents.tables.dates import parse_date
from agent.documents.tables.model import STORED
from agent.documents.tables.numbers import DIGITS, GROUPING, is_negative, parse_number
from agent.documents.tables.sql import literal

MAX_LIKES = 2  # more shapes are quicker to test as one regular expression


def condition(column: Typed, value: str, is_empty: bool) -> str | None:
    """SQL that must be true of each cell that is not empty. `value` is SQL for its typed value.

    None where more cells could change how these are read. `is_empty` says that the sample had no value.
    """
    numbers = [number for text in column.examples if (number := parse_number(text))]
    if column.ambiguity or column.caveat or any(number.side for number in numbers):
        return None
    if any(STORED in text for text in column.examples):
        return None
    if is_empty:
        return f"lower({column.cell}) IN ({', '.join(map(literal, sorted(MISSING)))})"
    if column.kind == "text":
        return "true"
    if column.kind == "boolean":
        return f"lower({column.cell}) IN ('true', 'false')"
    if len(column.readings) > 1 and (column.doubtful or _has_two_orders(column)):
        return None
    if column.family == "date":
        return f"{_shaped_alike(column)} AND {value} >= DATE '1000-01-01'"
    if column.kind in ("date", "timestamp"):  # from numbers, which stand for times only within a range
        return f"{_shaped_alike(column)} AND {value} >= DATE '2000-01-01' AND {value} < DATE '2050-01-01'"
    pattern = _number_pattern(column)
    return pattern and f"regexp_full_match({column.cell}, {literal(pattern)})"


def _has_two_orders(column: Typed) -> bool:
    return any(spelling.dmy != spelling.mdy for text in column.examples if (spelling := parse_date(text)))


def _shaped_alike(column: Typed) -> str:
    """Whether the cell differs from an example only in its digits. In a column of days, any clock stays at midnight."""
    shapes = set()
    for text in column.examples:
        clock = re.search(r"\d\d?:\d\d|[Tt ]\d{6}", text) if column.kind == "date" else None
        end = clock.start() if clock else len(text)
        shapes.add(re.sub("[0-9]", "\0", text[:end]) + text[end:])
    if len(shapes) <= MAX_LIKES and not any("_" in shape or "%" in shape for shape in shapes):
        likes = (literal(shape.replace("\0", "_")) for shape in sorted(shapes))
        return f"({' OR '.join(f'{column.cell} LIKE {like}' for like in likes)})"
    pattern = "|".join(re.escape(shape).replace("\0", "[0-9]") for shape in sorted(shapes))
    return f"regexp_full_match({column.cell}, {literal(pattern)})"


def _number_pattern(column: Typed) -> str | None:
    """Any size and either sign, with the units, brackets and marks that the examples have."""
    dressings = set()
    for text in column.examples:
        before, after = DIGITS.split(text, maxsplit=1)
        if "+" in before or (column.unit == "%" and "%" not in after):  # whether these are numbers hangs on the digits
            return None
        dressings.add((before, after))
        if not is_negative(text) and not after.endswith("+"):
            dressings.add((f"-{before}", after))
    digits = _digits_pattern(column)
    return "|".join(f"{re.escape(before)}{digits}{re.escape(after)}" for before, after in sorted(dressings))


def _digits_pattern(column: Typed) -> str:
    if all(text.lstrip("-").isdigit() for text in column.examples):
        return "(?:0|[1-9][0-9]{0,17})"
    written = "".join(found[0] for text in column.examples if (found := DIGITS.search(text)))
    decimal, thousands = (".", ",") if column.readings[0] == "point" else (",", ".")
    wholes = ["0", "[1-9][0-9]{0,14}"]
    wholes += [f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}}){{1,4}}" for mark in thousands + GROUPING if mark in written]
    whole = f"(?:{'|'.join(wholes)})"
    if decimal not in written:
        return whole
    if column.kind == "integer":
        return f"{whole}(?:[{decimal}]0)?"
    return f"{whole}(?:[{decimal}][0-9]{{1,20}})?(?:[eE][-+][0-9]{{1,2}})?"
