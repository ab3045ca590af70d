"""Web pages and Excel 2003's XML, which are often saved under the name of a workbook."""

import email
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from agent.documents.decoding import decode
from agent.documents.options import ReadingOptions
from agent.documents.tables.grid import Grid, cell_text, check_count, check_width
from agent.documents.tables.number_formats import NumberFormat, parse_format
from agent.documents.tables.numbers import PLAIN
from agent.documents.tables.sheets import Merge, grid_of_sheet
from agent.documents.tables.sql import Database
from agent.documents.tables.uncalculated import without_results
from agent.errors import InputError

MAX_BYTES = 200 * 2**20  # the whole tree is held in memory
MAX_ROWS = 2**20  # of an Excel sheet
SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
NAMED_FORMATS = {"Percent": "0.00%", "Euro Currency": "€0.00"}
LINES = ("caption", "h1", "h2", "h3", "h4", "p")


def read_web_page(database: Database, path: Path, scratch: Path, reading: ReadingOptions) -> Iterator[Grid]:
    """One grid, with the page's headings and tables below each other, as a spreadsheet opens it."""
    from lxml import etree, html

    content = _content(path)
    if content.lstrip()[:13].lower() == b"mime-version:":
        parts = email.message_from_bytes(content.lstrip()).walk()
        pages: list[Any] = [part.get_payload(decode=True) for part in parts if part.get_content_type() == "text/html"]
        content = b"".join(pages)
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    text = re.sub(r"(?i)</(?:body|html)>", "", _text(content, reading))  # the parser would drop what follows them
    page = etree.fromstring(text.encode(), parser)
    if page is None or page.find(".//tr") is None:
        raise InputError("it is a web page (HTML) with no table in it. Export it again, as .xlsx or CSV.")
    etree.strip_elements(page, "script", "style", with_tail=False)
    for element in page.iter("br", "p", "div"):
        element.tail = f" {element.tail or ''}"
    sheet = _Sheet()
    _add_blocks(sheet, page)
    yield grid_of_sheet(database, sheet.rows, sheet.merges, scratch / "grid.parquet")


def _content(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is HTML or XML of over {MAX_BYTES >> 20} MB, which is the limit. Save it as CSV.")
    return path.read_bytes()


def _text(content: bytes, reading: ReadingOptions) -> str:
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(content, is_html=True)
    try:
        return decode(content, "it", declared or reading.encoding)
    except (InputError, LookupError):  # what a page declares is often untrue
        return decode(content, "it", reading.encoding)


class _Sheet:
    """Rows that are filled from left to right, around the cells that reach down from above."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        self.merges: list[Merge] = []
        self._covered_until: dict[int, int] = {}  # the last row, by column

    def add_cell(self, text: str, across: int = 0, down: int = 0, column: int | None = None) -> None:
        """To the last row. `across` and `down` count the further columns and rows that it covers."""
        row, top = self.rows[-1], len(self.rows) - 1
        if column is None:
            column = len(row)
            while self._covered_until.get(column, -1) >= top:
                column += 1
        check_width(column + across + 1)
        row += [*[""] * (column - len(row)), text, *[""] * across]
        if across or down:
            self.merges.append(Merge(top, column, top + down, column + across))
            self._covered_until |= dict.fromkeys(range(column, column + across + 1), top + down)


def _add_blocks(sheet: _Sheet, page: Any) -> None:
    """A row that holds a table of several rows only lays out the page."""
    pending = [page]
    while pending:
        element = pending.pop()
        if element.tag == "tr" and len(element.findall(".//tr")) < 2:
            _add_row(sheet, element)
        elif element.tag in LINES and element.find(".//tr") is None:
            sheet.rows.append([_words(element)])
        else:
            if element.tag == "table" and sheet.rows:
                sheet.rows.append([])
            pending += sorted(element, key=lambda child: child.tag == "tfoot")[::-1]


def _add_row(sheet: _Sheet, row: Any) -> None:
    sheet.rows.append([])
    for cell in row.iterchildren("td", "th"):
        down = _whole(cell.get("rowspan"), 1) - 1
        if down > 0:  # a cell ends with its table, whatever it says
            down = sum(1 for _ in islice(row.itersiblings("tr"), down))
        sheet.add_cell(_words(cell), max(_whole(cell.get("colspan"), 1) - 1, 0), max(down, 0))


def _words(element: Any) -> str:
    return " ".join(element.text_content().split())


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*[0-9]{1,9}\s*", text) else default


def read_xml_workbook(database: Database, path: Path, scratch: Path, reading: ReadingOptions) -> Iterator[Grid]:
    try:
        book = fromstring(re.sub(r"\A\s*<\?xml .*?\?>", "", _text(_content(path), reading)))
    except ParseError as error:
        raise InputError(f"it is an XML spreadsheet that is damaged ({error}). Export it again.") from error
    formats = {}
    for style in book.iterfind(f"{SS}Styles/{SS}Style"):
        for code in (_attribute(entry, "Format") or "" for entry in style.iterfind(f"{SS}NumberFormat")):
            formats[_attribute(style, "ID")] = parse_format(NAMED_FORMATS.get(code, code))
    worksheets = book.findall(f"{SS}Worksheet")
    check_count(len(worksheets), "sheets")
    for worksheet in worksheets:
        lacking = _empty_placeholders(worksheet)
        sheet = _xml_sheet(worksheet, formats)
        grid = grid_of_sheet(database, sheet.rows or [[]], sheet.merges, scratch / "grid.parquet")
        grid.part = _attribute(worksheet, "Name")
        if lacking:
            grid.caveats.append(without_results(lacking, "it is an XML spreadsheet"))
        yield grid


def _attribute(element: Element, name: str) -> str | None:
    return element.get(SS + name, element.get(name))


def _empty_placeholders(worksheet: Element) -> int:
    """Gives the number of formulas with no result. If none has one but 0, that is a placeholder, and is removed."""
    formulas = [cell for cell in worksheet.iter(f"{SS}Cell") if _attribute(cell, "Formula")]
    if any(cell.findtext(f"{SS}Data") not in (None, "", "0") for cell in formulas):
        return sum(cell.find(f"{SS}Data") is None for cell in formulas)
    for cell in formulas:
        del cell[:]
    return len(formulas)


def _xml_sheet(worksheet: Element, formats: dict[str | None, NumberFormat | None]) -> _Sheet:
    sheet = _Sheet()
    for row in worksheet.iterfind(f"{SS}Table/{SS}Row"):
        skipped = min(_whole(_attribute(row, "Index"), 0), MAX_ROWS) - len(sheet.rows) - 1
        sheet.rows += [[] for _ in range(max(skipped, 0) + 1)]
        for cell in row.iterfind(f"{SS}Cell"):
            value, format = _xml_value(cell.find(f"{SS}Data")), formats.get(_attribute(cell, "StyleID"))
            index = _whole(_attribute(cell, "Index"), 0)
            sheet.add_cell(
                format.text(value) if format else cell_text(value),
                _whole(_attribute(cell, "MergeAcross"), 0),
                _whole(_attribute(cell, "MergeDown"), 0),
                index - 1 if index else None,
            )
    return sheet


def _xml_value(data: Element | None) -> object:
    if data is None:
        return None
    text, kind = "".join(data.itertext()), _attribute(data, "Type")
    if kind == "Number" and PLAIN.fullmatch(text):
        return text if text.isdigit() and len(text) > 15 else float(text)
    if kind == "Boolean":
        return text == "1"
    return text
