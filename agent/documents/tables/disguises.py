"""Files that are named as one kind of spreadsheet and hold another, as many programs' "Export to Excel" writes."""

import re
from dataclasses import dataclass
from pathlib import Path

from agent.documents.decoding import MARKS
from agent.documents.formats import TableFormat, format_of

HEAD_BYTES = 2**13
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PAGE_TAGS = "html|head|meta|link|title|style|body|table|div|h[1-4]|p|br?|font|center"
WEB_PAGE = re.compile(rf"(?:<\?xml[^>]*>\s*)?<(?:!doctype html|!--|(?:{PAGE_TAGS})\b)|mime-version:", re.IGNORECASE)
XML_WORKBOOK = re.compile(r"<.*urn:schemas-microsoft-com:office:spreadsheet", re.DOTALL)
NOT_DELIMITED = re.compile(r"%PDF|<\?xml|[{\[]\s*[\"{\[]")
CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")


@dataclass(frozen=True, slots=True)
class Disguise:
    what: str  # goes on from "The file is "
    kind: TableFormat


def disguise_of(path: Path, named: TableFormat) -> Disguise | None:
    """None if the file is what its name says, or is nothing that can be read."""
    if not named.is_spreadsheet or named.may_be_prose:
        return None
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(WORKBOOK_STARTS):
        return None if named.is_binary else Disguise("a workbook", _format(".xlsx"))
    encoding = next((name for mark, name in MARKS.items() if head.startswith(mark)), "utf_8")
    text = head.decode(encoding, "replace").lstrip("\ufeff \t\r\n")
    if XML_WORKBOOK.match(text) and re.search(r"<(?:\w+:)?Workbook\b", text) and "<html" not in text.lower():
        return Disguise("an XML spreadsheet", TableFormat("", "tables.markup.read_xml_workbook", is_binary=True))
    if WEB_PAGE.match(text) and (named.is_binary or re.search(r"<(?:html|table)\b", text.partition(",")[0], re.I)):
        return Disguise("a web page (HTML)", TableFormat("", "tables.markup.read_web_page", is_binary=True))
    if named.is_binary and len(text.splitlines()) > 1 and not NOT_DELIMITED.match(text) and not CONTROLS.search(text):
        return Disguise("plain text (CSV)", _format(".csv"))
    return None


def _format(suffix: str) -> TableFormat:
    kind = format_of(f"file{suffix}")
    assert isinstance(kind, TableFormat)
    return kind
