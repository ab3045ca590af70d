"""The crash benchmark's faults: how a seed chooses them, and how they are brought about inside a worker.

A moment is a number of calls and then of turns of the worker's event loop, so it means about the same on a busy
machine as on a quiet one.
"""

import os
import random
import resource
import selectors
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.postgres import Cut

KILL, DISK, CLOCK, CONNECTION = FAULTS = ("kill", "disk", "clock", "connection")
WEIGHTS = {KILL: 3, DISK: 3, CLOCK: 1, CONNECTION: 4}
LAST_TURN = {"files": 45, "sqlite": 80, "postgres": 80}  # about half of a drive
LAST_TURN_AFTER_A_CALL = 8
SETBACKS = (90, 3600, 400 * 86400)  # seconds

Struck = Callable[[str, str], None]  # reports a fault, and the form that it took


@dataclass(frozen=True)
class Moment:
    calls: int = 0
    turns: int = 1


START = Moment()  # before the drive has done anything


@dataclass(frozen=True)
class Kill:
    moment: Moment  # together with a full disk, the first failed write takes its place
    delay: float  # seconds after that; with 0 the worker has no time to take back half a write


@dataclass(frozen=True)
class FullDisk:
    moment: Moment
    new_file: int | None  # which new file after that moment fills the disk; None for the journal or SQLite's log
    room: int  # the bytes that still fit
    is_brief: bool  # there is room again once a write has failed


@dataclass(frozen=True)
class Setback:
    moment: Moment
    seconds: float


@dataclass(frozen=True)
class Faults:
    kill: Kill | None = None
    disk: FullDisk | None = None
    clock: Setback | None = None
    connection: Cut | None = None


def possible(faults: Collection[str], store: str) -> list[str]:
    return [fault for fault in faults if fault != CONNECTION or store == "postgres"]


def draw(chance: random.Random, among: list[str], store: str, kind: str) -> Faults:
    """One fault, or several."""
    chosen = chance.choices(among, [WEIGHTS[fault] for fault in among], k=chance.choice((1, 1, 2, 3)))
    moment = Moment(0, chance.randint(1, LAST_TURN[store]))
    if kind != "task" and chance.random() < 0.5:  # a task calls only one tool
        moment = Moment(chance.randint(1, 2), chance.randint(1, LAST_TURN_AFTER_A_CALL))
    kill = Kill(moment, chance.choice((0, chance.uniform(0, 0.004))))
    new_file = chance.randint(1, 3) if store == "postgres" or chance.random() < 0.5 else None
    room = chance.choice((0, chance.randint(1, 12 if new_file else 400), chance.randint(1, 9000)))
    disk = FullDisk(moment, new_file, room, is_brief=chance.random() < 0.5)
    clock = Setback(chance.choice((START, moment)), chance.choice(SETBACKS))
    where = chance.choice(("request", "reply", "commit", "commit"))
    cut = Cut(where, chance.randint(1, 8 if where == "commit" else 80), stays_down=chance.random() < 0.5)
    return Faults(
        kill if KILL in chosen else None,
        disk if DISK in chosen else None,
        clock if CLOCK in chosen else None,
        cut if CONNECTION in chosen else None,
    )


class Timetable(selectors.DefaultSelector):
    """A selector for an event loop, which acts at given moments."""

    def __init__(self) -> None:
        super().__init__()
        self._turn = 0
        self._calls = [0]  # the turn at which each was made, after the start
        self._actions: list[tuple[Moment, Callable[[], None]]] = []

    def at(self, moment: Moment, action: Callable[[], None]) -> None:
        self._actions.append((moment, action))

    def note_call(self) -> None:
        self._calls.append(self._turn)

    def select(self, timeout: float | None = None) -> Any:
        self._turn += 1
        for moment, action in self._actions:
            if moment.calls < len(self._calls) and self._calls[moment.calls] + moment.turns == self._turn:
                action()
        return super().select(timeout)


class Clock:
    """Takes the place of this process's `time.time` and `time.time_ns`. A setback strikes when it is first read."""

    def __init__(self, behind: float, struck: Struck) -> None:
        self._behind, self._struck = behind, struck
        self._unread: list[str] = []
        self._real = time.time_ns
        time.time_ns = self._read
        time.time = lambda: self._read() / 1e9

    def set_back(self, setback: Setback) -> None:
        self._behind += setback.seconds
        self._unread.append("between drives" if setback.moment == START else "during a drive")

    def _read(self) -> int:
        if self._unread:
            self._struck(CLOCK, self._unread.pop())
        return self._real() - int(self._behind * 1e9)


class Disk:
    """Limits the size of this process's files. The kernel cuts a write at the limit and refuses the next one.

    It sends SIGXFSZ with each refusal, which is the proof that the fault struck.
    """

    def __init__(self, fault: FullDisk, home: Path, struck: Struck) -> None:
        self._fault, self._home, self._struck = fault, home, struck
        self._usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        self._new_files = 0
        self._form = ""
        signal.signal(signal.SIGXFSZ, self._refused)

    def fill(self) -> None:
        if self._fault.new_file:
            sys.addaudithook(self._watch_for_new_files)
            return
        newest = max(self._logs(), key=lambda found: found.st_mtime_ns, default=None)
        self._limit((newest.st_size if newest else 0) + self._fault.room, "at the end of the journal")

    def _logs(self) -> Iterator[os.stat_result]:
        """Other threads remove folders and files meanwhile, which `Path.rglob` does not survive."""
        for folder, _, names in os.walk(self._home):
            for name in names:
                if name.endswith((".jsonl", "-wal")):
                    with suppress(FileNotFoundError):
                        yield Path(folder, name).stat()

    def _watch_for_new_files(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not {"w", "x"} & set(arguments[1] or ""):
            return
        self._new_files += 1
        if self._new_files == self._fault.new_file:
            folders = Path(str(arguments[0])).parts
            form = "in a blob" if "blobs" in folders else "in an output" if "outputs" in folders else "in another file"
            self._limit(self._fault.room, form)

    def _limit(self, size: int, form: str) -> None:
        self._form = form
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, self._usual[1]))

    def _refused(self, *_: object) -> None:
        self._struck(DISK, self._form)
        if self._fault.is_brief:
            resource.setrlimit(resource.RLIMIT_FSIZE, self._usual)
