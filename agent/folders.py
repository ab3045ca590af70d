"""The one walk through a folder, and the one list of what in a folder is nobody's own work."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.errors import InputError

LITTER = frozenset({"__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache"})  # left by merely running code
SKIPPED = LITTER | {
    ".git",
    ".hg",
    ".svn",
    "node_modules",
    ".tox",
    ".nox",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".cache",
    ".coverage",
    ".eslintcache",
    ".DS_Store",
}
ENVIRONMENT_MARK = "pyvenv.cfg"


def walk(folder: Path, *, skip: Callable[[Path], bool] | None = None, most: int | None = None) -> Iterator[Path]:
    """Everything below a folder, by name and parents first. Links are not followed, nor skipped folders entered."""
    count = 0
    for parent, folders, files in os.walk(folder):
        found = [Path(parent, name) for name in sorted(folders + files)]
        if skip:
            found = [path for path in found if not skip(path)]
        folders[:] = sorted({path.name for path in found}.intersection(folders))
        count += len(found)
        if most is not None and count > most:
            raise InputError(f"The folder holds more than {most:,} files, which is the limit. Work with fewer.")
        yield from found


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def is_litter(path: Path) -> bool:
    return path.name in LITTER


def is_clutter(path: Path) -> bool:
    """Whether it is hidden, installed, a cache or Office's lock file: not what someone who gives its folder means."""
    if is_hidden(path) or path.name.startswith("~$") or path.name in SKIPPED:
        return True
    return path.name == "venv" or os.path.exists(path / ENVIRONMENT_MARK)
