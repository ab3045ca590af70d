"""Takes a tool's result apart into series: its tables, its keyed numbers, and what a script printed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agent.documents.figures.sources.grid import BULK_ROWS, Sheet, is_identifier
from agent.documents.figures.sources.series import Kind, Point, Series, Source, wordings
from agent.documents.figures.sources.tabular import Contents, guess_kind, read_sheet
from agent.documents.figures.text import cues
from agent.documents.figures.text.numbers import CODES, CURRENCIES, Quantity, scan
from agent.documents.figures.text.times import dated
from agent.documents.figures.text.values import cell_of
from agent.documents.figures.text.words import spoken

MAX_DEPTH = 32
MANY = 400  # loose numbers in one result, past which it is bulk data


def read_result(output: Any, source: Source) -> Contents:
    reader = _Reader(source)
    reader.take(output, "", (), 0)
    if len(reader.loose) > MANY:
        for series in reader.loose:
            series.source = replace(source, is_bulk=True)
    return reader.contents


class _Reader:
    def __init__(self, source: Source) -> None:
        self.contents, self._source = Contents(), source
        self._loose: dict[tuple[object, ...], Series] = {}

    @property
    def loose(self) -> list[Series]:
        """The numbers that are in no table."""
        return list(self._loose.values())

    def take(self, output: Any, name: str, row: tuple[str, ...], depth: int) -> None:
        if depth > MAX_DEPTH:
            return
        if isinstance(output, dict):
            self._take_dict(output, name, row, depth)
        elif isinstance(output, list | tuple):
            are_records = len(output) > 1 and all(isinstance(item, dict) for item in output)
            for item in output:
                labels = tuple(filter(_is_label, item.values())) if are_records else ()
                self.take(item, name, row + labels, depth + 1)
        elif isinstance(output, str):
            self._take_printed(output, name, row, depth)
        elif (cell := cell_of(output)) and not is_identifier(name):
            self._add(cell.value, name, row)

    def _take_dict(self, output: dict[str, Any], name: str, row: tuple[str, ...], depth: int) -> None:
        if isinstance(output.get("columns"), list) and isinstance(output.get("rows"), list):
            self._take_table(output)
            own = ("columns", "rows", "definition", "sql", "units", "period")
            output = {key: value for key, value in output.items() if key not in own}
        for key, value in output.items():
            self.take(value, f"{name} {key}".strip(), row, depth + 1)

    def _take_table(self, output: dict[str, Any]) -> None:
        columns = list(map(str, output["columns"]))
        rows = [
            list(r.values()) if isinstance(r, dict) else r for r in output["rows"] if isinstance(r, list | tuple | dict)
        ]
        source = replace(self._source, is_bulk=True) if len(rows) > BULK_ROWS else self._source
        contents = read_sheet(Sheet(columns, rows, _units(output, columns, rows)), source)
        if isinstance(output.get("period"), str) and (when := dated(output["period"])[0]):
            for series in contents.series:
                series.points = [replace(point, when=point.when or when) for point in series.points]
        self.contents.series += contents.series
        self.contents.namings += contents.namings
        if len(rows) > 1 and columns:
            count = Series(self._source, f"rows of {columns[0]}", (wordings(spoken(columns[0])),), kind=Kind.COUNT)
            count.statistic, count.points = "count", [Point(len(rows))]
            self.contents.series.append(count)
        self._take_nested(columns, rows)

    def _take_nested(self, columns: list[str], rows: list[Any]) -> None:
        """Cells that hold a structure, and the text of a lone row."""
        for row in rows[:BULK_ROWS]:
            for column, held in zip(columns, row, strict=False):
                if isinstance(held, dict | list) or (len(rows) == 1 and isinstance(held, str) and not cell_of(held)):
                    self.take(held, column, (), 1)

    def _take_printed(self, text: str, name: str, row: tuple[str, ...], depth: int) -> None:
        if text.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                return self.take(json.loads(text), name, row, depth + 1)
        if not re.search(r"\d", text) or is_identifier(name):
            return None
        header: list[str] = []
        for line in text.splitlines():
            line = re.sub(r"\b(?:np\.)?(?:float|int)(?:32|64)\b", "", line)
            if line.count(",") > 1 and ", " not in line and len(header) == line.count(",") + 1:
                line = line.replace(",", "  ")  # a row of CSV
            found = scan(line, years=bool(re.search(r"(?:^|[:=]\s*|\s\s)\d{4}\s*$", line)))
            if not found:
                if len(header) < 2 or len(re.split(r"[\s,]+", line.strip())) > 1:
                    header = re.split(r"[\s,|]+", line.strip(" |"))
                continue
            for quantity, (own, labels) in zip(found, _names_in(line, found, header), strict=True):
                self._add(quantity.readings[0].value, f"{name} {own}".strip(), row + labels, quantity.unit)
        return None

    def _add(self, value: float, name: str, row: tuple[str, ...], unit: str = "") -> None:
        when, measure = dated(spoken(name))
        times = [dated(label) for label in row]
        labels = [rest.strip() for _, rest in times if rest.strip()]
        key = (measure, *labels, unit)
        if key not in self._loose:
            kind, code = guess_kind(name)
            if unit and unit != "x":
                kind, code = (Kind.PERCENT, "") if unit == "%" else (Kind.MONEY, unit)
            parts = tuple(filter(None, (wordings(*labels), wordings(measure))))
            named = {f"label{index or ''}": label for index, label in enumerate(labels)}
            series = Series(self._source, name if not when else measure.strip(), parts, named, kind=kind, unit=code)
            series.is_change, series.negative_is = bool(cues.NAMES_A_CHANGE.search(measure)), cues.negative_is(measure)
            series.column, series.family = name, (self._source, measure)
            self._loose[key] = series
            self.contents.series.append(series)
        self._loose[key].points.append(Point(value, when or next((time for time, _ in times if time), None)))


def _units(output: dict[str, Any], columns: list[str], rows: list[Any]) -> list[str]:
    """A table's one stated unit belongs to the measure, and not to a count or a percentage beside it."""
    given = output.get("units")
    if not (isinstance(given, list) and len(given) == len(columns)):
        has_several = bool(rows) and sum(cell_of(held) is not None for held in rows[0]) > 1
        is_beside = [guess_kind(name)[0] is Kind.COUNT or name.endswith("(%)") for name in columns]
        given = ["" if has_several and beside else output.get("unit") for beside in is_beside]
    units = [CURRENCIES.get(unit, unit.upper()) if isinstance(unit, str) else "" for unit in given]
    return [unit if re.fullmatch(f"%|{CODES}", unit) else "" for unit in units]


def _is_label(cell: Any) -> bool:
    return isinstance(cell, str) and 0 < len(cell) <= 80 and not re.fullmatch(r"[-$€£]?\d+[.,][\d.,]+%?", cell)


def texts_of(output: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(output, str):
        yield output
    elif isinstance(output, dict | list | tuple) and depth < MAX_DEPTH:
        items = output.values() if isinstance(output, dict) else output
        for item in items:
            yield from texts_of(item, depth + 1)


def _names_in(line: str, found: list[Quantity], header: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The name and the row labels of each number in a printed line: from the header above, or the words beside it."""
    label = line[: found[0].start].strip(" \t|:=,{'\"(")[-80:]
    has_columns = not re.search(r"[:=]", line) and re.search(r"  |[|\t]", line)
    if has_columns and len(header) >= len(found):
        for column in header[-len(found) :]:
            yield column, (label,) if label else ()
        return
    previous = 0
    for index, quantity in enumerate(found):
        own = line[max(previous, quantity.start - 80) : quantity.start].strip(" \t|:=,{}'\"()")
        if index == len(found) - 1 or not own:
            own += line[quantity.end : quantity.end + 40].rstrip(" })'\",")
        if index and re.search(r"[:=]", label):
            own = f"{re.split('[:=]', label)[0]} {own}"
        previous = quantity.end
        yield own, ()
