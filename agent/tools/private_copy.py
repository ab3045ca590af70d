"""The folder that a script works in: a copy of the run's folder and inputs, merged back only on success."""

import os
import shutil
import stat
from pathlib import Path

from agent.documents.formulas import defuse
from agent.engine.files import InputFile, file_hash, write_atomically
from agent.errors import InputError
from agent.folders import is_hidden, is_litter, walk
from agent.tools import paths, undo
from agent.tools.context import ToolContext

LARGEST_COPIED_INPUT = 32 * 2**20  # larger ones are linked, which is free but hides them from `find` and `grep -r`
MOST_BYTES_MERGED = 2**30


class PrivateCopy:
    """Its methods block. Each copy starts with an access time of zero, which tells afterwards what was read."""

    most_files: int | None = None  # None for the limit of a run's folder

    def __init__(self, context: ToolContext, folder: Path) -> None:
        self.context = context
        self.folder = folder
        self.readable: list[Path] = []  # inputs that the script reaches where they really are
        self.env: dict[str, str] = {}
        self._files: dict[str, tuple[str, int]] = {}  # name -> hash and mode, as copied
        self._written_at: dict[str, int] = {}
        self._folders: set[str] = set()
        self._inputs: dict[str, tuple[int, int, int]] = {}
        self._reads_show = False

    def fill(self, *, confined: bool, mentioned: str) -> None:
        """`mentioned` is the script's text: an input whose absolute path appears there is readable at that path too."""
        self._reads_show = _records_reads(self.folder)
        for given in self.context.inputs:
            self._place(given, confined, mentioned)
        # A tool called outside a run works in the current folder, whose .env, .git and .venv are not for scripts.
        skip = _is_hidden_or_litter if self.context.folder == Path.cwd() else is_litter
        with paths.CHANGING:
            if self.context.undo:
                undo.take_back(self.context.undo, self.context.folder)
            for source in walk(self.context.folder, skip=skip, most=self.most_files or paths.MOST_FILES):
                name = source.relative_to(self.context.folder).as_posix()
                copy = self.folder / name
                if source.is_symlink() or name in self._inputs:
                    continue
                if source.is_dir():
                    copy.mkdir(exist_ok=True)
                elif source.is_file():
                    shutil.copy(source, copy)
                    self._files[name] = file_state(copy)
                    os.utime(copy, ns=(0, source.stat().st_mtime_ns))
                    self._written_at[name] = copy.stat().st_mtime_ns
        self._folders = {name for name, mode in self._entries().items() if stat.S_ISDIR(mode)}

    def _place(self, given: InputFile, confined: bool, mentioned: str) -> None:
        source, copy = Path(given.path), self.folder / given.name
        if not source.is_file():
            raise paths.missing(self.context, paths.Place(given.name, source, given))
        copy.parent.mkdir(parents=True, exist_ok=True)
        linked = confined and source.stat().st_size > LARGEST_COPIED_INPUT
        if linked:
            copy.symlink_to(source)
        else:
            shutil.copyfile(source, copy)
            os.utime(copy, ns=(0, source.stat().st_mtime_ns))
        if linked or not confined or given.path in mentioned:
            self.readable.append(source)
        self._inputs[given.name] = _stamp(copy)

    def shown(self, printed: str) -> str:
        """What the script printed, as the model is to see it."""
        return printed

    def note_reads(self) -> None:
        for given in self.context.inputs:
            if Path(given.path) in self.readable or self._may_have_read(given.name):
                self.context.note_input(given)
        for name, (digest, _) in self._files.items():
            if self._may_have_read(name):
                self.context.read[name] = digest

    def _may_have_read(self, name: str) -> bool:
        try:
            return not self._reads_show or (self.folder / name).lstat().st_atime_ns != 0
        except OSError:  # moved or deleted
            return True

    def merge(self) -> list[str]:
        """Apply all of the script's changes or, on a conflict, none. Returns the names of what cannot be kept."""
        entries = self._entries()
        for name, stamp in self._inputs.items():
            if name in entries and _stamp(self.folder / name) != stamp:
                raise InputError(f"Nothing was saved. {paths.read_only(name)}")
        entries = {name: mode for name, mode in entries.items() if name not in self._inputs}
        files = [name for name, mode in entries.items() if stat.S_ISREG(mode)]
        folders = {name for name, mode in entries.items() if stat.S_ISDIR(mode)}
        changes = self._changes(files)
        with paths.CHANGING:
            self._check(changes, folders - self._folders)
            if self.context.undo and changes:
                hashes = {name: state[0] if state else None for name, state in changes.items()}
                undo.prepare(self.context.undo, self.context.folder, hashes)
            self._apply(changes, folders)
        return sorted(entries.keys() - files - folders)

    def _entries(self) -> dict[str, int]:
        found = walk(self.folder, skip=is_litter, most=paths.MOST_FILES + 2 * len(self._inputs))
        return {path.relative_to(self.folder).as_posix(): path.lstat().st_mode for path in found}

    def _changes(self, files: list[str]) -> dict[str, tuple[str, int] | None]:
        """Each changed file's new state, with deletions first so that a folder can take a file's name."""
        written = {name for name in files if (self.folder / name).stat().st_mtime_ns != self._written_at.get(name)}
        if sum((self.folder / name).stat().st_size for name in written) > MOST_BYTES_MERGED:
            raise InputError(
                f"Nothing was saved: the written files are over the limit of {MOST_BYTES_MERGED >> 30} GiB."
            )
        changes: dict[str, tuple[str, int] | None] = dict.fromkeys(sorted(self._files.keys() - files))
        for name in files:
            if (name in written or file_state(self.folder / name) != self._files[name]) and self._accept(name):
                changes[name] = file_state(self.folder / name)
        return changes

    def _accept(self, name: str) -> bool:
        """Make a written file fit to keep. One written again with the same content is still this script's product."""
        defuse(self.folder / name, self.context.reading)
        return True

    def _check(self, changes: dict[str, tuple[str, int] | None], new_folders: set[str]) -> None:
        for name in [*changes, *new_folders]:
            target = self.context.folder / name
            if target.is_symlink() or any(parent.is_symlink() for parent in self._parents(name)):
                raise InputError(f"Nothing was saved: '{name}' is behind a link in the run's folder. Use another name.")
            if name not in new_folders and target.is_dir():
                raise InputError(f"Nothing was saved: '{name}' is a folder in the run's folder. Use another name.")
            if target.is_file():
                paths.for_writing(self.context, name)
            expected = {state and state[0] for state in (self._files.get(name), changes.get(name))}
            if (file_hash(target) if target.is_file() else None) not in expected:
                raise InputError(
                    f"Conflict: '{name}' was changed by another step while this script ran, so nothing was saved. "
                    "Run the script again."
                )

    def _parents(self, name: str) -> list[Path]:
        return [self.context.folder / parent for parent in Path(name).parents[:-1]]

    def _apply(self, changes: dict[str, tuple[str, int] | None], folders: set[str]) -> None:
        root = self.context.folder
        for name, state in changes.items():
            if name in self._files and (state is None or state[0] != self._files[name][0]):
                self.context.read[name] = self._files[name][0]  # appending builds on a file without reading it
            if state is None:
                (root / name).unlink(missing_ok=True)
            else:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(root / name, (self.folder / name).read_bytes())
                (root / name).chmod(state[1] | stat.S_IRUSR)
            self.context.note_changed(root / name)
        for name in folders - self._folders:
            (root / name).mkdir(parents=True, exist_ok=True)
        for name in sorted(self._folders - folders, reverse=True):
            if (root / name).is_dir() and not any((root / name).iterdir()):
                (root / name).rmdir()


def file_state(path: Path) -> tuple[str, int]:
    return file_hash(path), path.stat().st_mode & 0o777


def _stamp(path: Path) -> tuple[int, int, int]:
    found = path.lstat()
    return found.st_ino, found.st_size, found.st_mtime_ns


def _records_reads(folder: Path) -> bool:
    """Some file systems keep no access times. There every file counts as read."""
    probe = folder / "probe"
    probe.write_bytes(b".")
    os.utime(probe, (0, 1))
    probe.read_bytes()
    recorded = probe.stat().st_atime_ns != 0
    probe.unlink()
    return recorded


def _is_hidden_or_litter(path: Path) -> bool:
    return is_hidden(path) or is_litter(path)
