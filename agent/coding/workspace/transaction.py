"""Changes many files in the user's folder, all or none, so that a process may die at any instant.

New contents are first written to a staging folder inside the project. From then on there are only renames, which
need no space and can each be taken back: the Nth file moves to `N.old`, and `N.new` takes its place. So the staging
folder itself shows how far things got, and the name of its list shows what is left to do:

    (no list)     nothing in the project was touched
    open.json     whoever next holds the project's lock takes everything back
    done.json     all is written
    undone.json   all is taken back, except files that someone had edited after they were written

The folder is removed once the journal holds the outcome.

A project can hold any file, so a folder of that name proves nothing. One is acted on only if the run's journal names
it, or if its seal shows that it was made in this very place: neither a clone nor a copy brings a seal that fits.
"""

import fcntl
import json
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from agent.coding.workspace import file_state
from agent.coding.workspace.changes import Change, Loaded, identity
from agent.coding.workspace.listing import OURS
from agent.engine.files import sync_folder, write_atomically
from agent.errors import InputError
from agent.folders import LITTER

FORMAT = 1
STAGING = f"{OURS}apply-"
OPEN, DONE, UNDONE = "open.json", "done.json", "undone.json"
SEAL = "seal"
LONGEST_SEAL = 200  # bytes
LOCK_SECONDS = 120


@dataclass(frozen=True)
class WritePlan:
    changes: list[Change] = field(default_factory=list)
    made: dict[str, int | None] = field(default_factory=dict)  # folders, with a mode if they are to have a certain one
    removed: dict[str, int] = field(default_factory=dict)  # folders, with the mode that they had

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "WritePlan":
        if data["format"] > FORMAT:
            raise InputError("These changes were applied by a newer Journeyman. Upgrade to go on with them.")
        return WritePlan([*map(Change.from_json, data["changes"])], data["made"], data["removed"])


@dataclass(frozen=True)
class Result:
    done: bool = False
    kept: list[str] = field(default_factory=list)  # if not done: the paths whose change could not be taken back
    error: str | None = None


class Outdated(Exception):
    """The project is no longer as the plan found it."""


@contextmanager
def locked(project: Path, own: Path | None = None) -> Iterator[None]:
    """One transaction at a time, and none half done. The lock is on the folder itself, so it leaves no file.

    `own` is a staging folder that the caller's journal names, and which therefore needs no seal.
    """
    descriptor = os.open(project, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + LOCK_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise InputError(f"Another run is still applying changes to {project}. Wait for it, then resume.")
            time.sleep(0.02)
        for folder in _staging_folders(project):
            if folder == own or _is_sealed(folder):
                Transaction(project, folder.name).take_back()
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child that was forked meanwhile may still hold the descriptor
        os.close(descriptor)


def strangers(project: Path) -> list[str]:
    """The folders that look like an unfinished apply, and that have no seal for this project."""
    unfinished = (folder for folder in _staging_folders(project) if os.path.lexists(folder / OPEN))
    return [folder.name for folder in unfinished if not _is_sealed(folder)]


def _staging_folders(project: Path) -> list[Path]:
    return sorted(filter(file_state.is_folder, project.glob(f"{STAGING}*")))


def _seal_for(staging: Path) -> bytes:
    """What only the file system can set: two inodes, and the nanosecond at which a file in the folder was written."""
    written = (staging / ".gitignore").lstat().st_ctime_ns
    return f"{staging.parent.stat().st_ino} {staging.lstat().st_ino} {written}".encode()


def _is_sealed(staging: Path) -> bool:
    try:
        status = (staging / SEAL).lstat()
        is_plain = stat.S_ISREG(status.st_mode) and status.st_size <= LONGEST_SEAL
        return is_plain and (staging / SEAL).read_bytes() == _seal_for(staging)
    except OSError:
        return False


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


class Transaction:
    """Its methods block."""

    def __init__(self, project: Path, name: str) -> None:
        self.project = project
        self.staging = project / name

    def run(self, plan: WritePlan, contents: Sequence[Loaded], *, again: bool) -> Result:
        """`again` says that an earlier process may have begun this very transaction."""
        with locked(self.project, self.staging):
            if again and ((earlier := self._result(plan)).done or earlier.kept):
                return earlier
            if not plan.changes:
                return Result(done=True)
            try:
                self._check(*(change for change in plan.changes if change.before))
                self._stage(plan, contents)
                self._switch(plan)
            except (Outdated, OSError, InputError) as error:
                self.take_back()
                result = self._result(plan) if self.staging.exists() else Result()
                return replace(result, error=self._explain(error)) if isinstance(error, OSError) else result
            return Result(done=True)

    def settle(self, plan: WritePlan) -> Result:
        """What became of a transaction whose process died."""
        with locked(self.project, self.staging):
            return self._result(plan)

    def clean_up(self) -> None:
        if self.staging.exists():
            with locked(self.project, self.staging):
                self._remove()

    def _remove(self) -> None:
        for name in (OPEN, DONE, UNDONE):
            (self.staging / name).unlink(missing_ok=True)
        file_state.remove(self.staging)

    def _result(self, plan: WritePlan) -> Result:
        if (self.staging / DONE).exists():
            return Result(done=True)
        if (self.staging / UNDONE).exists():
            return Result(kept=self._written(plan))
        # Either nothing was written, or someone removed the staging folder. Then only the files can tell.
        return Result(kept=[change.path for change in plan.changes if self._holds(change.reversed())])

    def _written(self, plan: WritePlan) -> list[str]:
        return [
            change.path
            for number, change in enumerate(plan.changes)
            if (not self._has(f"{number}.new") if change.after else self._has(f"{number}.old"))
        ]

    def _has(self, name: str) -> bool:
        return os.path.lexists(self.staging / name)

    def _holds(self, change: Change) -> bool:
        """Whether the file is as the change expects to find it."""
        return identity(file_state.read(self.project, change.path)) == (change.before, change.before_mode)

    def _check(self, *changes: Change) -> None:
        if not all(map(self._holds, changes)):
            raise Outdated

    def _is_free(self, name: str) -> bool:
        return file_state.is_reachable(self.project, name) and not os.path.lexists(self.project / name)

    def _stage(self, plan: WritePlan, contents: Sequence[Loaded]) -> None:
        self.staging.mkdir(mode=0o700)
        file_state.create(self.staging / ".gitignore", file_state.Version(b"*\n"))
        file_state.create(self.staging / SEAL, file_state.Version(_seal_for(self.staging)))
        for number, (name, before, after) in enumerate(contents):
            if after:
                file_state.create(new := self.staging / f"{number}.new", after)
                with suppress(OSError):  # only root may give a file away, and only root needs to
                    owner = (self.project / name if before else self.project).lstat()
                    os.lchown(new, owner.st_uid, owner.st_gid)
        write_atomically(self.staging / OPEN, json.dumps(plan.to_json()).encode())
        sync_folder(self.project)

    def _switch(self, plan: WritePlan) -> None:
        for number, change in enumerate(plan.changes):
            if not change.after:
                self._move_out(number, change)
        for number, name in reversed([*enumerate(sorted(plan.removed))]):
            folder = self.project / name
            reachable = file_state.is_reachable(self.project, name) and file_state.is_folder(folder)
            if not (reachable and LITTER.issuperset(os.listdir(folder))):
                raise Outdated
            folder.rename(self.staging / f"{number}.folder")
        for name, mode in sorted(plan.made.items()):
            if not self._is_free(name):
                raise Outdated
            (self.project / name).mkdir()
            if mode is not None:
                (self.project / name).chmod(mode)
        for number, change in enumerate(plan.changes):
            if change.after:
                if change.before:
                    self._move_out(number, change)
                if not self._is_free(change.path):
                    raise Outdated
                (self.staging / f"{number}.new").rename(self.project / change.path)
        self._close(plan, DONE)

    def _move_out(self, number: int, change: Change) -> None:
        """The file is checked once it is out of its editor's reach, so that no save can slip in after the check."""
        if not (file_state.is_reachable(self.project, change.path) and os.path.lexists(self.project / change.path)):
            raise Outdated
        (self.project / change.path).rename(self.staging / f"{number}.old")
        if identity(file_state.read(self.staging, f"{number}.old")) != (change.before, change.before_mode):
            raise Outdated

    def _close(self, plan: WritePlan, outcome: str) -> None:
        folders = {"", *(parent for change in plan.changes for parent in file_state.parents(change.path))}
        for folder in filter(os.path.isdir, (self.project / name for name in folders)):
            sync_folder(folder)
        (self.staging / OPEN).rename(self.staging / outcome)
        sync_folder(self.staging)

    def take_back(self) -> None:
        """Safe to repeat, and to interrupt. Call it under the lock."""
        if self._has(OPEN):
            try:
                plan = WritePlan.from_json(json.loads((self.staging / OPEN).read_bytes()))
            except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
                raise InputError(
                    f"{self.staging} is left from an unfinished apply, and its list is damaged. The files named N.old "
                    "in it are yours: take what you need, delete the folder, then resume."
                ) from error
            self._switch_back(plan)
            self._close(plan, UNDONE)
            if not self._written(plan):
                self._remove()
        elif not (self._has(DONE) or self._has(UNDONE)):
            self._remove()

    def _switch_back(self, plan: WritePlan) -> None:
        for number, change in enumerate(plan.changes):
            if change.after and not self._has(f"{number}.new") and self._holds(change.reversed()):
                (self.project / change.path).rename(self.staging / f"{number}.new")
        for name in sorted(plan.made, reverse=True):
            if file_state.is_reachable(self.project, name):
                with suppress(OSError):  # it was not made yet, or someone has put a file in it
                    (self.project / name).rmdir()
        for number, name in enumerate(sorted(plan.removed)):
            if self._has(f"{number}.folder") and self._is_free(name):
                (self.staging / f"{number}.folder").rename(self.project / name)
        for number, change in enumerate(plan.changes):
            is_withdrawn = not change.after or self._has(f"{number}.new")
            if is_withdrawn and self._has(f"{number}.old") and self._is_free(change.path):
                (self.staging / f"{number}.old").rename(self.project / change.path)

    def _explain(self, error: OSError) -> str:
        named = (Path(os.fsdecode(name)) for name in (error.filename, error.filename2) if name)
        path = next((path for path in named if not path.is_relative_to(self.staging)), self.project)
        return f"{path} cannot be written: {error.strerror}."
