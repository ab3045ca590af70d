"""A user's document as plain text."""

from dataclasses import astuple
from functools import lru_cache
from pathlib import Path
from typing import Any

from agent.documents.bounded import ReaderLimits, UnreadableError, run_bounded
from agent.documents.decoding import decode
from agent.documents.formats import DocumentFormat, TableFormat, UnreadFormat, format_of, load_reader
from agent.documents.options import ReadingOptions
from agent.engine.files import file_hash
from agent.errors import InputError

MAX_BYTES = 200 * 2**20
BASE_SECONDS = 20


def read_text(path: Path, reading: ReadingOptions) -> str:
    """The text of a plain file or of a document, with "\\n" for every line end."""
    kind = format_of(path)
    if isinstance(kind, UnreadFormat):
        raise InputError(f"{path.name} is {kind.refusal}.")
    if isinstance(kind, TableFormat) and kind.is_binary:
        raise InputError(f"{path.name} is a table. Read it with query_data.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES >> 20} MB, the limit for a document. Split it.")
        if isinstance(kind, DocumentFormat):
            return _extracted(kind.reader, path.absolute(), file_hash(path), reading)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error
    return decode(content, path.name, reading.encoding).replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=8)
def _extracted(reader: str, path: Path, digest: str, reading: ReadingOptions) -> str:
    """Kept by content, because one document is read many times: for its profile, its figures and each of its pages."""
    limits = ReaderLimits.for_size(path.stat().st_size, BASE_SECONDS)
    job = reader, str(path), astuple(reading)
    try:
        return str(run_bounded(_extract_in_child, *job, limits=limits, advice="Split it.", subject=digest))
    except UnreadableError as error:
        raise InputError(f"{path.name} cannot be read: {error}") from error


def _extract_in_child(reader: str, path: str, reading: list[Any]) -> str:
    return str(load_reader(reader)(Path(path), ReadingOptions(*reading)))
