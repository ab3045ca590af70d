"""The newest files of a folder into which exports are dropped, and which of a workflow's inputs each one is."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path, PurePath

from agent.documents.periods import periods_in
from agent.engine.assignment import collect_inputs
from agent.engine.files import InputFile
from agent.errors import InputError
from agent.folders import is_clutter, walk
from agent.repeat.fresh_data import Columns, TableReader, same_shape
from agent.words import MONTH_SPELLINGS

UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp")
_IN_DIGITS = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_./ ]?(0[1-9]|1[0-2])(?:[-_./ ]?(0[1-9]|[12]\d|3[01]))?(?!\d)")
_YEAR_LAST = r"(?<!\d)(?:\d\d[-_.]){1,2}(?:19|20)\d\d(?!\d)"
_COPY = r"\(\d+\)"  # as a browser numbers a second download
_OF_A_DATE = re.compile(rf"(?:{'|'.join(MONTH_SPELLINGS)}|q[1-4]|fy)?(?:(?:19|20)\d\d(?:q[1-4])?)?")


def day_in(name: str) -> str | None:
    """The latest day that a name speaks of, in a form that sorts. A month or a quarter stands for its end."""
    days = [f"{year}-{month}-{day or 31}" for year, month, day in _IN_DIGITS.findall(name)]
    days += [f"{period.end - timedelta(1):%Y-%m}-31" for period in periods_in(name.replace("_", " ")).values()]
    return max(days, default=None)


def series_of(name: str) -> str:
    """`2026-11/Bank Nov (1).csv` is of the series `bank`."""
    stem = unicodedata.normalize("NFC", name.removesuffix(PurePath(name).suffix)).lower()
    parts = re.findall(r"[^\W_]+", re.sub(f"{_IN_DIGITS.pattern}|{_YEAR_LAST}|{_COPY}", " ", stem))
    return "_".join(part for part in parts if not _OF_A_DATE.fullmatch(part))


@dataclass(frozen=True)
class Dropped:
    path: Path
    name: str  # from its folder down
    modified: float
    arrived: float  # a copy may keep its time of modification

    @cached_property
    def age(self) -> tuple[str, float]:
        """Greater is newer. The name counts first, since a copy or a sync gives old files new times."""
        return day_in(self.name) or str(date.fromtimestamp(self.modified)), self.modified

    @cached_property
    def series(self) -> str:
        return series_of(self.name)

    @cached_property
    def file(self) -> InputFile:
        """Blocking."""
        return collect_inputs([self.path])[0]


def dropped_in(folders: Iterable[str], ignored: Collection[Path]) -> list[Dropped]:
    """Blocking. Newest first. `ignored` are Journeyman's own files and folders, which may be among the user's."""
    found, own = [], {path.resolve() for path in ignored}
    for folder in (Path(given).resolve() for given in folders):
        if not folder.is_dir():
            raise InputError(f"The input {folder} does not exist, or is not a file or a folder. Check the path.")
        for path in walk(folder, skip=lambda path: is_clutter(path) or path in own or path.suffix in UNFINISHED):
            if path.is_file() and path.resolve().is_relative_to(folder) and (stat := path.stat()).st_size:
                found.append(Dropped(path, path.relative_to(folder).as_posix(), stat.st_mtime, stat.st_ctime))
    return sorted(found, key=lambda one: one.age, reverse=True)


def newest_of_each_series(dropped: Sequence[Dropped]) -> list[Dropped]:
    newest: dict[tuple[str, str], Dropped] = {}
    for one in dropped:
        newest.setdefault((one.series, one.path.suffix.lower()), one)
    return list(newest.values())


def newest_for(
    slots: Sequence[InputFile], dropped: Sequence[Dropped], columns: Columns, reader: TableReader
) -> dict[InputFile, Dropped]:
    """Blocking. The newest file that fits each slot: by its name without the date, or else by its columns."""
    newest, alike = newest_of_each_series(dropped), same_shape(columns, reader)
    chosen: dict[InputFile, Dropped] = {}
    for slot in slots:
        named = (one for one in newest if _is_named_for(slot, one) and one not in chosen.values())
        if found := next((one for one in named if _is_of_its_kind(slot, one, columns, reader)), None):
            chosen[slot] = found
    if len(slots) == len(newest) == 1 and not columns:
        return {slots[0]: newest[0]}

    began = {one.series: one.age[0] for one in dropped}
    by_name, taken = dict(chosen), {one.series for one in chosen.values()}
    for one in reversed([one for one in newest if one.series not in taken]):
        # An export that was renamed begins where the old name ends. One that was there beside it is something else.
        may_follow = [
            slot
            for slot in slots
            if slot not in by_name or (slot.role in columns and began[one.series] > by_name[slot].age[0])
        ]
        if len(fitting := [slot for slot in may_follow if alike(slot, one.file)]) == 1:
            chosen[fitting[0]] = one
    return chosen


def _is_named_for(slot: InputFile, one: Dropped) -> bool:
    as_deep = PurePath(slot.path).parts[-len(PurePath(one.name).parts) :]
    return one.series in (series_of(slot.role or ""), *([series_of("/".join(as_deep))] if slot.path else []))


def _is_of_its_kind(slot: InputFile, one: Dropped, columns: Columns, reader: TableReader) -> bool:
    """A bank's PDF statement may lie beside its export."""
    if slot.role not in columns or PurePath(slot.path).suffix.lower() == one.path.suffix.lower():
        return True
    return bool(reader.tables([one.file]))
