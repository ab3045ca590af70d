"""Carries a change onto other versions of its files: those in HEAD, or those in the index."""

from collections.abc import Mapping
from typing import NamedTuple

from agent.coding.git.objects import Entry, Updates, fetch, store
from agent.coding.git.running import Git
from agent.coding.workspace.file_state import parents
from agent.coding.workspace.merging import Conflict, merge

SUBMODULE = 0o160000


class Edit(NamedTuple):
    before: Entry | None
    after: Entry | None


class Carried(NamedTuple):
    updates: Updates  # only the paths that change
    conflicts: list[str]


def edits_between(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> dict[str, Edit]:
    paths = sorted(old.keys() | new.keys())
    return {path: Edit(old.get(path), new.get(path)) for path in paths if old.get(path) != new.get(path)}


def carry(git: Git, edits: Mapping[str, Edit], onto: Mapping[str, Entry]) -> Carried:
    updates, conflicts = {}, []
    for path, edit in edits.items():
        try:
            merged = _merged(git, edit, onto.get(path))
        except Conflict:
            conflicts.append(path)
            continue
        if merged != onto.get(path):
            updates[path] = merged
    return Carried(updates, sorted({*conflicts, *_also_folders({**onto, **updates})}))


def _merged(git: Git, edit: Edit, current: Entry | None) -> Entry | None:
    if current in edit:
        return edit.after
    sides = (*edit, current)
    if any(side and side.mode == SUBMODULE for side in sides):
        raise Conflict("is a submodule")
    version = merge(*(fetch(git, side) if side else None for side in sides))
    return store(git, version) if version else None


def _also_folders(entries: Updates) -> set[str]:
    """The files that have the name of another file's folder. Git would drop one of the two without a word."""
    files = {path for path, entry in entries.items() if entry}
    folders = {path.rpartition("/")[0] for path in files} - {""}
    return files & folders.union(*map(parents, folders))
