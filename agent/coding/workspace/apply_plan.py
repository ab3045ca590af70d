"""Fits changes to the user's folder as it is now: what would be written, and what stands in the way."""

import os
import stat
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.coding.workspace import file_state
from agent.coding.workspace.changes import Loaded, holds_key
from agent.coding.workspace.merging import Conflict, merge
from agent.engine.secrets import Redactor
from agent.folders import LITTER


@dataclass(frozen=True)
class Fit:
    writes: list[Loaded]  # each `before` is the user's file
    merged: list[str]  # the paths in which the user's own edits are kept
    conflicts: dict[str, str]  # by path, what completes a sentence about it
    made: list[str]  # folders
    removed: dict[str, int]  # folders, with their modes


def fit(project: Path, changes: Sequence[Loaded], removable: Collection[str] | None = None) -> Fit:
    """Folders that end up empty are removed: the `removable` ones, or else all whose last file is deleted."""
    wanted, conflicts = _merge_each(project, changes)
    deleted = {write.path for write in wanted if write.after is None}
    if removable is None:
        removable = _folders_above(deleted)
    removed = _emptied(project, set(removable) - _folders_needed(wanted), deleted)
    freed = {name.casefold(): name for name in deleted | removed.keys()}
    conflicts |= _obstructed(project, wanted, freed)
    writes = [write for write in wanted if write.path not in conflicts]
    originals = {change.path: change.before for change in changes}
    merged = [write.path for write in writes if write.before != originals[write.path]]
    return Fit(writes, merged, conflicts, _folders_to_make(project, writes, freed), removed)


def _merge_each(project: Path, changes: Sequence[Loaded]) -> tuple[list[Loaded], dict[str, str]]:
    """The writes that would bring each change into the user's own file, and the conflicts."""
    writes, conflicts, redact = [], {}, Redactor()
    leaving = {name.casefold(): name for name, _, after in changes if after is None}
    for name, before, after in changes:
        current = file_state.read(project, name)
        if current and not before and _is_freed(project, name, leaving):
            current = None  # a rename that changes only letter case, where the file system ignores that
        try:
            wanted = merge(before, after, current)
        except Conflict as conflict:
            conflicts[name] = str(conflict)
            continue
        if wanted == current:
            continue
        if holds_key(current, redact) or holds_key(wanted, redact):
            conflicts[name] = "now holds one of your keys, and keys are never stored"
        else:
            writes.append(Loaded(name, current, wanted))
    homeless = [name for name in conflicts if not file_state.is_reachable(project, name)]
    return writes, conflicts | dict.fromkeys(homeless, "has lost its folder")


def _obstructed(project: Path, writes: list[Loaded], freed: dict[str, str]) -> dict[str, str]:
    """The new files that something is in the way of."""
    new_files = (write.path for write in writes if write.after and not write.before)
    return {name: obstacle for name in new_files if (obstacle := _obstacle(project, name, freed))}


def _folders_above(names: Iterable[str]) -> set[str]:
    return {parent for name in names for parent in file_state.parents(name)}


def _folders_needed(writes: list[Loaded]) -> set[str]:
    return _folders_above(write.path for write in writes if write.after)


def _folders_to_make(project: Path, writes: list[Loaded], freed: dict[str, str]) -> list[str]:
    needed = _folders_needed(writes)
    return sorted(name for name in needed if not _is_real_folder(project, name) or _is_freed(project, name, freed))


def _is_same_file(project: Path, name: str, other: str | None) -> bool:
    if other is None or not (os.path.lexists(project / name) and os.path.lexists(project / other)):
        return False
    return os.path.samestat((project / name).lstat(), (project / other).lstat())


def _is_freed(project: Path, name: str, freed: dict[str, str]) -> bool:
    """Whether what has that name is about to go. `freed` holds all that is, by its name without letter case."""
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
