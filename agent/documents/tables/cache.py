"""Loads each input once, and keeps the result under its content hash."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from agent.documents.formats import TableFormat
from agent.documents.options import ReadingOptions
from agent.documents.tables.build import build
from agent.documents.tables.built import Built
from agent.documents.tables.delimited import is_tab_separated
from agent.engine.files import InputFile, file_hash, write_atomically
from agent.errors import InputError

VERSION = 4  # raise it whenever the same file would now be read differently
MAX_BYTES = 20 * 2**30
MANIFEST = "tables.json"


def tables_of(given: InputFile, kind: TableFormat, cache: Path, reading: ReadingOptions) -> tuple[Path, list[Built]]:
    """The folder that holds the file's tables, and those tables. Raises InputError or OSError if it cannot be read."""
    key = "-".join((given.sha256, Path(given.path).suffix.lower()[1:], reading.key))
    folder = tables_folder(cache) / key
    parts = _stored(folder)
    if parts is None:
        parts = _build_once(given, kind, folder, reading)
    return folder, parts


def tables_folder(cache: Path) -> Path:
    """Every loaded table is below it, and nothing else is."""
    return cache.absolute() / f"tables-v{VERSION}"


def is_prose(path: Path, reading: ReadingOptions) -> bool:
    """Whether it is a .txt file with no table in it. That is quick to tell."""
    return path.suffix.lower() == ".txt" and not is_tab_separated(path, reading)


def cached_tables(cache: Path) -> list[tuple[str, Path]]:
    """Everything that any release has put in the cache, each with the hash of the file that it was made from."""
    return [(path.name.partition("-")[0], path) for path in cache.glob("tables-v*/*")]


def _stored(folder: Path) -> list[Built] | None:
    """None when the entry is missing or damaged: the cache is disposable."""
    try:
        parts = []
        for entry in json.loads((folder / MANIFEST).read_bytes())["tables"]:
            if (folder / entry["file"]).stat().st_size != entry.pop("bytes"):
                return None
            parts.append(Built.read(entry))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return parts


def _build_once(given: InputFile, kind: TableFormat, folder: Path, reading: ReadingOptions) -> list[Built]:
    from filelock import FileLock

    path = Path(given.path)
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(f"{folder}.lock"):
        if (parts := _stored(folder)) is not None:
            return parts
        if not path.is_file():
            raise InputError(f"it is no longer at {path}. Put it back, or start a new run.")
        before = path.stat()
        if before.st_size > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES >> 30} GB, the limit for a table. Split it.")
        changed = InputError("it has changed since the run was given it. Restore it, or start a new run.")
        if file_hash(path) != given.sha256:
            raise changed
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            parts = [] if is_prose(path, reading) else build(path, kind, folder, reading)
            if not parts and not kind.may_be_prose:
                raise InputError("it is empty. Export it again.")
            if (path.stat().st_mtime_ns, path.stat().st_size) != (before.st_mtime_ns, before.st_size):
                raise changed
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        # The manifest comes last: an entry without one is never used.
        entries = [asdict(part) | {"bytes": (folder / part.file).stat().st_size} for part in parts]
        write_atomically(folder / MANIFEST, json.dumps({"version": VERSION, "tables": entries}).encode())
        return parts
