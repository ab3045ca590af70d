"""Calculated sheets as an .xlsx file. Text is only ever written as text, and a formula only from its tree."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from agent.documents.metrics.amounts import SIGNS
from agent.documents.workbook.calculating import Calculated
from agent.documents.workbook.sheets import HEADER_ROW, Cell, Look, Sheet, names_of
from agent.documents.workbook.terms import Address, spelled

LONGEST_TEXT = 32_000  # characters. A cell holds 32,767.
NARROWEST, WIDEST, WIDEST_PROSE = 11, 46, 100  # columns, in characters
LINE_HEIGHT, TALLEST = 15, 409  # rows, in points
PAGE_WIDTH = 300  # characters that can still be read when they are printed on one page
INK, GREY, RULE, BLUE, RED = "#1F2937", "#6B7280", "#9CA3AF", "#1D4ED8", "#B91C1C"
LOOKS: dict[Look, dict[str, Any]] = {
    Look.PLAIN: {},
    Look.PART: {},
    Look.TOTAL: {"bold": True, "top": 1, "top_color": RULE},
    Look.HEADING: {"bold": True, "bg_color": "#EEF1F5"},
    Look.PROSE: {"text_wrap": True},
    Look.CHOICE: {"bg_color": "#FFF8D6", "border": 1, "border_color": RULE},
    Look.WARNING: {"font_color": RED, "bg_color": "#FDECEC", "text_wrap": True},
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def written(sheets: Sequence[Sheet], calculated: Calculated, warning: str) -> bytes:
    """`warning` stands at the top of every sheet."""
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"title": _clean(sheets[0].title)[:250]})
        writer = _Writer(book, names_of(sheets), calculated)
        for sheet in sheets:
            writer.add(sheet, warning)
    return content.getvalue()


class _Writer:
    def __init__(self, book: Workbook, names: dict[Sheet, str], calculated: Calculated) -> None:
        self._book, self._names, self._calculated = book, names, calculated
        self._format = cache(lambda **settings: book.add_format({"valign": "top"} | settings))

    def add(self, sheet: Sheet, warning: str) -> None:
        name = self._names[sheet]
        page = self._book.add_worksheet(name)
        self._text(page, 0, 0, _on_one_line(sheet.title), bold=True, font_size=14, font_color=INK)
        self._text(page, 1, 0, _on_one_line(sheet.about), font_color=GREY)
        self._text(page, 2, 0, _on_one_line(warning), bold=True, font_color=RED)
        page.set_row(0, 22)

        columns: defaultdict[int, list[Cell]] = defaultdict(list)
        for row, column, declared in sheet.cells():
            cell = self._calculated.cells.get(Address(name, row, column), declared)
            self._cell(page, row, column, cell)
            columns[column].append(cell)
        widths = []
        for column, text in enumerate(sheet.header):
            has_numbers = any(isinstance(cell.value, int | float) for cell in columns[column])
            look = {"bold": True, "font_color": "#FFFFFF", "bg_color": INK, "text_wrap": True}
            is_right = has_numbers and not sheet.is_a_list  # a filter's button would cover the end
            place = {"align": "right"} if is_right else {"align": "left", "indent": int(column > 0)}
            self._text(page, HEADER_ROW, column, text, **place, **look)
            widths.append(_width(text, columns[column]) if text or columns[column] else 2)
            page.set_column(column, column, widths[-1])
        for row, cells in enumerate(sheet.rows, HEADER_ROW + 1):
            if (lines := max(map(_lines, cells, widths), default=1)) > 1:  # not every program fits a row by itself
                page.set_row(row, min(lines * LINE_HEIGHT, TALLEST))
        self._set_up(page, sheet, sum(widths))

    def _set_up(self, page: Worksheet, sheet: Sheet, width: int) -> None:
        page.hide_gridlines(2)
        if sheet.frozen:
            page.freeze_panes(HEADER_ROW + 1, sheet.frozen)
            page.repeat_columns(0, sheet.frozen - 1)
        if sheet.is_a_list:
            page.autofilter(HEADER_ROW, 0, HEADER_ROW + len(sheet.rows), len(sheet.header) - 1)
        page.set_landscape()
        page.set_margins(0.4, 0.4, 0.5, 0.6)
        page.fit_to_pages(1 + width // PAGE_WIDTH, 0)
        page.repeat_rows(HEADER_ROW)
        page.set_footer("&L&A&R&P")

    def _cell(self, page: Worksheet, row: int, column: int, cell: Cell) -> None:
        look, value = LOOKS[cell.look], cell.value
        if cell.formula:
            formula = f"={spelled(cell.formula, self._calculated.places, page.name)}"
            stored = value / cell.scale if isinstance(value, int | float) else value
            page.write_formula(row, column, formula, self._format(**_as_a_number(cell) | look), stored)
        elif isinstance(value, int | float):
            look = _as_a_number(cell) | {"font_color": BLUE} | look
            page.write_number(row, column, value / cell.scale, self._format(**look))
        elif cell.leads_to:
            name = self._names[cell.leads_to]
            page.write_url(row, column, f"internal:'{name}'!A1", self._format(font_color=BLUE, underline=1), name)
        else:
            is_set_in = column > 0 or cell.look is Look.PART  # also from a number that ends the column before
            self._text(page, row, column, value or "", align="left", indent=int(is_set_in), **look)

    def _text(self, page: Worksheet, row: int, column: int, text: str, **look: Any) -> None:
        text = _clean(text)
        # With the prefix it stays text when someone edits the cell, too.
        style = self._format(quote_prefix=text.lstrip().startswith(("=", "+", "-", "@")), **look)
        if not text:
            page.write_blank(row, column, None, style)
        else:
            page.write_string(row, column, text, style)


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…")


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _decimals(cell: Cell) -> int:
    if cell.decimals is not None:
        return cell.decimals
    if cell.unit in ("%", "points", "months"):
        return 1
    is_small = isinstance(cell.value, int | float) and abs(cell.value) < 100 and round(cell.value, 2) % 1
    return 2 if is_small else 0


def _as_a_number(cell: Cell) -> dict[str, Any]:
    """A unit may be anyone's text, so only those that are known here reach a number's format."""
    digits = f"{'#,##0' if cell.is_grouped else '0'}.{'0' * _decimals(cell)}".rstrip(".")
    if cell.unit in SIGNS:
        digits = f'"{SIGNS[cell.unit]}"{digits}'
    digits += {"%": "%", "points": '" pts"'}.get(cell.unit, "")
    return {"num_format": f"{digits}_);({digits})", "align": "right"}


def _lines(cell: Cell, width: int) -> int:
    if not (isinstance(cell.value, str) and cell.look in (Look.PROSE, Look.WARNING)):
        return 1
    return sum(1 + len(line) // width for line in cell.value.split("\n"))


def _width(header: str, cells: list[Cell]) -> int:
    """A number that does not fit shows as ####, so it has room to grow."""
    widths = [NARROWEST, min(len(header) + 5, 24)]
    for cell in cells:
        if isinstance(cell.value, int | float):
            widths.append(len(f"{cell.value:,.{_decimals(cell)}f}") + 5)
        elif cell.value and cell.look is not Look.HEADING:
            is_prose = cell.look is Look.PROSE
            widths.append(min(len(cell.value) + 4, WIDEST_PROSE if is_prose else WIDEST))
    return max(widths)
