"""Sets a line against the rows that it might be the total of, and says what speaks for it."""

import math
import re
from dataclasses import dataclass

from agent.documents.tables.labels import (
    mentions,
    period_days,
    says_all_of,
    says_everything,
    says_only_total,
    says_summary,
)
from agent.documents.tables.lines import NINES, Line, Reader, Shape, digits, is_telling, shared_shape

SAMPLED_PARTS = 8  # at each end of a span


@dataclass(frozen=True, slots=True)
class Span:
    """A run of rows, without the totals among them."""

    sums: dict[int, float]
    count: int
    parts: list[Line]  # the first and the last of them
    heading: Line | None = None
    is_natural: bool = True  # it starts at the top, or below a heading, an empty row or a total
    is_whole: bool = False  # it starts at the top, and only statistics and remarks follow the line


@dataclass(frozen=True, slots=True)
class Match:
    """A line that is the sum of a span in the columns `holding`."""

    line: Line
    span: Span
    holding: list[int]

    @property
    def telling(self) -> list[int]:
        """The columns in which the sum would be a coincidence."""
        if any(part.count > 1 for part in self.span.parts):
            return [column for column in self.holding if abs(self.line.figures[column]) >= 10]
        return [column for column in self.holding if is_telling(self.line.figures[column], self._parts(column))]

    @property
    def evidence(self) -> list[float]:
        """The digits that agree, for each column that is no multiple of another, as a price is of a quantity."""
        found = {}
        for column in self.telling:
            value, parts = self.line.figures[column], self._parts(column)
            shares = tuple(round(part / value, 2) for part in parts)
            found[shares] = digits(value, parts)
        return list(found.values())

    @property
    def lacking(self) -> Shape:
        return shared_shape(self.span.parts) - self.line.shape

    @property
    def lacks_its_key(self) -> bool:
        """Whether it has no date where the parts have one, or nothing like their first cell."""
        lacking = self.lacking
        return any(kind == "date" for _, kind in lacking) or min(shared_shape(self.span.parts), default=None) in lacking

    @property
    def own_texts(self) -> list[str]:
        """Its cells of text, but for those that all the parts share, such as their currency."""
        parts = [part for part in self.span.parts if part.cells]
        return [text for k, text in self.line.texts.items() if not parts or any(p.texts.get(k) != text for p in parts)]

    @property
    def is_bare(self) -> bool:
        """Whether it is only figures, below rows that are more."""
        is_all_sums = len(self.holding) == len(self.line.figures)
        return bool(self.lacking) and is_all_sums and not self.line.dates and not self.own_texts

    @property
    def is_record(self) -> bool:
        """Whether it has an id of the kind that the parts have, or is named as one of them is."""
        first, kind = min(shared_shape(self.span.parts), default=(0, "text"))
        if kind == "figure" and first in self.line.figures:
            is_counted = self.line.figures[first] in (self.span.count, self._parts(first)[-1]) and self.line.texts
            if (first not in self.holding and not is_counted) or (self.lacking and not self.line.texts):
                return True
        for column, text in self.line.texts.items():
            others = {part.texts.get(column, "") for part in self.span.parts if part.cells}
            if text in others and len(others) > 1:
                return True
            is_numbered = text not in others and bool(re.search(r"\d", text))
            if is_numbered and _pattern(text) in map(_pattern, others):
                return True
        return False

    @property
    def names_its_group(self) -> bool:
        """Whether its label holds the heading above the parts, or a value that they share."""
        names = [self.span.heading.label] if self.span.heading else []
        parts = [part for part in self.span.parts if part.cells]
        for column, text in parts[0].texts.items() if parts else ():
            if all(part.texts.get(column, text) == text for part in parts):
                names.append(text)
        return any(mentions(label, name) for label in self.line.texts.values() for name in names)

    @property
    def is_contradicted(self) -> bool:
        """Whether it has a figure that is neither a sum, the count, nor the kind of figure that a rate is."""
        for column, value in self.line.figures.items():
            if column in self.holding or column not in self.span.sums or value == self.span.count:
                continue
            parts = self._parts(column)
            is_rate = (self.line.cells[column] or "").endswith("%") or any(part % 1 for part in (value, *parts))
            is_between = len(parts) < self.span.count or min(parts) <= value <= max(parts)
            if not (is_rate and is_between) and set(parts) != {value}:
                return True
        return False

    def is_hinted(self, header: list[str]) -> bool:
        """Whether it is set apart, or its label reads like "All campaigns" in a column called "Campaign"."""
        label = self.line.label
        names = [header[column].casefold() for column in self.line.texts if len(header[column]) > 3]
        repeats_name = any(
            name in label.casefold() and not any(name in part.label.casefold() for part in self.span.parts)
            for name in names
        )
        is_set_apart = self.line.after_gap and not any(part.after_gap for part in self.span.parts[1:])
        is_everything = says_everything(label) and (
            not self.line.dates or " " not in label or sum(self.evidence) >= 1.5
        )
        return repeats_name or is_everything or (is_set_apart and not self.line.dates)

    def is_called_summary(self, header: list[str]) -> bool:
        """Whether all that it says of its own is "Overall" or the like, or "All teams" in a column called "Team"."""
        own = {column: text for column, text in self.line.texts.items() if text in self.own_texts}
        return bool(own) and all(says_summary(text) or says_all_of(text, header[k]) for k, text in own.items())

    @property
    def spans_its_parts(self) -> bool:
        """Whether it is named for a longer period than each of the parts is, as "Q1" is below three months."""
        for column, label in self.line.texts.items():
            if days := period_days(label):
                lengths = [period_days(part.texts.get(column, "")) for part in self.span.parts]
                return all(length and length < days for length in lengths)
        return False

    def _parts(self, column: int) -> list[float]:
        return [part.figures.get(column, 0) for part in self.span.parts]


def matched(line: Line, span: Span, reader: Reader) -> Match | None:
    is_plain = is_only_total(line)
    holding = []
    for column, total in span.sums.items():
        value = line.figures.get(column)
        if value is None:
            continue
        if reader.agrees(column, value, total, span.count) or (is_plain and math.isclose(value, total, rel_tol=1e-3)):
            holding.append(column)
    if any(line.figures[column] for column in holding):
        return Match(line, span, holding)
    if holding and not any(line.figures.values()) and span.is_natural:
        return Match(line, span, holding)
    is_count = is_plain and span.is_natural and span.count > 1 and list(line.figures.values()) == [span.count]
    return Match(line, span, []) if is_count and shared_shape(span.parts) - line.shape else None


def is_mean(line: Line, span: Span) -> bool:
    """Whether most of its figures are the means of the span, as they are or rounded."""
    columns = [column for column in span.sums if column in line.figures]
    means = sum(_is_rounded(line.figures[column], span.sums[column] / span.count) for column in columns)
    return span.count > 1 and means > 0 and means * 2 >= len(columns)


def is_only_total(line: Line) -> bool:
    return line.is_called_total and any(map(says_only_total, line.texts.values()))


def _is_rounded(value: float, exact: float) -> bool:
    decimals = next((places for places in range(6) if round(value, places) == value), 6)
    return value != 0 and abs(value - exact) <= min(0.51 * 10**-decimals, abs(value) * 0.05)


def _pattern(text: str) -> str:
    return re.sub("9+", "9", text.translate(NINES))
