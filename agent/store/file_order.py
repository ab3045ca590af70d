"""The order of the runs in a folder.

Each run's number is in the first line of its journal. `order.json` saves reading those, and nothing depends on it:
it is checked against the folder, and rebuilt when it is lost. There is no lock. Two runs that are created at the same
moment may get the same number, and then their ids decide.
"""

import os
import re
from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent.engine.files import write_atomically
from agent.engine.storage import Place
from agent.store.file_blobs import BLOBS
from agent.store.file_locks import DRIVER_LOCK
from agent.store.journal_file import JOURNAL, read_number
from agent.store.lines import pack, unpack
from agent.store.stamps import stamp_of

NAME = re.compile(r"[\w-]{1,64}")
INDEX = "order.json"
STARTED = "started"  # an empty file, which tells a lost journal from one that was never written
RUNS_PER_UNSAVED = 64  # the index may lack one run in this many, so that rewriting it costs a new run little


def precedes_journal(name: str) -> bool:
    """Whether a run's folder may hold this before the run is stored."""
    return name in (BLOBS, DRIVER_LOCK) or name.endswith(".tmp")


def has_lost_journal(folder: Path | str) -> bool:
    try:
        names = os.listdir(folder)
    except OSError:
        return False
    return DRIVER_LOCK in names and JOURNAL not in names and not all(map(precedes_journal, names))


class FileOrder:
    def __init__(self, runs: Path) -> None:
        self._runs, self._index = str(runs), runs.with_name(INDEX)
        self.numbers: dict[str, int] = {}
        self.guessed: set[str] = set()  # runs with no readable number, which are put last when they are found
        self.unborn: set[str] = set()  # folders that have had no journal
        self._places: list[Place] = []  # oldest first
        self._stamp: str | None = None
        self._is_loaded = False
        self._unsaved = 0

    @property
    def highest(self) -> int:
        return self._places[-1][0] if self._places else 0

    def newest(self, before: Place | None) -> Iterator[Place]:
        end = len(self._places) if before is None else bisect_left(self._places, before)
        return reversed(self._places[:end])

    def refresh(self) -> None:
        """Catch up with what any process has added or removed."""
        if not self._is_loaded:
            self._load()
        try:
            stamp = stamp_of(self._runs)
            if stamp is None or stamp != self._stamp:
                self._match(set(os.listdir(self._runs)))
        except FileNotFoundError:
            stamp = None
            self._match(set())
        self._stamp = stamp
        self._read_numbers()
        if self._unsaved * RUNS_PER_UNSAVED > len(self.numbers):
            self.save()

    def add(self, run_id: str, number: int) -> None:
        self.remove(run_id)
        self.numbers[run_id] = number
        insort(self._places, (number, run_id))

    def remove(self, run_id: str) -> None:
        if run_id in self.numbers:
            del self._places[bisect_left(self._places, (self.numbers.pop(run_id), run_id))]
        self.guessed.discard(run_id)
        self.unborn.discard(run_id)
        self._unsaved += 1

    def save(self) -> None:
        self._unsaved = 0
        with suppress(OSError):  # a home that is read-only or full is put in order afresh by each process
            write_atomically(self._index, pack({"numbers": self.numbers, "guessed": sorted(self.guessed)}))

    def _load(self) -> None:
        self._is_loaded = True
        with suppress(OSError):
            if saved := unpack(self._index.read_bytes()):
                self.numbers, self.guessed = saved["numbers"], set(saved["guessed"])
                self._places = sorted(zip(self.numbers.values(), self.numbers, strict=True))

    def _match(self, names: set[str]) -> None:
        unknown = names.difference(self.numbers)
        self.unborn = set(filter(NAME.fullmatch, unknown))
        if len(names) - len(unknown) < len(self.numbers):
            for run_id in self.numbers.keys() - names:
                self.remove(run_id)

    def _read_numbers(self) -> None:
        unreadable = []
        for run_id in self.unborn | self.guessed:
            try:
                number = read_number(f"{self._runs}/{run_id}/{JOURNAL}")
            except (FileNotFoundError, NotADirectoryError):
                if not has_lost_journal(f"{self._runs}/{run_id}"):
                    continue
                number = None
            except OSError:
                number = None
            if number is not None:
                self.add(run_id, number)
            elif run_id not in self.guessed:
                unreadable.append(run_id)
        for run_id in sorted(unreadable):
            self.add(run_id, self.highest + 1)
            self.guessed.add(run_id)
        if unreadable:  # so that other processes know which runs came after these
            self.save()
