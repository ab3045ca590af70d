"""Cuts a text into pages that follow one another with no gap and no overlap."""

import bisect
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from agent.errors import InputError

LINE_END = re.compile(r"\r\n?|\n")
LONGEST_PAGE = 2**20  # characters; no model is given more at once
# A key is only recognised and hidden while it is whole, so a line is not cut inside a word of this size.
UNFINISHED_WORD = re.compile(r"(?<![\w-])[\w-]{1,256}\Z")
NOTICE = re.compile(r"(?:\[Stopped at|\n\[Stopped within) line \d+(?: of \d+)?\. Read on with [a-z \d]+\.\]\Z")

Fits = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a text, counted from 1."""

    line: int = 1
    column: int = 1

    @classmethod
    def of(cls, offset: int | str | None, column: int | str | None) -> "Position":
        """From a tool's arguments, in which null, "" and 0 all mean the start."""
        return cls(int(offset or 1), int(column or 1))

    def after(self, text: str) -> "Position":
        if "\n" not in text:
            return Position(self.line, self.column + len(text))
        return Position(self.line + text.count("\n"), len(text) - text.rfind("\n"))


def read_page(
    content: str, name: str, start: Position, limit: int | None, fits: Fits | None, most: int = LONGEST_PAGE
) -> str:
    """`limit` lines of a file from `start`. With `fits`, only as much of them as one page holds."""
    if start == Position() and limit is None and fits is None:
        return content
    ends = content.count("\n") + content.count("\r") - content.count("\r\n")
    lines = ends + (content[-1:] not in ("", "\n", "\r"))
    if start.line > max(lines, 1):
        raise InputError(f"'{name}' has only {lines:,} lines. Use a smaller offset.")
    begin = _past_lines(content, 0, start.line - 1)
    width = _past_lines(content, begin, 1) - begin
    if start.column > max(width, 1):
        raise InputError(f"Line {start.line:,} of '{name}' has only {width:,} characters. Use a smaller column.")
    end = len(content) if limit is None else _past_lines(content, begin, min(int(limit), lines))
    text = content[begin + start.column - 1 : end]
    return text if fits is None else first_page(text, start, fits, most, lines)


def _past_lines(content: str, index: int, count: int) -> int:
    """The index that lies `count` lines further on. A list of the lines would take many times the text's memory."""
    if count == 0:
        return index
    end = next(islice(LINE_END.finditer(content, index), count - 1, None), None)
    return end.end() if end else len(content)


def first_page(text: str, start: Position, fits: Fits, most: int = LONGEST_PAGE, lines: int | None = None) -> str:
    """The text if it fits, or else its beginning and where to read on. `lines` is the length of the whole file."""
    if len(text) <= most and fits(text):
        return text

    def page(length: int) -> str:
        return text[:length] + _where_next(start.after(text[:length]), lines)

    def is_too_long(length: int) -> bool:
        # Measured with a notice at least as long as any true one, so that every shorter page fits as well.
        longest = Position(start.line + length, start.column + length)
        return not fits(text[:length] + _where_next(longest, lines))

    length = max(bisect.bisect_left(range(1, min(len(text) - 1, most) + 1), True, key=is_too_long), 1)
    if whole_lines := text.rfind("\n", 0, length) + 1:
        return page(whole_lines)
    word = UNFINISHED_WORD.search(text, 1, length)
    return page(word.start() if word else length)


def without_notice(page: str) -> str:
    """A page's own text, without the words that `first_page` put after it."""
    return NOTICE.sub("", page)


def _where_next(position: Position, lines: int | None) -> str:
    total = f" of {lines}" if lines else ""
    if position.column == 1:
        return f"[Stopped at line {position.line - 1}{total}. Read on with offset {position.line}.]"
    return (
        f"\n[Stopped within line {position.line}{total}. "
        f"Read on with offset {position.line} and column {position.column}.]"
    )
