"""Which files make up a project: what git would list, without environments, caches and secrets."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from agent.coding.workspace.ignoring import is_ignored, rules_above, rules_in, tracked_paths
from agent.errors import InputError
from agent.folders import ENVIRONMENT_MARK, SKIPPED

MOST_ENTRIES = 200_000  # files and folders
MOST_BYTES = 4 * 2**30
LEFT_OUT = SKIPPED | {".env"}
TEMPLATES = (".example", ".sample", ".template", ".dist")  # of a .env file, which hold no secrets
OURS = ".journeyman-"  # how the names start that mark a working copy, or hold an unfinished apply
ADVICE = "Give the project's own folder with --project DIR, or list data and build folders in its .gitignore."


def project_files(root: Path) -> list[str]:
    """Sorted POSIX paths below `root`. A link is listed as a file, and never followed."""
    return sorted(name for name, _ in scan(root))


def scan(root: Path, skip: Sequence[Path] = (), twin_of: Path | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """Each file with its status. A copy is judged by the repository around the folder that it is `twin_of`."""
    root = root.resolve()
    count = size = 0
    for name, entry in _not_ignored(root, skip, (twin_of or root).resolve()):
        count += 1
        if count > MOST_ENTRIES:
            raise InputError(f"{root} holds more than {MOST_ENTRIES:,} files and folders, the limit. {ADVICE}")
        if not (entry.is_symlink() or entry.is_file()):
            continue
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:  # deleted meanwhile
            continue
        size += status.st_size
        if size > MOST_BYTES:
            raise InputError(f"{root} holds more than {MOST_BYTES / 2**30:g} GiB of files, the limit. {ADVICE}")
        yield name, status


def _not_ignored(root: Path, skip: Sequence[Path], home: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files and folders that git's rules let through, or that it tracks in spite of them."""
    skipped = {str(path.resolve()) for path in skip}
    prefix, inherited = rules_above(home)
    tracked = cache(lambda: tracked_paths(home))
    pending = [("", inherited, False)]
    while pending:
        folder, rules, inside_ignored = pending.pop()
        found = _entries(root, folder)
        if folder and ENVIRONMENT_MARK in found:
            continue
        if ".gitignore" in found and not found[".gitignore"].is_symlink():
            rules = rules + rules_in(root / folder / ".gitignore", prefix + folder)
        for entry in found.values():
            if _is_left_out(entry.name) or entry.path in skipped:
                continue
            name, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
            ignored = inside_ignored or is_ignored(rules, prefix + name, is_folder)
            if ignored and name not in tracked():
                continue
            if is_folder:
                pending.append((f"{name}/", rules, ignored))
            yield name, entry


def is_ours(path: str) -> bool:
    """In any letter case, since some file systems ignore it."""
    return f"/{OURS}" in f"/{path.casefold()}"


def is_secret(name: str) -> bool:
    return name == ".env" or (name.startswith(".env.") and not name.endswith(TEMPLATES))


def _is_left_out(name: str) -> bool:
    return is_secret(name) or name in LEFT_OUT or is_ours(name)


def _entries(root: Path, folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(root / folder) as found:
            return {entry.name: entry for entry in found}
    except OSError as error:
        if folder:  # as git does, go on without a folder that cannot be read
            return {}
        raise InputError(f"The project {root} cannot be read: {error.strerror}. Check --project DIR.") from error
