"""A chart's numbers as they are shown: short, in one scale, and with their unit."""

import re
from dataclasses import dataclass
from typing import Self

from agent.documents.charts.chart import Chart, as_label
from agent.documents.metrics.amounts import SIGNS

_SCALES = ((1e9, 3, "B"), (1e6, 2, "M"), (1e4, 1, "K"))  # from which value on, how many thousands, and the letter


@dataclass(frozen=True)
class Numbers:
    sign: str  # of a currency
    is_percent: bool
    thousands: int  # by how many of them a value is divided
    letter: str
    decimals: int
    axis_title: str  # what the numbers themselves do not say

    @classmethod
    def of(cls, chart: Chart, values: list[float] | None = None) -> Self:
        """In the scale that suits `values`, which are by default all of the chart's."""
        sizes = [abs(value) for value in values or chart.values]
        unit = as_label(chart.unit) if chart.unit.strip() else ""
        sign = SIGNS.get(unit, unit) if re.fullmatch("[$€£¥₹]", SIGNS.get(unit, unit)) else ""
        thousands, letter = next(((times, letter) for least, times, letter in _SCALES if max(sizes) >= least), (0, ""))
        largest = max(sizes) / 1000**thousands
        if not thousands and (largest >= 1000 or all(size % 1 == 0 for size in sizes)):
            decimals = 0
        else:
            decimals = 1 if largest >= 10 or (unit == "%" and largest >= 1) else 2 if largest >= 0.1 else 4
        return cls(sign, unit == "%", thousands, letter, decimals, "" if sign or unit == "%" else unit)

    def text(self, value: float | None, *, is_signed: bool = False) -> str:
        if value is None:
            return ""
        return self._dressed(value, f"{abs(value) / 1000**self.thousands:,.{self.decimals}f}", is_signed)

    def on_axis(self, value: float) -> str:
        return self._dressed(value, f"{abs(value) / 1000**self.thousands:,.6g}", is_signed=False)

    def code(self, *, is_for_axis: bool = False, lead: str = "") -> str:
        """The same as an Office number format."""
        digits = "#,##0" + ("." + "0" * self.decimals if self.decimals else "")
        if is_for_axis and (self.decimals < 2 and self.thousands):
            digits = "#,##0"
        before, after = lead + self.sign, self.letter + ("%" if self.is_percent else "")
        code = f"{_quoted(before)}{digits}{',' * self.thousands}{_quoted(after)}"
        return f"{code};-{code};{_quoted(self.on_axis(0))}" if is_for_axis else code

    def _dressed(self, value: float, digits: str, is_signed: bool) -> str:
        lead = "−" if value < 0 else "+" if is_signed else ""
        return f"{lead}{self.sign}{digits}{self.letter if value else ''}{'%' if self.is_percent else ''}"


def _quoted(text: str) -> str:
    return f'"{text}"' if text else ""
