"""From one file to its cleaned tables and their profiles."""

from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

from agent.documents.bounded import ReaderLimits, run_bounded
from agent.documents.formats import SPLIT_ADVICE, TableFormat
from agent.documents.options import ReadingOptions
from agent.documents.tables.built import Built
from agent.documents.tables.disguises import disguise_of
from agent.documents.tables.sql import connect, connect_for_tiny
from agent.errors import InputError

TINY_BYTES = 8 * 2**10  # plain text of this size cannot cost much, and is read without a child process
BASE_SECONDS = 30


def build(path: Path, kind: TableFormat, folder: Path, reading: ReadingOptions) -> list[Built]:
    """Write the file's tables into the folder. An InputError's message goes on from "FILE cannot be read: "."""
    disguise = disguise_of(path, kind)
    if disguise is None:
        return _build_within_limits(path, kind, folder, reading)
    note = f"The file is {disguise.what}, despite its name, and was read as that."
    tables = _build_within_limits(path, disguise.kind, folder, reading)
    return [replace(table, notes=[note, *table.notes]) for table in tables]


def _build_within_limits(path: Path, kind: TableFormat, folder: Path, reading: ReadingOptions) -> list[Built]:
    found = path.stat()
    if found.st_size <= TINY_BYTES and not kind.is_binary:
        return _build(path, kind.reader, folder, reading, is_tiny=True)
    entries = run_bounded(
        _build_in_child,
        str(path.absolute()),
        kind.reader,
        str(folder.absolute()),
        astuple(reading),
        limits=ReaderLimits.for_size(found.st_size, BASE_SECONDS),
        advice=kind.if_too_large,
        subject=(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns),
    )
    return [Built.read(entry) for entry in entries]


def _build_in_child(path: str, reader: str | None, folder: str, reading: list[Any]) -> list[dict[str, Any]]:
    return [asdict(table) for table in _build(Path(path), reader, Path(folder), ReadingOptions(*reading))]


def _build(path: Path, reader: str | None, folder: Path, reading: ReadingOptions, is_tiny: bool = False) -> list[Built]:
    # Both are slow to import, and a process that leaves its files to the child needs neither.
    import duckdb

    from agent.documents.tables.saving import saved_tables

    if not _is_utf8(folder):
        raise InputError(f"the path {str(folder.parent)!a} is not valid UTF-8, which DuckDB needs. Use another --home.")
    link = folder / f"source{path.suffix}"
    if not _is_utf8(path):
        link.symlink_to(path.absolute())
        path = link
    try:
        with connect_for_tiny() if is_tiny else connect(folder) as database:
            return list(saved_tables(database, path, reader, folder, reading))
    except duckdb.OutOfMemoryException as error:
        raise InputError(f"it is too large: {str(error).splitlines()[0].rstrip('.')}. {SPLIT_ADVICE}") from error
    except duckdb.IOException as error:
        raise OSError(f"{str(error).splitlines()[0]}. Free some disk space, or split the file.") from error
    except duckdb.Error as error:
        raise InputError(f"{str(error).splitlines()[0].rstrip('.')}. Export it again.") from error
    finally:
        link.unlink(missing_ok=True)


def _is_utf8(path: Path) -> bool:
    return str(path).encode(errors="ignore").decode() == str(path)
