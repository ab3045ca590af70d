"""Which of a run's inputs are opened before any step asks for one. That takes a bounded time, however many there are.

An ordinary folder is opened whole. Of a larger one, it is the files that the work names and a few of each sort.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PurePath

from agent.documents.formats import DocumentFormat, format_of
from agent.documents.options import ReadingOptions
from agent.documents.tables import Table, likely_names, load_files, table_files
from agent.documents.tables.cache import is_prose
from agent.engine.files import InputFile
from agent.words import words

WHOLE_FOLDER = 40  # files of tables, and as many packed documents
EXAMPLES = 12  # of either, from a larger folder


@dataclass(frozen=True)
class Overview:
    tables: list[Table]
    problems: dict[InputFile, str]  # why a file of tables cannot be read
    documents: list[InputFile]  # the inputs to read as text: those that gave no table, and are not left unopened
    unopened: list[InputFile]


def overview(
    inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions, about: str = "", *, named_only: bool = False
) -> Overview:
    """Blocking. `about` is the words of the work. A file that the user gave a role counts as named in them."""
    packed = [given for given in inputs if isinstance(format_of(given.path), DocumentFormat)]
    tabular = [given for given in table_files(inputs) if not _is_prose(given, reading)]
    opened = {given for files in (tabular, packed) for given in _chosen(files, about, named_only)}
    tables, problems = load_files(inputs, cache, reading, opened)
    unopened = {*tabular, *packed} - opened
    not_text = unopened | {table.source for table in tables}
    documents = [given for given in inputs if given not in not_text]
    return Overview(tables, problems, documents, [given for given in inputs if given in unopened])


def _is_prose(given: InputFile, reading: ReadingOptions) -> bool:
    with suppress(OSError):  # loading it will say what is wrong
        return is_prose(Path(given.path), reading)
    return False


def _chosen(files: list[InputFile], about: str, named_only: bool) -> list[InputFile]:
    if len(files) <= WHOLE_FOLDER and not named_only:
        return files
    stems = table_files(files)
    # To number the tables of files that share a stem, all of those must be loaded. So these wait until they are named.
    numbered = {given: name for given, name in likely_names(files).items() if name != stems[given]}
    named = _named(files, about, numbered)[:WHOLE_FOLDER]
    if named_only:
        return named
    return named + _varied([given for given in files if given not in numbered])[:EXAMPLES]


def _named(files: list[InputFile], about: str, numbered: dict[InputFile, str]) -> list[InputFile]:
    """Those with a role, and then the others in the order in which they are named."""
    text, places = _spaced(about), {}
    for given in files:
        path = PurePath(given.name)
        spellings = map(_spaced, (numbered.get(given, path.stem), given.name))
        found = [text.index(spelling) for spelling in spellings if spelling in text]
        if given.role or found:
            places[given] = -1 if given.role else min(found)
    return sorted(places, key=places.__getitem__)


def _spaced(text: str) -> str:
    return f" {' '.join(words(unicodedata.normalize('NFC', text)))} "


def _varied(files: list[InputFile]) -> list[InputFile]:
    """One from each folder and each series of numbered files, the smallest first, before a second from any."""
    series: defaultdict[str, list[InputFile]] = defaultdict(list)
    for given in files:
        folder = str(PurePath(given.name).parent)
        series[re.sub(r"\d+", "0", given.name if folder == "." else folder)].append(given)
    return [given for turn in zip_longest(*sorted(series.values(), key=len)) for given in turn if given]
