"""A change to one file: as the journal names it, as the store holds it, and as a review shows it."""

import os
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agent.coding.workspace.file_state import LINK, PLAIN, Version
from agent.documents.decoding import decode
from agent.documents.diff import Diff, unified_diff
from agent.documents.options import DEFAULT_ENCODING
from agent.engine.effects import StepContext
from agent.engine.secrets import Redactor
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.run.questions import FileDiff

LARGEST_COMPARED = 8 * 2**20
LONGEST_DIFF = 200_000  # characters
NO_LINES = Diff("")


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
        if self.before is None:
            return "added"
        return "deleted" if self.after is None else "modified"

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
    return await load_from(context.content, changes)


async def load_from(stored: Callable[[str], Awaitable[bytes | None]], changes: Iterable[Change]) -> list[Loaded]:
    """`stored` gives the content that has a hash."""

    async def version(path: str, digest: str | None, mode: int | None) -> Version | None:
        if digest is None:
            return None
        if (content := await stored(digest)) is None:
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


class Described(NamedTuple):
    file: FileDiff
    remarks: list[str]  # what its changed lines do not show. Its `diff` ends with them.


async def describe(context: StepContext, change: Change, encoding: str = DEFAULT_ENCODING) -> Described:
    """A review's entry for the change. It takes no position in the journal."""
    [loaded] = await load(context, [change])
    lines, remarks = await in_thread(_compared, loaded, encoding)
    file = FileDiff(
        path=change.path,
        status=change.status,
        before=change.before,
        after=change.after,
        diff="\n\\ ".join([lines.text, *remarks]) if lines.text else " ".join(remarks),
        added=lines.added,
        removed=lines.removed,
    )
    return Described(file, remarks)


def _compared(loaded: Loaded, encoding: str) -> tuple[Diff, list[str]]:
    """The changed lines, and sentences about the rest."""
    _, before, after = loaded
    if any(side and side.mode == LINK for side in (before, after)):
        return NO_LINES, [f"Was {_kind(before)}, and is now {_kind(after)}."]
    remarks = _mode_remarks(before, after)
    old, new = (side.content if side else b"" for side in (before, after))
    if old != new:
        return _content_diff(old, new, encoding, remarks)
    return NO_LINES, remarks if before and after else ["An empty file.", *remarks]


def _mode_remarks(before: Version | None, after: Version | None) -> list[str]:
    if before and after and before.mode != after.mode:
        return [f"Mode changed from {before.mode:o} to {after.mode:o}."]
    if after and not before and after.mode & 0o111:
        return ["The file is executable."]
    return []


def _content_diff(old: bytes, new: bytes, encoding: str, remarks: list[str]) -> tuple[Diff, list[str]]:
    sizes = f"{len(old):,} bytes before, {len(new):,} after."
    if max(len(old), len(new)) > LARGEST_COMPARED:
        return NO_LINES, [f"Too large to compare: {sizes}", *remarks]
    try:
        old_text, new_text = decode(old, "It", encoding), decode(new, "It", encoding)
    except InputError:
        return NO_LINES, [f"A binary file: {sizes}", *remarks]
    if old_text == new_text:
        return NO_LINES, ["Only the encoding changed.", *remarks]
    if old and new and ("\r\n" in old_text) != ("\r\n" in new_text):
        ending = "CRLF" if "\r\n" in new_text else "LF"
        remarks = [*remarks, f"The line ends changed to {ending}."]
    text, added, removed = unified_diff(old_text, new_text)
    if len(text) > LONGEST_DIFF:
        remarks = [*remarks, f"The diff is cut here. {len(text) - LONGEST_DIFF:,} more characters are not shown."]
    return Diff(text[:LONGEST_DIFF], added, removed), remarks


def _kind(version: Version | None) -> str:
    if version is None:
        return "absent"
    return f"a link to {_raw(version)!r}" if version.mode == LINK else f"a file of {len(version.content):,} bytes"
