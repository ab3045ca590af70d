"""Reads and writes git's blobs, trees and index. Paths are from the repository's top, and never a pathspec."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agent.coding.git.running import Git, complaint
from agent.coding.workspace.file_state import LINK, Version
from agent.errors import InputError

FILE, EXECUTABLE = 0o100644, 0o100755


class Entry(NamedTuple):
    mode: int  # as git writes it
    blob: str


Updates = Mapping[str, Entry | None]  # None removes the path


def mode_of(version: Version) -> int:
    if version.mode == LINK:
        return LINK
    return EXECUTABLE if version.mode & 0o100 else FILE


def store(git: Git, version: Version) -> Entry:
    """Byte for byte."""
    return Entry(mode_of(version), git.line("hash-object", "-w", "--no-filters", "--stdin", feed=version.content))


def fetch(git: Git, entry: Entry) -> Version:
    return Version(git.run("cat-file", "blob", entry.blob), LINK if entry.mode == LINK else entry.mode & 0o777)


def tree_entries(git: Git, tree: str | None) -> dict[str, Entry]:
    """`tree` may be a commit."""
    if tree is None:
        return {}
    rows = _rows(git.run("ls-tree", "-r", "-z", tree))
    return {path: Entry(int(mode, 8), blob) for path, (mode, _, blob) in rows}


def index_entries(git: Git) -> dict[str, Entry]:
    rows = _rows(git.run("ls-files", "--stage", "-z"))
    return {path: Entry(int(mode, 8), blob) for path, (mode, blob, _) in rows}


def records(output: bytes) -> list[str]:
    """The parts of what a command printed under -z."""
    return os.fsdecode(output).split("\0")[:-1]


def _rows(output: bytes) -> list[tuple[str, list[str]]]:
    parts = (record.partition("\t") for record in records(output))
    return [(path, fields.split()) for fields, _, path in parts]


def update_index(git: Git, updates: Updates) -> None:
    """All entries at once, under git's own lock."""
    no_blob = git.line("hash-object", "--stdin")  # a removal needs some id of the right length
    lines = []
    for path, entry in updates.items():
        mode, blob = entry or (0, no_blob)
        lines.append(f"{mode:o} {blob}\t{path}\0")
    ended = git.attempt("update-index", "-z", "--index-info", feed=os.fsencode("".join(lines)))
    if ended.returncode:
        raise InputError(f"Git's index cannot be written: {complaint(ended)}. Fix that, then try again.")
    if b"Ignoring path" in ended.stderr:
        raise InputError(f"Git does not allow a name in this change ({complaint(ended)}). Use another name.")


def write_tree(git: Git, base: str | None, updates: Updates) -> str:
    """The tree of the commit `base` with those updates. The repository's own index is not used."""
    with tempfile.TemporaryDirectory(prefix="journeyman-") as folder:
        scratch = Git(git.folder, {**git.variables, "GIT_INDEX_FILE": str(Path(folder, "index"))})
        scratch.run("read-tree", base or "--empty")
        update_index(scratch, updates)
        return scratch.line("write-tree")
