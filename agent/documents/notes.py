"""What a person is told about an input: one line, and only if something in it could change a result."""

import os
import shlex
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from agent.documents.tables import Table
from agent.documents.tables.loading import is_renamed
from agent.documents.tables.model import shown
from agent.engine.files import InputFile
from agent.words import clipped, counted

MOST_SHOWN = 4  # notes on one line
MOST_LABELS = 3


def file_line(given: InputFile, tables: Sequence[Table]) -> str | None:
    """The line for the file, given any tables among which are its own. None if all of its notes are harmless."""
    own = [table for table in tables if table.source == given]
    weighty = _weighty_notes(own)
    if not weighty:
        return None
    told = dict(islice(weighty.items(), MOST_SHOWN))
    line = f"{given.name}: {' '.join(_placed(note, names, len(own)) for note, names in told.items())}"
    every = sum(len({*table.ambiguities, *table.notes}) for table in own)
    more = max(every, sum(map(len, weighty.values()))) - sum(map(len, told.values()))
    if more:
        line += f" And {counted(more, 'more note')}: journeyman readings --input {shlex.quote(_as_typed(given))}"
    return " ".join(line.splitlines())


def left_out(table: Table) -> list[str]:
    """A note on the rows below the header that are not in the table, if there are any."""
    rows = [row for row in table.layout.special_rows if not row.is_kept]
    if not rows:
        return []
    labels = list(dict.fromkeys(shown(row.label, 40) for row in rows if row.label))
    kinds = " or ".join(dict.fromkeys(f"{row.kind}s" for row in rows))
    examples = ", ".join(labels[:MOST_LABELS]) + (", …" if len(labels) > MOST_LABELS else "")
    return [f"Left out {counted(len(rows), 'row')} of {kinds}{': ' if labels else ''}{examples}."]


def _weighty_notes(tables: list[Table]) -> dict[str, list[str]]:
    """Each with the tables that have it. One of each sort comes before a second of any, so that no sort is hidden."""
    sorts: list[list[tuple[str, str]]] = [[], [], [], [], []]
    for table in tables:
        of_columns = [column.caveat for column in table.columns if column.caveat]
        renamed = table.notes[:1] if is_renamed(table) else ()
        found = (table.ambiguities, table.caveats, of_columns, left_out(table), renamed)
        for sort, notes in zip(sorts, found, strict=True):
            sort += [(note, table.name) for note in notes]
    holders: dict[str, list[str]] = {}
    for note, name in dict.fromkeys(filter(None, chain(*zip_longest(*sorts)))):
        holders.setdefault(note, []).append(name)
    return holders


def _placed(note: str, names: list[str], tables: int) -> str:
    """With the tables that it is about, unless that is all of the file's."""
    return note if len(names) == tables else f"[{clipped(', '.join(names), 80)}] {note}"


def _as_typed(given: InputFile) -> str:
    path, here = Path(given.path), os.getcwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
