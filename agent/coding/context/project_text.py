"""Reads the beginnings of a project's files, for an outline of it."""

from dataclasses import dataclass
from pathlib import Path

from agent.coding.workspace.source import skim


@dataclass(frozen=True)
class ProjectText:
    folder: Path
    encoding: str  # of the files that are not Unicode

    def start_of(self, path: str | Path, size: int) -> str:
        """Up to `size` bytes as text. Nothing for a link, or for a file that is missing or binary."""
        return skim(self.folder / path, size, self.encoding)
