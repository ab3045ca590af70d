"""One file's content and mode, read and written without ever following a link."""

import hashlib
import os
import shutil
import stat
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from agent.engine.effects import LARGEST_KEPT_FILE
from agent.errors import InputError

LINK = 0o120000  # the mode of a link, as in git. Its content is where it points.
PLAIN = 0o644


@dataclass(frozen=True)
class Version:
    content: bytes = field(repr=False)
    mode: int = PLAIN

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def parents(name: str) -> list[str]:
    """The folders that lead to a path, from the top down."""
    parts = name.split("/")
    if {"", ".", "..", ".git"}.intersection(part.lower() for part in parts) or "\0" in name:
        raise InputError(f"'{name}' is not a plain path inside the project, so it cannot be changed.")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def is_reachable(root: Path, name: str) -> bool:
    """Whether only real folders lead there."""
    return all(is_folder(root / parent) for parent in parents(name))


def read(root: Path, name: str) -> Version | None:
    """None where there is no file or link of the tree's own: nothing, a folder, or something behind a link."""
    path = root / name
    if not (is_reachable(root, name) and os.path.lexists(path)):
        return None
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        return Version(os.fsencode(os.readlink(path)), LINK)
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > LARGEST_KEPT_FILE:
        raise InputError(
            f"{path} is over {LARGEST_KEPT_FILE >> 20} MiB, the limit for a changed file. "
            "Move it away or list it in .gitignore, then resume."
        )
    return Version(path.read_bytes(), status.st_mode & 0o777)


def create(path: Path, version: Version) -> None:
    if version.mode == LINK:
        os.symlink(version.content, path)
        return
    with path.open("xb") as file:
        os.fchmod(file.fileno(), version.mode)
        file.write(version.content)
        file.flush()
        os.fsync(file.fileno())


def remove(path: Path) -> None:
    """A file, a link or a whole folder, read-only parts included."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in filter(is_folder, (Path(parent, name) for name in folders)):
                folder.chmod(0o700)
        shutil.rmtree(path)


def make_room(root: Path, name: str) -> Path:
    """Clear the way for a new file, whatever is there. Only for folders that are Journeyman's own."""
    for folder in (root / parent for parent in parents(name)):
        if not is_folder(folder):
            folder.unlink(missing_ok=True)
            folder.mkdir()
    remove(root / name)
    return root / name


def place(root: Path, name: str, version: Version | None) -> None:
    """Make a path in one of Journeyman's own folders hold that version, or no file."""
    if version:
        create(make_room(root, name), version)
    elif is_reachable(root, name) and not is_folder(root / name):
        (root / name).unlink(missing_ok=True)
        for folder in (root / parent for parent in reversed(parents(name))):
            if any(folder.iterdir()):
                break
            folder.rmdir()
