"""The formats of a document's copies. The command line reads this table at start-up, so it imports no writer."""

from collections.abc import Iterable
from typing import NamedTuple

from agent.errors import InputError, nearest


class Format(NamedTuple):
    label: str  # what people call it, which `--format` accepts too
    module: str  # in this package. It has `write(document: CleanDocument) -> Copy`; see `source.py`.
    is_usual: bool = True  # it is written when no format is named
    is_of_run: bool = False  # one for the whole run, which `agent/writing/exporting.py` writes. It has no `module`.


# By the suffix of the file.
FORMATS = {
    "md": Format("Markdown", "markdown"),
    "html": Format("HTML", "html"),
    "docx": Format("Word", "word"),
    "pdf": Format("PDF", "pdf", is_usual=False),
    "pptx": Format("PowerPoint", "deck.writer", is_usual=False),
    "xlsx": Format("Excel", "", is_usual=False, is_of_run=True),
}


def formats_named(given: Iterable[str]) -> list[str]:
    """The suffixes for what a person typed, such as "Word" or ".md,html". Naming none asks for the usual ones."""
    by_label = {entry.label.lower(): suffix for suffix, entry in FORMATS.items()}
    names = [name.strip(" .").lower() for listed in given for name in listed.split(",")]
    suffixes = [by_label.get(name, name) for name in names]
    for suffix in suffixes:
        if suffix not in FORMATS:
            raise InputError(f"There is no format '{suffix}'.{nearest(suffix, FORMATS)}")
    return suffixes or [suffix for suffix, entry in FORMATS.items() if entry.is_usual]
