"""The coding team's tools. They work in the working copy, and refuse every other path instead of asking."""

import itertools
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

from agent.coding.workspace.edits import change_files, locate, missing
from agent.coding.workspace.listing import project_files
from agent.coding.workspace.source import read_source
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import files
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context
from agent.tools.paging import Position, read_page
from agent.tools.paths import Place, as_shown

MOST_READ = 60_000  # characters in one reply
MOST_LISTED = 300
MOST_CHANGES = 200


def optional(kind: str, description: str) -> dict[str, Any]:
    """Some models fill in every field, and send null or "" in those that they do not use."""
    if kind == "string":
        return {"type": ["string", "null"], "description": description}
    return {"type": [kind, "string", "null"], "maxLength": 0, "description": description}


PATH = {**text("From the project's root, such as src/app.py"), "minLength": 1}
FOLDER = optional("string", "A folder. Default: the whole project.")
PATTERN = optional("string", "Only names like this, such as *.py")


class ReadFileTool(BuiltinTool):
    name = "read_file"
    conduct = Conduct(Does.READS, Gives.PAGE)
    description = "Read a text file of the project."
    repeatable = True
    properties: ClassVar = {
        "path": PATH,
        "offset": {**optional("integer", "First line to read, from 1"), "minimum": 0},
        "limit": {**optional("integer", "Number of lines. Default: all."), "minimum": 0},
        "column": {**optional("integer", files.COLUMN), "minimum": 0},
    }
    required = ("path",)

    async def perform(
        self, path: str, offset: int | None = None, limit: int | None = None, column: int | None = None
    ) -> str:
        return await in_thread(self._read, path, Position.of(offset, column), limit or None)

    def _read(self, path: str, start: Position, limit: int | None) -> str:
        folder, name = _existing(path)
        content = read_source(folder / name, name)
        page = read_page(content, name, start, limit, self.fits or (lambda _: True), MOST_READ)
        current_context().note_read(folder / name)
        return page


class ListFilesTool(BuiltinTool):
    name = "list_files"
    conduct = Conduct(Does.READS, Gives.NO_FACTS, only_lists=True)
    description = "List the project's files."
    repeatable = True
    properties: ClassVar = {"path": FOLDER, "pattern": PATTERN}

    async def perform(self, path: str | None = None, pattern: str | None = None) -> str:
        return await in_thread(_list, path, pattern)


class SearchFilesTool(BuiltinTool):
    name = "search_files"
    conduct = Conduct(Does.READS, Gives.MATCHES)
    description = "Find the lines of the project's files that contain a name or phrase."
    repeatable = True
    properties: ClassVar = {"query": files.SearchFilesTool.properties["query"], "path": FOLDER, "pattern": PATTERN}
    required = ("query",)

    async def perform(self, query: str, path: str | None = None, pattern: str | None = None) -> str:
        # No file is noted as read, since each noted file is copied to the store.
        return await in_thread(lambda: files.search(query, _places(path, pattern), lambda at: read_source(at.path)))


class ChangeFilesTool(BuiltinTool):
    name = "change_files"
    conduct = Conduct(Does.WRITES)
    description = (
        "Create, edit, delete or move files. Each change has a path and one of: content, old with new, delete, "
        "move_to. They are made in order, and if one fails none is made."
    )
    repeatable = True
    takes_back = True  # so the call is given a place for what it replaces, until its outcome is durable
    properties: ClassVar = {
        "changes": {
            "type": "array",
            "minItems": 1,
            "maxItems": MOST_CHANGES,
            "items": {
                "type": "object",
                "properties": {
                    "path": PATH,
                    "content": optional("string", "The whole text of a new or rewritten file"),
                    "old": optional("string", "Text that appears exactly once in the file"),
                    "new": optional("string", "What replaces old"),
                    "replace_all": optional("boolean", "true replaces every occurrence of old"),
                    "delete": optional("boolean", "true deletes the file"),
                    "move_to": optional("string", "The file's new path"),
                    "executable": optional("boolean", "true makes the file executable"),
                },
                "required": ["path"],
                "additionalProperties": False,
            },
        }
    }
    required = ("changes",)

    async def perform(self, changes: list[dict[str, Any]]) -> str:
        return await in_thread(change_files, current_context(), changes)


READING = (ReadFileTool(), ListFilesTool(), SearchFilesTool())


def _existing(path: str) -> tuple[Path, str]:
    folder = current_context().folder
    name = locate(folder, path)
    if not (folder / name).exists():
        if "?" in name and name in map(as_shown, project_files(folder)):
            raise InputError(f"The name of '{name}' is not valid UTF-8. Only a shell command can reach it.")
        raise missing(folder, name)
    return folder, name


def _places(path: str | None, pattern: str | None) -> list[Place]:
    folder, start = _existing(path or ".")
    if (folder / start).is_file():
        return [Place(start, folder / start)]
    names = (name for name in project_files(folder) if start == "." or name.startswith(f"{start}/"))
    places = files.named_like(pattern or "*", [Place(name, folder / name) for name in names])
    return [place for place in places if not place.path.is_symlink()]


def _list(path: str | None, pattern: str | None) -> str:
    names = [place.name for place in _places(path, pattern)]
    if len(names) <= MOST_LISTED:
        return "\n".join(names) or "No files match. Files that .gitignore names are left out."
    depth = next(depth for depth in itertools.count(1) if len({tuple(name.split("/")[:depth]) for name in names}) > 1)
    counts = Counter("/".join(name.split("/")[:depth]) + "/" * (name.count("/") >= depth) for name in names)
    entries = [f"{name} ({count} files)" for name, count in counts.items() if name.endswith("/")]
    entries += [name for name in counts if not name.endswith("/")]
    return "\n".join([*entries[:MOST_LISTED], f"[{len(names)} files in all. Give a path or a pattern to see more.]"])
