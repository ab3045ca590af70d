"""What a model's own numbers did to a result: a value is clean, rests on an assumption, or is refused as a source."""

from collections.abc import Callable
from dataclasses import dataclass

from agent.documents.figures.literals import CONVERSIONS, analyse


@dataclass(frozen=True)
class Taint:
    is_refused: bool  # it is a typed number, and no source. Otherwise it only rests on one.
    why: str  # a sentence that a person or a model can act on


class Typed:
    """The SQL or code that a model wrote, perhaps followed by a line with its parameters as JSON."""

    def __init__(self, typed: str, is_known: Callable[[float], bool] = lambda number: False) -> None:
        """`is_known` says whether an earlier source has that number."""
        self._written = analyse(typed)
        inputs = self._written.literals - CONVERSIONS
        self._is_grounded = bool(inputs) and all(map(is_known, inputs))
        self.bounds = self._written.bounds  # ("tenure", 12) for `tenure < 12`
        self.has_data = self._written.reads_data or self._is_grounded

    def taint(self, column: str, value: float) -> Taint | None:
        """`column` is the result's column or key, or the words beside a printed number."""
        if not self.has_data or self._written.echoes(value, derived=not self._is_grounded):
            return Taint(True, "It was typed into the query or the code. Compute it from the data.")
        return None
