"""A user's document as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path
from typing import Any

from agent.documents.bounded import ReaderLimits, UnreadableError, run_bounded
from agent.documents.decoding import decode
from agent.documents.formats import DocumentFormat, TableFormat, UnreadFormat, format_of, load_reader
from agent.documents.options import ReadingOptions
from agent.documents.pieces import Piece, Visible
from agent.engine.files import file_hash
from agent.errors import InputError

MAX_BYTES = 200 * 2**20
BASE_SECONDS = 20
WEB_PAGES = (".html", ".htm")


def read_text(path: Path, reading: ReadingOptions) -> str:
    """The text of a plain file or of a document, with "\\n" for every line end. That of a web page is its source."""
    kind = format_of(path)
    if isinstance(kind, DocumentFormat):
        return str(_extract(kind.reader, path, reading))
    return _plain(path, reading).replace("\r\n", "\n").replace("\r", "\n")


def read_visible(path: Path, reading: ReadingOptions) -> Visible:
    """What a reader sees of a file, as Markdown, so that headings and tables still label its figures.

    A plain file is left exactly as it is, so that a position in the text is one in the file.
    """
    kind = format_of(path)
    outliner = kind.outliner if isinstance(kind, DocumentFormat) else None
    if path.suffix.lower() in WEB_PAGES:  # it is not among the formats, since tools read and edit its source
        outliner = "web_page.outline_page"
    if outliner:
        return Visible.of([Piece(*piece) for piece in _extract(outliner, path, reading)])
    return Visible(read_text(path, reading) if isinstance(kind, DocumentFormat) else _plain(path, reading))


def _plain(path: Path, reading: ReadingOptions) -> str:
    kind = format_of(path)
    if isinstance(kind, UnreadFormat):
        raise InputError(f"{path.name} is {kind.refusal}.")
    if isinstance(kind, TableFormat) and kind.is_binary:
        raise InputError(f"{path.name} is a table. Read it with query_data.")
    with _within_limits(path):
        return decode(path.read_bytes(), path.name, reading.encoding)


def _extract(reader: str, path: Path, reading: ReadingOptions) -> Any:
    with _within_limits(path):
        return _extracted(reader, path.absolute(), file_hash(path), reading)


@contextmanager
def _within_limits(path: Path) -> Iterator[None]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES >> 20} MB, the limit for a document. Split it.")
        yield
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error


@lru_cache(maxsize=8)
def _extracted(reader: str, path: Path, digest: str, reading: ReadingOptions) -> Any:
    """Kept by content, because one document is read many times: for its profile, its figures and each of its pages."""
    limits = ReaderLimits.for_size(path.stat().st_size, BASE_SECONDS)
    job = reader, str(path), astuple(reading)
    try:
        return run_bounded(_extract_in_child, *job, limits=limits, advice="Split it.", subject=digest)
    except UnreadableError as error:
        raise InputError(f"{path.name} cannot be read: {error}") from error


def _extract_in_child(reader: str, path: str, reading: list[Any]) -> Any:
    return load_reader(reader)(Path(path), ReadingOptions(*reading))
