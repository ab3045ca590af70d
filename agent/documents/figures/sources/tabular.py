"""A table's cells as series: a statement's rows over time, a list's rows by their names, or a query's result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent.documents.figures.sources.grid import BULK_ROWS, Grid, Sheet, is_identifier, text_of
from agent.documents.figures.sources.series import Form, Kind, Naming, Point, Series, Source, wordings
from agent.documents.figures.text import cues
from agent.documents.figures.text.headers import Header, is_percent, scale_in, without_units
from agent.documents.figures.text.numbers import CODES, scan
from agent.documents.figures.text.times import When, dated
from agent.documents.figures.text.words import LIGHT, MEASURES, Words, spoken, words

__all__ = ["BULK_ROWS", "Contents", "Sheet", "guess_kind", "is_identifier", "read_sheet"]

FEW = 16

_RATE = re.compile(r"(?i)\b(?:rate|ratio|share|margin|fraction|proportion|growth|nrr|grr|retention)\b")
_MONEY = re.compile(
    r"(?i)\b(?:revenue|mrr|arr|arp[ua]|charges?|price|cost|amount|spend|cash|burn|ltv|cac|sales|fees?|aov|cents)\b"
)
_COUNT = re.compile(
    r"(?i)\b(?:count|n|num|number|rows|customers|users|orders|accounts|tenure|months|days|seats|tickets)\b"
)
_OF_THE_ROW_ABOVE = re.compile(
    r"(?i)(?:as (?:a )?)?(?:%|percent(?:age)?)(?: of|$| change| growth)|(?:\S+ )?(?:change|growth)\W*$"
)
_PER_UNIT = re.compile(r"(?i)\bper (?:\w+ )?(?:share|unit|day)|\bEPS\b")
_TOTAL = re.compile(r"(?i)\btotals?\b|^$")


@dataclass
class Contents:
    series: list[Series] = field(default_factory=list)
    namings: list[Naming] = field(default_factory=list)


def guess_kind(name: str) -> tuple[Kind, str]:
    """And the currency, of a result that is known only by its name."""
    name = spoken(name)
    if code := re.search(rf"\b(?:{CODES})\b", name.upper()):
        return Kind.MONEY, code[0]
    if is_percent(name) or (_RATE.search(name) and "run rate" not in name.lower()):
        return Kind.RATE, ""
    if "/" in name or "case " in name.lower():  # an expression with no alias
        return Kind.UNKNOWN, ""
    if _MONEY.search(name):
        return Kind.MONEY, ""
    return Kind.COUNT if _COUNT.search(name) else Kind.UNKNOWN, ""


def read_sheet(sheet: Sheet, source: Source) -> Contents:
    return _Reader(sheet, source).read()


@dataclass(frozen=True, slots=True)
class _Row:
    labels: dict[str, str]
    when: When | None
    section: str
    above: str = ""  # the row that it is a percentage or a change of

    @property
    def label(self) -> str:
        return " ".join(self.labels.values())


class _Key(NamedTuple):
    """What the cells of one series have in common."""

    labels: tuple[str, ...]
    section: str
    above: str
    column: str
    is_change: bool
    is_percent: bool
    currency: str

    @property
    def is_a_level(self) -> bool:
        return not (self.is_change or self.is_percent or self.above)


class _Reader:
    def __init__(self, sheet: Sheet, source: Source) -> None:
        self._sheet, self._source, self._is_printed = sheet, source, source.form is Form.PRINTED
        self._grid = grid = Grid(sheet, is_printed=self._is_printed)
        self._series: list[Series] = []
        self._by_key: dict[_Key, Series] = {}
        self._namings: list[Naming] = []
        self._uses = Counter(
            word
            for labels in {tuple(text_of(row[i]) for i in grid.labels) for row in grid.rows}
            for word in words(" ".join(labels))
        )

    def read(self) -> Contents:
        scale, currency = self._grid.scale(), self._grid.currency()
        is_read_closely = self._is_printed and not self._source.is_bulk
        for number, row in self._read_rows():
            for index in self._grid.figures:
                self._add(number, row, index, scale or 1, currency)
            if is_read_closely:
                self._add_numbers_in_text(number, row)
        if self._is_printed:
            self._link()
        if self._is_printed and scale is None and self._grid.is_yearly_and_small():
            for series in self._series:
                series.may_be_scaled = series.scale == 1
        if is_read_closely:
            self._name_numbers([*self._sheet.columns, self._sheet.caption])
        return Contents(self._series, self._namings)

    def _read_rows(self) -> Iterator[tuple[int, _Row]]:
        """Each with its number, but for those that only head a section."""
        section, section_time, above = "", None, ""
        for number, row in enumerate(self._grid.rows):
            labels = {self._sheet.columns[i]: self._label(row[i], i) for i in self._grid.labels if text_of(row[i])}
            if len(labels) == 1 and self._grid.may_head_a_section(number):
                time, rest = dated(" ".join(text_of(held) for held in row))
                section, section_time = without_units(rest), time or section_time
                continue
            when, labels = self._dated(row, labels)
            own = " ".join(labels.values())
            is_dependent = bool(_OF_THE_ROW_ABOVE.match(own))
            yield number, _Row(labels, when or section_time, section, above if is_dependent else "")
            above = above if is_dependent else own

    def _dated(self, row: list[Any], labels: dict[str, str]) -> tuple[When | None, dict[str, str]]:
        """A row's time, and its labels without it. Where no column or header gives one, a lone label may."""
        if not self._grid.times and not self._grid.is_statement and len(labels) == 1:
            ((name, label),) = labels.items()
            when, rest = dated(label)
            return when, {name: rest.strip(" ,")}
        return next(filter(None, (dated(text_of(row[index]))[0] for index in self._grid.times)), None), labels

    def _label(self, held: Any, index: int) -> str:
        text = text_of(held)[:200]
        is_a_group = text.isdecimal() and len(self._grid.labels) == 1
        if (
            (is_a_group or not self._source.is_bulk)
            and index not in self._grid.keys
            and (self._is_printed or len(self._grid.rows) > 1)
        ):
            self._name_numbers([text], self._sheet.columns[index])
        return f"{spoken(self._sheet.columns[index])} {text}" if text.isdecimal() and self._source.is_bulk else text

    def _name_numbers(self, texts: Sequence[str], column: str = "") -> None:
        for text in texts:
            if not re.search(r"\d", text):
                continue
            for quantity in scan(text):
                self._namings.append(Naming(abs(quantity.readings[0].value), f"{spoken(column)} {text}", self._source))

    def _add(self, number: int, row: _Row, index: int, scale: float, currency: str) -> None:
        cell, header = self._grid.cells[number][index], self._grid.headers[index]
        if cell is None:
            return
        key = _Key(
            tuple(row.labels.values()),
            row.section,
            row.above,
            header.rest,
            header.is_change,
            header.is_percent,
            "" if self._is_printed else header.currency,
        )
        if key not in self._by_key:
            self._by_key[key] = self._new_series(number, row, index)
            self._set_units(self._by_key[key], number, row, index, scale, currency)
            self._series.append(self._by_key[key])
        series = self._by_key[key]
        if cell.unit == "%" and series.kind is not Kind.PERCENT and not any(point.value for point in series.points):
            series.kind, series.unit, series.scale = Kind.PERCENT, "", 1
        factor = 1 if cell.is_scaled or cell.unit == "%" else series.scale
        step = cell.step * factor if self._is_printed else 0
        series.points.append(Point(cell.value * factor, header.when or row.when, header.scenario, step))

    def _new_series(self, number: int, row: _Row, index: int) -> Series:
        header = self._grid.headers[index]
        labels = {name: without_units(text) if self._is_printed else text for name, text in row.labels.items()}
        is_total = self._is_a_total(number, row)
        is_line = len(labels) == 1 and (not header.rest or header.is_change or bool(header.when))
        names = self._row_names(number, row, labels, index, is_total=is_total, is_line=is_line)
        measure, labels = self._measure_and_labels(header, labels, is_line=is_line)
        line = row.label if is_line else ""
        signs = map(cues.negative_is, (line, header.rest, row.section))
        return Series(
            self._source,
            measure or ("Total" if is_total else ""),
            tuple(filter(None, (names, wordings(self._column_name(header, row))))),
            labels,
            extra=self._words_around(header, row),
            family=(self._source, header.rest, header.is_change, row.section),
            is_total=is_total,
            is_change=header.is_change or (is_line and bool(cues.NAMES_A_CHANGE.search(line))),
            negative_is=next(filter(None, signs), 0),
        )

    def _is_a_total(self, number: int, row: _Row) -> bool:
        is_called_total = self._is_printed and bool(self._grid.labels and _TOTAL.search(row.label)) and not row.when
        return is_called_total or number in self._sheet.totals

    def _measure_and_labels(
        self, header: Header, labels: dict[str, str], *, is_line: bool
    ) -> tuple[str, dict[str, str]]:
        if not self._is_printed:
            return header.rest or header.text, labels
        if is_line:  # the row is the measure, and the column only qualifies it
            return next(iter(labels.values())), {"column": header.rest} if header.rest else {}
        return header.rest, labels

    def _words_around(self, header: Header, row: _Row) -> Words:
        """Of its section, the row that it is of, the table's corner and its column."""
        if self._source.is_bulk:
            return frozenset()
        corner = without_units(dated(spoken(self._sheet.columns[self._grid.labels[0]]))[1]) if self._grid.labels else ""
        return words(f"{row.section} {row.above} {corner} {header.rest}")

    def _set_units(self, series: Series, number: int, row: _Row, index: int, scale: float, currency: str) -> None:
        """The cell's own come first, then its row's, its column's and the table's."""
        cell, header = self._grid.cells[number][index], self._grid.headers[index]
        if not self._is_printed:
            self._as_computed(series, index)
        elif self._is_in_percent(number, index, row.label):
            series.kind, series.is_in_points = Kind.PERCENT, bool(cell and cell.is_points)
        else:
            series.unit = (cell.unit if cell and len(cell.unit) == 3 else "") or header.currency or currency
            own = scale_in(row.label) if len(row.labels) < 2 else None
            series.scale = 1 if _PER_UNIT.search(row.label) else own or header.scale or scale

    def _row_names(
        self, number: int, row: _Row, labels: dict[str, str], index: int, *, is_total: bool, is_line: bool
    ) -> tuple[Words, ...]:
        names = wordings(*map(self._telling, labels.values()))
        if is_total and not any(name - LIGHT for name in names):  # it is its section's
            return (words(f"total {row.section}"),)
        if is_line:
            return names
        keys = (
            f"{self._sheet.columns[key]} {self._grid.rows[number][key]}" for key in self._grid.numbering if key != index
        )
        return (
            *names,
            *map(words, keys),
            *(frozenset({word}) for text in labels.values() for word in self._rare(text)),
        )

    def _column_name(self, header: Header, row: _Row) -> str:
        """Where every column of a statement says the same, the row alone names the series."""
        others = {other.rest for other in self._grid.headers.values() if not (other.is_change or other.is_percent)}
        is_idle = self._is_printed and len(others) == 1 and (header.when or header.is_change) and row.labels
        return "" if is_idle and not (header.is_change and len(words(header.rest)) > 4) else header.rest

    def _telling(self, label: str) -> str:
        """In bulk data, "Pro" beside 3,000 customers names none of them."""
        is_common = self._source.is_bulk and all(self._uses[word] > FEW for word in words(label))
        return "" if is_common else label

    def _rare(self, label: str) -> list[str]:
        """The words of a short label that are enough to name its row, as a surname is."""
        own = words(label) - cues.FRAME - LIGHT - MEASURES
        return (
            sorted(word for word in own if self._uses[word] == 1 and word.isalpha() and len(word) > 2)
            if 1 < len(own) <= 3
            else []
        )

    def _is_in_percent(self, number: int, index: int, label: str) -> bool:
        cell, units = self._grid.cells[number][index], self._sheet.units
        if cell and cell.unit:
            return cell.unit == "%"
        is_column = self._grid.headers[index].is_percent or (bool(units) and units[index] == "%")
        return is_column or (len(self._grid.labels) == 1 and is_percent(label))

    def _as_computed(self, series: Series, index: int) -> None:
        name, units = self._sheet.columns[index], self._sheet.units
        series.column, (series.kind, series.unit) = name, guess_kind(name)
        if unit := units[index] if units else "":
            series.kind, series.unit = (Kind.PERCENT, "") if unit == "%" else (Kind.MONEY, unit)

    def _add_numbers_in_text(self, number: int, row: _Row) -> None:
        """Such as the 92 of "14.8 (92)", or a figure in a column of words."""
        for index in [*self._grid.labels[1:], *self._grid.figures]:
            held = self._grid.rows[number][index]
            if isinstance(held, str) and (index in self._grid.labels or self._grid.cells[number][index] is None):
                name = spoken(self._sheet.columns[index])
                if points := [
                    Point(abs(one.readings[0].value), row.when)
                    for one in scan(re.sub(r"(?<=\d)(?=[a-z]{3})", " ", held))
                ]:
                    parts = wordings(*row.labels.values()), wordings(name)
                    self._series.append(
                        Series(self._source, name, tuple(filter(None, parts)), row.labels, words(held), points=points)
                    )

    def _link(self) -> None:
        """A column of changes or percentages belongs to the figures of its row, and such a row to the one above."""
        by_row: dict[tuple[tuple[str, ...], str], Series] = {}
        by_label: dict[str, Series] = {}
        for key, series in self._by_key.items():
            if key.is_a_level:
                by_row.setdefault((key.labels, key.section), series)
                by_label.setdefault(" ".join(key.labels), series)
        for key, series in self._by_key.items():
            if not key.is_a_level:
                series.of = by_label.get(key.above) if key.above else by_row.get((key.labels, key.section))
