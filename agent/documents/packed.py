"""The text of PDF and Word files. These can unpack to any size, so `text.py` runs this in a bounded process."""

import logging
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent.documents.options import ReadingOptions
from agent.errors import InputError

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_PAGES = 2000
MAX_ELEMENTS = 10_000_000
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # how Office saves its old formats, and anything with a password
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def read_pdf(path: Path, reading: ReadingOptions) -> str:
    from pypdf import PdfReader
    from pypdf.errors import LimitReachedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it works around
    try:
        reader = PdfReader(path)
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{path.name} is locked with a password. Save a copy without one.")
        if len(reader.pages) > MAX_PAGES:
            raise InputError(f"{path.name} has over {MAX_PAGES:,} pages, the limit for a PDF. Split it.")
        pages = [page.extract_text().strip() for page in reader.pages]
    except (InputError, OSError):
        raise
    except LimitReachedError as error:
        raise InputError(f"{path.name} is too large ({str(error).rstrip('.')}). Split it.") from error
    except Exception as error:  # a damaged file fails in the parser in any number of ways
        raise InputError(f"{path.name} is damaged or is not a PDF ({error}). Export it again.") from error
    if not any(pages):
        raise InputError(f"{path.name} is a scanned PDF: its pages hold no text. Run OCR on it, or give the original.")
    return "\n\n".join(page or "[This page holds no text. It is blank or scanned.]" for page in pages)


def read_word(path: Path, reading: ReadingOptions) -> str:
    from docx import Document
    from lxml.etree import ErrorTypes, XMLSyntaxError

    with path.open("rb") as file:
        if file.read(4) == OFFICE_CONTAINER:
            raise InputError(
                f"{path.name} is locked with a password, or in Word's old format. Save a .docx copy with no password."
            )
    try:
        _check_size(path)
        return "\n\n".join(filter(None, _blocks(Document(str(path)).element.body)))
    except InputError:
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


def _blocks(parent: Any) -> Iterator[str]:
    """Paragraphs and tables in reading order, including those inside content controls."""
    for child in parent:
        if child.tag == f"{WORD}p":
            yield "".join(_runs(child)).strip()
        elif child.tag == f"{WORD}tbl":
            rows = ([" ".join(_blocks(cell)) for cell in _within(row, "tc")] for row in _within(child, "tr"))
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
        else:
            yield from _blocks(child)


def _within(parent: Any, tag: str) -> Iterator[Any]:
    for child in parent:
        yield from [child] if child.tag == WORD + tag else _within(child, tag)


def _runs(parent: Any) -> Iterator[str]:
    """A paragraph as it reads with its tracked changes accepted."""
    for child in parent:
        tag = str(child.tag).rpartition("}")[2]
        if tag == "t":
            yield child.text or ""
        elif tag in ("tab", "br", "cr", "noBreakHyphen"):
            yield {"tab": "\t", "noBreakHyphen": "-"}.get(tag, "\n")
        elif tag not in ("pPr", "del", "moveFrom", "Fallback"):
            yield from _runs(child)
