"""A project as the tools that read, list and search see it."""

import io
import itertools
from collections import Counter
from pathlib import Path

from agent.coding.workspace.file_edits import locate, missing
from agent.coding.workspace.listing import is_secret, project_files
from agent.coding.workspace.source import read_source
from agent.coding.workspace.working_copy import WorkingCopy
from agent.documents.text import read_text
from agent.errors import InputError, nearest
from agent.folders import ENVIRONMENT_MARK, is_litter, walk
from agent.tools.context import current_context
from agent.tools.paging import Fits, Position, read_page, without_notice
from agent.tools.paths import MOST_FILES, Place, as_shown
from agent.tools.workspace import Workspace, named_like

MOST_READ = 60_000  # characters in one reply
MOST_LISTED = 300
ATTACHED = "input:"  # before the name of a file that the user attached


class ProjectWorkspace(Workspace):
    """The working copy and the attached files. It refuses every other path, so it never asks for permission."""

    notes_searched_files = False  # or one search would copy the whole project to the store

    def __init__(self, project: Path | None = None, *, is_numbered: bool = False) -> None:
        """Installed packages are read in `project`, as the copy has none. Numbered lines are for a reader."""
        self._project, self._is_numbered = project, is_numbered

    def file(self, path: str) -> Place:
        return _attached(path) or self._installed(path) or self._own(path)

    def _own(self, path: str) -> Place:
        folder = current_context().folder
        name = locate(folder, path)
        if (folder / name).exists():
            return Place(name, folder / name)
        if "?" in name and name in map(as_shown, project_files(folder)):
            raise InputError(f"The name of '{name}' is not valid UTF-8. Only a shell command can reach it.")
        raise missing(folder, name)

    def _own_files(self) -> list[Place]:
        folder = current_context().folder
        return [Place(name, folder / name) for name in project_files(folder)]

    def _installed(self, path: str) -> Place | None:
        if self._project is None or not _is_in_packages(self._project, Path(path)):
            return None
        name = locate(self._project, path)
        if not _is_in_packages(self._project, Path(name)):  # a link back to the project's own source
            return self._own(name)
        found = self._project / name
        return Place(name, found, outside=True) if found.exists() and not is_secret(found.name) else None

    def files(self, path: str, pattern: str) -> list[Place]:
        start = self.file(path)
        if start.path.is_file():
            return [start]
        if start.outside:
            found = walk(start.path, skip=lambda one: is_litter(one) or is_secret(one.name), most=MOST_FILES)
            places = [Place(f"{start.name}/{one.relative_to(start.path)}", one) for one in found if one.is_file()]
        else:
            places = [one for one in self._own_files() if start.name == "." or one.name.startswith(f"{start.name}/")]
        return [place for place in named_like(pattern, places) if not place.path.is_symlink()]

    def text_of(self, place: Place) -> str:
        reading = current_context().reading
        return read_text(place.path, reading) if place.given else read_source(place.path, place.name, reading.encoding)

    def page(self, content: str, name: str, start: Position, limit: int | None, fits: Fits | None) -> str:
        def shown(page: str) -> str:
            return _numbered(page, start.line) if self._is_numbered else page

        return shown(read_page(content, name, start, limit, lambda page: not fits or fits(shown(page)), MOST_READ))

    def listing(self, names: list[str]) -> str:
        if not names:
            return "No files match. Files that .gitignore names are left out."
        if len(names) <= MOST_LISTED:
            return "\n".join(names)
        entries = _by_folder(names)[:MOST_LISTED]
        return "\n".join([*entries, f"[{len(names)} files in all. Give a path or a pattern to see more.]"])


class UncopiedWorkspace(ProjectWorkspace):
    """The user's own folder, for a question. Only what a working copy would hold can be read, so no `.env`."""

    def __init__(self, copy: WorkingCopy) -> None:
        super().__init__(copy.project, is_numbered=True)
        self._copy = copy

    def _own(self, path: str) -> Place:
        name, names = locate(self._copy.project, path), self._copy.project_files()
        if name == "." or any(f"{other}/".startswith(f"{name}/") for other in names):
            return Place(name, self._copy.project / name)
        raise InputError(f"'{name}' does not exist, or git ignores it.{nearest(name, names)}")

    def _own_files(self) -> list[Place]:
        return [Place(name, self._copy.project / name) for name in self._copy.project_files()]


def _attached(path: str) -> Place | None:
    inputs = current_context().inputs
    return next((Place(path, Path(given.path), given) for given in inputs if path == ATTACHED + given.name), None)


def _is_in_packages(project: Path, name: Path) -> bool:
    folders = (folder for folder in (name, *name.parents) if folder.parts)
    return any(folder.name == "node_modules" or (project / folder / ENVIRONMENT_MARK).is_file() for folder in folders)


def _numbered(page: str, first: int) -> str:
    text = without_notice(page)
    lines = enumerate(io.StringIO(text, newline=""), start=first)
    return "".join(f"{number} {line}" for number, line in lines) + page[len(text) :]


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
