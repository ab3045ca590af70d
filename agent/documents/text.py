"""A user's document as plain text."""

import codecs
import logging
import math
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent.errors import InputError

MAX_BYTES = 200 * 2**20  # of a document on disk, and of what a Word file unpacks to
MAX_PAGES = 2000
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # how Office saves its old formats, and anything with a password
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
KINDS = {
    "an image, and text in images is not read": ".png .jpg .jpeg .gif .webp .heic .tif .tiff .bmp",
    "a table. Read it with query_data": ".xlsx .xlsm .xlsb .xls .ods .parquet",
    "an archive. Unpack it and give the files in it": ".zip .gz .tar .tgz .7z .rar",
    "in a format that is not read. Save it as PDF or .docx": ".doc .rtf .odt .pages .ppt .pptx",
}


def read_text(path: Path) -> str:
    """The text of a plain, PDF or Word file, with "\\n" for every line end."""
    suffix = path.suffix.lower()
    for kind, suffixes in KINDS.items():
        if suffix in suffixes.split():
            raise InputError(f"{path.name} is {kind}.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES >> 20} MB, the limit for a document. Split it.")
        if suffix == ".pdf":
            return _pdf(path)
        if suffix == ".docx":
            return _word(path)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error
    text = content.decode(encoding_of(content, path.name), errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def legacy_encoding() -> str:
    """The encoding of text that is not Unicode. A few accented letters are too little to tell such encodings apart."""
    name = os.environ.get("JOURNEYMAN_ENCODING", "").strip() or "cp1252"
    try:
        return codecs.lookup(name).name.replace("-", "_")
    except LookupError:
        raise InputError(f"JOURNEYMAN_ENCODING is '{name}'. Set it to an encoding such as cp1251 or cp932.") from None


def encoding_of(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # The first of these that fits is taken. The library's own ranking would read some valid UTF-8 as a code page.
    allowed = ["utf_32", "utf_16", "utf_8", legacy_encoding()]
    matches = from_bytes(content, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False)
    encoding = next((one for one in allowed for match in matches if one in match.could_be_from_charset), None)
    if encoding is None or content.decode(encoding).count("\0") > 2 + len(content) // 500:
        raise InputError(
            f"{name} is a binary file, or text in an unusual encoding. "
            "If it is text, save it as UTF-8 or set JOURNEYMAN_ENCODING."
        )
    return encoding


def _pdf(path: Path) -> str:
    from pypdf import PdfReader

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
    except Exception as error:  # a damaged file fails in the parser in any number of ways
        raise InputError(f"{path.name} is damaged or is not a PDF ({error}). Export it again.") from error
    if not any(pages):
        raise InputError(f"{path.name} is a scanned PDF: its pages hold no text. Run OCR on it, or give the original.")
    return "\n\n".join(page or "[This page holds no text. It is blank or scanned.]" for page in pages)


def _word(path: Path) -> str:
    from docx import Document

    with path.open("rb") as file:
        if file.read(4) == OFFICE_CONTAINER:
            raise InputError(
                f"{path.name} is locked with a password, or in Word's old format. Save a .docx copy with no password."
            )
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path.name} unpacks to over {MAX_BYTES >> 20} MB, the limit for a document.")
        return "\n\n".join(filter(None, _blocks(Document(str(path)).element.body)))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path.name} is damaged or is not a Word file ({error}). Save it again.") from error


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
