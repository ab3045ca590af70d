"""A user's document as plain text."""

from functools import lru_cache
from pathlib import Path

from agent.documents.bounded import Budget, UnreadableError, run_bounded
from agent.documents.decoding import decode, decode_exactly
from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.packed import unpack_text
from agent.documents.suffixes import BINARY_TABLES
from agent.engine.files import file_hash
from agent.errors import InputError

MAX_BYTES = 200 * 2**20
BASE_SECONDS = 20
PACKED = (".pdf", ".docx")
KINDS = {
    "an image, and text in images is not read": ".png .jpg .jpeg .gif .webp .heic .tif .tiff .bmp",
    "a table. Read it with query_data": " ".join(BINARY_TABLES),
    "an archive. Unpack it and give the files in it": ".zip .gz .tar .tgz .7z .rar",
    "in a format that is not read. Save it as PDF or .docx": ".doc .rtf .odt .pages .ppt .pptx",
}


def read_text(path: Path, reading: ReadingOptions | None = None) -> str:
    """The text of a plain, PDF or Word file, with "\\n" for every line end."""
    suffix = path.suffix.lower()
    for kind, suffixes in KINDS.items():
        if suffix in suffixes.split():
            raise InputError(f"{path.name} is {kind}.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES >> 20} MB, the limit for a document. Split it.")
        if suffix in PACKED:
            return _unpacked(path.absolute(), file_hash(path))
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error
    text = decode(content, path.name, (reading or options_or_variables()).encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def legacy_encoding() -> str:
    return options_or_variables().encoding


def encoding_of(content: bytes, name: str) -> str:
    decode(content, name, legacy_encoding())
    return decode_exactly(content, legacy_encoding()).encoding


@lru_cache(maxsize=8)
def _unpacked(path: Path, digest: str) -> str:
    """Kept by content, because one document is read many times: for its profile, its figures and each of its pages."""
    budget = Budget.for_size(path.stat().st_size, BASE_SECONDS)
    try:
        return str(run_bounded(unpack_text, str(path), budget=budget, advice="Split it.", subject=digest))
    except UnreadableError as error:
        raise InputError(f"{path.name} cannot be read: {error}") from error
