"""Rows of typed cells, the edits that people make to them, and the bytes that their tools write."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import groupby
from typing import Any

import openpyxl

from .simulation import Month, month_of

Rows = list[list[Any]]  # the first is the header, until a title is put above it


@dataclass(frozen=True)
class Style:
    """How a tool writes cells as text."""

    delimiter: str = ","
    encoding: str = "utf-8"
    day: str = "%Y-%m-%d"
    month: str = "{name} {year}"
    month_names: str = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
    point: str = "."
    thousands: str = ""
    positive: str = "{}"
    negative: str = "-{}"

    def text(self, cell: Any) -> str:
        if cell is None:
            return ""
        if isinstance(cell, Month):
            name = self.month_names.split()[cell.number - 1]
            return self.month.format(name=name, year=cell.year, yy=cell.year % 100, number=cell.number)
        if isinstance(cell, date):
            return cell.strftime(self.day)
        if isinstance(cell, Decimal):
            digits = f"{abs(cell):,.2f}".translate({ord(","): self.thousands, ord("."): self.point})
            return (self.negative if cell < 0 else self.positive).format(digits)
        return str(cell)


PLAIN = Style()
AMERICAN = Style(day="%m/%d/%Y", thousands=",", positive="${}", negative="(${})", encoding="utf-8-sig")
BRITISH = Style(day="%d/%m/%Y", month="{name}-{yy}", thousands=",")


def csv_file(rows: Rows, style: Style = PLAIN) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=style.delimiter).writerows([style.text(cell) for cell in row] for row in rows)
    return text.getvalue().encode(style.encoding)


def workbook(sheets: dict[str, Rows], style: Style = PLAIN) -> bytes:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([style.text(cell) if isinstance(cell, Month) else cell for cell in row])
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def json_file(value: Any) -> bytes:
    return json.dumps(value, default=lambda cell: float(cell) if isinstance(cell, Decimal) else str(cell)).encode()


def records(rows: Rows) -> list[dict[str, Any]]:
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def reworded(rows: Rows, words: dict[str, Any]) -> Rows:
    return [[words.get(cell, cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


def without(rows: Rows, *columns: str) -> Rows:
    return [[cell for name, cell in zip(rows[0], row, strict=True) if name not in columns] for row in rows]


def with_column(rows: Rows, column: str, value: Callable[[dict[str, Any]], Any]) -> Rows:
    """Replace a column where it stands, or add it at the end."""
    changed = [record | {column: value(record)} for record in records(rows)]
    return [list(changed[0]), *(list(record.values()) for record in changed)]


def where(rows: Rows, keep: Callable[[dict[str, Any]], bool]) -> Rows:
    return [rows[0], *(list(record.values()) for record in records(rows) if keep(record))]


def newest_first(rows: Rows) -> Rows:
    return [rows[0], *reversed(rows[1:])]


def titled(rows: Rows, *lines: str) -> Rows:
    return [*([line] for line in lines), [], *rows]


def transposed(rows: Rows) -> Rows:
    return [list(column) for column in zip(*rows, strict=True)]


def by_month(rows: Rows) -> dict[Month, Rows]:
    at = rows[0].index("Date")
    return {month: [rows[0], *group] for month, group in groupby(rows[1:], lambda row: month_of(row[at]))}


def total_row(rows: Rows, label: str) -> list[Any]:
    amount = sum(record["Amount"] for record in records(rows))
    return [label, *(amount if name == "Amount" else None for name in rows[0][1:])]


def with_subtotals(rows: Rows, subtotal: str = "Total {}", total: str = "Grand total") -> Rows:
    result = [rows[0]]
    for month, part in by_month(rows).items():
        result += [*part[1:], total_row(part, subtotal.format(PLAIN.text(month)))]
    return [*result, total_row(rows, total)]
