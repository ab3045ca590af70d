"""The default store: one folder for each run, holding `journal.jsonl` and `blobs/`.

Two locks, both released by the kernel when a process dies: `driver.lock` is held for as long as a run is driven,
and the journal itself is locked for the moment of an append. Calls block: a sync takes less time than a hand-over
to a thread.
"""

import asyncio
import fcntl
import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.engine.bulk import building
from agent.engine.files import sync_folder, write_atomically
from agent.engine.storage import Stored
from agent.errors import InputError, RunBusyError, StoreError

JOURNAL = "journal.jsonl"
TAIL_BYTES = 4096
MOST_BOOKMARKS = 4096
NAME = re.compile(r"[\w-]{1,64}")


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fdatasync(descriptor)


def _numbered(lines: Sequence[str], length: int) -> bytes:
    return "".join(f'{{"seq":{seq},{line[1:]}\n' for seq, line in enumerate(lines, start=length + 1)).encode()


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot use {path}: {error.strerror}. Free some space or fix the folder, then resume: "
            "everything recorded so far is kept."
        ) from error


class _JournalFile:
    """An open journal, and how far it has been read."""

    def __init__(self, path: Path, mode: int) -> None:
        self.path = path
        self.descriptor = os.open(path, mode)
        self.offset = self.length = 0
        self.notices: list[str] = []

    @contextmanager
    def locked(self, mode: int) -> Iterator[None]:
        fcntl.flock(self.descriptor, mode)
        try:
            yield
        finally:
            fcntl.flock(self.descriptor, fcntl.LOCK_UN)

    def unread(self) -> list[bytes]:
        """The lines after `offset`. Call it under the lock."""
        if os.fstat(self.descriptor).st_size == self.offset:
            return []
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(self.offset)
            return file.readlines()

    def take_in(self, lines: list[bytes], after: int = 0) -> list[Stored]:
        """Move past the whole lines, and parse those after the journal's first `after`."""
        entries = []
        for line in lines:
            if line.endswith(b"\n"):
                if self.length >= after:
                    entries.append(self._parse(line))
                self.offset += len(line)
                self.length += 1
            elif not self.notices:  # it was never acknowledged, and the next write replaces it
                self.notices.append(
                    f"The last line of {self.path} was cut off, probably by a crash, and is ignored. "
                    f"The {self.length} events before it were recovered."
                )
        return entries

    def _parse(self, line: bytes) -> Stored:
        try:
            entry = json.loads(line.decode())
        except (ValueError, RecursionError):
            entry = None
        if isinstance(entry, dict) and entry.pop("seq", None) == self.length + 1:
            return entry
        raise StoreError(
            f"{self.path} is damaged at line {self.length + 1} (byte {self.offset}). "
            "The file was left as it is: repair or restore that line, or delete the run."
        )

    def write(self, lines: Sequence[str]) -> None:
        content = _numbered(lines, self.length)
        if os.fstat(self.descriptor).st_size != self.offset:
            os.ftruncate(self.descriptor, self.offset)
        written = 0
        while written < len(content):
            written += os.pwrite(self.descriptor, content[written:], self.offset + written)
        _sync(self.descriptor)
        self.offset += written
        self.length += len(lines)


class FileLease:
    def __init__(self, path: Path, lock: int) -> None:
        self._lock = lock
        self._file = _JournalFile(path, os.O_RDWR)
        self.notices = self._file.notices
        self.history: list[Stored] = []

    def load(self) -> None:
        with _reporting(self._file.path), self._file.locked(fcntl.LOCK_SH), building():
            self.history = self._file.take_in(self._file.unread())

    async def append(self, lines: Sequence[str]) -> list[Stored]:
        with _reporting(self._file.path), self._file.locked(fcntl.LOCK_EX):
            foreign = self._file.take_in(self._file.unread())
            if lines:
                self._file.write(lines)
        return foreign

    async def release(self) -> None:
        os.close(self._file.descriptor)
        fcntl.flock(self._lock, fcntl.LOCK_UN)  # a child that a tool forked may still hold the descriptor
        os.close(self._lock)


class FileStore:
    def __init__(self, root: Path, home: Path | None = None) -> None:
        self.runs = root / "runs"
        self.path: Path | None = root
        self.home: Path | None = home or root.parent
        # By run and length: the file and the offset at which a read ended, so that a follower reads only what is new.
        self._bookmarks: dict[tuple[str, int], tuple[int, int]] = {}

    def _folder(self, run_id: str, *, exists: bool = True) -> Path:
        if not NAME.fullmatch(run_id) or (exists and not (self.runs / run_id / JOURNAL).exists()):
            raise InputError(f"There is no run '{run_id}' in {self.runs}.")
        return self.runs / run_id

    async def init(self) -> None:
        with _reporting(self.runs):
            self.runs.mkdir(parents=True, exist_ok=True)

    async def create(self, run_id: str, lines: Sequence[str]) -> FileLease:
        folder = self._folder(run_id, exists=False)
        with _reporting(folder):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            lock = await self._lock(folder)
            try:
                write_atomically(folder / JOURNAL, _numbered(lines, 0))
                sync_folder(self.runs)
            except OSError:
                os.close(lock)
                raise
            return await self._lease(folder, lock)

    async def acquire(self, run_id: str) -> FileLease:
        folder = self._folder(run_id)
        with _reporting(folder):
            return await self._lease(folder, await self._lock(folder))

    async def _lease(self, folder: Path, lock: int) -> FileLease:
        try:
            lease = FileLease(folder / JOURNAL, lock)
        except OSError:
            os.close(lock)
            raise
        try:
            lease.load()
        except StoreError:
            await lease.release()
            raise
        return lease

    async def _lock(self, folder: Path) -> int:
        descriptor = os.open(folder / "driver.lock", os.O_RDWR | os.O_CREAT, 0o600)
        for _ in range(10):  # `is_driven` in another process holds the lock for an instant
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return descriptor
            await asyncio.sleep(0.02)
        os.close(descriptor)
        raise RunBusyError(f"Run {folder.name} is already running in another process. Wait for it, or stop it first.")

    async def is_driven(self, run_id: str) -> bool:
        try:
            with (self._folder(run_id) / "driver.lock").open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @contextmanager
    def _opened(self, run_id: str, mode: int) -> Iterator[_JournalFile]:
        path = self._folder(run_id) / JOURNAL
        with _reporting(path):
            file = _JournalFile(path, mode)
            try:
                yield file
            finally:
                os.close(file.descriptor)

    async def read(self, run_id: str, after: int = 0, notices: list[str] | None = None) -> list[Stored]:
        with self._opened(run_id, os.O_RDONLY) as file:
            found = os.fstat(file.descriptor)
            inode, offset = self._bookmarks.pop((run_id, after), (None, 0))
            if after and inode == found.st_ino and os.pread(file.descriptor, 1, offset - 1) == b"\n":
                file.offset, file.length = offset, after
            with file.locked(fcntl.LOCK_SH):
                lines = file.unread()
            with building():  # outside the lock, so that a reader does not hold up the driver
                entries = file.take_in(lines, after)
        self._bookmarks[run_id, file.length] = found.st_ino, file.offset
        if len(self._bookmarks) > MOST_BOOKMARKS:
            del self._bookmarks[next(iter(self._bookmarks))]
        if notices is not None:
            notices += file.notices
        return entries

    async def append(self, run_id: str, lines: Sequence[str], after: int, unless: Collection[str]) -> bool:
        with self._opened(run_id, os.O_RDWR) as file, file.locked(fcntl.LOCK_EX):
            if any(entry.get("type") in unless for entry in file.take_in(file.unread(), after)):
                return False
            file.write(lines)
        return True

    async def run_ids(self) -> list[str]:
        return [path.parent.name for path in self.runs.glob(f"*/{JOURNAL}")]

    async def ends(self) -> dict[str, tuple[Stored, Stored] | None]:
        ends: dict[str, tuple[Stored, Stored] | None] = dict.fromkeys(await self.run_ids())
        for run_id in ends:
            with suppress(OSError, ValueError, IndexError), (self.runs / run_id / JOURNAL).open("rb") as file:
                first = json.loads(file.readline())
                file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
                last = json.loads(file.read().split(b"\n")[-2])
                if isinstance(first, dict) and isinstance(last, dict):
                    ends[run_id] = first, last
        return ends

    async def delete(self, run_id: str) -> None:
        folder = self._folder(run_id)
        with _reporting(folder):
            lock = await self._lock(folder)
            try:
                (folder / JOURNAL).unlink()
                shutil.rmtree(folder)
            finally:
                os.close(lock)

    async def put_blob(self, run_id: str, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        path = self._folder(run_id, exists=False) / "blobs" / digest
        with _reporting(path):
            if not path.parent.exists():
                path.parent.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                path.parent.mkdir(exist_ok=True)
                sync_folder(path.parent.parent)
            if not path.exists():
                write_atomically(path, content)
        return digest

    async def get_blob(self, run_id: str, digest: str) -> bytes | None:
        path = self._folder(run_id, exists=False) / "blobs" / digest
        with _reporting(path):
            content = path.read_bytes() if NAME.fullmatch(digest) and path.exists() else None
        return content if content is not None and hashlib.sha256(content).hexdigest() == digest else None

    async def close(self) -> None:
        """Nothing stays open between calls."""
