"""A value with its unit, as people write it."""

import re
from typing import Any

SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
SCALES = ((1e9, "B", 2), (1e6, "M", 2), (1e3, "K", 1))  # each with its letter and its decimals


def shown(value: Any, unit: str = "") -> str:
    """In full."""
    if value is None or isinstance(value, bool | str):
        return "blank" if value is None else str(value)
    number = f"{abs(value):,.6f}".rstrip("0").rstrip(".")
    is_a_word = unit.islower()
    if unit not in ("", "%") and not is_a_word and len(number.partition(".")[2]) == 1:
        number += "0"
    return _with_unit(number, unit, is_negative=value < 0)


def whole(value: float, unit: str) -> str:
    """Money to the nearest unit, unless it is small, and a rate or a time to one decimal."""
    size = abs(value)
    if _is_money(unit) and size < 100 and size % 1:
        number = f"{size:.2f}"
    elif _is_money(unit) or (not unit and (size >= 100 or size % 1 == 0)):
        number = f"{size:,.0f}"
    else:
        number = f"{size:,.1f}"
    return _with_unit(number, unit, is_negative=value < 0 and bool(number.strip("0.")))


def rounded(value: float, unit: str) -> str:
    """As `whole`, with money from a thousand up as $159.7K or $2.28M."""
    size = abs(value)
    if not _is_money(unit) or size < 1_000:
        return whole(value, unit)
    # 999,970 rounds up into the next scale.
    scale, letter, decimals = next(one for one in SCALES if size >= one[0] * 0.99995)
    return _with_unit(f"{size / scale:,.{decimals}f}{letter}", unit, is_negative=value < 0)


def shows_as_zero(value: float, unit: str) -> bool:
    return not re.search("[1-9]", whole(value, unit))


def _is_money(unit: str) -> bool:
    return bool(re.fullmatch("[A-Z]{3}", unit))


def _with_unit(number: str, unit: str, *, is_negative: bool) -> str:
    unit, sign = SIGNS.get(unit, unit), "-" if is_negative else ""
    if unit == "%":
        return f"{sign}{number}%"
    return f"{sign}{unit}{number}" if len(unit) < 2 else f"{sign}{number} {unit}"
