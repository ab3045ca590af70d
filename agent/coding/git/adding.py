"""What `git add` would make of a file in the working tree."""

import os
from collections.abc import Iterable

from agent.coding.git.objects import FILE, Entry, fetch, mode_of, records, store
from agent.coding.git.repository import is_on
from agent.coding.git.running import Git
from agent.coding.workspace.file_state import LINK, Version, parents


def as_added(git: Git, path: str, version: Version | None, committed: Entry | None) -> Entry | None:
    """Stores the version after the path's filters and line-end rules. `committed` is HEAD's entry for the path."""
    if version is None:
        return None
    if version.mode == LINK:
        return store(git, version)
    mode = _mode(git, version, committed)
    added = Entry(mode, git.line("hash-object", "-w", "--stdin", f"--path={path}", feed=version.content))
    if committed and _loses_committed_crlf(git, version, added, committed):
        return Entry(mode, store(git, version).blob)
    return added


def _mode(git: Git, version: Version, committed: Entry | None) -> int:
    if committed and committed.mode == LINK and not is_on(git, "core.symlinks", default=True):
        return LINK
    if is_on(git, "core.fileMode", default=True):
        return mode_of(version)
    return committed.mode if committed and committed.mode != LINK else FILE


def _loses_committed_crlf(git: Git, version: Version, added: Entry, committed: Entry) -> bool:
    """Under autocrlf, `git add` leaves a file alone that was committed with CRLF. `hash-object` does not."""
    if b"\r\n" not in version.content or b"\r\n" not in fetch(git, committed).content:
        return False
    return fetch(git, added).content == version.content.replace(b"\r\n", b"\n")


def ignored(git: Git, paths: Iterable[str]) -> list[str]:
    names = "".join(f"./{path}\0" for path in paths)  # after "./", a colon is not read as pathspec magic
    found = git.attempt("check-ignore", "--no-index", "--stdin", "-z", feed=os.fsencode(names)).stdout
    return [name.removeprefix("./") for name in records(found)]


def is_in_inner_repository(git: Git, path: str) -> bool:
    return any(os.path.lexists(git.folder / parent / ".git") for parent in parents(path))
