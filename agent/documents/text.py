"""A user's document as plain text."""

import codecs
import math
import os
from functools import lru_cache
from pathlib import Path

from agent.documents.bounded import Budget, UnreadableError, run_bounded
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


def read_text(path: Path) -> str:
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


@lru_cache(maxsize=8)
def _unpacked(path: Path, digest: str) -> str:
    """Kept by content, because one document is read many times: for its profile, its figures and each of its pages."""
    budget = Budget.for_size(path.stat().st_size, BASE_SECONDS)
    try:
        return str(run_bounded(unpack_text, str(path), budget=budget, advice="Split it.", subject=digest))
    except UnreadableError as error:
        raise InputError(f"{path.name} cannot be read: {error}") from error
