"""The tools that write and edit files."""

import difflib
import json
import tempfile
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from agent.documents.diff import unified_diff
from agent.documents.formats import BINARY_SUFFIXES
from agent.documents.formulas import defuse
from agent.engine.files import write_atomically
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import paths
from agent.tools.base import ToolQuestion
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does
from agent.tools.context import current_context
from agent.tools.replacing import replaced

MOST_LINES_FOR_DIFFLIB = 5000  # it is quadratic
NO_CHANGES = "(no line changes)"
LARGEST_EDITED = 64 * 2**20
NOT_TEXT = {*BINARY_SUFFIXES, ".pptx", ".png", ".jpg", ".jpeg", ".zip"}


class ChangingTool(BuiltinTool):
    """A change is computed in one place, so the diff that a person approves is what gets written."""

    @abstractmethod
    def changed(self, place: paths.Place, *args: Any, **arguments: Any) -> bytes:
        """The file's new content."""

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        context = current_context()
        try:
            place = paths.for_writing(context, arguments["path"])
        except (InputError, OSError):
            return None  # the call fails with the same error
        if context.trusted or not place.outside:
            return None
        change = {name: value for name, value in arguments.items() if name != "path"}
        try:
            shown = _diff(_content(place) if place.path.exists() else b"", self._final(place, **change))
        except (InputError, OSError):  # still asked: the file may change, and an error would tell what it contains
            shown = json.dumps(change, indent=2, ensure_ascii=False)
        verb = "Change" if place.path.exists() else "Create"
        return ToolQuestion(f"{verb} {place.path}\n{shown}", scope=f"{self.name} {place.path}")

    async def perform(self, path: str, *args: Any, **change: Any) -> str:
        return await in_thread(self._save, path, *args, **change)

    def _final(self, place: paths.Place, *args: Any, **change: Any) -> bytes:
        suffix = place.path.suffix.lower()
        if suffix in NOT_TEXT:
            raise InputError(f"A {suffix} file is not plain text. Write .md or .csv, or make it with run_python.")
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, place.path.name)
            draft.write_bytes(self.changed(place, *args, **change))
            defuse(draft, current_context().reading)
            return draft.read_bytes()

    def _save(self, path: str, *args: Any, **change: Any) -> str:
        context = current_context()
        place = paths.for_writing(context, path)
        with paths.CHANGING:
            content = self._final(place, *args, **change)
            if not place.outside:
                place.path.parent.mkdir(parents=True, exist_ok=True)
            elif not place.path.parent.is_dir():
                raise InputError(f"The folder {place.path.parent} does not exist. Create it, then try again.")
            self.before_saving(place)
            write_atomically(place.path, content)
            context.note_changed(place.path)
        return f"Saved {place.name}"

    def before_saving(self, place: paths.Place) -> None:
        pass


class WriteFileTool(ChangingTool):
    name = "write_file"
    conduct = Conduct(Does.WRITES, writes_whole_file=True, is_default=True)
    description = "Save text as a file, replacing the whole file if it exists."
    repeatable = True
    properties: ClassVar = {"path": text("The file's name, such as report.md"), "content": text("The whole text")}
    required = ("path", "content")

    def changed(self, place: paths.Place, content: Any) -> bytes:
        return _encoded(content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False))


class EditFileTool(ChangingTool):
    name = "edit_file"
    conduct = Conduct(Does.WRITES)
    description = "Replace one exact piece of text in a file. The rest of the file stays as it is."
    properties: ClassVar = {
        "path": text("The file's name"),
        "old": text("Text that appears exactly once in the file"),
        "new": text("What replaces it"),
        "replace_all": {"type": "boolean", "description": "Replace every occurrence"},
    }
    required = ("path", "old", "new")

    def changed(self, place: paths.Place, old: str, new: str, replace_all: bool = False) -> bytes:
        paths.require_file(current_context(), place)
        if not old:
            raise InputError("'old' is empty. Give the text to replace, or use write_file for a whole file.")
        content = _content(place)
        if b"\0" in content or (not (old + new).isascii() and content.decode(errors="ignore").encode() != content):
            raise InputError(f"'{place.name}' is not UTF-8 text, so this edit would damage it. Save it as UTF-8 first.")
        old, new = _encoded(old).decode(), _encoded(new).decode()
        edited = replaced(content.decode(errors="surrogateescape"), old, new, place.name, everywhere=replace_all)
        return edited.encode(errors="surrogateescape")

    def before_saving(self, place: paths.Place) -> None:
        place.note_read(current_context())


def _encoded(content: str) -> bytes:
    return content.encode(errors="replace")  # a model can send half of a surrogate pair


def _content(place: paths.Place) -> bytes:
    if place.path.stat().st_size > LARGEST_EDITED:
        raise InputError(f"'{place.name}' is over the limit of {LARGEST_EDITED >> 20} MiB for edits. Use run_python.")
    return place.path.read_bytes()


def _diff(before: bytes, after: bytes) -> str:
    """Never cut, because a person approves what it shows. A waiting run asks again if this text changes."""
    old, new = (content.decode(errors="replace").splitlines() for content in (before, after))
    if max(len(old), len(new)) <= MOST_LINES_FOR_DIFFLIB:  # its text is what released runs are waiting on
        return "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:]) or NO_CHANGES
    return unified_diff("\n".join([*old, ""]), "\n".join([*new, ""]), short_ranges=True).text or NO_CHANGES
