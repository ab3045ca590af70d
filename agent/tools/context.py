"""What a tool can know about the call it is serving."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.told import Told
from agent.engine.files import InputFile, file_hash


@dataclass(slots=True)
class ToolContext:
    folder: Path  # the run's folder: absolute, and made by the first tool that writes to it
    cache: Path  # disposable files derived from inputs, keyed by content hash and shared between runs
    inputs: tuple[InputFile, ...] = ()
    trusted: bool = False  # a tool step that the user wrote in a Python program: it asks no permission
    by_model: bool = False  # a model chose the arguments
    amounts_in: str | None = None  # "cents" or "units", if the user has said which
    undo: Path | None = None  # where this call keeps what it replaces, until its outcome is durable
    answer: str | None = None  # the person's words, after a question of kind "input"
    read: dict[str, str] = field(default_factory=dict)  # label -> sha256
    changed: dict[str, str | None] = field(default_factory=dict)  # label -> sha256, or None when deleted
    reading: ReadingOptions = field(default_factory=options_or_variables)  # the run's, for every file that is read
    told: Told = field(default_factory=Told)  # what the tables mean, as far as anyone has said

    def label(self, path: Path) -> str:
        """A file's name in the journal: "input:NAME", a path relative to the run's folder, or an absolute path."""
        for given in self.inputs:
            if given.path == str(path):
                return f"input:{given.name}"
        return path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else str(path)

    def note_input(self, given: InputFile) -> None:
        self.read[f"input:{given.name}"] = given.sha256

    def note_read(self, path: Path) -> None:
        self.read[self.label(path)] = file_hash(path)

    def note_changed(self, path: Path) -> None:
        self.changed[self.label(path)] = file_hash(path) if path.exists() else None


_current: ContextVar[ToolContext] = ContextVar("tool_context")


def current_context() -> ToolContext:
    """The context of the running call. A tool called directly by a program works in the current folder."""
    return _current.get(None) or ToolContext(Path.cwd(), user_cache_path("journeyman"), trusted=True)


@contextmanager
def using(context: ToolContext) -> Iterator[ToolContext]:
    token = _current.set(context)
    try:
        yield context
    finally:
        _current.reset(token)
