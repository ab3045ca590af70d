"""Fits changes to the user's folder as it is now: what would be written, and what stands in the way."""

import os
import stat
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.coding.workspace import file_state
from agent.coding.workspace.changes import Loaded, holds_key
from agent.coding.workspace.merging import Conflict, merge
from agent.engine.secrets import Redactor
from agent.tools.private_copy import LITTER


@dataclass
class Fit:
    writes: list[Loaded] = field(default_factory=list)  # each `before` is the user's file
    merged: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)  # by path, what completes a sentence about it
    made: list[str] = field(default_factory=list)
    removed: dict[str, int] = field(default_factory=dict)


def fit(project: Path, changes: Sequence[Loaded], removable: Collection[str] | None = None) -> Fit:
    """Folders that end up empty are removed: the `removable` ones, or else all whose last file is deleted."""
    result, redact = Fit(), Redactor()
    leaving = {name.casefold(): name for name, _, after in changes if after is None}
    writes = []
    for name, before, after in changes:
        current = file_state.read(project, name)
        if current and not before and _is_same_file(project, name, leaving.get(name.casefold())):
            current = None  # a rename that changes only letter case, where the file system ignores that
        try:
            wanted = merge(before, after, current)
            if wanted != current and (holds_key(current, redact) or holds_key(wanted, redact)):
                raise Conflict("now holds one of your keys, and keys are never stored")
        except Conflict as conflict:
            result.conflicts[name] = str(conflict) if file_state.is_reachable(project, name) else "has lost its folder"
            continue
        if wanted != current:
            writes.append(Loaded(name, current, wanted))
    deleted = {name for name, _, after in writes if after is None}
    needed = {parent for name, _, after in writes if after for parent in file_state.parents(name)}
    if removable is None:
        removable = {parent for name in deleted for parent in file_state.parents(name)}
    result.removed = _emptied(project, {*removable} - needed, deleted)
    freed = deleted | result.removed.keys()
    respelled = {name.casefold(): name for name in freed}
    asked = {name: before for name, before, _ in changes}
    for write in writes:
        if write.after and not write.before and (obstacle := _obstacle(project, write.path, respelled)):
            result.conflicts[write.path] = obstacle
            continue
        result.writes.append(write)
        result.merged += [write.path] if write.before != asked[write.path] else []
    needed = {parent for name, _, after in result.writes if after for parent in file_state.parents(name)}
    result.made = sorted(
        name for name in needed if not _is_real_folder(project, name) or _is_freed(project, name, respelled)
    )
    return result


def _is_same_file(project: Path, name: str, other: str | None) -> bool:
    if other is None or not (os.path.lexists(project / name) and os.path.lexists(project / other)):
        return False
    return os.path.samestat((project / name).lstat(), (project / other).lstat())


def _is_freed(project: Path, name: str, freed: dict[str, str]) -> bool:
    return _is_same_file(project, name, freed.get(name.casefold()))


def _is_real_folder(project: Path, name: str) -> bool:
    return file_state.is_reachable(project, name) and file_state.is_folder(project / name)


def _emptied(project: Path, folders: set[str], deleted: set[str]) -> dict[str, int]:
    """Those of the folders in which nothing but caches would be left, with their modes."""
    emptied: dict[str, int] = {}
    for folder in sorted(folders, reverse=True):
        if _is_real_folder(project, folder):
            inside = (f"{folder}/{name}" for name in os.listdir(project / folder) if name not in LITTER)
            if all(name in deleted or name in emptied for name in inside):
                emptied[folder] = stat.S_IMODE((project / folder).stat().st_mode)
    return emptied


def _obstacle(project: Path, name: str, freed: dict[str, str]) -> str | None:
    for part in (*file_state.parents(name), name):
        path = project / part
        if not os.path.lexists(path) or _is_freed(project, part, freed):
            return None
        if part == name:
            return "is a folder that holds other files" if path.is_dir() else "is a special file"
        if not file_state.is_folder(path):
            return f"would lie below {part}, which is a {'link' if path.is_symlink() else 'file'}"
    return None
