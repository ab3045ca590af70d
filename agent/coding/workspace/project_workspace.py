"""The working copy as the tools that read, list and search see it."""

import itertools
from collections import Counter

from agent.coding.workspace.file_edits import locate, missing
from agent.coding.workspace.listing import project_files
from agent.coding.workspace.source import read_source
from agent.errors import InputError
from agent.tools.context import current_context
from agent.tools.paging import Fits, Position, read_page
from agent.tools.paths import Place, as_shown
from agent.tools.workspace import Workspace, named_like

MOST_READ = 60_000  # characters in one reply
MOST_LISTED = 300


class ProjectWorkspace(Workspace):
    """It refuses every path outside the project, so it never asks for permission."""

    notes_searched_files = False  # or one search would copy the whole project to the store

    def file(self, path: str) -> Place:
        folder = current_context().folder
        name = locate(folder, path)
        if (folder / name).exists():
            return Place(name, folder / name)
        if "?" in name and name in map(as_shown, project_files(folder)):
            raise InputError(f"The name of '{name}' is not valid UTF-8. Only a shell command can reach it.")
        raise missing(folder, name)

    def files(self, path: str, pattern: str) -> list[Place]:
        folder, start = current_context().folder, self.file(path)
        if start.path.is_file():
            return [start]
        names = (name for name in project_files(folder) if start.name == "." or name.startswith(f"{start.name}/"))
        places = named_like(pattern, [Place(name, folder / name) for name in names])
        return [place for place in places if not place.path.is_symlink()]

    def text_of(self, place: Place) -> str:
        return read_source(place.path, place.name, current_context().reading.encoding)

    def page(self, content: str, name: str, start: Position, limit: int | None, fits: Fits | None) -> str:
        return read_page(content, name, start, limit, fits or (lambda _: True), MOST_READ)

    def listing(self, names: list[str]) -> str:
        if not names:
            return "No files match. Files that .gitignore names are left out."
        if len(names) <= MOST_LISTED:
            return "\n".join(names)
        entries = _by_folder(names)[:MOST_LISTED]
        return "\n".join([*entries, f"[{len(names)} files in all. Give a path or a pattern to see more.]"])


def _by_folder(names: list[str]) -> list[str]:
    """The folders with their counts, then the files, at the first depth at which the names differ."""
    depth = next(depth for depth in itertools.count(1) if len({_top(name, depth) for name in names}) > 1)
    counts = Counter(_top(name, depth) for name in names)
    folders = [f"{name} ({count} files)" for name, count in counts.items() if name.endswith("/")]
    return folders + [name for name in counts if not name.endswith("/")]


def _top(name: str, depth: int) -> str:
    """The first parts of a path, with a slash after them if they name a folder."""
    parts = name.split("/")
    if len(parts) <= depth:
        return name
    return "/".join(parts[:depth]) + "/"
