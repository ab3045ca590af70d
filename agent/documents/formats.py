"""The input formats. A new one is a file with its reader, and a line in FORMATS. Any other file is read as text.

A reader is named by its module below `agent.documents` and its function, and is imported on first use. Unless a
file is tiny and plain, its reader runs in a child process with limits on time and memory.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePath
from typing import Any

SPLIT_ADVICE = "Split it, or keep only the data that you need."
WORKBOOK_ADVICE = "Delete any stray cell far below or beside the data, or save the sheets as CSV."


@dataclass(frozen=True)
class TableFormat:
    """Its reader is `(database, path, scratch, reading) -> Iterator[Grid]`, with one grid for each table."""

    suffixes: str  # in lower case, with spaces between them
    reader: str | None  # None for Parquet, which is the form that all the others are brought to
    is_binary: bool = False
    is_spreadsheet: bool = False  # a spreadsheet opens it, and would run the formulas in a file that a tool wrote
    may_be_prose: bool = False  # a file with no table in it is a document, and not a mistake
    if_too_large: str = SPLIT_ADVICE


@dataclass(frozen=True)
class DocumentFormat:
    """Its reader is `(path, reading) -> str`. Its outliner is `(path, reading) -> list[Piece]`, for the check."""

    suffixes: str
    reader: str
    label: str  # in "Save it as PDF or .docx"
    is_binary: bool = True
    outliner: str | None = None  # without one, the reader's text is checked


@dataclass(frozen=True)
class UnreadFormat:
    """Known only so that the refusal can say what to do."""

    suffixes: str
    refusal: str  # goes on from "FILE is "


InputFormat = TableFormat | DocumentFormat | UnreadFormat

FORMATS: tuple[TableFormat | DocumentFormat, ...] = (
    TableFormat(".csv .tsv .tab .psv", "tables.delimited.read_delimited", is_spreadsheet=True),
    TableFormat(".txt", "tables.delimited.read_delimited", is_spreadsheet=True, may_be_prose=True),
    TableFormat(
        ".xlsx .xlsm .xlsb .xls .ods",
        "tables.workbook.read_workbook",
        is_binary=True,
        is_spreadsheet=True,
        if_too_large=WORKBOOK_ADVICE,
    ),
    TableFormat(".json", "tables.records.read_records", may_be_prose=True),
    TableFormat(".jsonl .ndjson", "tables.records.read_records"),
    TableFormat(".parquet", None, is_binary=True),
    DocumentFormat(".pdf", "packed.read_pdf", "PDF", outliner="packed.outline_pdf"),
    DocumentFormat(".docx", "packed.read_word", ".docx", outliner="packed.outline_word"),
    DocumentFormat(".pptx", "packed.read_slides", ".pptx", outliner="packed.outline_slides"),
)

_DOCUMENTS = " or ".join(one.label for one in FORMATS if isinstance(one, DocumentFormat))
_UNREAD = (
    UnreadFormat(".png .jpg .jpeg .gif .webp .heic .tif .tiff .bmp", "an image, and text in images is not read"),
    UnreadFormat(".zip .gz .tar .tgz .7z .rar", "an archive. Unpack it and give the files in it"),
    UnreadFormat(".doc .rtf .odt .pages .ppt .odp", f"in a format that is not read. Save it as {_DOCUMENTS}"),
)
_READ = {suffix: one for one in FORMATS for suffix in one.suffixes.split()}
_REFUSED = {suffix: one for one in _UNREAD for suffix in one.suffixes.split()}

TABLE_SUFFIXES = tuple(suffix for suffix, one in _READ.items() if isinstance(one, TableFormat))
DOCUMENT_SUFFIXES = tuple(suffix for suffix, one in _READ.items() if isinstance(one, DocumentFormat))
BINARY_SUFFIXES = tuple(suffix for suffix, one in _READ.items() if one.is_binary)
SPREADSHEET_SUFFIXES = tuple(
    suffix for suffix, one in _READ.items() if isinstance(one, TableFormat) and one.is_spreadsheet
)


def format_of(path: str | PurePath) -> InputFormat | None:
    """By the file's name. None is plain text."""
    suffix = PurePath(path).suffix.lower()
    return _READ.get(suffix) or _REFUSED.get(suffix)


def load_reader(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(".")
    reader: Callable[..., Any] = getattr(import_module(f"agent.documents.{module}"), function)
    return reader
