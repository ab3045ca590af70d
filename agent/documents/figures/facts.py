"""Takes texts and tools' results apart into facts: values with what is known about their meaning."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from agent.documents.figures.layout import passages
from agent.documents.figures.numbers import CODES, CURRENCIES, Quantity, scan

MAX_DEPTH = 32
BULK_ROWS = 50  # a result with more rows is data to analyse, not an answer

_IDENTIFIER = re.compile(r"(?:^| )(?:id|uuid|zip|postcode|phone|code|sku)$|^(?:year|index)$")
_RATE = re.compile(
    r"%|\b(?:pct|percent(?:age)?|rate|ratio|share|margin|fraction|proportion|growth|nrr|grr|retention)\b"
)
_MONEY = re.compile(
    r"\b(?:revenue|mrr|arr|arp[ua]|charges?|price|cost|amount|spend|cash|burn|ltv|cac|sales|fees?|aov)\b"
)
_COUNT = re.compile(r"\b(?:count|n|num|number|rows|customers|users|orders|accounts|tenure|months|days|seats|tickets)\b")


@dataclass(frozen=True, slots=True)
class Fact:
    value: float
    name: str = ""  # its column or key; in prose, the words around it
    row: tuple[str, ...] = ()  # the labels that tell its row from the others
    unit: str = ""  # a quantity's unit, or "plain" when written without one, or a guess: "rate", "money", "count"
    prose: bool = False
    bound: bool = False  # the edge of a filter or a bucket, not a measurement
    words: frozenset[str] = frozenset()  # in bulk data, those of which the text must use one to name it


def from_text(text: str) -> Iterator[Fact]:
    for passage in passages(text, is_source=True):
        piece = text[passage.start : passage.end]
        for quantity in scan(piece):
            around = piece[max(0, quantity.start - 120) : quantity.end + 80]
            name = " ".join((passage.lead[-80:], passage.column, passage.row[:80], around))
            unit = quantity.unit or ("%" if "%" in passage.column else "plain")
            for reading in quantity.readings:
                yield Fact(reading.value, name, unit=unit, prose=True)


def from_output(output: Any, name: str = "", row: tuple[str, ...] = (), depth: int = 0) -> Iterator[Fact]:
    if depth > MAX_DEPTH:
        return
    if isinstance(output, dict):
        yield from _from_dict(output, name, row, depth)
    elif isinstance(output, list | tuple):
        are_records = len(output) > 1 and all(isinstance(item, dict) for item in output)
        for item in output:
            labels = tuple(filter(_is_label, item.values())) if are_records else ()
            yield from from_output(item, name, row + labels, depth + 1)
    elif isinstance(output, str):
        yield from _printed(output, name, row, depth)
    elif isinstance(output, int | float) and not isinstance(output, bool):
        yield from _from_number(output, name, row)


def _from_dict(output: dict[str, Any], name: str, row: tuple[str, ...], depth: int) -> Iterator[Fact]:
    if isinstance(output.get("columns"), list) and isinstance(output.get("rows"), list):
        yield from _table(list(map(str, output["columns"])), output["rows"], output.get("unit"), depth)
        output = {key: value for key, value in output.items() if key not in ("columns", "rows", "definition", "sql")}
    for key, value in output.items():
        yield from from_output(value, f"{name} {key}".strip(), row, depth + 1)


def _from_number(number: float, name: str, row: tuple[str, ...]) -> Iterator[Fact]:
    spaced = spoken(name).lower()
    if abs(number) < 1e30 and math.isfinite(number) and not _IDENTIFIER.search(spaced):
        yield Fact(float(number), name, row, _guess_unit(spaced))
        if "cents" in spaced.split():
            yield Fact(number / 100, name, row, "money")


def texts_of(output: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(output, str):
        yield output
    elif isinstance(output, dict | list | tuple) and depth < MAX_DEPTH:
        items = output.values() if isinstance(output, dict) else output
        for item in items:
            yield from texts_of(item, depth + 1)


@lru_cache(maxsize=1024)
def spoken(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).strip()


@lru_cache(maxsize=1024)
def _guess_unit(name: str) -> str:
    if code := re.search(rf"\b(?:{CODES})\b", name.upper()):
        return code[0]
    if _RATE.search(name):
        return "" if "run rate" in name else "rate"
    if "/" in name or "case " in name:
        return ""  # an expression with no alias
    if _MONEY.search(name):
        return "money"
    return "count" if _COUNT.search(name) else ""


def _is_label(cell: Any) -> bool:
    return isinstance(cell, str) and 0 < len(cell) <= 80 and not re.fullmatch(r"[-$€£]?\d+[.,][\d.,]+%?", cell)


def _table(columns: list[str], rows: list[Any], unit: Any, depth: int) -> Iterator[Fact]:
    rows = [
        list(row.values()) if isinstance(row, dict) else row for row in rows if isinstance(row, list | tuple | dict)
    ]
    unit = CURRENCIES.get(unit, unit.upper()) if isinstance(unit, str) else ""
    unit = unit if re.fullmatch(f"%|{CODES}", unit) else ""
    for row in rows:
        yield from _row(columns, row, unit, len(rows), depth)
    if len(rows) > 1 and columns:
        yield Fact(float(len(rows)), f"rows of {columns[0]}", unit="rows")


def _row(columns: list[str], row: Sequence[Any], unit: str, row_count: int, depth: int) -> Iterator[Fact]:
    labels = tuple(filter(_is_label, row))
    cells = list(zip(columns, row, strict=False))
    if not labels and row_count > 1 and len(row) > 1 and isinstance(row[0], int):  # its first number names it
        # Among many rows, a bare "1" or "2" in a sentence would name one by accident.
        labels = (f"{columns[0]} {row[0]}" if row_count > BULK_ROWS and columns else str(row[0]),)
        yield Fact(float(row[0]), columns[0] if columns else "", labels, bound=True)
        cells = cells[1:]
    has_several_values = len(row) - len(labels) > 1
    for column, cell in cells:
        if row_count > 1 and _is_bucket(cell):
            yield from (Fact(end.readings[0].value, f"{column} {cell}", bound=True) for end in scan(cell))
            continue
        for fact in from_output(cell, column, labels, depth + 1):
            yield _in_unit(fact, unit, column, has_several_values)


def _is_bucket(cell: Any) -> bool:
    """A label such as "0-12" or "> 50"."""
    return _is_label(cell) and bool(re.search(r"\d ?(?:[-–+]|to )|[<>≤≥] ?=?\$?\d", cell))


def _in_unit(fact: Fact, unit: str, column: str, has_several_values: bool) -> Fact:
    """A table's stated unit belongs to the measure, not to a count or a percentage beside it."""
    is_beside = has_several_values and (fact.unit == "count" or column.endswith("(%)"))
    return replace(fact, unit=unit) if unit and not fact.prose and not is_beside else fact


def _printed(text: str, name: str, row: tuple[str, ...], depth: int) -> Iterator[Fact]:
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield from from_output(json.loads(text), name, row, depth + 1)
            return
    if not re.search(r"\d", text) or _IDENTIFIER.search(spoken(name).lower()):
        return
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
            own = f"{name} {own}".strip()
            yield Fact(quantity.readings[0].value, own, row + labels, quantity.unit or _guess_unit(spoken(own).lower()))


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
