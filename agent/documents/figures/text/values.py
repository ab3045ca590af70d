"""A table's cell as one number, however it was printed: "$(1,200)", "(5)%", or a dash for nothing."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from agent.documents.figures.text.numbers import scan

_NOTHING = re.compile(r"[$€£]? ?[-–—−]{1,3} ?%?|(?i:nil)")


@dataclass(frozen=True, slots=True)
class Cell:
    value: float
    step: float = 0
    unit: str = ""  # "%" or a currency's code, if the cell says
    is_scaled: bool = False  # it says "million" itself
    is_points: bool = False


def cell_of(held: Any) -> Cell | None:
    """None unless it is one number."""
    if isinstance(held, str):
        return _written(held.strip())
    if isinstance(held, bool) or not isinstance(held, int | float | Decimal) or not abs(float(held)) < 1e30:
        return None
    return Cell(float(held), 10.0 ** -len(f"{held:.8f}".rstrip("0").partition(".")[2]))


@lru_cache(maxsize=2**14)
def _written(text: str) -> Cell | None:
    if _NOTHING.fullmatch(text):
        return Cell(0)
    if len(text) > 30 or not re.search(r"\d", text):
        return None
    text = re.sub(r"(?<=[\d%)])\s*(?:\(\w\)|\*+)$", "", text)  # a footnote's mark
    bare = re.sub(r"(?<=\d)\s+(?=%)|[()*]|(?<=[$€£(−–-])\s+", "", text).strip()
    found = scan(bare, years=True)
    if len(found) != 1 or not re.fullmatch(r"(?i)\W*(?:pts?|points?)?", bare[: found[0].start] + bare[found[0].end :]):
        return None
    quantity, reading = found[0], found[0].readings[0]
    is_bracketed = bool(re.match(r"[^\d]*\(", text))
    value = -abs(reading.value) if is_bracketed else reading.value
    return Cell(value, reading.step, quantity.unit, quantity.scale > 1, quantity.is_points)
