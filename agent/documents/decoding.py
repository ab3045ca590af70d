"""Bytes become text here, and Beautiful Soup's `UnicodeDammit` chooses the encoding.

It goes by a byte order mark, then tries UTF-8, then `encoding`, which is the user's `--encoding`.
"""

import codecs
import io
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO

from agent.documents.options import DEFAULT_ENCODING
from agent.errors import InputError

MARK = "\ufeff"
# The mark of UTF-32 begins like that of UTF-16, so it comes first.
MARKS = {MARK.encode(name): name for name in ("utf_8", "utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be")}
SAMPLE_BYTES = 2**18
LONGEST_LINE = 2**24


@dataclass(frozen=True, slots=True)
class ExactText:
    """Text that can be saved again byte for byte. Bytes that its encoding lacks are held as surrogates."""

    text: str  # without the mark
    encoding: str
    mark: str  # MARK, or empty


def decode(data: bytes, name: str, encoding: str = DEFAULT_ENCODING) -> str:
    """The text, without its mark. Anything else is an InputError that starts with `name`."""
    text, found = _read(data, encoding)
    if found is None or text.count("\0") > 2 + len(data) // 500:
        raise _not_text(name)
    return text


def decode_exactly(data: bytes, encoding: str = DEFAULT_ENCODING, declared: str | None = None) -> ExactText:
    """For a file that may be changed and saved. `declared` is an encoding that the file itself names.

    A stray byte, or a character cut off at the end, must not change the encoding in which an edit is saved, and the
    library would give up on UTF-8 for one. Raises UnicodeError if wide text is broken.
    """
    marked = _marked(data)
    found = marked or declared or ("utf_8" if _is_mostly_utf8(data) else encoding)
    text = data.decode(found, "surrogateescape")
    return ExactText(text.removeprefix(MARK), found, MARK if marked else "")


def _is_mostly_utf8(data: bytes) -> bool:
    readable = data.decode(errors="ignore")
    size = len(readable.encode())
    stray_bytes, continuation_bytes = len(data) - size, size - len(readable)
    return stray_bytes <= continuation_bytes


def encoding_of(path: Path, name: str, encoding: str = DEFAULT_ENCODING) -> str:
    """For `open_text`, of a file too large to hold. The first part that is not ASCII stands for all of it."""
    with path.open("rb") as file:
        if marked := _marked(file.read(4)):
            return marked
        file.seek(0)
        sample = _sample(file)
    found = _read(sample, encoding)[1]
    if found is None or sample.count(0) > 2 + len(sample) // 500:
        raise _not_text(name)
    return found


def open_text(path: Path, encoding: str, errors: str = "strict") -> TextIO:
    """The file, to be read from behind its mark."""
    file = path.open("rb")
    start = file.read(4)
    file.seek(next((len(mark) for mark in MARKS if start.startswith(mark)), 0))
    return io.TextIOWrapper(file, encoding, errors)


def _read(data: bytes, encoding: str) -> tuple[str, str | None]:
    """The text and its encoding, which is None if the library could only guess: a wrong guess would go unnoticed."""
    if data.isascii():  # the library would say the same, and importing it takes a tenth of a second
        return data.decode(), "utf_8"
    if data in MARKS:  # the library takes an empty text for a failure
        return "", MARKS[data]

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it would warn of each binary file on the terminal
    read = UnicodeDammit(data, user_encodings=["utf-8", encoding])
    if read.unicode_markup is None or read.original_encoding is None or read.contains_replacement_characters:
        return "", None
    found = _spelled(read.original_encoding)
    if found not in (_marked(data), "utf_8", _spelled(encoding)):
        return "", None
    return read.unicode_markup, found


def _sample(file: BinaryIO) -> bytes:
    """The first piece that is not ASCII text, up to the end of a line, so that no character is cut."""
    while piece := file.read(SAMPLE_BYTES):
        if not piece.endswith(b"\n"):
            piece += file.readline(LONGEST_LINE)
        if not piece.isascii() or piece.count(0) * 10 >= len(piece):
            return piece
    return b""


def _marked(data: bytes) -> str | None:
    return next((name for mark, name in MARKS.items() if data.startswith(mark)), None)


def _spelled(encoding: str) -> str:
    return codecs.lookup(encoding).name.replace("-", "_")


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, or text in an unusual encoding. "
        "If it is text, save it as UTF-8 or set JOURNEYMAN_ENCODING."
    )
