"""The tools that read, list and search the files of a workspace."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, ClassVar

from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools.base import ToolQuestion
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context
from agent.tools.paging import Position
from agent.tools.paths import Place
from agent.tools.workspace import RunWorkspace, Workspace

MOST_MATCHES = 200
AROUND_MATCH = 150  # characters shown on each side, in a long line
FOLDER = text("A folder. Default: all files.")
PATTERN = text("Only names like this, such as *.md")
COLUMN = "Only to read on within a very long line: its first character to read, from 1"


class ReadingTool(BuiltinTool):
    """Some models fill in every argument, so null, "" and 0 all mean that one is not used."""

    repeatable = True
    workspace: Workspace = RunWorkspace()
    verb: ClassVar[str]

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        path = self.workspace.needing_permission(arguments.get("path") or ".")
        if path is None:
            return None
        return ToolQuestion(f"{self.verb} {path}", scope=f"{self.name} {path}")

    def matching(self, path: str | None, pattern: str | None) -> list[Place]:
        return self.workspace.files(path or ".", pattern or "*")


class ReadFileTool(ReadingTool):
    name = "read_file"
    conduct = Conduct(Does.READS, Gives.PAGE, is_default=True)
    description = "Read a text, PDF or Word file: an input, or a file written earlier."
    verb = "Read"
    properties: ClassVar = {
        "path": text("The file's name"),
        "offset": {"type": "integer", "minimum": 0, "description": "First line to read, from 1"},
        "limit": {"type": "integer", "minimum": 1, "description": "Number of lines. Default: all."},
        "column": {"type": "integer", "minimum": 0, "description": COLUMN},
    }
    required = ("path",)

    async def perform(
        self, path: str, offset: int | None = None, limit: int | None = None, column: int | None = None
    ) -> str:
        return await in_thread(self._read, path, Position.of(offset, column), limit or None)

    def _read(self, path: str, start: Position, limit: int | None) -> str:
        place = self.workspace.file(path)
        content = self.workspace.text_of(place)
        place.note_read(current_context())
        return self.workspace.page(content, place.name, start, limit, self.fits)


class ListFilesTool(ReadingTool):
    name = "list_files"
    conduct = Conduct(Does.READS, Gives.NO_FACTS, only_lists=True)
    description = "List the names of the inputs and of the files written so far."
    verb = "List the files in"
    properties: ClassVar = {"path": FOLDER, "pattern": PATTERN}

    async def perform(self, path: str | None = None, pattern: str | None = None) -> list[str] | str:
        return await in_thread(self._list, path, pattern)

    def _list(self, path: str | None, pattern: str | None) -> list[str] | str:
        return self.workspace.listing([place.name for place in self.matching(path, pattern)])


class SearchFilesTool(ReadingTool):
    name = "search_files"
    conduct = Conduct(Does.READS, Gives.MATCHES)
    description = "Find the lines that contain a word or phrase, in the inputs and the files written so far."
    verb = "Search the files in"
    properties: ClassVar = {
        "query": {**text("Plain text, in any letter case"), "minLength": 1, "maxLength": 1000},
        "path": FOLDER,
        "pattern": PATTERN,
    }
    required = ("query",)

    async def perform(self, query: str, path: str | None = None, pattern: str | None = None) -> str:
        return await in_thread(self._search, query, path, pattern)

    def _search(self, query: str, path: str | None, pattern: str | None) -> str:
        # Plain text only: a model's regular expression could take hours, and cannot be interrupted.
        wanted = re.compile(re.escape(query), re.IGNORECASE)
        found: list[str] = []
        unread: list[str] = []
        for place in self.matching(path, pattern):
            try:
                content = self._text_of(place)
            except (InputError, OSError):
                unread.append(place.name)
                continue
            found += itertools.islice(_hits(wanted, place.name, content), MOST_MATCHES + 1 - len(found))
            if len(found) > MOST_MATCHES:
                found[-1] = f"[Stopped after {MOST_MATCHES} lines. Use a longer query, or a path.]"
                break
        if not found:
            found.append(f"No line contains '{query}'. The query is plain text, not a regular expression.")
        if unread:
            found.append(f"[Not readable as text: {', '.join(unread[:10])}{', ...' if len(unread) > 10 else ''}]")
        return "\n".join(found)

    def _text_of(self, place: Place) -> str:
        content = self.workspace.text_of(place)
        if self.workspace.notes_searched_files:
            place.note_read(current_context())
        return content


def _hits(wanted: re.Pattern[str], name: str, content: str) -> Iterator[str]:
    if not wanted.search(content):  # far quicker than going through the lines
        return
    for number, line in enumerate(io.StringIO(content, newline=""), 1):
        if match := wanted.search(line):
            yield f"{name}:{number}: {_excerpt(match)}"


def files_with_hits(found: str) -> set[str]:
    """The names in a search's result."""
    return set(re.findall(r"^(.+?):\d+: ", found, re.MULTILINE))


def _excerpt(match: re.Match[str]) -> str:
    line = match.string.rstrip()
    start, end = max(match.start() - AROUND_MATCH, 0), match.end() + AROUND_MATCH
    return f"{'...' if start else ''}{line[start:end]}{'...' if end < len(line) else ''}"
