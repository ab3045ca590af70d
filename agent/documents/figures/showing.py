"""Writes a value the way that a figure was written: the same sign of currency, scale and decimals."""

import re

from agent.documents.figures.arithmetic import RATIO
from agent.documents.figures.text.numbers import scan

_DIGITS = re.compile(r"\d(?:[\d,.'’ \xa0\u202f]*\d)?")
_SIGN = re.compile(r"^([^\d]*?)[-−–+]")


def restyled(text: str, value: float, unit: str = "") -> str | None:
    """`restyled("$155.2K", 159726)` is "$159.7K". None if the text is not one number in digits.

    A sign is written only where the text has one: in "a loss of $107K" or "fell 3%" the words carry it.
    """
    quantities, digits = scan(text, years=True), _DIGITS.search(text)
    if len(quantities) != 1 or digits is None:
        return None
    quantity = quantities[0]
    if unit == RATIO and quantity.unit == "%":
        value *= 100
    reading = quantity.readings[0]
    written = float(re.sub(r"\D", "", digits[0]))
    per_digit = abs(reading.value) / written if written else reading.step  # what its last digit is worth
    decimals = _decimals(digits[0], reading.step, quantity.scale)
    number = f"{abs(value) / per_digit / 10**decimals:,.{decimals}f}"
    before = text[: digits.start()]
    if quantity.signed:
        sign = "-" if value < 0 else "+" if "+" in before else ""
        before = _SIGN.sub(lambda match: match[1] + sign, before)
    return before + _with_marks_of(digits[0], number, decimals) + text[digits.end() :]


def _decimals(digits: str, step: float, scale: float) -> int:
    tail = re.search(r"[.,](\d+)$", digits)
    return len(tail[1]) if tail and step < scale else 0


def _with_marks_of(digits: str, number: str, decimals: int) -> str:
    marks = re.findall(r"\D", digits)
    point = marks.pop() if decimals else "."
    is_ungrouped = len(digits) - decimals - bool(decimals) > 3 and not marks
    group = "" if is_ungrouped else marks[0] if marks else "." if point == "," else ","
    return number.translate({ord(","): group, ord("."): point})
