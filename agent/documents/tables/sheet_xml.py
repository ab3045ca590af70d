"""The XML inside an .xlsx file, for what the fast reader of values does not report."""

import posixpath
from dataclasses import dataclass
from functools import cache
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

BOOK, LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def sheet_members(archive: ZipFile | None) -> dict[str, str]:
    """Where each sheet is in the archive, by its name. Any other kind of workbook has none."""
    present = set(archive.namelist()) if archive else set()
    if archive is None or not {BOOK, LINKS} <= present:
        return {}
    targets = {link.get("Id"): link.get("Target", "") for link in fromstring(archive.read(LINKS))}
    members = {}
    for sheet in fromstring(archive.read(BOOK)).iterfind("{*}sheets/{*}sheet"):
        target = next((targets.get(value, "") for key, value in sheet.items() if key.endswith("}id")), "")
        members[sheet.get("name", "")] = posixpath.normpath(posixpath.join("/xl", target))[1:]
    return {name: member for name, member in members.items() if member in present}


@dataclass(slots=True)
class Cursor:
    """The place of the latest cell, counted from 1. A cell or row that gives none follows the one before it."""

    row: int = 0
    column: int = 0

    def enter(self, tag: str, attributes: dict[str, str]) -> str:
        """Gives the tag without its prefix."""
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self.column = _column(attributes["r"].rstrip("0123456789")) if "r" in attributes else self.column + 1
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        return tag


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))
