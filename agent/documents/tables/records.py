"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agent.documents.decoding import encoding_of, open_text
from agent.documents.options import ReadingOptions
from agent.documents.tables.grid import Grid, cell_text, check_count, grid_of_rows
from agent.documents.tables.model import shown
from agent.documents.tables.sql import Database
from agent.documents.text import read_text
from agent.errors import InputError

MAX_JSON_BYTES = 200 * 2**20  # one JSON value is parsed whole; JSON Lines are streamed
MAX_DEPTH = 4  # objects nested deeper stay JSON text
# A string, which is kept, or else a comment, a code fence or a trailing comma.
HAND_EDITS = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//.*|/\*[\s\S]*?(?:\*/|\Z)|^```.*|,(?=\s*+[\]}])', re.MULTILINE)
MIN_KEYED_RECORDS = 5  # fewer objects of one shape are more likely the sections of a settings file
DECODER = json.JSONDecoder(strict=False)


def read_records(database: Database, path: Path, scratch: Path, reading: ReadingOptions) -> Iterator[Grid]:
    try:
        collections = list(_collections(path, reading))
        check_count(len(collections), "lists of records")
        for part, records in collections:
            yield _grid(database, part, records, scratch / "grid.parquet")
    except RecursionError as error:
        raise InputError("it is nested too deeply to be a table.") from error


def _collections(path: Path, reading: ReadingOptions) -> Iterator[tuple[str | None, Iterable[Any]]]:
    lines = path.suffix.lower() != ".json"
    if path.stat().st_size > (MAX_JSON_BYTES // 20 if lines else MAX_JSON_BYTES):
        if not lines:
            raise InputError(f"it is over {MAX_JSON_BYTES >> 20} MB, the limit for JSON. Save it as JSON Lines or CSV.")
        yield None, _streamed(path, reading)
        return
    text = read_text(path, reading)
    try:
        try:
            values = list(_values(text))
        except ValueError:
            values = list(_values(HAND_EDITS.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)))
    except ValueError as error:
        if not lines and not re.search(r'\A\s*\[|\[\s*\{|\A\{"[^\n]*\}\n\{', text):
            return  # it holds no records anyway
        raise InputError(f"it is not valid JSON ({error}). Correct that, or export it again.") from error
    if len(values) == 1 and (not lines or isinstance(values[0], list)):
        yield from _within(values[0], None, 0)
    elif values:
        yield None, values


def _values(text: str) -> Iterator[Any]:
    start, position = re.compile(r"\S"), 0
    while found := start.search(text, position):
        value, position = DECODER.raw_decode(text, found.start())
        yield value


def _streamed(path: Path, reading: ReadingOptions) -> Iterator[Any]:
    number = 0
    with open_text(path, encoding_of(path, "it", reading.encoding)) as file:
        try:
            for number, line in enumerate(file):  # noqa: B007
                yield from _values(line)
        except ValueError as error:
            raise InputError(f"line {number + 1:,} is not valid JSON in UTF-8. Correct or remove it.") from error


def _within(value: Any, key: str | None, depth: int) -> Iterator[tuple[str | None, Iterable[Any]]]:
    """The tables in one JSON value: lists of records, and the layouts that data frames are saved in."""
    if isinstance(value, list):
        filled = [item for item in value if item is not None]
        kinds = set(map(type, filled))
        if kinds == {dict} or (kinds == {list} and depth == 0 and len(filled) > 1):
            yield key, filled
    elif isinstance(value, dict) and value and depth < MAX_DEPTH:
        yield from _within_object(value, key, depth)


def _within_object(value: dict[str, Any], key: str | None, depth: int) -> Iterator[tuple[str | None, Iterable[Any]]]:
    is_whole_file = depth == 0 and len(value) > 1
    records = _from_names_and_rows(value)
    if records is None and is_whole_file:
        records = _from_column_lists(value)
    if records is not None:
        yield key, records
    elif is_whole_file and _holds_objects_of_one_shape(value):
        if (records := _from_objects(value)) is not None:
            yield key, records
    else:
        for name, inner in value.items():
            yield from _within(inner, f"{key}.{name}" if key else name, depth + 1)


def _from_names_and_rows(value: dict[str, Any]) -> Iterable[Any] | None:
    """{"columns": ["a", "b"], "data": [[1, 2], [3, 4]]}"""
    names, rows = value.get("columns", []), value.get("data", value.get("rows"))
    if not _scalars(names) or not isinstance(rows, list) or not all(_scalars(row, len(names)) for row in rows):
        return None
    return (dict(zip(map(str, names), row, strict=True)) for row in rows)


def _from_column_lists(value: dict[str, Any]) -> Iterable[Any] | None:
    """{"a": [1, 3], "b": [2, 4]}"""
    columns = list(value.values())
    if not _scalars(columns[0]) or not all(_scalars(column, len(columns[0])) for column in columns):
        return None
    return (dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True))


def _holds_objects_of_one_shape(value: dict[str, Any]) -> bool:
    first = next(iter(value.values()))
    return all(isinstance(part, dict) and part.keys() == first.keys() for part in value.values())


def _from_objects(value: dict[str, Any]) -> Iterable[Any] | None:
    """Columns by the rows' numbers, as in {"a": {"0": 1, "1": 3}, ...}, or else records by their keys."""
    first = next(iter(value.values()))
    if all(index.isdigit() for index in first):
        return ({name: column[index] for name, column in value.items()} for index in first)
    if len(value) < MIN_KEYED_RECORDS:
        return None
    return (record if "key" in record else {"key": name} | record for name, record in value.items())


def _scalars(value: Any, length: int | None = None) -> bool:
    return (
        isinstance(value, list)
        and len(value) > 0
        and length in (None, len(value))
        and not any(isinstance(item, dict | list) for item in value)
    )


def _grid(database: Database, part: str | None, records: Iterable[Any], path: Path) -> Grid:
    positions: dict[str, int] = {}
    parents: set[str] = set()
    valued: set[str] = set()

    def rows() -> Iterator[list[str]]:
        for number, record in enumerate(records, 1):
            if isinstance(record, list) and not positions:
                yield [_text(item) for item in record]
            elif isinstance(record, dict):
                row = [""] * len(positions)
                for name, value in _flat(record, "", parents):
                    position = positions.setdefault(name, len(positions))
                    if position == len(row):
                        row.append("")
                    row[position] = _text(value)
                    if value is not None:
                        valued.add(name)
                yield row
            elif record is not None:
                raise InputError(f"record {number:,} is {shown(record)}, not an object. Correct or remove it.")

    grid = grid_of_rows(database, rows(), path)
    grid.part, grid.decimal = part, "point"
    # A key that holds an object or null has its fields as columns, and needs no empty column of its own.
    grid.names = [name if name in valued or name not in parents else "" for name in positions] or None
    if part:
        grid.notes.append(f"The rows are the records under {shown(part)}.")
    if parents:
        grid.notes.append(f"Nested objects became columns named like {shown(min(parents) + '.field')}.")
    return grid


def _flat(record: dict[str, Any], prefix: str, parents: set[str], depth: int = 1) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < MAX_DEPTH:
            parents.add(prefix + key)
            yield from _flat(value, f"{prefix}{key}.", parents, depth + 1)
        else:
            yield prefix + key, value


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else cell_text(value)
