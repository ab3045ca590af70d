"""Rows from the start, the end and all through a large delimited file, read without going through it."""

import csv
import io
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agent.documents.tables.delimited import Dialect

HEAD_ROWS = 400
PIECES = 48
PIECE_BYTES = 2**13
ROWS_IN_A_PIECE = 20  # at least, to judge by the first rows
FIRST_LINES = 8  # of a piece, that are tried as the start of a row


@dataclass(frozen=True, slots=True)
class Sample:
    head: list[list[str]]  # with any title and header
    middle: list[list[str]]
    tail: list[list[str]]
    width: int


def sample_of(path: Path, dialect: Dialect) -> Sample | None:
    """None if a part of the file has rows of another width than the first ones, or cannot be cut into rows."""
    try:
        rows = csv.reader(io.StringIO(dialect.head), delimiter=dialect.separator)
        head = list(islice(rows, dialect.skipped, HEAD_ROWS))[:-1]
    except csv.Error:
        return None
    if not head or (width := len(head[-1])) < 2:
        return None
    size = path.stat().st_size
    length = min(size, max(PIECE_BYTES, ROWS_IN_A_PIECE * len(dialect.head) // (dialect.head.count("\n") + 1)))
    pieces = []
    with path.open("rb") as file:
        for index in range(1, PIECES + 1):
            file.seek((size - length) * index // PIECES)
            text = file.read(length).decode(errors="replace")
            pieces.append(_whole_rows(text, dialect.separator, width, is_last=index == PIECES))
    if not all(pieces):
        return None
    return Sample(head, [row for piece in pieces[:-1] for row in piece], pieces[-1], width)


def _whole_rows(text: str, separator: str, width: int, *, is_last: bool) -> list[list[str]]:
    """The text may start within a quoted cell, so its rows start at the first line from which they all fit."""
    lines = io.StringIO(text.rstrip("\r\n"), newline=None).readlines()
    for start in range(1, FIRST_LINES + 1):
        try:
            rows = list(csv.reader(lines[start:], delimiter=separator))
        except csv.Error:
            continue
        whole = rows if is_last else rows[:-1]
        if whole and all(len(row) == width for row in whole):
            return whole
    return []
