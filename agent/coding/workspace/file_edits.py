"""A list of changes to the working copy: worked out in memory first, then written all or not at all."""

import hashlib
import json
import os
import shutil
import stat
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Required, TypedDict

from agent.coding.workspace.listing import OURS, is_ours, project_files
from agent.coding.workspace.source import SourceFile, read_content, usual_ending
from agent.engine.files import write_atomically
from agent.errors import InputError, nearest
from agent.tools import paths, undo
from agent.tools.context import ToolContext
from agent.tools.replacing import replaced, rewritten

DRAFTS = f".{'[0-9a-f]' * 12}.tmp"  # what a kill in `write_atomically` leaves
MOST_PROBLEMS = 3  # that one reply names


class FileEdit(TypedDict, total=False):
    """One change as a model sends it. Some fill in every field, so null, "" and false all mean that one is not used."""

    path: Required[str]
    content: str | None
    old: str | None
    new: str | None
    replace_all: bool | str | None
    delete: bool | str | None
    move_to: str | None
    executable: bool | str | None


@dataclass(frozen=True, slots=True)
class File:
    content: bytes
    mode: int | None = None  # None for a new file, which gets the usual one
    executable: bool = False  # to be made so


def locate(folder: Path, text: str) -> str:
    """The name, below the folder, of what a path really leads to."""
    if "\0" in text or text.encode(errors="ignore").decode() != text:
        raise InputError("A path cannot contain a NUL or a broken character.")
    path, root = Path(os.path.realpath(folder / text)), os.path.realpath(folder)
    if not path.is_relative_to(root):
        raise InputError(f"'{text}' is outside the project. Give a path from the project's root, such as src/app.py.")
    name = path.relative_to(root)
    if ".git" in (part.lower() for part in name.parts):
        raise InputError(f"'{text}' belongs to git, and is neither read nor changed. Work on the project's files.")
    return name.as_posix()


def missing(folder: Path, name: str) -> InputError:
    names = project_files(folder)
    alike = [other for other in names if other.rpartition("/")[2] == name.rpartition("/")[2]]
    return InputError(f"'{name}' does not exist.{nearest(name, alike or names)}")


def change_files(context: ToolContext, changes: list[FileEdit]) -> str:
    """Made again after a crash, the call first takes back what it had written, so nothing is edited twice."""
    with paths.CHANGING, tempfile.TemporaryDirectory() as scratch:
        kept = context.undo or Path(scratch, "undo")
        _take_back(kept, context.folder)
        draft = _drafted(context, changes)
        changed = {name: file for name, file in draft.after.items() if file != draft.before[name]}
        if not changed:
            return "Nothing changed: the files are already like that."
        try:
            _write(kept, context.folder, changed, draft.before)
        except OSError as error:
            _take_back(kept, context.folder)
            raise InputError(f"Nothing was changed: a file cannot be saved ({error.strerror or error}).") from error
        for name in changed:
            context.note_changed(context.folder / name)
    return _report(context.folder, changed, draft.before)


def _drafted(context: ToolContext, changes: list[FileEdit]) -> "DraftFiles":
    """Every change is tried, so that the model hears of several mistakes at once."""
    draft, problems = DraftFiles(context.folder, context.reading.encoding), []
    for number, change in enumerate(changes, 1):
        try:
            draft.change(change)
        except InputError as error:
            problems.append(f"Change {number}: {error}")
        except OSError as error:
            problems.append(f"Change {number}: {error.strerror or error}.")
    if not problems:
        return draft
    lines = ["Nothing was changed. Correct this and send every change again.", *problems[:MOST_PROBLEMS]]
    if len(problems) > MOST_PROBLEMS:
        lines.append(f"{len(problems) - MOST_PROBLEMS} more changes failed.")
    raise InputError("\n".join(lines))


def _report(folder: Path, changed: dict[str, File | None], before: dict[str, File | None]) -> str:
    created = {name for name in changed if not before[name]}
    ignored = created.difference(project_files(folder)) if created else set()
    lines = []
    for name, file in changed.items():
        if file is None:
            lines.append(f"Deleted {name}")
        elif name in ignored:
            lines.append(f"Created {name} (the project ignores this path, so the user will not get the file)")
        elif name in created:
            lines.append(f"Created {name}")
        else:
            lines.append(f"Changed {name}")
    return "\n".join(lines)


class DraftFiles:
    """The files that a call touches, as they are and as they will be. Each change sees those before it."""

    def __init__(self, folder: Path, encoding: str) -> None:
        self.folder = folder
        self.encoding = encoding
        self.before: dict[str, File | None] = {}
        self.after: dict[str, File | None] = {}

    def change(self, change: FileEdit) -> None:
        used = {field for field in ("content", "old", "new", "delete", "move_to", "executable") if change.get(field)}
        name = self._open(change["path"])
        self._refuse_misuse(name, change["path"], used)
        file = self._with_new_text(name, change, used)
        if "executable" in used and not (file.mode or 0) & stat.S_IXUSR:
            file = replace(file, executable=True)
        if destination := change.get("move_to"):
            name = self._move(name, destination)
        self.after[name] = None if "delete" in used else file

    def _refuse_misuse(self, name: str, path: str, used: set[str]) -> None:
        if ("delete" in used and len(used) > 1) or ("content" in used and used & {"old", "new"}):
            raise InputError(f"'{name}' has {' and '.join(sorted(used))}. Give one of: content, old with new, delete.")
        if used & {"delete", "move_to"} and (self.folder / path).is_symlink():
            raise InputError(f"'{path}' is a link to '{name}'. Links are neither deleted nor moved.")

    def _with_new_text(self, name: str, change: FileEdit, used: set[str]) -> File:
        file = self.after[name]
        content, old, new = change.get("content"), change.get("old"), change.get("new")
        if content:
            return self._whole(name, file, content)
        # Empty content is meant only where the change would otherwise say nothing, or name no file.
        if content == "" and (not used or (file is None and used == {"executable"})):
            return self._whole(name, file, "")
        if new and not old:
            if file and file.content:
                raise InputError(f"'old' is empty for '{name}'. Give the text to replace, or the whole content.")
            return self._whole(name, file, new)
        if not used:
            raise InputError(f"Nothing is said about '{name}'. Give content, old with new, delete or move_to.")
        if file is None:
            raise missing(self.folder, name)
        if not old:
            return file
        return self._edited(name, file, old, new, everywhere=bool(change.get("replace_all")))

    def _move(self, name: str, destination: str) -> str:
        """Frees the old name, and returns the new one."""
        target = self._open(destination)
        if target == name:
            return name
        if self.after[target]:
            raise InputError(f"'{target}' exists. Delete it in an earlier change, or move '{name}' elsewhere.")
        self.after[name] = None
        return target

    def _open(self, text: str) -> str:
        name = locate(self.folder, text)
        if is_ours(name):
            raise InputError(f"'{name}' cannot be changed: names that start with {OURS} are Journeyman's. Use another.")
        if name not in self.after:
            path = self.folder / name
            for parent in map(Path.as_posix, Path(name).parents):
                if self.after.get(parent) or (self.folder / parent).is_file():
                    raise InputError(f"'{parent}' is a file, so it cannot hold '{name}'. Use another name.")
            if text.endswith("/") or any(other.startswith(f"{name}/") for other in self.after):
                raise InputError(f"'{name}' is a folder. Give the name of a file.")
            found = File(read_content(path, name), stat.S_IMODE(path.stat().st_mode)) if path.exists() else None
            self.before[name] = self.after[name] = found
        return name

    def _whole(self, name: str, file: File | None, text: str) -> File:
        file = file or File(b"")
        source = SourceFile.of(file.content, name, self.encoding)
        # A script does not start if its first line ends in a carriage return.
        is_script = text.startswith("#!") or name.endswith(".sh")
        ending = "\n" if is_script else usual_ending(self.folder / name, self.folder)
        return _with_text(file, source, rewritten(source.text, text, ending))

    def _edited(self, name: str, file: File, old: str, new: str | None, *, everywhere: bool) -> File:
        if new is None:
            raise InputError(f"'{name}' has old without new. Give the new text, or \"\" to remove the old.")
        source = SourceFile.of(file.content, name, self.encoding)
        return _with_text(file, source, replaced(source.text, old, new, name, everywhere=everywhere))


def _with_text(file: File, source: SourceFile, text: str) -> File:
    if source.saved(source.text) != file.content:
        raise InputError(f"Saving '{source.name}' as {source.encoding} would alter other lines. Convert it to UTF-8.")
    if "\0" in text:
        raise InputError(f"The text for '{source.name}' has a NUL character. Write it as an escape, such as \\0.")
    return replace(file, content=source.saved(text))


def _write(kept: Path, folder: Path, changed: dict[str, File | None], before: dict[str, File | None]) -> None:
    kept.mkdir(parents=True, exist_ok=True)
    modes = {name: file.mode if (file := before[name]) else None for name in changed}
    write_atomically(kept / "modes.json", json.dumps(modes).encode())
    hashes = {name: hashlib.sha256(file.content).hexdigest() if file else None for name, file in changed.items()}
    undo.prepare(kept / "contents", folder, hashes)
    for name, file in changed.items():
        path = folder / name
        if file is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, file.content)
        mode = stat.S_IMODE(path.stat().st_mode) if file.mode is None else file.mode
        path.chmod(mode | (mode & 0o444) >> 2 if file.executable else mode)


def _take_back(kept: Path, folder: Path) -> None:
    if (kept / "modes.json").exists():
        undo.take_back(kept / "contents", folder)
        for name, mode in json.loads((kept / "modes.json").read_bytes()).items():
            if mode is not None and (folder / name).is_file():
                (folder / name).chmod(mode)
            for draft in (folder / name).parent.glob(DRAFTS):
                draft.unlink()
    shutil.rmtree(kept, ignore_errors=True)
