"""What a model is told about the inputs: enough to write a query, and never the rows themselves."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from agent.documents.options import ReadingOptions
from agent.documents.overview import overview
from agent.documents.tables import Column, Table, likely_names, sql_name, table_files
from agent.documents.text import read_text
from agent.engine.files import InputFile
from agent.errors import InputError

# Levels of detail. Each keeps what the ones below it have.
NAMES, KINDS, VALUES, RANGES, EXAMPLES, NOTES = range(6)
OPENING_CHARACTERS = (0, 0, 60, 120, 200, 400)
SHORT_KINDS = {"integer": "int", "number": "num", "boolean": "bool"}
ON_A_COLUMN = re.compile(r"Column ('[^']*') (.*)")
MAX_OPENED = 30  # documents whose first words are shown


def describe(
    inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions, *, budget_tokens: int, about: str = ""
) -> str:
    """The most detailed profile for which `len(text) // 3` is within the budget.

    Of very many inputs it describes those that `about` names and a few more, and lists the rest.
    """
    seen = overview(inputs, cache, reading, about)
    tables, room = seen.tables, max(0, budget_tokens) * 3 + 2
    listed = _listed(seen.unopened, inputs, room // 4)
    for level in range(NOTES, -1, -1):
        lines = [_table(table, level) for table in tables]
        for index, given in enumerate(seen.documents):
            characters = OPENING_CHARACTERS[level] if index < MAX_OPENED else 0
            lines.append(seen.problems.get(given) or _document(given, characters, reading))
        lines += listed
        if len(text := "\n".join(lines)) <= room:
            return text
    return _cut(lines[: len(tables)], lines[len(tables) :], room)


def _listed(unopened: list[InputFile], inputs: Sequence[InputFile], room: int) -> list[str]:
    """A line for the tables that are not described and one for the documents, each with as many names as fit."""
    stems, likely = table_files(inputs), likely_names(inputs)
    tables = {
        given: sql_name(name) if name == stems[given] else f"{sql_name(name)} ({given.name})"
        for given, name in likely.items()
    }
    groups = {
        "More files of tables, to query by these names": [tables[given] for given in unopened if given in tables],
        "More documents": [given.name for given in unopened if given not in tables],
    }
    lines = []
    for title, names in groups.items():
        fitting = sum(end <= room for end in accumulate(len(name) + 2 for name in names))
        rest = [f"… and {len(names) - fitting} more"] if fitting < len(names) else []
        if names:
            lines.append(f"{title}: {', '.join([*names[:fitting], *rest])}")
    return lines


def _table(table: Table, level: int) -> str:
    origin = f" from {table.source.name}" if level >= EXAMPLES or table.name[-1].isdigit() else ""
    title = f"Table {sql_name(table.name)}{origin} ({table.rows} rows):"
    if level == NAMES:
        return f"{title} {', '.join(sql_name(column.name) for column in table.columns)}"
    # Columns that are described alike share a line, which halves the size of a typical survey or export.
    groups: dict[str, list[str]] = {}
    for column in table.columns:
        groups.setdefault(_column(column, table.rows, level), []).append(sql_name(column.name))
    lines = [title, *(f"{', '.join(names)}: {facts}" for facts, names in groups.items())]
    if level >= VALUES:
        lines += [f"Unclear: {ambiguity}" for ambiguity in table.ambiguities]
        caveats = [*table.for_queries, *(column.caveat for column in table.columns if column.caveat)]
        notes = [*dict.fromkeys([*table.notes, *caveats])] if level == NOTES else caveats
        lines += [f"Note: {note}" for note in _together(notes)]
    return "\n".join(lines)


def _together(notes: Sequence[str]) -> list[str]:
    """A statement has the same note on each of its months. Those that differ only in their column become one."""
    columns: dict[str, list[str]] = {}
    for note in notes:
        match = ON_A_COLUMN.fullmatch(note)
        columns.setdefault(match[2] if match else note, []).extend([match[1]] if match else [])
    subjects = {0: "", 1: "Column {} "}
    return [subjects.get(len(names), "Each of {} ").format(", ".join(names)) + said for said, names in columns.items()]


def _column(column: Column, rows: int, level: int) -> str:
    return " ".join(_facts(column, rows, level))


def _facts(column: Column, rows: int, level: int) -> Iterator[str]:
    yield SHORT_KINDS.get(column.kind, column.kind)
    if column.unit:
        yield f"in {column.unit}"
    if column.ambiguity and level < VALUES:
        yield "(unclear)"
    if level < VALUES:
        return
    if column.distinct == 0:
        yield "(all null)"
        return
    if column.kind == "text":
        yield from _texts(column, rows, level)
    elif column.kind == "integer" and column.distinct <= 3:
        yield "|".join(map(str, sorted(column.common)))
    elif column.kind != "boolean" and (level >= RANGES or column.kind in ("date", "timestamp")):
        yield f"{_end(column.minimum)}..{_end(column.maximum)}"
    if column.nulls and level >= RANGES:
        yield f"({column.nulls} null)"


def _texts(column: Column, rows: int, level: int) -> Iterator[str]:
    """Every value if they are few and short, or else how many there are and what they look like."""
    room, examples = (400, 3) if level >= EXAMPLES else (120, 1)
    listed = "|".join(_value(value) for value in sorted(column.common))
    if len(column.common) == column.distinct and len(listed) <= room:
        yield listed
    elif level >= RANGES:
        yield "unique" if column.distinct == rows else f"{column.distinct} values"
        yield "like " + "|".join(_value(value, 30) for value in column.common[:examples])


def _end(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _value(value: Any, limit: int = 60) -> str:
    text = re.sub(r"\s", " ", str(value)).replace("'", "''")
    return f"'{text[:limit]}…'" if len(text) > limit else f"'{text}'"


def _document(given: InputFile, characters: int, reading: ReadingOptions) -> str:
    if not characters:
        return f"File {given.name}"
    try:
        words, opening = _opening(given, reading)
    except InputError as error:
        return f"File {given.name}: {error}"
    return f"File {given.name} ({words} words): {opening[:characters]}{'…' if len(opening) > characters else ''}"


@lru_cache(maxsize=256)
def _opening(given: InputFile, reading: ReadingOptions) -> tuple[int, str]:
    text = read_text(Path(given.path), reading)
    return sum(1 for _ in re.finditer(r"\S+", text)), " ".join(text[:2000].split())


def _cut(tables: list[str], others: list[str], room: int) -> str:
    """Not even the names fit: every line gets an equal share, and lines that would get too little are counted."""
    lines = [*tables, *others]
    kept = lines[: max(1, room // 60)]
    more = [f"… and {len(lines) - len(kept)} more inputs"] if len(kept) < len(lines) else []
    left = room - sum(len(line) + 1 for line in more)
    for done, index in enumerate(sorted(range(len(kept)), key=lambda index: len(kept[index]))):
        share = left // (len(kept) - done) - 1
        if len(kept[index]) > share:
            start = kept[index][: max(0, share - 3)]
            kept[index] = f"{start.rpartition(', ')[0] or start}, …"
        left -= len(kept[index]) + 1
    return "\n".join([*kept, *more])[:room]
