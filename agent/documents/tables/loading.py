"""Names the tables in a run's inputs, and loads no more files than it takes to be sure of a name.

A table would like its file's stem as its name, followed by its sheet and its number where the file has several. So
a name can only come from a file whose stem it starts with. In a clash a name that the user gave wins, and otherwise
the earlier input does. Each loser gets the first of NAME_2, NAME_3 and so on that no table would like for itself.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePath

from agent.documents.formats import TableFormat, format_of
from agent.documents.options import ReadingOptions
from agent.documents.tables.built import Built
from agent.documents.tables.cache import tables_of
from agent.documents.tables.model import Layout, Table
from agent.engine.files import InputFile
from agent.errors import InputError

SIDE_FILES = ("~$", "._")  # how the names start that Office and macOS put beside a file

Loaded = tuple[list[Table], dict[InputFile, str]]  # the tables in the inputs' order, and why a file cannot be read


def load_readable(inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions) -> Loaded:
    """Every table in the inputs. Inputs that are not tables are skipped."""
    return load_files(inputs, cache, reading, inputs)


def load_files(inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions, files: Iterable[InputFile]) -> Loaded:
    """The tables in those of the inputs, under the names that they have among all of them."""
    loader, chosen = _Loader(inputs, cache, reading), set(files)
    tables = [loader.table(claim) for given in loader.kinds if given in chosen for claim in loader.claims_of(given)]
    return tables, {given: problem for given, problem in loader.problems().items() if given in chosen}


def load_named(inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions, names: Iterable[str]) -> Loaded:
    """The tables that have those names, in any letter case. The problems are of files that might have given one."""
    loader = _Loader(inputs, cache, reading)
    found = {loader.holder_of(name.lower()) for name in names}
    tables = [loader.table(claim) for given in loader.kinds for claim in loader.loaded.get(given, ()) if claim in found]
    return tables, loader.problems()


def table_files(inputs: Sequence[InputFile]) -> dict[InputFile, str]:
    """The inputs that may hold tables, each with the stem that their names start with. No file is opened."""
    return {given: _stem(given) for given in _kinds(inputs)}


def likely_names(inputs: Sequence[InputFile]) -> dict[InputFile, str]:
    """The name of each file's table if every file holds just one, as most do. No file is opened."""
    stems = table_files(inputs)
    wanted, last_number = {stem.lower() for stem in stems.values()}, dict[str, int]()
    names = {}
    for given in sorted(stems, key=lambda given: not given.role):
        stem = stems[given]
        number = last_number.get(stem.lower(), 0) + 1
        while number > 1 and f"{stem}_{number}".lower() in wanted:
            number += 1
        last_number[stem.lower()] = number
        names[given] = f"{stem}_{number}" if number > 1 else stem
    return {given: names[given] for given in stems}


def is_renamed(table: Table) -> bool:
    """Whether it lost a clash of names. Its first note then says so."""
    stem = _stem(table.source)
    return all(table.name != _first_choice(stem, table.layout, with_sheet) for with_sheet in (False, True))


@dataclass(frozen=True)
class _Claim:
    """A table, and the name that it would like."""

    given: InputFile
    place: int  # among the tables of its file
    name: str
    folder: Path = field(compare=False)
    part: Built = field(compare=False)


class _Loader:
    def __init__(self, inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions) -> None:
        self.kinds = _kinds(inputs)
        self.loaded: dict[InputFile, list[_Claim]] = {}
        self._cache, self._reading = cache, reading
        self._problems: dict[InputFile, str] = {}
        self._rank = {given: (not given.role, index) for index, given in enumerate(self.kinds)}
        self._by_stem: defaultdict[str, list[InputFile]] = defaultdict(list)
        for given in self.kinds:
            self._by_stem[_stem(given).lower()].append(given)
        self._winners: dict[str, _Claim | None] = {}
        self._losers: dict[str, dict[_Claim, int]] = {}

    def problems(self) -> dict[InputFile, str]:
        return {given: self._problems[given] for given in self.kinds if given in self._problems}

    def claims_of(self, given: InputFile) -> list[_Claim]:
        if given not in self.loaded:
            self.loaded[given] = self._load(given)
        return self.loaded[given]

    def holder_of(self, name: str) -> _Claim | None:
        if winner := self._winner(name):
            return winner
        start, _, ending = name.rpartition("_")
        if not ending.isdecimal():
            return None
        return next((claim for claim, number in self._numbered(start).items() if str(number) == ending), None)

    def table(self, claim: _Claim) -> Table:
        name, part, notes = claim.name, claim.part, claim.part.notes
        if claim != self._winner(name.lower()):
            name = f"{name}_{self._numbered(name.lower())[claim]}"
            notes = [f"Another table is named {claim.name}, so this one, from {claim.given.name}, is {name}.", *notes]
        return Table(
            name,
            claim.folder / part.file,
            claim.given,
            part.rows,
            tuple(part.columns),
            tuple(notes),
            tuple(column.ambiguity for column in part.columns if column.ambiguity),
            tuple(part.caveats),
            part.layout,
        )

    def _load(self, given: InputFile) -> list[_Claim]:
        try:
            folder, parts = tables_of(given, self.kinds[given], self._cache, self._reading)
        except (InputError, OSError) as error:
            self._problems[given] = f"{given.name} cannot be read: {error}"
            return []
        has_several_sheets = len({part.layout.part for part in parts}) > 1
        return [
            _Claim(given, place, _first_choice(_stem(given), part.layout, has_several_sheets), folder, part)
            for place, part in enumerate(parts)
        ]

    def _claims_on(self, name: str) -> Iterable[_Claim]:
        """The strongest first. A file is loaded only when the caller gets as far as that file."""
        stems = [name, *(name[:index] for index, letter in enumerate(name) if letter == "_")]
        files = [given for stem in stems for given in self._by_stem.get(stem, ())]
        for given in sorted(files, key=self._rank.__getitem__):
            yield from (claim for claim in self.claims_of(given) if claim.name.lower() == name)

    def _winner(self, name: str) -> _Claim | None:
        if name not in self._winners:
            self._winners[name] = next(iter(self._claims_on(name)), None)
        return self._winners[name]

    def _numbered(self, name: str) -> dict[_Claim, int]:
        """The tables that lost a clash over the name, each with the number that it gets."""
        if name not in self._losers:
            free = (number for number in count(2) if not self._winner(f"{name}_{number}"))
            self._losers[name] = dict(zip(list(self._claims_on(name))[1:], free, strict=False))
        return self._losers[name]


def _kinds(inputs: Sequence[InputFile]) -> dict[InputFile, TableFormat]:
    kinds = {}
    for given in inputs:
        kind = format_of(given.path)
        if isinstance(kind, TableFormat) and not PurePath(given.name).name.startswith(SIDE_FILES):
            kinds[given] = kind
    return kinds


def _stem(given: InputFile) -> str:
    return given.role or _slug(PurePath(given.name).stem)


def _first_choice(stem: str, layout: Layout, with_sheet: bool) -> str:
    name = f"{stem}_{_slug(layout.part or '')}" if with_sheet else stem
    return f"{name}_{layout.number}" if layout.number > 1 else name


def _slug(text: str) -> str:
    return re.sub(r"\W", "_", unicodedata.normalize("NFC", text).lower())
