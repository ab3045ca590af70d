"""The tools that read, list and search files."""

import io
import itertools
import re
from collections.abc import Callable
from fnmatch import fnmatch
from typing import Any, ClassVar

from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import paths
from agent.tools.base import ToolQuestion
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context
from agent.tools.paging import Position, read_page

MOST_MATCHES = 200
AROUND_MATCH = 150  # characters shown on each side, in a long line
FOLDER = text("A folder. Default: all files.")
PATTERN = text("Only names like this, such as *.md")
COLUMN = "Only to read on within a very long line: its first character to read, from 1"


class ReadingTool(BuiltinTool):
    repeatable = True
    verb: ClassVar[str]

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        context = current_context()
        try:
            place = paths.for_reading(context, arguments.get("path", "."))
        except (InputError, OSError):
            return None  # the call fails with the same error
        if context.trusted or not place.outside:
            return None
        return ToolQuestion(f"{self.verb} {place.path}", scope=f"{self.name} {place.path}")


class ReadFileTool(ReadingTool):
    name = "read_file"
    conduct = Conduct(Does.READS, Gives.PAGE)
    description = "Read a text, PDF or Word file: an input, or a file written earlier."
    verb = "Read"
    properties: ClassVar = {
        "path": text("The file's name"),
        "offset": {"type": "integer", "minimum": 0, "description": "First line to read, from 1"},
        "limit": {"type": "integer", "minimum": 1, "description": "Number of lines. Default: all."},
        "column": {"type": "integer", "minimum": 0, "description": COLUMN},
    }
    required = ("path",)

    async def perform(self, path: str, offset: int = 1, limit: int | None = None, column: int = 1) -> str:
        return await in_thread(self._read, path, Position.of(offset, column), limit)

    def _read(self, path: str, start: Position, limit: int | None) -> str:
        content = _text_of(paths.for_reading(current_context(), path))
        return read_page(content, path, start, limit, self.fits)


class ListFilesTool(ReadingTool):
    name = "list_files"
    conduct = Conduct(Does.READS, Gives.NO_FACTS, only_lists=True)
    description = "List the names of the inputs and of the files written so far."
    verb = "List the files in"
    properties: ClassVar = {"path": FOLDER, "pattern": PATTERN}

    async def perform(self, path: str = ".", pattern: str = "*") -> list[str]:
        return [place.name for place in await in_thread(_matching, path, pattern)]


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

    async def perform(self, query: str, path: str = ".", pattern: str = "*") -> str:
        return await in_thread(lambda: search(query, _matching(path, pattern), _text_of))


def _text_of(place: paths.Place) -> str:
    from agent.documents.text import read_text

    context = current_context()
    paths.require_file(context, place)
    content = read_text(place.path, context.reading)
    place.note_read(context)
    return content


def _matching(path: str, pattern: str) -> list[paths.Place]:
    context = current_context()
    start = paths.for_reading(context, path)
    places = paths.visible(context, start)
    if not places and not start.path.exists() and start.path != context.folder:
        raise paths.missing(context, start)
    return named_like(pattern, places)


def named_like(pattern: str, places: list[paths.Place]) -> list[paths.Place]:
    pattern = pattern.lower().removeprefix("**/") or "*"
    return [place for place in places if any(fnmatch(name.lower(), pattern) for name in (place.name, place.path.name))]


def search(query: str, places: list[paths.Place], text_of: Callable[[paths.Place], str]) -> str:
    # Plain text only: a model's regular expression could take hours, and cannot be interrupted.
    wanted = re.compile(re.escape(query), re.IGNORECASE)
    found: list[str] = []
    unread: list[str] = []
    for place in places:
        try:
            content = text_of(place)
        except (InputError, OSError):
            unread.append(place.name)
            continue
        lines = enumerate(io.StringIO(content, newline="") if wanted.search(content) else [], 1)
        hits = (f"{place.name}:{number}: {_excerpt(match)}" for number, line in lines if (match := wanted.search(line)))
        found += itertools.islice(hits, MOST_MATCHES + 1 - len(found))
        if len(found) > MOST_MATCHES:
            found[-1] = f"[Stopped after {MOST_MATCHES} lines. Use a longer query, or a path.]"
            break
    found = found or [f"No line contains '{query}'. The query is plain text, not a regular expression."]
    if unread:
        found.append(f"[Not readable as text: {', '.join(unread[:10])}{', ...' if len(unread) > 10 else ''}]")
    return "\n".join(found)


def _excerpt(match: re.Match[str]) -> str:
    line = match.string.rstrip()
    start, end = max(match.start() - AROUND_MATCH, 0), match.end() + AROUND_MATCH
    return f"{'...' if start else ''}{line[start:end]}{'...' if end < len(line) else ''}"
