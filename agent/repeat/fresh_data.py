"""New data for old steps: which input it replaces, which dates it covers, and which period that calls for."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path, PurePath
from typing import Any

from platformdirs import user_cache_path

from agent.documents.metrics.compiler import date_column
from agent.documents.metrics.periods import Period, latest_period
from agent.documents.tables import Table, load_readable
from agent.engine.assignment import collect_inputs
from agent.engine.files import InputFile
from agent.engine.state import DONE, RunState
from agent.errors import InputError

SAME_SHAPE = 0.6  # the share of columns that two exports of one thing have in common, at least
MOST_RANGES = 10

Columns = dict[str, dict[str, list[str]]]  # input -> table -> the names of its columns


def tables_of(files: Sequence[InputFile], cache: Path | None) -> list[Table]:
    """Blocking. The cache is by content, so the run that follows reads no file twice."""
    return load_readable(files, cache or user_cache_path("journeyman"))[0] if files else []


def role_of(given: InputFile) -> str:
    """The name that an input goes by, which is also its table's."""
    return given.role or re.sub(r"\W", "_", unicodedata.normalize("NFC", PurePath(given.name).stem).lower())


def _columns_of(tables: list[Table]) -> Columns:
    found: Columns = {}
    for table in tables:
        found.setdefault(identity(table.source, tables), {})[table.name] = [column.name for column in table.columns]
    return found


def identity(given: InputFile, tables: list[Table]) -> str:
    """As `role_of`, but where two files have one name, the second's table is `name_2`."""
    own = [table.name for table in tables if table.source == given]
    return own[0] if len(own) == 1 else role_of(given)


def _span(table: Table) -> tuple[date, date] | None:
    if (column := date_column(table)) is None or column.maximum is None:
        return None
    return date.fromisoformat(str(column.minimum)[:10]), date.fromisoformat(str(column.maximum)[:10])


def ends_of(tables: list[Table]) -> dict[str, str]:
    return {table.name: str(span[1]) for table in tables if (span := _span(table))}


def _uses_of(measured: Mapping[str, str], tables: list[Table]) -> dict[str, list[str]]:
    """The columns behind each metric. It finds some by their names, such as a status, without being told them."""
    names = dict.fromkeys(column.name for table in tables for column in table.columns)
    return {
        step: [name for name in names if re.search(rf"(?<![\w']){re.escape(name)}(?![\w'])", sql)]
        for step, sql in measured.items()
    }


def written_for(state: RunState, tables: list[Table], measured: Mapping[str, str]) -> tuple[Columns, dict[str, Any]]:
    """The columns that a run's steps expect, and those behind each metric. A run that stopped may have had others."""
    columns, uses, details = _columns_of(tables), _uses_of(measured, tables), state.created.details
    finished = all(s.status in (*DONE, "superseded") for s in state.steps.values() if s.origin != "system")
    return (columns, uses) if finished else (columns | details.get("columns", {}), uses | details.get("uses", {}))


def ranges(tables: list[Table]) -> list[str]:
    lines = []
    for table in tables[:MOST_RANGES]:
        when = f"{span[0]} to {span[1]}" if (span := _span(table)) else "no dates"
        lines.append(f"{table.name}: {table.source.name}, {table.rows:,} rows, {when}")
    return lines


def match(
    slots: Sequence[InputFile], given: Sequence[InputFile], columns: Mapping[str, Any], cache: Path | None
) -> tuple[dict[InputFile, InputFile], list[InputFile]]:
    """Which given file takes which input's place, and the files that take none. A rule counts only if it is sure."""
    matched: dict[InputFile, InputFile] = {}
    spare = list(given)
    shapes: dict[InputFile, set[str]] = {}

    def alike(slot: InputFile, file: InputFile) -> bool:
        if file not in shapes:
            shapes[file] = {column.name.casefold() for table in tables_of([file], cache) for column in table.columns}
        old = {name.casefold() for names in columns.get(role_of(slot), {}).values() for name in names}
        if not (old and shapes[file]):  # a document can only stand in for a document
            return not old and not shapes[file] and PurePath(slot.name).suffix == PurePath(file.name).suffix
        return len(old & shapes[file]) >= SAME_SHAPE * max(len(old), len(shapes[file]))

    rules: list[Callable[[InputFile, InputFile], bool]] = [
        lambda slot, file: file.role is not None and file.role == slot.role,
        lambda slot, file: file.role is not None and file.role.lower() == role_of(slot).lower(),
        lambda slot, file: not file.role and file.path == slot.path,
        lambda slot, file: not file.role and file.name == slot.name,
        lambda slot, file: not file.role and role_of(file) == role_of(slot),
        lambda slot, file: not file.role and len(slots) == len(given) == 1,
        lambda slot, file: not file.role and alike(slot, file),
    ]
    for rule in rules:
        pairs = [(slot, file) for file in spare for slot in slots if slot not in matched and rule(slot, file)]
        for slot, file in pairs:
            if sum(slot == other or file == rival for other, rival in pairs) == 1:
                matched[slot] = file
                spare.remove(file)
    return {slot: matched[slot] for slot in slots if slot in matched}, spare


def unmatched(file: InputFile, slots: Sequence[InputFile]) -> InputError:
    if not slots:
        return InputError(f"There is no input that {file.name} could replace. To add it, start a new run.")
    problem = f"There is no input '{file.role}'." if file.role else f"It is not clear which input {file.name} replaces."
    return InputError(f"{problem} Say which: {' or '.join(f'--input {role_of(s)}={file.name}' for s in slots[:8])}")


def replaced(
    inputs: Sequence[InputFile], given: Sequence[InputFile], columns: Columns, cache: Path | None
) -> list[InputFile]:
    """A run's inputs, in order, as they are now. One that has gone stays as it was, and the run's own copy serves."""
    matched, spare = match(inputs, given, columns, cache)
    if spare:
        raise unmatched(spare[0], [slot for slot in inputs if slot not in matched])
    files = []
    for old in inputs:
        new = matched.get(old) or (collect_inputs([old.path])[0] if Path(old.path).is_file() else old)
        if PurePath(new.name).name == PurePath(old.name).name or new.path == old.path:
            files.append(replace(new, name=old.name, role=old.role))
        else:  # under its own name, so that sources are cited truly, and with a role, so that its table keeps the old
            files.append(replace(new, role=role_of(old)))
    return collect_inputs(files)


@dataclass(frozen=True)
class Choice:
    period: Period
    notices: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


def choose_period(saved: Period, tables: list[Table], ended: Mapping[str, str]) -> Choice:
    """The period to report on when none was given. `ended` has the last day of each table, last time."""
    ends = {name: day for name, day in ends_of(tables).items() if day >= str(saved.end) and day > ended.get(name, "")}
    if not ends:
        return Choice(saved, [f"The period is {saved}, as last time. For another: --set period=PERIOD"])
    name = min(ends, key=ends.__getitem__)
    latest = latest_period(date.fromisoformat(ends[name]), saved.months)
    reach = f"{name} now runs to {ends[name]}"
    if latest.start > saved.start:
        return Choice(latest, [f"{reach}, so the period is {latest}, not {saved}. For another: --set period=PERIOD"])
    following = Period(saved.end, saved.months)
    question = f"{reach}, which is past {saved} but short of the end of {following}. Report on {saved} again?"
    return Choice(saved, [], [f'{question} If not, reject and run again with --set period="{following}"'])
