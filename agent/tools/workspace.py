"""The files that the tools which read, list and search can see. Every method blocks."""

from abc import ABC, abstractmethod
from fnmatch import fnmatch
from pathlib import Path
from typing import ClassVar

from agent.documents.text import read_text
from agent.errors import InputError
from agent.tools import paths
from agent.tools.context import current_context
from agent.tools.paging import Fits, Position, read_page
from agent.tools.paths import Place


class Workspace(ABC):
    notes_searched_files: ClassVar[bool] = True  # as read. Each noted file is copied to the store.

    @abstractmethod
    def file(self, path: str) -> Place:
        """What a path in a tool's arguments means."""

    @abstractmethod
    def files(self, path: str, pattern: str) -> list[Place]:
        """The files at or below the path that are named like the pattern."""

    @abstractmethod
    def text_of(self, place: Place) -> str:
        """Raises InputError for what is not text."""

    def needing_permission(self, path: str) -> Path | None:
        """Where the path leads, if a person must allow a tool to go there."""
        return None

    def page(self, content: str, name: str, start: Position, limit: int | None, fits: Fits | None) -> str:
        return read_page(content, name, start, limit, fits)

    def listing(self, names: list[str]) -> list[str] | str:
        return names


class RunWorkspace(Workspace):
    """A run's inputs and its folder, and with permission any other file."""

    def file(self, path: str) -> Place:
        return paths.for_reading(current_context(), path)

    def files(self, path: str, pattern: str) -> list[Place]:
        context = current_context()
        start = paths.for_reading(context, path)
        places = paths.visible(context, start)
        if not places and not start.path.exists() and start.path != context.folder:
            raise paths.missing(context, start)
        return named_like(pattern, places)

    def text_of(self, place: Place) -> str:
        context = current_context()
        paths.require_file(context, place)
        return read_text(place.path, context.reading)

    def needing_permission(self, path: str) -> Path | None:
        try:
            place = self.file(path)
        except (InputError, OSError):
            return None  # the call fails with the same error
        if current_context().trusted or not place.outside:
            return None
        return place.path


def named_like(pattern: str, places: list[Place]) -> list[Place]:
    pattern = pattern.lower().removeprefix("**/") or "*"
    return [place for place in places if any(fnmatch(name.lower(), pattern) for name in (place.name, place.path.name))]
