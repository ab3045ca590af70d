"""What a run is asked to do."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent.engine.definitions import WorkflowDefinition
from agent.engine.events import StepsAdded
from agent.engine.files import InputFile, file_hash
from agent.engine.graph import Graph
from agent.errors import InputError
from agent.folders import is_clutter, walk

MOST_INPUTS = 2_000
LONGEST_TASK = 100_000  # characters

Inputs = Iterable[str | os.PathLike[str] | InputFile] | Mapping[str, str | os.PathLike[str]]


@dataclass(frozen=True)
class Assignment:
    # A task to plan, a workflow, a graph, or the steps of an earlier run as they stand in its journal.
    work: str | WorkflowDefinition | Graph | list[StepsAdded]
    inputs: Inputs = ()  # paths, each optionally as "NAME=PATH"
    parameters: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    task: str = ""  # in words, when `work` is not those words
    trusted: bool = False
    reuses: str | None = None
    # Kept in the journal: use_case, deliverables, essentials, notice, review, redo.
    details: dict[str, Any] = field(default_factory=dict)
    run_id: str = field(default_factory=lambda: secrets.token_hex(6))
    folder: Path | None = None  # where it works, if not in a new folder under outputs/

    def __post_init__(self) -> None:
        if isinstance(self.work, str) and not self.work.strip():
            raise InputError("The task is empty. Say what you want done.")
        if isinstance(self.work, str) and len(self.work) > LONGEST_TASK:
            raise InputError(f"A task holds {LONGEST_TASK:,} characters at most. Put the rest in a file, as an input.")


def collect_inputs(inputs: Inputs) -> list[InputFile]:
    """Blocking. A folder stands for the files in it, hidden ones left out."""
    files: dict[str, InputFile] = {}
    taken: set[tuple[str, str | None]] = set()
    for file in _each_file(inputs):
        if file.role and any(other.role == file.role for other in files.values()):
            raise InputError(f"Two inputs are named '{file.role}'. Give each its own NAME.")
        if (file.path, file.role) in taken:
            continue
        taken.add((file.path, file.role))
        name, parents = file.name, list(Path(file.path).parent.parts[1:])
        while name in files:  # the same file name from two folders
            name = f"{parents.pop() if parents else file.role}/{name}"
        files[name] = InputFile(name, file.path, file.sha256, file.role)
    return list(files.values())


def _each_file(inputs: Inputs) -> Iterator[InputFile]:
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    if isinstance(inputs, Mapping):
        inputs = [f"{role}={path}" for role, path in inputs.items()]
    for item in inputs:
        if isinstance(item, InputFile):
            yield item
        else:
            yield from _expand(os.fspath(item))


def _expand(text: str) -> Iterator[InputFile]:
    role, place = None, text
    if not Path(text).exists() and (named := re.fullmatch(r"([\w-]+)=(.+)", text, re.DOTALL)):
        role, place = named[1], named[2]
    root = Path(place).expanduser()
    try:
        if root.is_file():
            yield InputFile(root.name, str(root.resolve()), file_hash(root), role)
            return
        if not root.is_dir():
            raise InputError(f"The input {root} does not exist, or is not a file or a folder. Check the path.")
        if role:
            raise InputError(f"'{role}=' names one file, and {root} is a folder. Leave the name out.")
        for path in _files_in(root):
            yield InputFile(path.relative_to(root).as_posix(), str(path.resolve()), file_hash(path))
    except OSError as error:
        raise InputError(f"Cannot read the input {error.filename or root}: {error.strerror}.") from error


def _files_in(root: Path) -> list[Path]:
    found = []
    for path in walk(root, skip=is_clutter):
        if path.is_file() and path.resolve().is_relative_to(root.resolve()):
            found.append(path)
        if len(found) > MOST_INPUTS:
            raise InputError(f"{root} holds more than {MOST_INPUTS:,} files. Give a smaller folder.")
    if not found:
        raise InputError(f"The input folder {root} has no files.")
    return found
