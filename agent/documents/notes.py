"""What a person is told about an input: one line, and only if something in it could change a result."""

import os
import shlex
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

from agent.documents.tables import Table
from agent.documents.tables.loading import is_renamed
from agent.documents.tables.model import shown
from agent.engine.files import InputFile
from agent.words import counted

MOST_SHOWN = 4  # notes on one line
MOST_LABELS = 3


def file_line(given: InputFile, tables: Sequence[Table]) -> str | None:
    """The line for the file, given any tables among which are its own. None if all of its notes are harmless."""
    own = [table for table in tables if table.source == given]
    ranked = _weighty_notes(own)
    if not ranked:
        return None
    line = f"{given.name}: {' '.join(ranked[:MOST_SHOWN])}"
    every = sum(len({*table.ambiguities, *table.notes}) for table in own)
    more = max(every, len(ranked)) - len(ranked[:MOST_SHOWN])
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


def _weighty_notes(tables: list[Table]) -> list[str]:
    """One of each sort comes before a second of any, so that many unclear columns do not hide a row left out."""
    sorts: list[list[str]] = [[], [], [], [], []]
    for table in tables:
        where = f"[{table.name}] " if len(tables) > 1 else ""
        of_columns = [column.caveat for column in table.columns if column.caveat]
        renamed = table.notes[:1] if is_renamed(table) else ()
        found = (table.ambiguities, table.caveats, of_columns, left_out(table), renamed)
        for sort, notes in zip(sorts, found, strict=True):
            sort += [where + note for note in notes]
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*sorts)))))


def _as_typed(given: InputFile) -> str:
    path, here = Path(given.path), os.getcwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
