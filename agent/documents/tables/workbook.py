"""Excel and OpenDocument workbooks, which are only ever opened for reading."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from agent.documents.formats import WORKBOOK_ADVICE
from agent.documents.options import ReadingOptions
from agent.documents.tables.grid import Grid, cell_text, check_count, grid_of_rows
from agent.documents.tables.number_formats import NumberFormat, NumberFormats
from agent.documents.tables.sql import Database
from agent.errors import InputError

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
            for index, about in enumerate(workbook.sheets_metadata):
                if about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_index(index)
                if sheet.start is None:
                    continue
                rows = _texts(sheet.iter_rows(), formats.rows(about.name), sheet.start[1])
                grid = grid_of_rows(database, rows, scratch / "grid.parquet")
                grid.part = about.name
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


def _texts(
    rows: Iterable[Sequence[object]], formats: Iterator[dict[int, NumberFormat]], left: int
) -> Iterator[list[str]]:
    """The rows start at the top of the sheet, but their cells at `left`, the first column in use."""
    for row in rows:
        own = next(formats, {})
        yield [own[index].text(cell) if index in own else cell_text(cell) for index, cell in enumerate(row, left)]
