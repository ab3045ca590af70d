"""A table's cells as series: a statement's rows over time, a list's rows by their names, or a query's result."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import Any

from agent.documents.figures.sources.series import Form, Kind, Naming, Point, Series, Source, wordings
from agent.documents.figures.text import cues
from agent.documents.figures.text.headers import (
    Header,
    currency_in,
    is_percent,
    read_headers,
    scale_in,
    without_units,
)
from agent.documents.figures.text.numbers import CODES, scan
from agent.documents.figures.text.times import When, dated
from agent.documents.figures.text.values import cell_of
from agent.documents.figures.text.words import LIGHT, MEASURES, Words, spoken, words

BULK_ROWS = 60  # past them, a cell counts only with a name that few rows have
FEW = 16

_IDENTIFIER = re.compile(r"(?i)(?:^| )(?:id|uuid|zip|postcode|phone|code|sku)$|^(?:index|notes?)$")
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
_WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun")
_TOTAL = re.compile(r"(?i)\btotals?\b|^$")


@dataclass
class Sheet:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    units: Sequence[str] = ()  # of each column, where known
    caption: str = ""
    totals: frozenset[int] = frozenset()  # the rows that are known to be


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
    return Kind.MONEY if _MONEY.search(name) else Kind.COUNT if _COUNT.search(name) else Kind.UNKNOWN, ""


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(spoken(name)))


def read_sheet(sheet: Sheet, source: Source) -> Contents:
    return _Reader(sheet, source).read()


@dataclass(frozen=True, slots=True)
class _Row:
    labels: dict[str, str]
    when: When | None
    section: str
    above: str = ""  # the row that it is a percentage or a change of


class _Reader:
    def __init__(self, sheet: Sheet, source: Source) -> None:
        self._sheet, self._source, self._is_printed = sheet, source, source.form is Form.PRINTED
        self._width = len(sheet.columns)
        self._rows = [[*row, *[None] * (self._width - len(row))] for row in sheet.rows]
        self._cells = [[cell_of(held) for held in row[: self._width]] for row in self._rows]
        self._times = [index for index in range(self._width) if self._is_of_times(index)]
        self._figures = [index for index in range(self._width) if index not in self._times and self._has_figures(index)]
        self._labels = [index for index in range(self._width) if index not in (*self._times, *self._figures)]
        self._take_a_key()
        self._numbering = [index for index in self._figures[:2] if self._is_printed and self._is_a_numbering(index)]
        self._headers = dict(zip(self._figures, read_headers([sheet.columns[i] for i in self._figures]), strict=True))
        self._said = " ".join([*sheet.columns, sheet.caption, *self._notes()])
        self._series: dict[tuple[object, ...], Series] = {}
        self._namings: list[Naming] = []
        self._uses = Counter(
            word
            for labels in {tuple(_text(row[i]) for i in self._labels) for row in self._rows}
            for word in words(" ".join(labels))
        )

    def _is_of_times(self, index: int) -> bool:
        held = [row[index] for row in self._rows[:200] if row[index] not in (None, "")]
        name = spoken(self._sheet.columns[index]).lower()
        if any(not isinstance(one, str | date) for one in held) and not re.search(r"\byear$|^season$|^fy$", name):
            return False
        found = [dated(_text(one)) for one in held]
        return bool(held) and sum(bool(when) and not words(rest) - _WEEKDAYS for when, rest in found) > 0.7 * len(held)

    def _has_figures(self, index: int) -> bool:
        filled = [n for n, row in enumerate(self._rows[:200]) if row[index] not in (None, "")]
        numbers = sum(self._cells[n][index] is not None for n in filled)
        return numbers > 0 and numbers * 3 >= len(filled) + (len(filled) if index == 0 else 0)

    def _is_a_numbering(self, index: int) -> bool:
        """Such as the week or the rank, by which a sentence may name a row."""
        held = [number for row in self._rows if isinstance(number := row[index], int)]
        is_rising = len(held) == len(self._rows) and all(0 < b - a <= 3 for a, b in pairwise(held))
        return is_rising and 2 < len(held) <= BULK_ROWS and bool(words(self._sheet.columns[index]) - words("column1"))

    def _take_a_key(self) -> None:
        """A result with no words names its rows by its first column, as after GROUP BY tenure."""
        is_keyed = not (self._labels or self._times) and len(self._rows) > 1 and len(self._figures) > 1
        if is_keyed and all(isinstance(row[0], int) for row in self._rows):
            self._labels.append(self._figures.pop(0))
        self._keys = [index for index in self._figures if is_identifier(self._sheet.columns[index])]
        if not self._is_printed or len(self._rows) > BULK_ROWS:
            self._figures = [index for index in self._figures if index not in self._keys]
            self._labels += self._keys

    def _notes(self) -> Iterator[str]:
        """Rows with no figures, which may give the units."""
        for row, cells in zip(self._rows[:4], self._cells, strict=False):
            if not any(cells):
                yield " ".join(_text(held) for held in row)

    def read(self) -> Contents:
        scale = scale_in(self._said_of_all()) if self._is_printed else None
        currency = self._currency()
        for number, row in enumerate(self._read_rows()):
            for index in self._figures if row else ():
                assert row is not None
                self._add(number, row, index, scale or 1, currency)
            if row and self._is_printed and not self._source.is_bulk:
                self._add_numbers_in_text(number, row)
        self._link()
        is_yearly = any(header.when and header.when.span in (None, 12) for header in self._headers.values())
        if (
            self._is_printed
            and is_yearly
            and scale is None
            and all(abs(c.value) < 1e6 for row in self._cells for c in row if c)
        ):
            for series in self._series.values():
                series.may_be_scaled = series.scale == 1
        if self._is_printed and not self._source.is_bulk:
            self._name_numbers([*self._sheet.columns, self._sheet.caption])
        return Contents(list(self._series.values()), self._namings)

    def _said_of_all(self) -> str:
        """A list's column has its own scale. Where times run across, any header's is the table's."""
        is_statement = any(header.when for header in self._headers.values())
        named = [name for index, name in enumerate(self._sheet.columns) if is_statement or index in self._labels[:1]]
        return " ".join([*named, *self._notes(), self._sheet.caption])

    def _currency(self) -> str:
        if not self._is_printed:
            return ""
        signs = Counter(cell.unit for cells in self._cells[:200] for cell in cells if cell and cell.unit)
        signs.update(self._sheet.units)
        return next((unit for unit, _ in signs.most_common() if len(unit) == 3), "") or currency_in(self._said)

    def _read_rows(self) -> Iterator[_Row | None]:
        section, section_time, above = "", None, ""
        for row, cells in zip(self._rows, self._cells, strict=True):
            labels = {self._sheet.columns[i]: self._label(row[i], i) for i in self._labels if _text(row[i])}
            when = next(filter(None, (dated(_text(row[index]))[0] for index in self._times)), None)
            if not any(cells[index] for index in self._figures) and len(labels) == 1 and len(self._labels) <= 2:
                time, rest = dated(" ".join(_text(held) for held in row))
                section, section_time = without_units(rest), time or section_time
                yield None
                continue
            if not self._times and not any(header.when for header in self._headers.values()) and len(labels) == 1:
                ((name, label),) = labels.items()
                when, rest = dated(label)
                labels = {name: rest.strip(" ,")}
            own = " ".join(labels.values())
            is_dependent = bool(_OF_THE_ROW_ABOVE.match(own))
            yield _Row(labels, when or section_time, section, above if is_dependent else "")
            above = above if is_dependent else own

    def _label(self, held: Any, index: int) -> str:
        text = _text(held)[:200]
        is_a_group = text.isdecimal() and len(self._labels) == 1
        if (
            (is_a_group or not self._source.is_bulk)
            and index not in self._keys
            and (self._is_printed or len(self._rows) > 1)
        ):
            self._name_numbers([text], self._sheet.columns[index])
        return f"{spoken(self._sheet.columns[index])} {text}" if text.isdecimal() and self._source.is_bulk else text

    def _name_numbers(self, texts: Sequence[str], column: str = "") -> None:
        for text in texts:
            for quantity in scan(text) if re.search(r"\d", text) else ():
                self._namings.append(Naming(abs(quantity.readings[0].value), f"{spoken(column)} {text}", self._source))

    def _add(self, number: int, row: _Row, index: int, scale: float, currency: str) -> None:
        cell, header = self._cells[number][index], self._headers[index]
        if cell is None:
            return
        key = (
            tuple(row.labels.values()),
            row.section,
            row.above,
            header.rest,
            header.is_change,
            header.is_percent,
            "" if self._is_printed else header.currency,
        )
        if key not in self._series:
            self._series[key] = self._new_series(number, row, index, scale, currency)
        series = self._series[key]
        if cell.unit == "%" and series.kind is not Kind.PERCENT and not any(point.value for point in series.points):
            series.kind, series.unit, series.scale = Kind.PERCENT, "", 1
        factor = 1 if cell.is_scaled or cell.unit == "%" else series.scale
        step = cell.step * factor if self._is_printed else 0
        series.points.append(Point(cell.value * factor, header.when or row.when, header.scenario, step))

    def _new_series(self, number: int, row: _Row, index: int, scale: float, currency: str) -> Series:
        header, label = self._headers[index], " ".join(row.labels.values())
        labels = {name: without_units(text) if self._is_printed else text for name, text in row.labels.items()}
        is_called_total = self._is_printed and bool(self._labels and _TOTAL.search(label)) and not row.when
        is_total = is_called_total or number in self._sheet.totals
        is_line = len(labels) == 1 and (not header.rest or header.is_change or bool(header.when))
        names = self._row_names(number, row, labels, index, is_total=is_total, is_line=is_line)
        measure = header.rest or ("" if self._is_printed else header.text)
        if self._is_printed and is_line:  # the row is the measure, and the column only qualifies it
            measure, labels = next(iter(labels.values())), {"column": header.rest} if header.rest else {}
        corner = without_units(dated(spoken(self._sheet.columns[self._labels[0]]))[1]) if self._labels else ""
        signs = (cues.negative_is(text) for text in (label if is_line else "", header.rest, row.section))
        series = Series(
            self._source,
            measure or ("Total" if is_total else ""),
            tuple(filter(None, (names, wordings(self._column_name(header, row))))),
            labels,
            extra=words("" if self._source.is_bulk else f"{row.section} {row.above} {corner} {header.rest}"),
            family=(self._source, header.rest, header.is_change, row.section),
            is_total=is_total,
            is_change=header.is_change or (is_line and bool(cues.NAMES_A_CHANGE.search(label))),
            negative_is=next(filter(None, signs), 0),
        )
        cell = self._cells[number][index]
        if not self._is_printed:
            self._as_computed(series, index)
        elif self._is_in_percent(number, index, label):
            series.kind, series.is_in_points = Kind.PERCENT, bool(cell and cell.is_points)
        else:
            series.unit = (cell.unit if cell and len(cell.unit) == 3 else "") or header.currency or currency
            own = scale_in(label) if len(labels) < 2 else None
            series.scale = 1 if _PER_UNIT.search(label) else own or header.scale or scale
        return series

    def _row_names(
        self, number: int, row: _Row, labels: dict[str, str], index: int, *, is_total: bool, is_line: bool
    ) -> tuple[Words, ...]:
        names = wordings(*map(self._telling, labels.values()))
        if is_total and not any(name - LIGHT for name in names):  # it is its section's
            return (words(f"total {row.section}"),)
        if is_line:
            return names
        keys = (f"{self._sheet.columns[key]} {self._rows[number][key]}" for key in self._numbering if key != index)
        return (
            *names,
            *map(words, keys),
            *(frozenset({word}) for text in labels.values() for word in self._rare(text)),
        )

    def _column_name(self, header: Header, row: _Row) -> str:
        """Where every column of a statement says the same, the row alone names the series."""
        others = {other.rest for other in self._headers.values() if not (other.is_change or other.is_percent)}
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
        cell, units = self._cells[number][index], self._sheet.units
        if cell and cell.unit:
            return cell.unit == "%"
        is_column = self._headers[index].is_percent or (bool(units) and units[index] == "%")
        return is_column or (len(self._labels) == 1 and is_percent(label))

    def _as_computed(self, series: Series, index: int) -> None:
        name, units = self._sheet.columns[index], self._sheet.units
        series.column, (series.kind, series.unit) = name, guess_kind(name)
        if unit := units[index] if units else "":
            series.kind, series.unit = (Kind.PERCENT, "") if unit == "%" else (Kind.MONEY, unit)

    def _add_numbers_in_text(self, number: int, row: _Row) -> None:
        """Such as the 92 of "14.8 (92)", or a figure in a column of words."""
        for index in [*self._labels[1:], *self._figures]:
            held = self._rows[number][index]
            if isinstance(held, str) and (index in self._labels or self._cells[number][index] is None):
                name = spoken(self._sheet.columns[index])
                if points := [
                    Point(abs(one.readings[0].value), row.when)
                    for one in scan(re.sub(r"(?<=\d)(?=[a-z]{3})", " ", held))
                ]:
                    parts = wordings(*row.labels.values()), wordings(name)
                    self._series[number, index] = Series(
                        self._source, name, tuple(filter(None, parts)), row.labels, words(held), points=points
                    )

    def _link(self) -> None:
        """A column of changes or percentages belongs to the figures of its row, and such a row to the one above."""
        levels: defaultdict[object, list[Series]] = defaultdict(list)
        for key, series in self._series.items():
            if len(key) > 2 and not (key[4] or key[5] or key[2]):
                levels[key[0], key[1]].append(series)
                levels[" ".join(map(str, key[0])) if isinstance(key[0], tuple) else ""].append(series)
        for key, series in self._series.items():
            if len(key) > 2 and self._is_printed and (key[2] or key[4] or key[5]):
                owners = levels.get(key[2]) if key[2] else levels.get((key[0], key[1]))
                series.of = owners[0] if owners else None


def _text(held: Any) -> str:
    if isinstance(held, date):
        return held.strftime("%Y-%m-%d")
    return "" if held is None or (isinstance(held, float) and math.isnan(held)) else str(held).strip()
