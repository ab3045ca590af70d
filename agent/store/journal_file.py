"""One `journal.jsonl`: a sealed line for each entry, which starts with its position as "seq".

Writers lock the file for the moment of an append. Readers take no lock, so a stopped writer cannot hold them up.
"""

import fcntl
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agent.engine.storage import Stored, newer
from agent.errors import StoreError
from agent.store.file_locks import try_lock, wait_for_lock
from agent.store.lines import DamagedLineError, NewerLineError, seal, unseal
from agent.store.numbering import number_of

JOURNAL = "journal.jsonl"
TAIL_BYTES = 4096


def first_lines(lines: Sequence[str], number: int) -> bytes:
    """A new journal's content. The run's number is part of it, so that no index is needed to know the order."""
    return _framed(lines[:1], 0, b'"number":%d,' % number) + _framed(lines[1:], 1)


def _framed(lines: Sequence[str], length: int, extra: bytes = b"") -> bytes:
    numbered = enumerate(lines, start=length + 1)
    return b"".join(seal(b'{"seq":%d,%b%b' % (seq, extra, line[1:].encode()), seq) + b"\n" for seq, line in numbered)


def _unframed(line: bytes, position: int) -> Stored:
    entry = unseal(line, position)
    if entry.pop("seq", None) != position:
        raise DamagedLineError
    if position == 1:
        entry.pop("number", None)
    return entry


def read_number(path: str) -> int | None:
    """The run's number, or None if its first line is damaged."""
    with open(path, "rb") as file:
        line = file.readline()
    try:
        return number_of(unseal(line.removesuffix(b"\n"), 1))
    except NewerLineError as error:
        return number_of(error.entry)
    except DamagedLineError:
        return None


def read_ends(path: str) -> tuple[Stored, Stored] | None:
    with suppress(OSError, ValueError, DamagedLineError, NewerLineError), open(path, "rb") as file:
        first = file.readline()
        file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
        *_, last, rest = file.read().rsplit(b"\n", 2)
        if not rest:
            position = int(last.partition(b",")[0].removeprefix(b'{"seq":'))
            return _unframed(first[:-1], 1), _unframed(last, position)
    return None


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fdatasync(descriptor)


class JournalFile:
    """An open journal, and how far it has been read."""

    def __init__(self, path: Path, mode: int) -> None:
        self.path = path
        self.descriptor = os.open(path, mode)
        self.offset = self.length = 0
        self.notices: list[str] = []

    async def lock(self, mode: int, seconds: float) -> None:
        if not await wait_for_lock(self.descriptor, mode, seconds):
            raise StoreError(
                f"Another process has been in the middle of a write to run {self.path.parent.name} for {seconds:g} s, "
                "so nothing was recorded. It is probably stopped, as by Ctrl-Z: continue or end it, then try again."
            )

    def unlock(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)

    def is_being_written(self) -> bool:
        if not try_lock(self.descriptor, fcntl.LOCK_SH):
            return True
        self.unlock()
        return False

    def has_unread(self) -> bool:
        return os.fstat(self.descriptor).st_size != self.offset

    def unread(self) -> list[bytes]:
        """The lines after `offset`."""
        if not self.has_unread():
            return []
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(self.offset)
            return file.readlines()

    def take_in(self, lines: list[bytes], after: int = 0) -> list[Stored]:
        """Move past the whole lines, and parse those after the journal's first `after`."""
        entries = []
        for line in lines:
            if not line.endswith(b"\n"):
                self._pass_over(line)
                break
            if self.length >= after:
                entries.append(self._parse(line[:-1]))
            self.offset += len(line)
            self.length += 1
        return entries

    def _pass_over(self, tail: bytes) -> None:
        """A line that was cut off was never acknowledged, and the next write replaces it."""
        if not tail.endswith(b"\0"):  # a crash may leave zeros where the data had not arrived
            with suppress(DamagedLineError, NewerLineError):
                _unframed(tail[:-1], self.length + 1)
                raise self._damaged()  # a whole line, with something else in the place of its newline
        if not self.notices:
            self.notices.append(
                f"The last line of {self.path} was cut off, probably by a crash, and is ignored. "
                f"The {self.length} events before it were recovered."
            )

    def _parse(self, line: bytes) -> Stored:
        try:
            return _unframed(line, self.length + 1)
        except NewerLineError:
            raise newer(self.path.parent.name, self.length + 1) from None
        except DamagedLineError:
            raise self._damaged() from None

    def _damaged(self) -> StoreError:
        try:  # a reader that starts in the middle has not seen the format
            with suppress(DamagedLineError), self.path.open("rb") as file:
                unseal(file.readline(), 1)
        except NewerLineError:
            return newer(self.path.parent.name, 1)
        return StoreError(
            f"{self.path} is damaged at line {self.length + 1} (byte {self.offset}). "
            "The file was left as it is: repair or restore that line, or delete the run."
        )

    def write(self, lines: Sequence[str]) -> None:
        """All of the lines or none. Call it under the lock, with everything taken in."""
        content = _framed(lines, self.length)
        if self.has_unread():
            os.ftruncate(self.descriptor, self.offset)
        written = 0
        try:
            while written < len(content):
                written += os.pwrite(self.descriptor, content[written:], self.offset + written)
            _sync(self.descriptor)
        except OSError:  # the lines that did fit would record things that the writer now will not do
            with suppress(OSError):
                os.ftruncate(self.descriptor, self.offset)
                _sync(self.descriptor)
            raise
        self.offset += written
        self.length += len(lines)
