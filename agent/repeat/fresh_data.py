"""New data for old steps: which input it replaces, which dates it covers, and which period that calls for."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path, PurePath

from platformdirs import user_cache_path

from agent.documents import sql
from agent.documents.metrics.company import company_of
from agent.documents.metrics.dating import date_column
from agent.documents.options import ReadingOptions
from agent.documents.periods import Period, latest_period
from agent.documents.readings.propose import Decided
from agent.documents.tables import Table, load_readable
from agent.engine.assignment import collect_inputs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.engine.step_state import DONE
from agent.errors import InputError

SAME_SHAPE = 0.6  # the share of columns that two exports of one thing have in common, at least
MOST_RANGES = 10
CORRECTED_ROWS = 0.1  # the share of rows that a correction may add or take away

Columns = dict[str, dict[str, list[str]]]  # input -> table -> the names of its columns
Rule = Callable[[InputFile, InputFile], bool]  # whether a file may take the place of an input


@dataclass(frozen=True)
class TableReader:
    cache: Path | None
    reading: ReadingOptions

    def tables(self, files: Sequence[InputFile]) -> list[Table]:
        """Blocking. The cache is by content, so the run that follows reads no file twice."""
        if not files:
            return []
        return load_readable(files, self.cache or user_cache_path("journeyman"), self.reading)[0]


def role_of(given: InputFile) -> str:
    """The name that an input goes by, which is also its table's."""
    return given.role or re.sub(r"\W", "_", unicodedata.normalize("NFC", PurePath(given.name).stem).lower())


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


def are_about_as_long(before: list[Table], now: list[Table]) -> bool:
    rows = {table.name: table.rows for table in before}
    return all(abs(table.rows - rows.get(table.name, 0)) <= max(table.rows * CORRECTED_ROWS, 2) for table in now)


def columns_written_for(state: RunState, tables: list[Table]) -> Columns:
    """The columns that a run's steps expect. If it stopped, they may be older than those of its own tables."""
    columns: Columns = {}
    for table in tables:
        columns.setdefault(identity(table.source, tables), {})[table.name] = [column.name for column in table.columns]
    return columns if _has_finished(state) else columns | state.details.columns


def columns_used(state: RunState, tables: list[Table], measured: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns behind each step in `measured`, from its SQL. A metric finds some, such as a status, untold."""
    schema = {table.name: [column.name for column in table.columns] for table in tables}
    uses = {step: _columns_in(query, schema) for step, query in measured.items()}
    return uses if _has_finished(state) else uses | state.details.uses


def _columns_in(query: str, schema: dict[str, list[str]]) -> list[str]:
    named = sql.columns(query, schema)
    found = [name for table, names in schema.items() for name in names if (table.lower(), name.lower()) in named]
    return list(dict.fromkeys(found))


def _has_finished(state: RunState) -> bool:
    return all(step.status in (*DONE, "superseded") for step in state.steps.values() if step.origin != "system")


def ranges(tables: list[Table]) -> list[str]:
    lines = []
    for table in tables[:MOST_RANGES]:
        when = f"{span[0]} to {span[1]}" if (span := _span(table)) else "no dates"
        lines.append(f"{table.name}: {table.source.name}, {table.rows:,} rows, {when}")
    return lines


def slots_of(workflow: WorkflowDefinition) -> list[InputFile]:
    """Its inputs, each as the file that it had last time."""
    return [
        InputFile(Path(wanted.last_used or role).name, wanted.last_used or "", "", role)
        for role, wanted in workflow.inputs.items()
    ]


def match(
    slots: Sequence[InputFile], given: Sequence[InputFile], columns: Columns, reader: TableReader
) -> tuple[dict[InputFile, InputFile], list[InputFile]]:
    """Which given file takes which input's place, and the files that take none."""
    by_role: list[Rule] = [
        lambda slot, file: file.role == slot.role,
        lambda slot, file: role_of(file).lower() == role_of(slot).lower(),
    ]
    by_guess: list[Rule] = [
        lambda slot, file: file.path == slot.path,
        lambda slot, file: file.name == slot.name,
        lambda slot, file: role_of(file) == role_of(slot),
        lambda slot, file: len(slots) == len(given) == 1,
        same_shape(columns, reader),
    ]
    matched: dict[InputFile, InputFile] = {}
    for rule in by_role:
        _match_by(rule, slots, [file for file in given if file.role], matched)
    for rule in by_guess:
        _match_by(rule, slots, [file for file in given if not file.role], matched)
    taken = set(matched.values())
    return {slot: matched[slot] for slot in slots if slot in matched}, [file for file in given if file not in taken]


def _match_by(
    rule: Rule, slots: Sequence[InputFile], files: list[InputFile], matched: dict[InputFile, InputFile]
) -> None:
    """Adds to `matched` each pair that the rule is sure of: neither of the two fits another."""
    taken = set(matched.values())
    open_slots = [slot for slot in slots if slot not in matched]
    pairs = [(slot, file) for file in files if file not in taken for slot in open_slots if rule(slot, file)]
    for slot, file in pairs:
        if sum(slot == other or file == rival for other, rival in pairs) == 1:
            matched[slot] = file


def same_shape(columns: Columns, reader: TableReader) -> Rule:
    @cache
    def columns_of(file: InputFile) -> set[str]:
        return {column.name.casefold() for table in reader.tables([file]) for column in table.columns}

    def alike(slot: InputFile, file: InputFile) -> bool:
        old = {name.casefold() for names in columns.get(role_of(slot), {}).values() for name in names}
        new = columns_of(file)
        if not old and not new:  # a document can only stand in for a document
            return PurePath(slot.name).suffix == PurePath(file.name).suffix
        return len(old & new) >= SAME_SHAPE * max(len(old), len(new))

    return alike


def unmatched(file: InputFile, slots: Sequence[InputFile]) -> InputError:
    if not slots:
        return InputError(f"There is no input that {file.name} could replace. To add it, start a new run.")
    problem = f"There is no input '{file.role}'." if file.role else f"It is not clear which input {file.name} replaces."
    return InputError(f"{problem} Say which: {' or '.join(f'--input {role_of(s)}={file.name}' for s in slots[:8])}")


def replaced(
    inputs: Sequence[InputFile], given: Sequence[InputFile], columns: Columns, reader: TableReader
) -> list[InputFile]:
    """A run's inputs, in order, as they are now. One that has gone stays as it was, and the run's own copy serves."""
    matched, spare = match(inputs, given, columns, reader)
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
class PeriodChoice:
    period: Period
    notices: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


def company_month(tables: list[Table]) -> Period | None:
    """The latest that the company's metrics cover."""
    with suppress(InputError), company_of(tables, Decided()) as company:
        return company.latest_period()
    return None


def has_later_month(tables: list[Table], ended: Mapping[str, str]) -> bool:
    return any(day[:7] > ended[name][:7] for name, day in ends_of(tables).items() if name in ended)


def choose_company_period(saved: Period, tables: list[Table], ended: Mapping[str, str]) -> PeriodChoice:
    """By the exports that the company's metrics come from. A list of customers may have no row for weeks."""
    month = company_month(tables)
    if month and (latest := latest_period(month.end - timedelta(days=1), saved.months)).start > saved.start:
        notice = f"The exports now cover {latest}, so that is the period, not {saved}. For another: --set period=PERIOD"
        return PeriodChoice(latest, [notice])
    return choose_period(saved, tables, ended)


def choose_period(saved: Period, tables: list[Table], ended: Mapping[str, str]) -> PeriodChoice:
    """The period to report on when none was given. `ended` has the last day of each table, last time."""
    ends = {name: day for name, day in ends_of(tables).items() if day >= str(saved.end) and day > ended.get(name, "")}
    if not ends:
        return PeriodChoice(saved, [f"The period is {saved}, as last time. For another: --set period=PERIOD"])
    name = min(ends, key=ends.__getitem__)
    latest = latest_period(date.fromisoformat(ends[name]), saved.months)
    reach = f"{name} now runs to {ends[name]}"
    if latest.start > saved.start:
        notice = f"{reach}, so the period is {latest}, not {saved}. For another: --set period=PERIOD"
        return PeriodChoice(latest, [notice])
    following = Period(saved.end, saved.months)
    question = f"{reach}, which is past {saved} but short of the end of {following}. Report on {saved} again?"
    return PeriodChoice(saved, [], [f'{question} If not, reject and run again with --set period="{following}"'])
