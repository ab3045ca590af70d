"""The default store: one folder for each run, holding `journal.jsonl` and `blobs/`.

Every lock is about one run, and is released by the kernel when a process dies: `driver.lock` is held for as long as
the run is driven, its folder while it is being created, and its journal for the moment of an append. Nothing blocks
on a lock. Calls do block on the disk: a sync takes less time than a hand-over to a thread.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.engine.bulk import building
from agent.engine.files import sync_folder, write_atomically
from agent.engine.storage import Listed, Place, Stored
from agent.errors import RunBusyError, RunExistsError, RunNotFoundError, StoreError
from agent.store import file_blobs
from agent.store.file_blobs import BLOBS
from agent.store.file_due import DueIndex
from agent.store.file_locks import has_driver, is_still, lock_as_driver, opened, try_lock, wait_for_lock
from agent.store.file_notes import Endings, Summaries
from agent.store.file_order import NAME, STARTED, FileOrder, has_lost_journal, precedes_journal
from agent.store.journal_file import JOURNAL, JournalFile, first_lines, read_ends
from agent.store.numbering import number_after
from agent.store.stamps import stamp_of

MOST_BOOKMARKS = 4096
WAIT_SECONDS = 5.0  # for another process to finish its write
DRIVER_WAIT_SECONDS = 60.0  # longer, since a driver that gives up loses the results that it holds
RUNS_PER_TURN = 100  # that are read before other tasks get a turn


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot use {path}: {error.strerror}. Free some space or fix the folder, then resume: "
            "everything recorded so far is kept."
        ) from error


def _require_new(folder: Path) -> None:
    if (folder / JOURNAL).exists() or (folder / STARTED).exists():
        raise RunExistsError(folder.name)


async def _lock_as_creator(folder: Path) -> int:
    """Another process that holds the lock is about to store the run, or to give up."""
    deadline = time.monotonic() + DRIVER_WAIT_SECONDS
    while True:
        _require_new(folder)
        try:
            return await lock_as_driver(folder)
        except RunBusyError:
            if time.monotonic() > deadline:
                raise


class FileLease:
    def __init__(self, path: Path, lock: int, due: DueIndex) -> None:
        self._lock, self._due = lock, due
        self._file = JournalFile(path, os.O_RDWR)
        self.notices = self._file.notices
        self.history: list[Stored] = []

    async def load(self) -> None:
        await self._file.lock(fcntl.LOCK_SH, WAIT_SECONDS)
        try:
            lines = self._file.unread()
            if os.fstat(self._file.descriptor).st_nlink > 1:  # an append would show in a copy made of hard links
                write_atomically(self._file.path, b"".join(lines))
                with opened(self._file.path, os.O_RDWR) as own:
                    os.dup2(own, self._file.descriptor, inheritable=False)
        finally:
            self._file.unlock()
        with building():
            self.history = self._file.take_in(lines)

    async def append(self, lines: Sequence[str]) -> list[Stored]:
        file = self._file
        with _reporting(file.path):
            if not lines and not file.has_unread():
                return []
            if not try_lock(file.descriptor, fcntl.LOCK_EX):
                if not lines:  # the next poll finds what is being written
                    return []
                await file.lock(fcntl.LOCK_EX, DRIVER_WAIT_SECONDS)
            try:
                foreign = file.take_in(file.unread())
                if lines:
                    self._due.before_write(file.path.parent.name)
                    file.write(lines)
            finally:
                file.unlock()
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
        self._shared, self._deleted = root / BLOBS, root / "deleted"
        self._order, self._due = FileOrder(self.runs), DueIndex(root / "due")
        self._is_due_checked = False
        self._claims: dict[str, int] = {}  # the locked folders of the runs that this store is creating
        self._summaries, self._endings = Summaries(self.runs), Endings(self.runs)
        # By run and length: the file and the offset at which a read ended, so that a follower reads only what is new.
        self._bookmarks: dict[tuple[str, int], tuple[int, int]] = {}

    def _folder(self, run_id: str, *, exists: bool = True) -> Path:
        folder = self.runs / run_id
        if NAME.fullmatch(run_id):
            if not exists or (folder / JOURNAL).exists():
                return folder
            if (run_id in self._order.numbers and folder.exists()) or has_lost_journal(folder):
                raise StoreError(f"Run {run_id} is damaged: {folder / JOURNAL} is gone. Restore it, or delete the run.")
        raise RunNotFoundError(f"There is no run '{run_id}' in {self.runs}.")

    def _current_order(self) -> FileOrder:
        with _reporting(self.runs):
            self._order.refresh()
        return self._order

    async def init(self) -> None:
        with _reporting(self.runs):
            self.runs.mkdir(parents=True, exist_ok=True)

    async def create(self, run_id: str, lines: Sequence[str]) -> FileLease:
        folder = self._folder(run_id, exists=False)
        with _reporting(folder):
            await self._claim(folder)
            try:
                lock = await _lock_as_creator(folder)
                try:
                    _require_new(folder)
                    number = number_after(self._current_order().highest)
                    if not self._order.numbers:
                        self._due.declare_whole()
                    self._due.add(run_id)
                    write_atomically(folder / JOURNAL, first_lines(lines, number))
                    sync_folder(self.runs)
                except BaseException:
                    os.close(lock)
                    raise
            finally:
                self._end_claim(run_id)
            with suppress(OSError):
                (folder / STARTED).touch()
            self._order.add(run_id, number)
            return await self._lease(folder, lock)

    async def _claim(self, folder: Path) -> None:
        """Make a new run's folder, and keep it from being taken for one whose creation was given up."""
        while folder.name not in self._claims:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with suppress(FileNotFoundError), opened(folder) as descriptor:  # it may be swept away until locked
                if not await wait_for_lock(descriptor, fcntl.LOCK_SH, WAIT_SECONDS):
                    raise RunBusyError(f"Another process is removing {folder}. Try again.")
                if folder.name not in self._claims and is_still(descriptor, folder):
                    self._claims[folder.name] = os.dup(descriptor)

    def _end_claim(self, run_id: str) -> None:
        if run_id in self._claims:
            os.close(self._claims.pop(run_id))

    async def acquire(self, run_id: str) -> FileLease:
        folder = self._folder(run_id)
        with _reporting(folder):
            return await self._lease(folder, await lock_as_driver(folder))

    async def _lease(self, folder: Path, lock: int) -> FileLease:
        try:
            lease = FileLease(folder / JOURNAL, lock, self._due)
        except OSError:
            os.close(lock)
            raise
        try:
            await lease.load()
        except BaseException:
            await lease.release()
            raise
        return lease

    async def is_driven(self, run_id: str) -> bool:
        with suppress(StoreError, OSError):  # a read reports what is wrong with it
            return has_driver(self._folder(run_id))
        return False

    @contextmanager
    def _opened(self, run_id: str, mode: int) -> Iterator[JournalFile]:
        path = self._folder(run_id) / JOURNAL
        with _reporting(path):
            file = JournalFile(path, mode)
            try:
                yield file
            finally:
                os.close(file.descriptor)

    async def read(self, run_id: str, after: int = 0, notices: list[str] | None = None) -> list[Stored]:
        try:
            return self._read(run_id, after, notices)
        except StoreError:  # a writer that replaces a cut-off line can make it look damaged for an instant
            return self._read(run_id, after, notices)

    def _read(self, run_id: str, after: int, notices: list[str] | None) -> list[Stored]:
        with self._opened(run_id, os.O_RDONLY) as file:
            found = os.fstat(file.descriptor)
            inode, offset = self._bookmarks.pop((run_id, after), (None, 0))
            if after and inode == found.st_ino and os.pread(file.descriptor, 1, offset - 1) == b"\n":
                file.offset, file.length = offset, after
            with building():
                entries = file.take_in(file.unread(), after)
            if notices is not None and file.notices:
                is_growing = file.is_being_written() or os.fstat(file.descriptor).st_size != found.st_size
                if not is_growing:
                    notices += file.notices
        self._bookmarks[run_id, file.length] = found.st_ino, file.offset
        if len(self._bookmarks) > MOST_BOOKMARKS:
            del self._bookmarks[next(iter(self._bookmarks))]
        return entries

    async def append(self, run_id: str, lines: Sequence[str], after: int, unless: Collection[str]) -> bool:
        with suppress(OSError, RunBusyError):
            if (self._folder(run_id) / JOURNAL).stat().st_nlink > 1:  # only a driver may part it from its copy
                await (await self.acquire(run_id)).release()
        while True:
            with self._opened(run_id, os.O_RDWR) as file:
                await file.lock(fcntl.LOCK_EX, WAIT_SECONDS)
                try:
                    if not is_still(file.descriptor, file.path):
                        continue
                    if any(entry.get("type") in unless for entry in file.take_in(file.unread(), after)):
                        return False
                    self._due.before_write(run_id)
                    file.write(lines)
                    return True
                finally:
                    file.unlock()

    async def due(self, now: float) -> dict[str, int]:
        sizes = {}
        with _reporting(self.runs):
            if not self._is_due_checked:
                await self._due.complete(self.runs, await self.run_ids(), self._endings)
                self._endings.save(self._order.numbers)
                self._is_due_checked = True
            for run_id in self._due.until(now):
                with suppress(FileNotFoundError):  # it is being created, or its folder was removed
                    sizes[run_id] = os.stat(f"{self.runs}/{run_id}/{JOURNAL}").st_size
        return sizes

    async def settle(self, run_id: str, length: int, moment: float | None) -> None:
        with self._opened(run_id, os.O_RDONLY) as file:
            await file.lock(fcntl.LOCK_SH, WAIT_SECONDS)
            try:
                if not file.take_in(file.unread(), length) and is_still(file.descriptor, file.path):
                    self._due.replace(run_id, moment)
            finally:
                file.unlock()

    async def run_ids(self) -> list[str]:
        return list(self._current_order().numbers)

    async def newest(self, limit: int, before: Place | None = None, settled: Collection[str] = ()) -> list[Listed]:
        order, runs = self._current_order(), str(self.runs)
        listed: list[Listed] = []
        for count, (number, run_id) in enumerate(order.newest(before), start=1):
            try:
                stamp = stamp_of(f"{runs}/{run_id}/{JOURNAL}")
            except OSError:
                stamp = None
            if not (settled and self._endings.get(run_id, stamp) in settled):
                listed.append(
                    Listed(run_id, number, run_id in order.guessed, stamp, self._summaries.get(run_id, stamp))
                )
            if len(listed) == limit:
                break
            if not count % RUNS_PER_TURN:
                await asyncio.sleep(0)
        self._endings.save(order.numbers)
        return listed

    async def keep_summaries(self, summarised: Sequence[Listed]) -> None:
        for run in summarised:
            if run.stamp is not None:
                self._summaries.put(run.run_id, run.stamp, run.summary)

    async def ends(self) -> dict[str, tuple[Stored, Stored] | None]:
        ends, runs = {}, str(self.runs)
        for count, run_id in enumerate(await self.run_ids(), start=1):
            ends[run_id] = read_ends(f"{runs}/{run_id}/{JOURNAL}")
            if not count % RUNS_PER_TURN:
                await asyncio.sleep(0)
        return ends

    async def delete(self, run_id: str) -> None:
        order = self._current_order()
        folder = self._folder(run_id, exists=run_id not in order.numbers)  # one that has lost its journal can go too
        with _reporting(folder):
            lock = await lock_as_driver(folder)
            try:
                self._move_out(folder)
                self._due.replace(run_id, None)
            finally:
                os.close(lock)
            order.remove(run_id)
            order.save()
            self._summaries.forget(run_id)
            self._sweep()

    def _move_out(self, folder: Path) -> None:
        """One step, so that a kill leaves a whole run or none."""
        self._deleted.mkdir(exist_ok=True, mode=0o700)
        folder.rename(self._deleted / os.urandom(6).hex())
        sync_folder(self.runs)

    def _sweep(self) -> None:
        """Remove all that belongs to no run, including what a killed process left."""
        for name in self._order.unborn:
            with suppress(OSError), opened(folder := self.runs / name) as descriptor:
                # Anything else in it may be a person's repair.
                if try_lock(descriptor, fcntl.LOCK_EX) and all(map(precedes_journal, os.listdir(folder))):
                    self._move_out(folder)
        for folder in self._deleted.iterdir():
            with suppress(FileNotFoundError):  # another process is removing it
                shutil.rmtree(folder)
        file_blobs.drop_unused(self._shared, self.runs)

    async def put_blob(self, run_id: str, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        folder = self._folder(run_id, exists=False)
        with _reporting(path := folder / BLOBS / digest):
            if not (folder / JOURNAL).exists():
                await self._claim(folder)
            try:
                file_blobs.put(path, self._shared / digest, content)
            except OSError:
                self._end_claim(run_id)
                raise
        return digest

    async def get_blob(self, run_id: str, digest: str) -> bytes | None:
        path = self._folder(run_id, exists=False) / BLOBS / digest
        with _reporting(path):
            content = path.read_bytes() if NAME.fullmatch(digest) and path.exists() else None
        return content if content is not None and hashlib.sha256(content).hexdigest() == digest else None

    async def close(self) -> None:
        for run_id in list(self._claims):
            self._end_claim(run_id)
