"""The text of PDF and Word files. These can unpack to any size, so `text.py` runs this in a bounded process."""

import logging
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.documents.options import ReadingOptions
from agent.errors import InputError

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_PAGES = 2000
MAX_ELEMENTS = 10_000_000
NO_TEXT = "[This page holds no text. It is blank or scanned.]"
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # how Office saves its old formats, and anything with a password


def read_pdf(path: Path, reading: ReadingOptions) -> str:
    from pypdf import PdfReader
    from pypdf.errors import LimitReachedError

    from agent.documents.pdf.form import filled_in, filled_in_elsewhere

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it works around
    try:
        reader = PdfReader(path)
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{path.name} is locked with a password. Save a copy without one.")
        if len(reader.pages) > MAX_PAGES:
            raise InputError(f"{path.name} has over {MAX_PAGES:,} pages, the limit for a PDF. Split it.")
        pages = [page.extract_text().strip() for page in reader.pages]
        entries = [_filled(filled_in, page) for page in reader.pages]
        other_entries = _filled(filled_in_elsewhere, reader)
    except (InputError, OSError, MemoryError):
        raise
    except LimitReachedError as error:
        raise InputError(f"{path.name} is too large ({str(error).rstrip('.')}). Split it.") from error
    except Exception as error:  # a damaged file fails in the parser in any number of ways
        raise InputError(f"{path.name} is damaged or is not a PDF ({error}). Export it again.") from error
    if not any([*pages, *entries, other_entries]):
        raise InputError(f"{path.name} is a scanned PDF: its pages hold no text. Run OCR on it, or give the original.")
    parts = [part for page, filled in zip(pages, entries, strict=True) for part in (page or NO_TEXT, filled)]
    return "\n\n".join(filter(None, [*parts, other_entries]))


def _filled(read: Callable[[Any], str], source: Any) -> str:
    """A damaged form does not cost the text of the pages."""
    try:
        return read(source)
    except (OSError, MemoryError):
        raise
    except Exception:
        return "[A form is damaged here, so what was filled in is not read.]"


def read_word(path: Path, reading: ReadingOptions) -> str:
    from lxml.etree import ErrorTypes, XMLSyntaxError

    from agent.documents.word.document import document_text

    with path.open("rb") as file:
        if file.read(4) == OFFICE_CONTAINER:
            raise InputError(
                f"{path.name} is locked with a password, or in Word's old format. Save a .docx copy with no password."
            )
    try:
        _check_size(path)
        with zipfile.ZipFile(path) as archive:
            return document_text(archive)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, XMLSyntaxError) and error.code == ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        raise InputError(f"{path.name} is damaged or is not a Word file ({error}). Save it again.") from error


def _check_size(path: Path) -> None:
    """Counting is far quicker than parsing until the memory runs out."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path.name} is too large: it unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Split it.")
        elements = 0
        for name in archive.namelist():
            if name.endswith(".xml"):
                with archive.open(name) as part:
                    while chunk := part.read(2**20):
                        elements += chunk.count(b"<") - chunk.count(b"</")
    if elements > MAX_ELEMENTS:
        raise InputError(f"{path.name} is too large: it holds over {MAX_ELEMENTS:,} XML elements. Split it.")
