"""What a reader sees of a document, as Markdown in pieces that each know where they are."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

BREAK = "\n\n"
_TOKEN = re.compile(r"[^\W\d]+|\d+|[^\s|*]")  # without the marks of tables and emphasis


class Piece(NamedTuple):
    text: str  # with the line ends that follow it
    place: str  # in people's terms, such as "slide 4"
    element: int | None = None  # in a Word file, which of the body's paragraphs and rows holds it
    unread: str = ""  # in place of text: what is there and cannot be read, such as "a picture"


class Visible:
    """A whole document. One that is plain text has no pieces, and its places are its lines."""

    def __init__(self, text: str, pieces: Sequence[Piece] = ()) -> None:
        self.text, self.pieces = text, pieces
        self._starts = [0, *accumulate(len(piece.text) for piece in pieces)]

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "Visible":
        return cls("".join(piece.text for piece in pieces).rstrip(), pieces)

    def piece_at(self, position: int) -> tuple[Piece, int]:
        """The piece that holds a position in the text, and the position within it."""
        index = bisect_right(self._starts, position) - 1
        return self.pieces[index], position - self._starts[index]

    def place_of(self, position: int) -> str:
        if self.pieces:
            return self.piece_at(position)[0].place
        line = self.text.count("\n", 0, position) + 1
        return f"line {line}"


class Alignment:
    """Finds a span of one text in another that has the same words, with some added or left out."""

    def __init__(self, text: str, other: str) -> None:
        ours, theirs = list(_TOKEN.finditer(text)), list(_TOKEN.finditer(other))
        matcher = SequenceMatcher(None, [token[0] for token in ours], [token[0] for token in theirs])
        self._pairs = [
            (ours[first + step].span(), theirs[second + step].span())
            for first, second, size in matcher.get_matching_blocks()
            for step in range(size)
        ]
        self._ends = [own[1] for own, _ in self._pairs]

    def span(self, start: int, end: int) -> tuple[int, int] | None:
        inside = self._pairs[bisect_right(self._ends, start) : bisect_right(self._ends, end)]
        return (inside[0][1][0], inside[-1][1][1]) if inside else None
