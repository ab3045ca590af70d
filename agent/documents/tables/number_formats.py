"""The signs that an .xlsx file shows beside its numbers: 0.021 as 2.1%, or 49 as $49.00.

The fast reader of values does not report formats, so they come from a second pass over the sheet's XML. That pass
builds no cells, and is skipped when no format in the workbook has a sign.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from xml.etree.ElementTree import fromstring
from xml.parsers import expat
from zipfile import ZipFile

from agent.documents.tables.grid import cell_text
from agent.documents.tables.model import STORED
from agent.documents.tables.numbers import CURRENCY, MEASURE
from agent.documents.tables.sheet_xml import Cursor, sheet_members

# Formats that a file may use by number without spelling them out.
BUILT_IN = {"9": "0%", "10": "0.00%"} | dict.fromkeys(("5", "6", "42"), "$0") | dict.fromkeys(("7", "8", "44"), "$0.00")
# Quoted text, an escaped character, a currency with its locale, a colour or padding, or one character of the pattern.
TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)')
SIGN = re.compile(rf"(?<![^\W\d])(?:{CURRENCY}|{MEASURE})(?![^\W\d])")
STYLES = "xl/styles.xml"


@dataclass(frozen=True, slots=True)
class NumberFormat:
    unit: str
    factor: int
    cents: bool  # whether it shows two decimals

    def text(self, value: object) -> str:
        """The cell with its sign, and with the digits that the format only hides."""
        if not isinstance(value, int | float) or isinstance(value, bool):
            return cell_text(value)
        digits = f"{value * self.factor:.15g}"
        if self.cents and digits.lstrip("-").isdigit():
            digits += ".00"
        return STORED + self.with_unit(digits)

    def with_unit(self, digits: str) -> str:
        return digits + self.unit if _follows(self.unit) else self.unit + digits


@cache
def _follows(unit: str) -> bool:
    return re.fullmatch(MEASURE, unit) is not None


def parse_format(code: str) -> NumberFormat | None:
    """Judged by the part for positive numbers. Only a % outside quotes multiplies by 100."""
    pattern = visible = ""
    for *literals, bare in TOKEN.findall(code):
        if bare == ";":
            break
        pattern += bare
        visible += "".join(literals) + bare.strip("ymdhs")  # the mm of a date is not millimetres
    sign = SIGN.search(visible)
    cents = re.search(r"\.00(?!0)", pattern) is not None
    if "%" in pattern:
        return NumberFormat("%", 100, cents)
    # In 0,"k" or 0.0,,"MB" the commas divide what is shown, so a measure would not be that of the stored number.
    if not sign or (_follows(sign[0]) and re.search(r",(?![#0?])", pattern)):
        return None
    return NumberFormat(sign[0], 1, cents)


class NumberFormats:
    """Of any other kind of workbook, no cell has one."""

    def __init__(self, archive: ZipFile | None) -> None:
        self._archive = archive
        self._styles: dict[str, NumberFormat] = {}
        self._members = sheet_members(archive)
        if archive is None or not self._members or STYLES not in archive.namelist():
            return
        styles = fromstring(archive.read(STYLES))
        declared = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = BUILT_IN | {entry.get("numFmtId", ""): entry.get("formatCode", "") for entry in declared}
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if found := parse_format(codes.get(style.get("numFmtId", ""), "")):
                self._styles[str(index)] = found

    def rows(self, sheet: str) -> Iterator[dict[int, NumberFormat]]:
        """For each row from the sheet's first, the formats by column, counted from 0. It may end before the sheet."""
        member = self._members.get(sheet)
        if self._archive is None or not self._styles or member is None:
            return
        pending: dict[int, dict[int, NumberFormat]] = {}
        cursor, done = Cursor(), 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            if cursor.enter(tag, attributes) == "c" and (found := self._styles.get(attributes.get("s", "0"))):
                pending.setdefault(cursor.row, {})[cursor.column - 1] = found

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with self._archive.open(member) as file:
            while chunk := file.read(2**16):
                parser.Parse(chunk)
                while done < cursor.row - 1:  # the last row seen may go on in the next chunk
                    done += 1
                    yield pending.pop(done, {})
        yield pending.pop(cursor.row, {})
