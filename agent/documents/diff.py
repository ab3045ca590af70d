"""The differences between two texts, found in bounded time."""

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

CLOSE_WORK = 4_000_000  # pairs of lines that one comparison may spend on stretches with no unique line
LARGEST_CLOSE_STRETCH = 90_000  # pairs in one such stretch
PASSES = 8  # how often one comparison may go over all the lines
CONTEXT_LINES = 3

Anchors = list[tuple[int, int]]  # the places of lines that are the same on both sides


class LineEdit(NamedTuple):
    """old[start:end] becomes new[new_start:new_end]."""

    start: int
    end: int
    new_start: int
    new_end: int


class Diff(NamedTuple):
    text: str
    added: int = 0  # lines
    removed: int = 0


def unified_diff(old: str, new: str, *, short_ranges: bool = False) -> Diff:
    """The hunks, without the two lines that name the files. With `short_ranges`, one line is "7" and not "7,1"."""
    old_lines, new_lines = (io.StringIO(text, newline="\n").readlines() for text in (old, new))
    found = edits(old_lines, new_lines)
    return Diff(
        "\n".join(_unified(old_lines, new_lines, found, short_ranges)),
        added=sum(edit.new_end - edit.new_start for edit in found),
        removed=sum(edit.end - edit.start for edit in found),
    )


def edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[LineEdit]:
    """In order, and never touching. Past the budget a stretch counts as replaced whole: coarse, but still true."""
    found: list[LineEdit] = []
    pending = [LineEdit(0, len(old), 0, len(new))]
    finder = _AnchorFinder(len(old) + len(new))
    while pending:
        stretch = _trimmed(old, new, pending.pop())
        left, right = old[stretch.start : stretch.end], new[stretch.new_start : stretch.new_end]
        if anchors := finder.find(left, right):
            pending += _between(stretch, anchors)
        elif left or right:
            found.append(stretch)
    return found


def _trimmed(old: Sequence[Hashable], new: Sequence[Hashable], stretch: LineEdit) -> LineEdit:
    """Without the lines that are the same at its start and at its end."""
    start, end, new_start, new_end = stretch
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    return LineEdit(start, end, new_start, new_end)


def _between(stretch: LineEdit, anchors: Anchors) -> Iterator[LineEdit]:
    """The parts of the stretch that the anchors leave, last first."""
    start, end, new_start, new_end = stretch
    for a, b in reversed([(-1, -1), *anchors]):
        if (start + a + 1, new_start + b + 1) != (end, new_end):
            yield LineEdit(start + a + 1, end, new_start + b + 1, new_end)
        end, new_end = start + a, new_start + b


class _AnchorFinder:
    """Holds what one comparison may still spend."""

    def __init__(self, lines: int) -> None:
        self._lines_left = PASSES * lines
        self._pairs_left = CLOSE_WORK

    def find(self, old: Sequence[Hashable], new: Sequence[Hashable]) -> Anchors:
        pairs = len(old) * len(new)
        if not pairs:
            return []
        self._lines_left -= len(old) + len(new)
        if self._lines_left >= 0 and (anchors := _unique_anchors(old, new)):
            return anchors
        if pairs > min(self._pairs_left, LARGEST_CLOSE_STRETCH):
            return []
        self._pairs_left -= pairs
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(a + step, b + step) for a, b, size in blocks for step in range(size)]


def _unique_anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> Anchors:
    """The longest chain of lines that occur once on each side, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    ends: list[int] = []  # for each length, the lowest place in `new` at which such a chain ends
    links: dict[int, tuple[int, int]] = {}  # a place in `new` -> its place in `old`, and the place before it
    for index, line in enumerate(old):
        if (place := places.get(line)) is not None:
            length = bisect_left(ends, place)
            links[place] = index, ends[length - 1] if length else -1
            ends[length : length + 1] = [place]
    chain, at = [], ends[-1] if ends else -1
    while at >= 0:
        chain.append((links[at][0], at))
        at = links[at][1]
    return chain[::-1]


def _unified(old: list[str], new: list[str], found: list[LineEdit], short_ranges: bool) -> Iterator[str]:
    hunks: list[list[LineEdit]] = []
    for edit in found:
        if hunks and edit.start - hunks[-1][-1].end <= 2 * CONTEXT_LINES:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        lead, tail = min(CONTEXT_LINES, first.start), min(CONTEXT_LINES, len(old) - last.end)
        done = first.start - lead
        old_range = _range(done, last.end + tail, short_ranges)
        new_range = _range(first.new_start - lead, last.new_end + tail, short_ranges)
        yield f"@@ -{old_range} +{new_range} @@"
        for edit in hunk:
            yield from _marked(" ", old[done : edit.start])
            yield from _marked("-", old[edit.start : edit.end])
            yield from _marked("+", new[edit.new_start : edit.new_end])
            done = edit.end
        yield from _marked(" ", old[done : done + tail])


def _range(start: int, end: int, short: bool) -> str:
    if end == start:  # no lines: it names the line before them
        return f"{start},0"
    if short and end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line.removesuffix("\n").removesuffix("\r")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
