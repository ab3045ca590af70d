"""A change to one file: as the journal names it, as the store holds it, and as a review shows it."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agent.coding.workspace.file_state import LINK, PLAIN, Version
from agent.coding.workspace.merging import Edit, edits
from agent.engine.effects import StepContext
from agent.engine.secrets import Redactor
from agent.engine.threads import in_thread
from agent.errors import InputError

CONTEXT_LINES = 3
LARGEST_COMPARED = 8 * 2**20
LONGEST_DIFF = 200_000  # characters


@dataclass(frozen=True, slots=True)
class Change:
    """`before` and `after` are SHA-256 hashes, or None for no file. A mode is the permission bits, or LINK."""

    path: str
    before: str | None
    after: str | None
    before_mode: int | None = None
    after_mode: int | None = None

    @property
    def status(self) -> str:
        return "added" if self.before is None else "deleted" if self.after is None else "modified"

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before, self.after_mode, self.before_mode)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Change":
        return cls(**data)


class Loaded(NamedTuple):
    """A change with its contents at hand."""

    path: str
    before: Version | None
    after: Version | None

    @property
    def change(self) -> Change:
        (before, before_mode), (after, after_mode) = identity(self.before), identity(self.after)
        return Change(self.path, before, after, before_mode, after_mode)


def identity(version: Version | None) -> tuple[str | None, int | None]:
    return (version.digest, version.mode) if version else (None, None)


async def load(context: StepContext, changes: Iterable[Change]) -> list[Loaded]:
    async def version(path: str, digest: str | None, mode: int | None) -> Version | None:
        if digest is None:
            return None
        if (content := await context.content(digest)) is None:
            raise InputError(
                f"The store has no exact copy of {path}: it held a key, was too large, or was removed from the store. "
                "Nothing was written. Start the task again."
            )
        return Version(content, PLAIN if mode is None else mode)

    return [
        Loaded(c.path, await version(c.path, c.before, c.before_mode), await version(c.path, c.after, c.after_mode))
        for c in changes
    ]


def holds_key(version: Version | None, redact: Redactor) -> bool:
    return version is not None and any(map(redact.finds, (version.content.decode("latin-1"), _raw(version))))


def _raw(version: Version) -> str:
    return os.fsdecode(version.content)


async def save(context: StepContext, loaded: Sequence[Loaded]) -> list[Change]:
    """Put both sides in the store exactly. The store never holds a key, so a file with one cannot be changed."""
    redact = Redactor()
    if held := [one.path for one in loaded if holds_key(one.before, redact) or holds_key(one.after, redact)]:
        raise InputError(
            f"The value of a key in your environment is written in {', '.join(held)}. Keys are never stored, so this "
            "change cannot be reviewed or applied. Keep the key in .env instead, then start the task again."
        )
    with tempfile.NamedTemporaryFile() as file:
        for version in (side for one in loaded for side in (one.before, one.after) if side):
            Path(file.name).write_bytes(version.content)
            await context.keep(Path(file.name))
    return [one.change for one in loaded]


async def describe(context: StepContext, change: Change) -> dict[str, Any]:
    """A review's entry for the change. It takes no position in the journal."""
    [loaded] = await load(context, [change])
    diff, added, removed = await in_thread(_diff, loaded)
    named = {"path": change.path, "status": change.status, "before": change.before, "after": change.after}
    return named | {"diff": diff, "added": added, "removed": removed}


def _diff(loaded: Loaded) -> tuple[str, int, int]:
    _, before, after = loaded
    if any(side and side.mode == LINK for side in (before, after)):
        return f"Was {_kind(before)}, and is now {_kind(after)}.", 0, 0
    remarks = []
    if before and after and before.mode != after.mode:
        remarks.append(f"Mode changed from {before.mode:o} to {after.mode:o}.")
    elif after and not before and after.mode & 0o111:
        remarks.append("The file is executable.")
    old, new = (side.content if side else b"" for side in (before, after))
    if old == new:
        return " ".join(remarks if before and after else ["An empty file.", *remarks]), 0, 0
    sizes = f"{len(old):,} bytes before, {len(new):,} after."
    if max(len(old), len(new)) > LARGEST_COMPARED:
        return " ".join([f"Too large to compare: {sizes}", *remarks]), 0, 0
    try:
        old_text, new_text = _text(old), _text(new)
    except InputError:
        return " ".join([f"A binary file: {sizes}", *remarks]), 0, 0
    if old_text == new_text:
        return " ".join(["Only the encoding changed.", *remarks]), 0, 0
    if old and new and ("\r\n" in old_text) != ("\r\n" in new_text):
        remarks.append("The line ends changed to " + ("CRLF." if "\r\n" in new_text else "LF."))
    old_lines, new_lines = (io.StringIO(text, newline="\n").readlines() for text in (old_text, new_text))
    found = edits(old_lines, new_lines)
    diff = "\n".join(_unified(old_lines, new_lines, found))
    if len(diff) > LONGEST_DIFF:
        remarks.append(f"The diff is cut here. {len(diff) - LONGEST_DIFF:,} more characters are not shown.")
    diff = "\n\\ ".join([diff[:LONGEST_DIFF], *remarks])
    return diff, sum(e.new_end - e.new_start for e in found), sum(e.end - e.start for e in found)


def _kind(version: Version | None) -> str:
    if version is None:
        return "absent"
    return f"a link to {_raw(version)!r}" if version.mode == LINK else f"a file of {len(version.content):,} bytes"


def _text(content: bytes) -> str:
    from agent.documents.text import encoding_of

    return content.decode(encoding_of(content, "It"), errors="replace").removeprefix("\ufeff") if content else ""


def _unified(old: list[str], new: list[str], found: list[Edit]) -> Iterator[str]:
    hunks: list[list[Edit]] = []
    for edit in found:
        if hunks and edit.start - hunks[-1][-1].end <= 2 * CONTEXT_LINES:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        lead, tail = min(CONTEXT_LINES, first.start), min(CONTEXT_LINES, len(old) - last.end)
        done = first.start - lead
        yield f"@@ -{_span(done, last.end + tail)} +{_span(first.new_start - lead, last.new_end + tail)} @@"
        for edit in hunk:
            yield from _marked(" ", old[done : edit.start])
            yield from _marked("-", old[edit.start : edit.end])
            yield from _marked("+", new[edit.new_start : edit.new_end])
            done = edit.end
        yield from _marked(" ", old[done : done + tail])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line.removesuffix("\n").removesuffix("\r")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
