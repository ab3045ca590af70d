"""What a sheet holds, before anything is calculated or written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from agent.documents.periods import Period
from agent.documents.workbook.terms import Address, Term

HEADER_ROW = 3  # below the title, what the sheet is, and any warning
LONGEST_NAME = 26  # a spreadsheet allows 31, and a number may be added


class Look(Enum):
    PLAIN = auto()
    PART = auto()  # of a total
    TOTAL = auto()
    HEADING = auto()
    PROSE = auto()  # it wraps
    CHOICE = auto()  # an assumption, which the reader may change
    WARNING = auto()


@dataclass(frozen=True, slots=True)
class Cell:
    """With both a value and a formula, the formula must give that value."""

    value: str | float | None = None  # a percentage as 97.5, although the file has 0.975
    formula: Term | None = None
    key: str = ""  # by which formulas refer to it. A fact's cell has the fact's id.
    unit: str = ""
    look: Look = Look.PLAIN
    decimals: int | None = None  # to show, where the unit does not decide
    rounding: float = 0.005  # by how much `value` may have been rounded
    is_grouped: bool = True  # its digits, by thousands
    is_a_check: bool = False  # its value is only what is expected, so its formula stays even if it gives another
    leads_to: "Sheet | None" = None

    @property
    def scale(self) -> int:
        """The value over the number in the file."""
        return 100 if self.unit == "%" else 1


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str  # as it is wanted; see `names_of`
    title: str
    about: str
    header: Sequence[str]
    rows: list[list[Cell]]
    frozen: int = 1  # the columns that stay in view
    is_a_list: bool = False  # so it can be sorted and filtered

    def cells(self) -> Iterator[tuple[int, int, Cell]]:
        for row, cells in enumerate(self.rows, HEADER_ROW + 1):
            for column, cell in enumerate(cells):
                yield row, column, cell


def names_of(sheets: Sequence[Sheet]) -> dict[Sheet, str]:
    """Each is valid and different from the others, and has nothing that could end its quotes in a formula."""
    names: dict[Sheet, str] = {}
    taken = {"history"}  # Excel keeps it for itself
    for sheet in sheets:
        words = " ".join(re.sub(r"[^\w&,.-]|[^\x00-\uffff]", " ", sheet.name).split())
        if len(words) > LONGEST_NAME:
            words = words[: LONGEST_NAME + 1].rsplit(" ", 1)[0][:LONGEST_NAME]
        name = stem = words.strip(" ,.-") or "Table"
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem} {number}"
        taken.add(name.casefold())
        names[sheet] = name
    return names


def cells_of(names: dict[Sheet, str]) -> dict[Address, Cell]:
    return {Address(name, row, column): cell for sheet, name in names.items() for row, column, cell in sheet.cells()}


def in_look(look: Look, cells: Sequence[Cell]) -> list[Cell]:
    return [replace(cell, look=look) for cell in cells]


def heading(text: str, width: int) -> list[Cell]:
    return in_look(Look.HEADING, [Cell(text), *[Cell()] * (width - 1)])


def column_name(period: Period) -> str:
    """Oct 2026, Q4 2026 or 2026."""
    name, _, year = str(period).rpartition(" ")
    return f"{name[:3]} {year}".strip()
