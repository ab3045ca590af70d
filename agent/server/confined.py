"""The folders that another agent may read, and the files in them. Every path that it gives comes through here."""

import os
from collections.abc import Sequence
from pathlib import Path

from agent.engine.assignment import collect_inputs
from agent.engine.files import InputFile
from agent.errors import InputError
from agent.folders import is_clutter, is_hidden, walk


class Folders:
    def __init__(self, given: Sequence[str]) -> None:
        if not given:
            raise InputError("Name the folders that other agents may read: journeyman mcp --input FOLDER")
        self.roots = list(dict.fromkeys(Path(os.path.realpath(os.path.expanduser(folder))) for folder in given))
        for root in self.roots:
            if not root.is_dir():
                raise InputError(f"{root} is not a folder. Give --input the folder that holds the files.")

    def __str__(self) -> str:
        return ", ".join(map(str, self.roots))

    def find(self, path: str) -> Path:
        """The real file or folder. A relative path may start at any of the folders."""
        try:
            places = dict.fromkeys(Path(os.path.realpath(root / path)) for root in self.roots)
        except ValueError:
            raise InputError(f"{path[:200]!a} is not a path.") from None
        # Whether it exists is asked only afterwards, so that a refusal tells nothing about what is outside.
        if not (allowed := list(filter(self._holds, places))):
            raise InputError(f"{path[:200]!r} is {self._off_limits}")
        found = list(filter(os.path.exists, allowed))
        if not found:
            raise InputError(f"There is no {path[:200]!r} in {self}. Give a path from there, or a whole one.")
        if len(found) > 1:
            raise InputError(f"{path!r} may be {' or '.join(map(str, found))}. Give the whole path.")
        return found[0]

    def inputs(self, paths: Sequence[str]) -> list[InputFile]:
        """Blocking. The files at these paths, or else in all the folders, as they are now."""
        places = [self.find(path) for path in paths] or self.roots
        entries = {place: list(walk(place, skip=is_clutter)) for place in places}
        for entry in (entry for inside in entries.values() for entry in inside):
            if entry.is_symlink() and not self._holds(Path(os.path.realpath(entry))):
                raise InputError(f"The link {entry} leads to what is {self._off_limits} Name other files in `paths`.")
        filled = [place for place in places if place.is_file() or any(map(Path.is_file, entries[place]))]
        return collect_inputs(filled or places)

    def _holds(self, real: Path) -> bool:
        within = (real.relative_to(root) for root in self.roots if real.is_relative_to(root))
        return any(not any(is_hidden(Path(part)) for part in path.parts) for path in within)

    @property
    def _off_limits(self) -> str:
        return f"outside the folders that are served ({self}), or hidden in them, and is not read."
