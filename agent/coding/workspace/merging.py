"""Line differences in bounded time, and the three-way merge of a file. Every byte that is kept is kept as it was."""

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from agent.coding.workspace.file_state import LINK, Version

CLOSE_WORK = 4_000_000  # pairs of lines that one comparison may spend on stretches with no unique line
LARGEST_CLOSE_STRETCH = 90_000  # pairs in one such stretch
PASSES = 8  # how often one comparison may go over all the lines


class Edit(NamedTuple):
    """old[start:end] becomes new[new_start:new_end]."""

    start: int
    end: int
    new_start: int
    new_end: int


class Conflict(Exception):
    """The message says what happened to the file, as in "it has been deleted"."""


def edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    """In order, and never touching. Past the budget a stretch counts as replaced whole: coarse, but still true."""
    found: list[Edit] = []
    pending = [Edit(0, len(old), 0, len(new))]
    scanning, close = PASSES * (len(old) + len(new)), CLOSE_WORK
    while pending:
        start, end, new_start, new_end = pending.pop()
        while start < end and new_start < new_end and old[start] == new[new_start]:
            start, new_start = start + 1, new_start + 1
        while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
            end, new_end = end - 1, new_end - 1
        left, right = old[start:end], new[new_start:new_end]
        pairs, anchors = len(left) * len(right), []
        if pairs and (scanning := scanning - len(left) - len(right)) >= 0:
            anchors = _unique_anchors(left, right)
        if not anchors and 0 < pairs <= min(close, LARGEST_CLOSE_STRETCH):
            close -= pairs
            blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
            anchors = [(a + step, b + step) for a, b, size in blocks for step in range(size)]
        if not anchors:
            found += [Edit(start, end, new_start, new_end)] if left or right else []
            continue
        for a, b in reversed([(-1, -1), *anchors]):
            if (start + a + 1, new_start + b + 1) != (end, new_end):
                pending.append(Edit(start + a + 1, end, new_start + b + 1, new_end))
            end, new_end = start + a, new_start + b
    return found


def _unique_anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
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


def merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the two change the same or neighbouring lines differently, or if the file is not text."""
    if ours == theirs or base in (ours, theirs):
        return theirs if ours == base else ours
    if any(b"\0" in content for content in (base, ours, theirs)):
        return None
    old, *sides = (io.BytesIO(content).readlines() for content in (base, ours, theirs))
    wanted = {(e.start, e.end, b"".join(new[e.new_start : e.new_end])) for new in sides for e in edits(old, new)}
    merged: list[bytes] = []
    done = 0
    for start, end, text in sorted(wanted):
        if merged and start <= done:
            return None
        merged += [*old[done:start], text]
        done = end
    return b"".join(merged + old[done:])


def merge(before: Version | None, after: Version | None, current: Version | None) -> Version | None:
    """What a file that is now `current` should be, given the change from `before` to `after`. Raises Conflict."""
    if current in (before, after):
        return after
    if current is None:
        raise Conflict("has been deleted")
    if before is None:
        if after and _is_alike(after, current):
            return current
        raise Conflict("exists, with other content")
    if after is None:
        if _is_alike(before, current):
            return None
        raise Conflict("has edits that deleting it would discard")
    if LINK in (before.mode, after.mode, current.mode):
        raise Conflict("has changed, and a link cannot be merged")
    if (content := merge_lines(before.content, after.content, current.content)) is None:
        raise Conflict("has been edited in the same place")
    switched = before.mode ^ after.mode
    return Version(content, current.mode & ~switched | after.mode & switched)


def _is_alike(one: Version, other: Version) -> bool:
    return one.content == other.content and (one.mode == LINK) == (other.mode == LINK)
