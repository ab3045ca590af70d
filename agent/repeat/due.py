"""What a schedule's run of this period is to work on, or why it should not begin yet."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path

from agent.documents.periods import Period, periods_in
from agent.engine import runs
from agent.engine.assignment import Assignment, collect_inputs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, StoreError
from agent.repeat import fresh_data
from agent.repeat.fresh_data import TableReader
from agent.repeat.newest import Dropped, day_in, dropped_in, newest_for, newest_of_each_series
from agent.repeat.periods import period_of, spelt_like
from agent.repeat.rerun import check_parameters, from_workflow
from agent.repeat.saving import SavedFrom
from agent.repeat.schedule import MONTHS_IN, Schedule
from agent.run.details import Details
from agent.writing.company_draft import is_notes

MOST_EARLIER = 12  # runs whose files are not taken for new ones
MOST_NAMED = 8


class NotDueError(InputError):
    """The files are not there yet. No run was made, so a later start can still make the period's."""


async def due(
    schedule: Schedule,
    workflow: WorkflowDefinition,
    store: Store,
    reader: TableReader,
    ignored: Collection[Path],
    today: date,
) -> Assignment:
    """The period's run, which stops at its review. Nothing is stored."""
    check_parameters(workflow, schedule.parameters)
    saved, stored = SavedFrom.of(workflow), set(await store.run_ids())
    own = list(islice((run_id for run_id in schedule.earlier_ids(today) if run_id in stored), MOST_EARLIER))
    earlier = []
    for run_id in (*own, *stored & {saved.run}):
        with suppress(StoreError):  # a damaged run must not hold up every later one
            earlier.append(await runs.load_state(store, run_id))
    earlier = [state for state in earlier if not state.details.is_sample]
    start = _Start(schedule, workflow, saved, earlier, bool(own), reader, today)
    return await in_thread(start.assignment, [*ignored, Path(schedule.workflow)])


@dataclass(frozen=True)
class _Start:
    schedule: Schedule
    workflow: WorkflowDefinition
    saved: SavedFrom
    earlier: list[RunState]  # the schedule's runs, latest first, and then the one that the workflow was saved from
    has_run: bool
    reader: TableReader
    today: date

    def assignment(self, ignored: Collection[Path]) -> Assignment:
        schedule = self.schedule
        dropped = dropped_in(schedule.folders, ignored)
        files, notices = self._by_role(dropped) if self.workflow.inputs else self._whole(dropped)
        work, on_its_period = self._for_its_period(files)
        notices += on_its_period
        first = f"This is the one run of {schedule.period(self.today)}."
        added = Details(review=True, notices=[first, *notices, *Details.read(work.details).notices])
        return replace(work, run_id=schedule.run_id(self.today), details=work.details | added.stored())

    @property
    def _is_told_its_period(self) -> bool:
        """Then a person has said what to report on, and old files are no mistake."""
        return "period" in self.schedule.parameters

    @property
    def _place(self) -> str:
        return ", ".join(self.schedule.folders)

    def _not_yet(self, why: str, fix: str) -> NotDueError:
        return NotDueError(f"The run of {self.schedule.period(self.today)} has not been started: {why}. {fix}")

    def _is_unseen(self, one: Dropped) -> bool:
        return all(given.sha256 != one.file.sha256 for state in self.earlier for given in state.inputs)

    def _whole(self, dropped: list[Dropped]) -> tuple[list[InputFile], list[str]]:
        """For a workflow that names no inputs."""
        if self.schedule.folders and not any(self._is_told_its_period or self._is_unseen(one) for one in dropped):
            raise self._not_yet(f"{self._place} has no new file", "Add the new files, and start it again.")
        files = [replace(one.file, name=one.name) for one in reversed(dropped)]
        notices = [f"The workflow names no inputs, so it has every file of {self._place}."] if files else []
        return collect_inputs([*self.schedule.fixed, *files]), notices

    def _by_role(self, dropped: list[Dropped]) -> tuple[list[InputFile], list[str]]:
        fixed, slots = collect_inputs(self.schedule.fixed), fresh_data.slots_of(self.workflow)
        named = [given for given in fixed if given.role or not self.schedule.folders]
        pinned, _ = fresh_data.match(slots, named, self.saved.columns, self.reader)
        slots = [slot for slot in slots if slot not in pinned]
        dropped = [one for one in dropped if all(str(one.path) != given.path for given in fixed)]
        chosen = newest_for(slots, dropped, self.saved.columns, self.reader)
        if missing := [str(slot.role) for slot in slots if slot not in chosen]:
            if not self.schedule.folders:
                raise InputError(f"'{self.workflow.name}' needs files for {', '.join(missing)}. Add --input FOLDER.")
            raise self._not_yet(
                f"no file in {self._place} fits {', '.join(missing)}",
                f"Add one that is named after the input, such as {missing[0]}-{self.today:%Y-%m}.csv.",
            )
        old = [slot for slot, one in chosen.items() if not self._is_new(slot, one)]
        awaited = old if len(old) == len(chosen) else [slot for slot in old if self._has_dates(slot, chosen[slot])]
        if awaited and not self._is_told_its_period:
            names = ", ".join(f"{slot.role} (still {chosen[slot].name})" for slot in awaited)
            raise self._not_yet(
                f"{self._place} has nothing new for {names}",
                f"Add the new files. To use a file as it is, also give --input {awaited[0].role}=PATH.",
            )

        taken = [f"{slot.role}: {one.name}{' (not new)' if slot in old else ''}" for slot, one in chosen.items()]
        notes, unused = self._others(dropped, chosen.values())
        taken += [f"new document: {one.name}" for one in notes]
        notices = [f"Newest in {self._place}: {'; '.join(taken)}."] if taken else []
        if unused:
            notices.append(f"Left out, since no input of the workflow takes them: {_listed(unused)}.")
        files = [replace(one.file, role=slot.role) for slot, one in chosen.items()]
        return [*fixed, *files, *(one.file for one in notes)], notices

    def _is_new(self, slot: InputFile, one: Dropped) -> bool:
        """To a monthly run, a corrected export of the month before is not."""
        before = (given.path for state in self.earlier for given in state.inputs if given.role == slot.role)
        last, day = day_in(Path(next(before, slot.path)).name), day_in(one.name)
        if self.schedule.every in MONTHS_IN and last and day and (self.saved.run or self.earlier):
            return day > last
        return self._is_unseen(one)

    def _has_dates(self, slot: InputFile, one: Dropped) -> bool:
        """A price list or a style guide may stay as it is for years."""
        if day_in(one.name):
            return True
        tables = self.reader.tables([replace(one.file, role=slot.role)])
        names = [column.name for table in tables for column in table.columns]
        return bool(fresh_data.ends_of(tables)) or any(map(periods_in, names))

    def _others(self, dropped: list[Dropped], chosen: Collection[Dropped]) -> tuple[list[Dropped], list[Dropped]]:
        """The new files that have no role: documents, which are the period's notes, and the rest."""
        series, newest = {one.series for one in chosen}, newest_of_each_series(dropped)
        since = self._reported and str(self._reported.end)

        def is_current(one: Dropped) -> bool:
            day = day_in(one.name)
            return day >= since if day and since else one in newest

        new = [one for one in dropped if one.series not in series and is_current(one) and self._is_unseen(one)]
        return [one for one in new if is_notes(one.name)], [one for one in new if not is_notes(one.name)]

    @property
    def _reported(self) -> Period | None:
        """The latest period that has had its run."""
        periods = [period_of(state.parameters) for state in self.earlier]
        if self.saved.run and any(wanted.last_used for wanted in self.workflow.inputs.values()):
            periods.append(period_of(self.workflow.parameters))
        return max(filter(None, periods), default=None)

    def _for_its_period(self, files: list[InputFile]) -> tuple[Assignment, list[str]]:
        """Where each run is meant to report on a period of its own, that must have moved on."""
        workflow, given = self.workflow, self.schedule.parameters
        make = partial(from_workflow, workflow, files, cache=self.reader.cache, reading=self.reader.reading)
        saved = period_of(workflow.parameters)
        if saved is None or saved.months > MONTHS_IN.get(self.schedule.every, 0) or self._is_told_its_period:
            return make(given), []
        first_month = self.today.month - (self.today.month - 1) % saved.months
        ended = Period(date(self.today.year, first_month, 1), saved.months).previous
        tables = self.reader.tables(files) if workflow.inputs else []
        if not (fresh_data.ends_of(tables) or fresh_data.company_month(tables)):
            notice = f"The period is {ended}, which has just ended. No input says otherwise."
            return make(given | {"period": spelt_like(workflow.parameters["period"], ended)}), [notice]

        period = period_of((work := make(given)).parameters) or saved
        fix = f'Add the later files. To report on {period} all the same, add --set period="{period}".'
        if self._reported and self._reported.start >= period.start:
            raise self._not_yet(f"the files cover no whole period after {period}, which has been reported on", fix)
        if period.start >= ended.start:
            return work, []
        if self.has_run:  # or else one late month would leave every later run a month behind
            raise self._not_yet(f"the files cover {period}, and not yet {ended}", fix)
        return work, [f"{ended} has ended, but the files go no further than {period}, so this run reports on that."]


def arrived_since(state: RunState, schedule: Schedule, ignored: Collection[Path]) -> str:
    """Blocking. The names of the files that came too late for the run, or nothing."""
    used = {given.sha256 for given in state.inputs}
    try:
        newest = newest_of_each_series(dropped_in(schedule.folders, [*ignored, Path(schedule.workflow)]))
        return _listed([one for one in newest if one.arrived > state.created.ts and one.file.sha256 not in used])
    except (InputError, OSError):  # the run has its own copies
        return ""


def _listed(files: Sequence[Dropped]) -> str:
    more = f" and {len(files) - MOST_NAMED:,} more" if len(files) > MOST_NAMED else ""
    return ", ".join(sorted(one.name for one in files)[:MOST_NAMED]) + more
