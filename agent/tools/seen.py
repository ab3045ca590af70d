"""Keeps a model from replacing a file with the part of it that it has seen."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from agent.documents.figures import marks
from agent.documents.text import read_text
from agent.engine.files import file_hash
from agent.errors import InputError
from agent.tools import paths
from agent.tools.context import ToolContext
from agent.tools.edit import NOT_TEXT, EditFileTool
from agent.tools.files import ReadFileTool
from agent.tools.paging import Position
from agent.tools.replacing import as_shown

SHORT_FILE = 2_000  # characters: a diff shows the loss of as many on one screen
HOLE = "\0"  # stands for a line or a character that lies between the pages that were read


@dataclass(frozen=True, slots=True)
class Page:
    """A part of a file that the model was shown."""

    start: Position
    text: str

    def applied_to(self, known: str) -> str:
        lines = known.split("\n")
        lines += [HOLE] * (self.start.line - len(lines))
        first, shown = self.start.line - 1, as_shown(self.text).split("\n")
        skipped = self.start.column - 1
        shown[0] = lines[first][:skipped].ljust(skipped, HOLE) + shown[0]
        last = first + len(shown) - 1
        if last < len(lines):  # the page ends before that line does
            shown[-1] += lines[last][len(shown[-1]) :]
        lines[first : last + 1] = shown
        return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class Edit:
    """A change that the model made to a file, and so also to what it knows of the file."""

    old: str
    new: str

    def applied_to(self, known: str) -> str:
        return known.replace(as_shown(self.old), as_shown(self.new))


@dataclass(frozen=True)
class Seen:
    """What a model has before it as it makes a call. Files go by their labels in the journal."""

    texts: Sequence[str]  # its briefing, the results of its calls, and its own words
    parts: Mapping[str, Sequence[Page | Edit]]  # of each file, in order
    own: Mapping[str, str]  # the hash of each file that is all its own work
    revising: Collection[str]  # the documents that it was handed to rewrite
    tools: Collection[str]
    # The coding team works on a copy, whose diff a person reviews. There a short file may be written afresh, unread.
    is_reviewed: bool = False
    looked_at: Collection[str] = ()  # the files of which it was ever shown a page or a line

    def refusal(self, context: ToolContext, arguments: dict[str, Any]) -> str | None:
        """Why a call that writes files must not be made. It blocks, since it looks at the files as they now are."""
        moved: dict[str, str | None] = {}  # where a path's file is now, before the moves that this call makes first
        for change in changes_in(arguments):
            path, content = moved.get(change["path"], change["path"]), whole_text_in(change)
            if change.get("move_to"):
                moved |= {change["path"]: None, change["move_to"]: path}
            if path is None or content is None:
                continue
            try:
                place = paths.for_writing(context, path)
                unseen = self._first_unseen(context, place, content)
            except (InputError, OSError):
                continue  # the tool itself says what is wrong with the path
            if unseen:
                return self._advice(place.name, unseen, can_edit_too="changes" in arguments)
        return None

    def _first_unseen(self, context: ToolContext, place: paths.Place, content: str) -> int | None:
        """The line from which to read on. None if nothing that the model has not seen would be lost."""
        label = context.label(place.path)
        if label in self.revising or not place.path.exists() or place.path.suffix.lower() in NOT_TEXT:
            return None
        if label in self.own and self.own[label] == file_hash(place.path):
            return None
        try:
            text = read_text(place.path, context.reading)
        except InputError:  # it is too large to read, or is not text
            return 1
        if self.is_reviewed and len(text) <= SHORT_FILE and label not in self.looked_at:
            return None
        parts = self.parts.get(label, ())
        paged = _after(parts, "")
        if _is_within(text, [content, paged, *self._texts_after([one for one in parts if isinstance(one, Edit)])]):
            return None
        pairs = zip(text.split("\n"), paged.split("\n"), strict=False)
        return 1 + sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

    def _texts_after(self, edits: Sequence[Edit]) -> Iterator[str]:
        for text in map(as_shown, self.texts):
            yield text
            if edits:
                yield _after(edits, text)

    def _advice(self, name: str, line: int, *, can_edit_too: bool) -> str:
        cause = (
            f"Nothing was changed: '{name}' exists, and from line {line} on it holds text that you have not "
            "been shown or that no longer fits your window. Replacing the whole file would lose that text."
        )
        ways = []
        if can_edit_too:
            ways.append("To change a part, give old and new in place of content.")
        elif EditFileTool.name in self.tools:
            ways.append(f"To change a part, use {EditFileTool.name}.")
        if ReadFileTool.name in self.tools:
            ways.append(f"To replace it all, first read the rest with {ReadFileTool.name}, from offset {line}.")
        if not (can_edit_too or EditFileTool.name in self.tools):
            ways.append(f"To change a part, this step needs {EditFileTool.name} among its tools.")
        return " ".join([cause, *ways, "Or write under a new name."])


def changes_in(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    """A built-in tool that writes takes one change to a file, or a list of them."""
    return list(arguments.get("changes", [arguments]))


def whole_text_in(change: dict[str, Any]) -> str | None:
    """The text that a change puts in place of all that a file holds. Some models send "" in fields they do not use."""
    content = change.get("content")
    if not content and any(value for name, value in change.items() if name != "path"):
        return None
    return content if content is None or isinstance(content, str) else json.dumps(content)


def _after(parts: Sequence[Page | Edit], known: str) -> str:
    for part in parts:
        known = part.applied_to(known)
    return known


def _is_within(text: str, known: Sequence[str]) -> bool:
    """Whether one of the known texts holds all of the file: as it is, in JSON, or without what the check added."""
    whole = text.strip()
    written = marks.strip(whole.replace(marks.FLAG, HOLE)).strip().split(HOLE)
    forms = [[whole], [json.dumps(whole, ensure_ascii=False)[1:-1]], written]
    return any(all(piece in one for piece in pieces) for pieces in forms for one in known)
