"""When each run of a folder next needs a driver: an empty file named RUN@MOMENT, in one of a few folders.

A run's entries are removed only under its journal's lock. Finding the due ones takes a look at each folder's stamp.
"""

import asyncio
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from agent.engine.files import sync_folder
from agent.engine.storage import AT_ONCE
from agent.store.file_notes import Endings
from agent.store.journal_file import JOURNAL, read_ends
from agent.store.stamps import stamp_of

FOLDERS = 32  # so that a change has only a part of the entries listed again
WHOLE = "whole"  # an empty file, which says that no run is older than the index


class DueIndex:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._listed: dict[str, tuple[str | None, list[tuple[float, str]]]] = {}  # by folder: its stamp and entries

    def _folder(self, run_id: str) -> str:
        return f"{self._root}/{zlib.crc32(run_id.encode()) % FOLDERS}"

    async def complete(self, runs: Path, run_ids: Iterable[str], endings: Endings) -> None:
        """Add the runs that the index lacks, such as those of an earlier release, or out of a backup."""
        is_whole = os.path.exists(f"{self._root}/{WHOLE}")
        for run_id in set(run_ids).difference(self.until(math.inf)):
            with suppress(FileNotFoundError):
                ending = endings.get(run_id, stamp_of(path := f"{runs}/{run_id}/{JOURNAL}"))
                if ending == "waiting" and is_whole and (ends := read_ends(path)):
                    if wakes_at := ends[1].get("wakes_at"):
                        self.add(run_id, wakes_at)
                elif ending not in ("completed", "failed", "cancelled"):  # an answer may have crossed with "waiting"
                    self.add(run_id)
            await asyncio.sleep(0)
        self.declare_whole()

    def declare_whole(self) -> None:
        _touch(self._root, WHOLE)

    def add(self, run_id: str, moment: float = AT_ONCE) -> bool:
        """Returns whether the entry is new."""
        return _touch(self._folder(run_id), f"{run_id}@{float(moment)}")

    def before_write(self, run_id: str) -> None:
        if self.add(run_id):
            sync_folder(Path(self._folder(run_id)))

    def replace(self, run_id: str, moment: float | None) -> None:
        """The new entry comes first, so a kill can only leave the run due too early."""
        if moment is not None:
            self.add(run_id, moment)
        folder = self._folder(run_id)
        for name in _names(folder):
            if name.startswith(f"{run_id}@") and (moment is None or name != f"{run_id}@{float(moment)}"):
                Path(folder, name).unlink(missing_ok=True)

    def until(self, now: float) -> list[str]:
        """The runs that are due, with those whose moment came last in front."""
        found: list[tuple[float, str]] = []
        for folder in (f"{self._root}/{name}" for name in _names(self._root) if name.isdecimal()):
            stamp = stamp_of(folder)
            if stamp is None or folder not in self._listed or self._listed[folder][0] != stamp:
                self._listed[folder] = stamp, sorted(_entries(folder))
            found += takewhile(lambda entry: entry[0] <= now, self._listed[folder][1])
        return list(dict.fromkeys(run_id for _, run_id in sorted(found, reverse=True)))


def _entries(folder: str) -> Iterator[tuple[float, str]]:
    for name in _names(folder):
        run_id, _, moment = name.partition("@")
        with suppress(ValueError):
            yield float(moment), run_id


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def _touch(folder: str, name: str) -> bool:
    if os.path.exists(path := f"{folder}/{name}"):
        return False
    os.makedirs(folder, exist_ok=True)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    return True
