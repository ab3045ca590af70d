"""Files as a run knows them: by name and content hash."""

import hashlib
import os
import secrets
import stat
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

LARGE_BYTES = 2**20
SETTLING_SECONDS = 2  # two changes closer than this may leave a file with the same times


@dataclass(frozen=True, slots=True)
class InputFile:
    """One read-only file given to a run. A folder is given as the files in it."""

    name: str  # what tools call it: the file's name, or its path below a folder that was given
    path: str  # absolute
    sha256: str
    role: str | None = None  # the NAME of `--input NAME=PATH`, which also names its table


@dataclass(frozen=True, slots=True)
class Location:
    """Where a process has a run's folder and inputs. A worker, or a resume after an input changed, uses copies."""

    folder: Path
    inputs: tuple[InputFile, ...]


def file_hash(path: Path) -> str:
    """A large file is read once for as long as it stays as it is."""
    found = path.stat()
    if found.st_size < LARGE_BYTES or time.time() - found.st_ctime < SETTLING_SECONDS:
        return _read_hash(path)
    # Every write moves ctime, and unlike mtime it cannot be put back.
    version = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    return _remembered_hash(path.resolve(), version)


@lru_cache(maxsize=4096)
def _remembered_hash(path: Path, version: tuple[int, ...]) -> str:
    return _read_hash(path)


def _read_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def place_of(folder: Path) -> str:
    """A short name for this folder on this machine."""
    return hashlib.sha256(os.fsencode(f"{os.uname().nodename} {folder}")).hexdigest()[:12]


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file so that a crash leaves the old content or the new. An existing file keeps its mode."""
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a new name in the folder durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
