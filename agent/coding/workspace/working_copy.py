"""The folder that the team works in, and its pristine twin. The user's own folder is only ever read here.

storage/work/RUN/copy             the working copy, which is the run's folder
storage/work/RUN/base             the project as it was when copied
storage/work/RUN/originals.json   the hash of each file in the base. The store keeps it, for when the base is lost.
storage/work/RUN/index.json       the base's files. It is written last: without it, the two folders are made again.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from agent.coding.workspace import file_state, history
from agent.coding.workspace.changes import Change, Loaded, identity, load, save
from agent.coding.workspace.history import CopySnapshot
from agent.coding.workspace.listing import OURS, scan
from agent.coding.workspace.os_errors import reported_as
from agent.engine.effects import StepContext
from agent.engine.files import file_hash, write_atomically
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.folders import LITTER, walk
from agent.run.values import Value

FORMAT = 1  # of index.json
MARK = f"{OURS}copy"  # tells a whole copy from a folder that holds only restored files, and says who last opened it
MOST_CHANGED_FILES = 20_000
MOST_CHANGED_BYTES = 2**30
UNUSABLE = (
    "The working copy cannot be used: {cause} ({path}). "
    "Free some space or fix that path, then resume. The project is untouched."
)

CLEARED: Value[None] = Value("cleared", None)

AnySnapshot = TypeVar("AnySnapshot", bound=CopySnapshot)
Stamps = dict[str, list[int] | None]  # by file; None where only the contents can tell whether it has changed


@dataclass(frozen=True)
class WorkingCopy:
    """Its methods block."""

    project: Path
    folder: Path

    @property
    def base(self) -> Path:
        return self.folder.parent / "base"

    @property
    def originals(self) -> Path:
        return self.folder.parent / "originals.json"

    @property
    def _index(self) -> Path:
        return self.folder.parent / "index.json"

    @property
    def _is_in_storage(self) -> bool:
        return self.folder.match("work/*/copy")

    def project_files(self) -> list[str]:
        """Those in the user's folder that a copy would have. It needs no copy."""
        storage = self.folder.parents[: 3 if self._is_in_storage else 1]
        return sorted(name for name, _ in scan(self.project, storage))

    def files(self) -> list[str]:
        """The project's files as they are in the copy. One that was copied counts even if it is now ignored."""
        listed = {name for name, _ in scan(self.folder, twin_of=self.project)}
        others = (name for name in self._stamps().keys() - listed if file_state.is_reachable(self.folder, name))
        return sorted(listed | {name for name in others if _is_file(self.folder / name)})

    def drop_ignored(self) -> list[str]:
        """Remove, and name, the new files that no apply would write."""
        found = (path for path in walk(self.folder) if not path.is_dir())
        ignored = sorted({path.relative_to(self.folder).as_posix() for path in found} - {MARK, *self.files()})
        for name in ignored:
            file_state.place(self.folder, name, None)
        return [name for name in ignored if LITTER.isdisjoint(name.split("/"))]

    def discard(self) -> None:
        """Removes the run's whole place under `storage/work`, with whatever checks have left there."""
        self._index.unlink(missing_ok=True)
        if self._is_in_storage:
            file_state.remove(self.folder.parent)
            return
        for path in (self.folder, self.base, self.originals):
            file_state.remove(path)

    def _stamps(self) -> Stamps:
        """The base's files, each with the status of its twin in the copy at a time when the two were alike."""
        with self._index.open("rb") as file:
            index, written = json.load(file), os.fstat(file.fileno()).st_mtime_ns
        if index["format"] != FORMAT:
            raise ValueError("another format")
        # A file's clock ticks coarsely, so a stamp from the index's own tick would not show a later write.
        return {name: stamp if stamp and stamp[0] < written else None for name, stamp in index["files"].items()}

    def is_whole(self) -> bool:
        try:
            present = all(os.path.lexists(f"{self.base}/{name}") for name in self._stamps())
        except (OSError, ValueError, KeyError):
            return False
        return present and self.base.is_dir() and (self.folder / MARK).is_file()

    def fill(self, changes: Sequence[Loaded]) -> None:
        """Make both folders the project as it is now, but for these files. Ignored files in a whole copy stay."""
        names = self.project_files()
        was_whole = self.is_whole()
        self._empty(keeps_ignored=was_whole)
        stamps = self._copy_in(names, may_be_in_the_way=was_whole)
        for name, before, after in changes:
            file_state.place(self.base, name, before)
            file_state.place(self.folder, name, after)
            stamps[name] = None
        if changes:  # a file may have taken a folder's place, or the reverse
            stamps = {name: stamp for name, stamp in stamps.items() if _is_file(f"{self.base}/{name}")}
        self._mark_as_whole(stamps)

    def _empty(self, *, keeps_ignored: bool) -> None:
        old_files = self.files() if keeps_ignored else []  # which needs the index
        self.folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._index.unlink(missing_ok=True)
        file_state.remove(self.base)
        self.base.mkdir()
        if not keeps_ignored:
            file_state.remove(self.folder)
            self.folder.mkdir()
        for name in old_files:
            file_state.place(self.folder, name, None)

    def _copy_in(self, names: list[str], *, may_be_in_the_way: bool) -> Stamps:
        """From the project into both folders. Unless something may be in the way, each folder is prepared only once."""
        stamps: Stamps = {}
        prepared = {""}
        for name in names:
            folder = name.rpartition("/")[0]
            if may_be_in_the_way or folder not in prepared:
                prepared.add(folder)
                file_state.make_room(self.base, name)
                file_state.make_room(self.folder, name)
            try:
                shutil.copy2(f"{self.project}/{name}", f"{self.base}/{name}", follow_symlinks=False)
            except (FileNotFoundError, PermissionError):  # gone meanwhile, or not this user's to read
                continue
            shutil.copy2(f"{self.base}/{name}", f"{self.folder}/{name}", follow_symlinks=False)
            stamps[name] = _stamp(f"{self.folder}/{name}")
        return stamps

    def _mark_as_whole(self, stamps: Stamps) -> None:
        hashes = {name: file_hash(self.base / name) for name in stamps if not (self.base / name).is_symlink()}
        write_atomically(self.originals, json.dumps(hashes, sort_keys=True).encode())
        (self.folder / MARK).touch()
        write_atomically(self._index, json.dumps({"format": FORMAT, "files": stamps}).encode())

    def differing(self) -> list[str]:
        stamps, present = self._stamps(), set(self.files())
        both = (name for name in present & stamps.keys() if stamps[name] != _stamp(f"{self.folder}/{name}"))
        return sorted((present ^ stamps.keys()) | {name for name in both if not self._is_as_in_base(name)})

    def _is_as_in_base(self, name: str) -> bool:
        old, new = self.base / name, self.folder / name
        if old.is_symlink() or new.is_symlink():
            return old.is_symlink() and new.is_symlink() and os.readlink(old) == os.readlink(new)
        filecmp.clear_cache()
        return old.stat().st_mode & 0o777 == new.stat().st_mode & 0o777 and filecmp.cmp(old, new, shallow=False)

    def compare(self) -> list[Loaded]:
        names = self.differing()
        paths = (root / name for name in names for root in (self.base, self.folder))
        if len(names) > MOST_CHANGED_FILES or sum(p.lstat().st_size for p in paths if _is_file(p)) > MOST_CHANGED_BYTES:
            raise InputError(
                f"The change is over the limit of {MOST_CHANGED_FILES:,} files or {MOST_CHANGED_BYTES >> 30} GiB. "
                f"List generated files in {self.folder / '.gitignore'}, then resume."
            )
        return [Loaded(name, file_state.read(self.base, name), file_state.read(self.folder, name)) for name in names]


def _is_file(path: Path | str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)


def _stamp(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size]


def project_of(state: RunState) -> Path:
    """The user's folder that a coding run is about."""
    assert state.details.project is not None
    return Path(state.details.project)


def copy_of(state: RunState) -> WorkingCopy:
    """Where the run's working copy is, or would be."""
    return WorkingCopy(project_of(state), state.folder)


async def open_copy(context: StepContext) -> WorkingCopy:
    """The run's working copy, made or made again if need be. It takes no position in the journal."""
    state = context.state
    copy = copy_of(state)
    with reported_as(UNUSABLE, copy.folder):
        if not await in_thread(copy.is_whole) or _is_behind(copy, state):
            await in_thread(copy.fill, await history.known_changes(context, copy.project))
        (copy.folder / MARK).write_text(str(state.epoch))
    return copy


def _is_behind(copy: WorkingCopy, state: RunState) -> bool:
    """Whether the run went on elsewhere: a file is not as it was written since this copy was last opened."""
    mark = (copy.folder / MARK).read_text()
    last_here = int(mark) if mark.isdecimal() else 0
    if last_here >= state.epoch - 1:
        return False
    deleted = {name for name, change in history.listed(state)[0].items() if change.after is None}
    for name, write in history.last_written(state).items():
        if write.epoch <= last_here or (here := identity(file_state.read(copy.folder, name))[0]) == write.digest:
            continue
        is_original = write.digest is None and here == identity(file_state.read(copy.base, name))[0]
        if not is_original or name in deleted:
            return True
    return False


async def snapshot(
    context: StepContext, copy: WorkingCopy, value: Value[AnySnapshot], work: Callable[[], Awaitable[AnySnapshot]]
) -> AnySnapshot:
    """One position. `work` gives all the copy's changes, and `state.files` follows suit."""
    changed: dict[str, str | None] = {}

    async def compute() -> AnySnapshot:
        with reported_as(UNUSABLE, copy.folder):
            taken = await work()
            originals = await _keep_originals(context, copy)
        now = {change.path: change.after for change in taken.changes}
        written = {path: write.digest for path, write in history.last_written(context.state).items()}
        changed.update({path: digest for path, digest in now.items() if written.get(path, "") != digest})
        # A file that is the original again is no longer one that the run has written.
        changed.update({path: None for path, digest in written.items() if digest and path not in now})
        return replace(taken, originals=originals)

    return await context.record(value, compute, changed)


async def _keep_originals(context: StepContext, copy: WorkingCopy) -> str | None:
    if not copy.originals.is_file():  # an earlier release made this copy
        return None
    if (digest := await in_thread(file_hash, copy.originals)) != history.last_snapshot(context.state).originals:
        await context.keep(copy.originals)
    return digest


async def record_changes(context: StepContext, copy: WorkingCopy) -> list[Change]:
    """One position. All that sets the copy apart from its base, whoever did it, with the contents in the store."""

    async def work() -> CopySnapshot:
        return CopySnapshot(changes=await save(context, await in_thread(copy.compare)))

    return (await snapshot(context, copy, history.RECORDED, work)).changes


async def put_back(context: StepContext, copy: WorkingCopy, changes: Sequence[Change]) -> None:
    """One position. The copy becomes its base with exactly these changes, which were recorded since any rebase."""

    def restore(wanted: list[Loaded]) -> None:
        # Twice, because a file that the copy's .gitignore was hiding shows once that is the original again.
        for _ in range(2):
            for name in copy.differing():
                file_state.place(copy.folder, name, None)
                if file_state.is_reachable(copy.base, name) and _is_file(copy.base / name):
                    shutil.copy(copy.base / name, file_state.make_room(copy.folder, name), follow_symlinks=False)
        for name, _, after in wanted:
            file_state.place(copy.folder, name, after)

    async def work() -> CopySnapshot:
        await in_thread(restore, await load(context, changes))
        return CopySnapshot(changes=list(changes))

    await snapshot(context, copy, history.PUT_BACK, work)


async def discard_copy(context: StepContext, copy: WorkingCopy) -> None:
    """One position. The record says that the copy's files are gone, so that no later resume puts them back."""
    gone: dict[str, str | None] = dict.fromkeys(context.state.files)

    async def nothing() -> None:
        pass

    await context.record(CLEARED, nothing, gone)
    await context.commit()
    await in_thread(copy.discard)
