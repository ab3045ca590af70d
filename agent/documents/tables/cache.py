"""Loads each input once, keeps the result under its content hash, and names the tables."""

import json
import re
import shutil
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path, PurePath

from agent.documents.formats import TableFormat, format_of
from agent.documents.options import ReadingOptions
from agent.documents.tables.build import Built, build
from agent.documents.tables.delimited import is_tab_separated
from agent.documents.tables.model import Table
from agent.engine.files import InputFile, file_hash, write_atomically
from agent.errors import InputError

VERSION = 4  # raise it whenever the same file would now be read differently
MAX_BYTES = 20 * 2**30
MANIFEST = "tables.json"
SIDE_FILES = ("~$", "._")  # how the names start that Office and macOS put beside a file


def load_readable(
    inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions
) -> tuple[list[Table], dict[InputFile, str]]:
    """The tables in the inputs, and why each unreadable input is so. Inputs that are not tables are skipped."""
    found: list[tuple[InputFile, Path, Built, str]] = []
    problems = {}
    for given in dict.fromkeys(inputs):
        kind, suffix = format_of(given.path), Path(given.path).suffix.lower()
        if not isinstance(kind, TableFormat) or Path(given.name).name.startswith(SIDE_FILES):
            continue
        key = "-".join((given.sha256, suffix[1:], reading.key))
        folder = cache.absolute() / f"tables-v{VERSION}" / key
        try:
            parts = _stored(folder)
            if parts is None:
                parts = _build_once(given, kind, folder, reading)
        except (InputError, OSError) as error:
            problems[given] = f"{given.name} cannot be read: {error}"
            continue
        stem = given.role or _slug(PurePath(given.name).stem)
        found += [(given, folder, part, _first_choice(stem, part, parts)) for part in parts]
    return _named(found), problems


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
            prose = path.suffix.lower() == ".txt" and not is_tab_separated(path, reading)
            parts = [] if prose else build(path, kind, folder, reading)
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


def _first_choice(stem: str, part: Built, parts: list[Built]) -> str:
    has_several_sheets = len({other.layout.part for other in parts}) > 1
    name = f"{stem}_{_slug(part.layout.part or '')}" if has_several_sheets else stem
    return f"{name}_{part.layout.number}" if part.layout.number > 1 else name


def _slug(text: str) -> str:
    return re.sub(r"\W", "_", unicodedata.normalize("NFC", text).lower())


def _named(found: list[tuple[InputFile, Path, Built, str]]) -> list[Table]:
    """A name that the user gave wins a clash; otherwise the earlier input does."""
    wanted = {name.lower() for *_, name in found}
    taken: set[str] = set()
    tables = {}
    for index, (given, folder, part, first_choice) in sorted(enumerate(found), key=lambda item: not item[1][0].role):
        name, copy, notes = first_choice, 1, part.notes
        while name.lower() in taken or (copy > 1 and name.lower() in wanted):
            copy += 1
            name = f"{first_choice}_{copy}"
        if copy > 1:
            notes = [f"Another table is named {first_choice}, so this one, from {given.name}, is {name}.", *notes]
        taken.add(name.lower())
        ambiguities = tuple(column.ambiguity for column in part.columns if column.ambiguity)
        tables[index] = Table(
            name,
            folder / part.file,
            given,
            part.rows,
            tuple(part.columns),
            tuple(notes),
            ambiguities,
            tuple(part.caveats),
            part.layout,
        )
    return [tables[index] for index in sorted(tables)]
