"""Reads a new run's inputs once, and says what was assumed and what cannot be read, before any work builds on them."""

from collections.abc import Sequence
from pathlib import Path

from agent.documents.formats import DOCUMENT_SUFFIXES
from agent.documents.options import ReadingOptions
from agent.engine.files import InputFile
from agent.errors import InputError

MOST_NOTES = 30


def notes_on(inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions, *, needs_one: bool) -> list[str]:
    """Blocking. With `needs_one`, it is an error if no input at all can be read."""
    # The readers are slow to import, and a run with no inputs does without them.
    from agent.documents.tables import load_readable
    from agent.documents.text import read_text

    tables, problems = load_readable(inputs, cache, reading)
    for given in inputs:
        if given.name.lower().endswith(DOCUMENT_SUFFIXES):
            try:
                read_text(Path(given.path), reading)
            except InputError as error:
                problems[given] = str(error)
    if needs_one and len(problems) == len(inputs):
        raise InputError("\n".join(list(problems.values())[:MOST_NOTES]))
    notes = [*problems.values(), *(f"{table.name}: {text}" for table in tables for text in table.ambiguities)]
    notes += [f"{table.name}: {text}" for table in tables for text in table.notes]
    more = [f"And {len(notes) - MOST_NOTES} more notes on the inputs."] if len(notes) > MOST_NOTES else []
    return notes[:MOST_NOTES] + more
