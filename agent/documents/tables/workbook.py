"""Excel and OpenDocument workbooks, which are only ever opened for reading."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from agent.documents.tables.grid import Grid, cell_text, grid_of_rows
from agent.documents.tables.sql import Database
from agent.errors import InputError

MAX_UNPACKED_BYTES = 2**30  # a sheet is held in memory whole


def read_workbook(database: Database, path: Path, scratch: Path) -> Iterator[Grid]:
    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError("it unpacks to over 1 GB, the limit for a workbook. Save the sheets as CSV.")
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            for index, about in enumerate(workbook.sheets_metadata):
                if about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_index(index)
                if sheet.start is None:
                    continue
                rows = ([cell_text(cell) for cell in row] for row in sheet.iter_rows())
                grid = grid_of_rows(database, rows, scratch / "grid.parquet")
                grid.part = about.name
                if about.visible != calamine.SheetVisibleEnum.Visible:
                    grid.notes.append("This sheet is hidden in the workbook.")
                yield grid
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        if isinstance(error, calamine.PasswordError) or "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
            raise InputError("it is locked with a password. Save a copy without one.") from error
        raise InputError(f"it is damaged or is not a workbook ({error}). Save it again as .xlsx or CSV.") from error
