"""Excel and OpenDocument workbooks, which are only ever opened for reading."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from agent.documents.formats import WORKBOOK_ADVICE
from agent.documents.options import ReadingOptions
from agent.documents.tables.grid import Grid, cell_text, check_count
from agent.documents.tables.number_formats import NumberFormat, NumberFormats
from agent.documents.tables.sheets import Merge, grid_of_sheet
from agent.documents.tables.sql import Database
from agent.documents.tables.uncalculated import Results, calculate_missing
from agent.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_UNPACKED_BYTES = 2**30  # a sheet is held in memory whole


def read_workbook(database: Database, path: Path, scratch: Path, reading: ReadingOptions) -> Iterator[Grid]:
    import python_calamine as calamine

    try:
        with (
            _archive(path) or nullcontext() as archive,
            path.open("rb") as file,
            calamine.CalamineWorkbook.from_filelike(file) as workbook,
        ):
            check_count(len(workbook.sheet_names), "sheets")
            formats = NumberFormats(archive)
            calculated = calculate_missing(archive, path, scratch)
            for index, about in enumerate(workbook.sheets_metadata):
                if about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_index(index)
                results = calculated.get(about.name, Results())
                corners = [*results.values, *filter(None, [sheet.start])]
                if not corners:
                    continue
                left = min(column for _, column in corners)
                rows = _texts(_values(sheet, results, left), formats.rows(about.name), left)
                merges = [
                    Merge(top, first - left, bottom, last - left)
                    for (top, first), (bottom, last) in sheet.merged_cell_ranges or ()
                    if first >= left
                ]
                grid = grid_of_sheet(database, rows, merges, scratch / "grid.parquet")
                grid.part = about.name
                grid.notes += results.notes
                grid.caveats += results.caveats
                if about.visible != calamine.SheetVisibleEnum.Visible:
                    grid.notes.append("This sheet is hidden in the workbook.")
                yield grid
    except (calamine.CalamineError, zipfile.BadZipFile, ParseError, ExpatError) as error:
        if "Cell limit exceeded" in str(error):  # calamine has no type for this error
            raise InputError(f"it is too large: a sheet spans over 100 million cells. {WORKBOOK_ADVICE}") from error
        if isinstance(error, calamine.PasswordError) or "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
            raise InputError("it is locked with a password. Save a copy without one.") from error
        raise InputError(f"it is damaged or is not a workbook ({error}). Save it again as .xlsx or CSV.") from error


def _archive(path: Path) -> zipfile.ZipFile | None:
    if not zipfile.is_zipfile(path):
        return None
    archive = zipfile.ZipFile(path)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        archive.close()
        raise InputError("it unpacks to over 1 GB, the limit for a workbook. Save the sheets as CSV.")
    return archive


def _values(sheet: "CalamineSheet", results: Results, left: int) -> Iterator[Sequence[object]]:
    """The reader leaves out the outer rows and columns that hold only formulas without results, so those are added."""
    by_row: dict[int, dict[int, object]] = {}
    for (position, column), value in results.values.items():
        by_row.setdefault(position, {})[column - left] = value
    margin = [None] * (sheet.start[1] - left if sheet.start else 0)
    rows: Iterable[Sequence[object]] = sheet.iter_rows() if sheet.start else ()
    for own, row in zip_longest(map(by_row.get, range(max(by_row, default=-1) + 1)), rows):
        cells = [*margin, *(row or ())]
        if own:
            cells += [None] * (max(own) + 1 - len(cells))
            cells = [own.get(index, cell) for index, cell in enumerate(cells)]
        yield cells


def _texts(
    rows: Iterable[Sequence[object]], formats: Iterator[dict[int, NumberFormat]], left: int
) -> Iterator[list[str]]:
    """The rows start at the top of the sheet, but their cells at `left`, the first column in use."""
    for row in rows:
        own = next(formats, {})
        yield [own[index].text(cell) if index in own else cell_text(cell) for index, cell in enumerate(row, left)]
