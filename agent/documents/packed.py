"""The text of PDF and Office files. These can unpack to any size, so `text.py` runs this in a bounded process."""

import logging
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent.documents.options import ReadingOptions
from agent.documents.pieces import BREAK, Piece, Visible
from agent.errors import InputError

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_PAGES = 2000
MAX_ELEMENTS = 10_000_000
NO_TEXT = "[This page holds no text. It is blank or scanned.]"
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # how Office saves its old formats, and anything with a password


def read_pdf(path: Path, reading: ReadingOptions) -> str:
    pages, entries, other_entries = _pdf_parts(path, lambda page, plain: plain)
    parts = [part for page, filled in zip(pages, entries, strict=True) for part in (page or NO_TEXT, filled)]
    return "\n\n".join(filter(None, [*parts, other_entries]))


def outline_pdf(path: Path, reading: ReadingOptions) -> list[Piece]:
    from agent.documents.pdf.typeset import laid_out, page_pieces

    pages, entries, other_entries = _pdf_parts(path, laid_out)
    forms = [*((text, f"form on page {number}") for number, text in enumerate(entries, 1)), (other_entries, "form")]
    return page_pieces(pages) + [Piece(text + BREAK, place) for text, place in forms if text]


def _pdf_parts(path: Path, text_of: Callable[[Any, str], str]) -> tuple[list[str], list[str], str]:
    """Each page's text, what is filled in on each, and what is on none. `text_of` gets a page and its plain text."""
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
        pages = [text_of(page, page.extract_text().strip()) for page in reader.pages]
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
    return pages, entries, other_entries


def _filled(read: Callable[[Any], str], source: Any) -> str:
    """A damaged form does not cost the text of the pages."""
    try:
        return read(source)
    except (OSError, MemoryError):
        raise
    except Exception:
        return "[A form is damaged here, so what was filled in is not read.]"


def read_word(path: Path, reading: ReadingOptions) -> str:
    from agent.documents.word.document import Reader, main_part

    with office_file(path, "Word"), zipfile.ZipFile(path) as archive:
        return Reader(main_part(archive)).text()


def outline_word(path: Path, reading: ReadingOptions) -> list[Piece]:
    from agent.documents.word.document import main_part
    from agent.documents.word_outline import Outline

    with office_file(path, "Word"), zipfile.ZipFile(path) as archive:
        return Outline(main_part(archive)).pieces()


def read_slides(path: Path, reading: ReadingOptions) -> str:
    return Visible.of(outline_slides(path, reading)).text


def outline_slides(path: Path, reading: ReadingOptions) -> list[Piece]:
    from agent.documents.slides.deck import deck_pieces

    with office_file(path, "PowerPoint"):
        return deck_pieces(path)


@contextmanager
def office_file(path: Path, program: str) -> Iterator[None]:
    """Refuses a file that is locked or too large, and puts whatever goes wrong in reading it into words."""
    from lxml.etree import ErrorTypes, XMLSyntaxError

    with path.open("rb") as file:
        if file.read(4) == OFFICE_CONTAINER:
            raise InputError(
                f"{path.name} is locked with a password, or in {program}'s old format. "
                f"Save a {path.suffix.lower()} copy with no password."
            )
    try:
        _check_size(path)
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, XMLSyntaxError) and error.code == ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        raise InputError(f"{path.name} is damaged or is not a {program} file ({error}). Save it again.") from error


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
