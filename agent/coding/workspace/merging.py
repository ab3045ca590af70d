"""The three-way merge of a file. Every byte that is kept is kept as it was."""

import io

from agent.coding.workspace.file_state import LINK, Version
from agent.documents.diff import edits


class Conflict(Exception):
    """The message says what happened to the file, as in "it has been deleted"."""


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
