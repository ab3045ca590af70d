"""Rows from the start, the end and all through a large delimited file, read without going through it."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agent.documents.tables.delimited import Dialect
from agent.documents.tables.labels import says_only_total, says_total

HEAD_ROWS = 400
PIECES = 48
PIECE_BYTES = 2**13
ROWS_IN_A_PIECE = 20  # at least, to judge by the first rows
FIRST_LINES = 8  # of a piece, that are tried as the start of a row


@dataclass(frozen=True, slots=True)
class Sample:
    head: list[list[str]]  # with any title and header
    middle: list[list[str]]
    tail: list[list[str]]  # the last records
    ending: list[list[str]]  # the rows below them that are unlike records, such as a total or a footer
    record_bytes: int  # the size of the file up to those
    width: int


@dataclass(frozen=True, slots=True)
class _Row:
    cells: list[str]
    end: int  # the index of the line after it


def sample_of(path: Path, dialect: Dialect) -> Sample | None:
    """None if a part of the file has rows of another width than the first ones, or cannot be cut into rows."""
    try:
        reader = csv.reader(io.StringIO(dialect.head), delimiter=dialect.separator)
        head = list(islice(reader, dialect.skipped, HEAD_ROWS))[:-1]
    except csv.Error:
        return None
    if not head or (width := len(head[-1])) < 2:
        return None
    size = path.stat().st_size
    length = min(size, max(PIECE_BYTES, ROWS_IN_A_PIECE * len(dialect.head) // (dialect.head.count("\n") + 1)))
    texts = []
    with path.open("rb") as file:
        for index in range(1, PIECES + 1):
            file.seek((size - length) * index // PIECES)
            texts.append(file.read(length).decode(errors="surrogateescape"))
    pieces = [_whole_rows(text, dialect.separator, width) for text in texts[:-1]]
    if not all(pieces):
        return None
    middle = [row for piece in pieces for row in piece]
    full = [index for index, cells in enumerate(zip(*middle, strict=True)) if all(map(str.strip, cells))]
    lines = io.StringIO(texts[-1], newline="").readlines()
    for rows in _readings(lines, dialect.separator):
        end = len(rows)
        while end and not _is_record(rows[end - 1].cells, width, full):
            end -= 1
        tail, ending = [row.cells for row in rows[:end]], [row.cells for row in rows[end:]]
        if tail and all(len(row) == width for row in tail):
            rest = "".join(lines[rows[end - 1].end :]).encode(errors="surrogateescape")
            return Sample(head, middle, tail, ending if any(ending) else [], size - len(rest), width)
    return None


def _whole_rows(text: str, separator: str, width: int) -> list[list[str]]:
    for rows in _readings(io.StringIO(text, newline="").readlines(), separator):
        whole = [row.cells for row in rows[:-1]]
        if whole and all(len(row) == width for row in whole):
            return whole
    return []


def _readings(lines: list[str], separator: str) -> Iterator[list[_Row]]:
    """A piece may start within a quoted cell, so each of its first lines is tried as the start of a row."""
    for start in range(1, FIRST_LINES + 1):
        reader = csv.reader(lines[start:], delimiter=separator)
        try:
            rows = [_Row(cells, start + reader.line_num) for cells in reader]
        except csv.Error:
            continue
        yield rows


def _is_record(row: list[str], width: int, full: list[int]) -> bool:
    """`full` has the columns in which every row of the sample has a value. A record may lack a few."""
    if len(row) != width or not (label := next(filter(str.strip, row), None)):
        return False
    lacking = [index for index in full if not row[index].strip()]
    if not lacking:
        return not says_only_total(label)
    return lacking[0] != full[0] and len(lacking) * 2 < len(full) and not says_total(label)
