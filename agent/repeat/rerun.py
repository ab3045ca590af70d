"""Doing work again with new data or parameters: from a saved workflow, or from an earlier run."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.periods import Period, parse_period
from agent.documents.tables import Table
from agent.engine.assignment import Assignment, Inputs, collect_inputs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.expressions import NEVER_EXPANDED, escape
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.errors import InputError, nearest
from agent.repeat import fresh_data
from agent.repeat.earlier_run import Repeat
from agent.repeat.fresh_data import TableReader
from agent.repeat.handover import SAVED_FROM, Handover
from agent.repeat.own_period import OwnPeriod, measures_the_company, stays_fixed
from agent.repeat.period_rewriting import PeriodRewriter, fixed_dates
from agent.repeat.periods import parameters_in, period_of, refreshed, spelt_like, used_by
from agent.repeat.rewriting import TextChange, arguments_of, each_text, rewrite, with_arguments, with_prompt_changed
from agent.repeat.saving import SavedFrom, file_parameter
from agent.repeat.shifting import Shift
from agent.repeat.unwanted import unwanted_in
from agent.run.details import RATES, READ_BY_TOOLS, SHARED_FACTS, Details, RunKind
from agent.run.steps import StepSpec, id_of
from agent.writing.company_draft import is_an_update, is_notes
from agent.writing.metric_steps import is_metric


def from_workflow(
    workflow: WorkflowDefinition,
    inputs: Inputs = (),
    parameters: Mapping[str, Any] = {},
    *,
    cache: Path | None = None,
    reading: ReadingOptions | None = None,
) -> Assignment:
    """Blocking: it reads the inputs. A workflow that names no inputs, and was not saved from a run, runs as it is."""
    was_saved = bool(workflow.parameters.get(SAVED_FROM))
    if not was_saved and not workflow.inputs:
        return Assignment(workflow, inputs, dict(parameters))
    saved = SavedFrom.of(workflow)
    check_parameters(workflow, parameters)
    workflow = workflow.model_copy(update={"parameters": _without(workflow.parameters, SAVED_FROM)})
    steps = [step.as_step() for step in workflow.steps]

    reader = TableReader(cache, reading or options_or_variables())
    files, old = _fill_roles(workflow, collect_inputs(inputs), saved, reader)
    tables = reader.tables(files)
    notices, questions = fresh_data.ranges(tables), _ask_about_old_data(old, tables)
    values = _with_file_names(workflow, files) | dict(parameters)

    specs = [*map(StepSpec.read, steps)]
    if before := period_of(workflow.parameters):
        if "period" not in parameters:
            is_on_the_company = saved.is_an_update or measures_the_company(specs)
            choose = fresh_data.choose_company_period if is_on_the_company else fresh_data.choose_period
            choice = choose(before, tables, saved.ends)
            notices += choice.notices
            questions += choice.questions
            values = _with_period(values, choice.period)
        if period_of(values) != before:
            notices += _left_behind(specs, _without(workflow.parameters, *parameters))
    elif fresh_data.has_later_month(tables, saved.ends):
        notices += stays_fixed(workflow.description, specs)
    as_saved = saved.steps_unchanged_in(workflow)
    if was_saved and values.get("context") != workflow.parameters.get("context"):
        workflow.steps = [step.model_copy(update={"standing": {}}) for step in workflow.steps]
    notices += _carried_over(workflow)

    handover = Handover(confirm="\n".join(questions) or None)
    added = Details(notices=notices)
    if saved.run:
        added = replace(added, carries_from=saved.run, has_other_data=True, saved_steps=as_saved)
    details = saved.as_details() | added.stored() | handover.stored()
    return Assignment(workflow, files, refreshed(values), details=details)


def check_parameters(workflow: WorkflowDefinition, given: Mapping[str, Any]) -> None:
    if workflow.parameters.get(SAVED_FROM):
        used = parameters_in([step.as_step() for step in workflow.steps])
        _check_names(given, {*_without(workflow.parameters, SAVED_FROM), *used}, f"'{workflow.name}'")


def _fill_roles(
    workflow: WorkflowDefinition, given: list[InputFile], saved: SavedFrom, reader: TableReader
) -> tuple[list[InputFile], list[InputFile]]:
    """Every input with its role, and those among them that were not given, but are last time's."""
    slots = fresh_data.slots_of(workflow)
    matched, spare = fresh_data.match(slots, given, saved.columns, reader)
    unfilled = [slot for slot in slots if slot not in matched]
    if unfilled and (unplaced := [file for file in spare if not saved.is_an_update or reader.tables([file])]):
        raise fresh_data.unmatched(unplaced[0], unfilled)
    if missing := [slot for slot in unfilled if not Path(slot.path).expanduser().is_file()]:
        raise InputError(f"'{workflow.name}' needs {_input_flags(missing)}")
    new = [replace(file, role=slot.role) for slot, file in matched.items()]
    old = collect_inputs({slot.role or "": slot.path for slot in unfilled})
    return collect_inputs([*new, *old, *spare]), old


def _input_flags(files: list[InputFile]) -> str:
    return " ".join(f"--input {file.role}=PATH" for file in files)


def _ask_about_old_data(old: list[InputFile], tables: list[Table]) -> list[str]:
    if not old:
        return []
    listed = "; ".join(f"{given.role}: {given.path}" for given in old)
    question = f"Use the same data as last time ({listed})? For new data, reject and run again with {_input_flags(old)}"
    return [*fresh_data.ranges([table for table in tables if table.source in old]), question]


def _with_file_names(workflow: WorkflowDefinition, files: list[InputFile]) -> dict[str, Any]:
    """The workflow's parameters. Those that hold an input's file name have the new one."""
    names = {file_parameter(file.role): file.name for file in files if file.role in workflow.inputs}
    return {key: names.get(key, value) for key, value in workflow.parameters.items()}


def _carried_over(workflow: WorkflowDefinition) -> list[str]:
    headings = ", ".join(f'"{heading}"' for step in workflow.steps for heading in step.standing)
    if not headings:
        return []
    return [f"These sections are last time's, word for word: {headings}. A new --context has them rewritten."]


def rerun(
    state: RunState,
    inputs: Inputs = (),
    parameters: Mapping[str, Any] = {},
    *,
    cache: Path | None = None,
    reading: ReadingOptions | None = None,
) -> Assignment:
    """Blocking. The run's steps as a new run, in which the engine takes over those that nothing has changed for."""
    if state.created.kind != RunKind.GRAPH:
        _check_names(parameters, state.parameters, f"Run {state.run_id}")
    repeat = Repeat.of(state)
    repeat.parameters |= parameters
    repeat.trusted = repeat.trusted and not parameters
    if not state.details.is_sample:
        repeat.details = replace(repeat.details, carries_from=state.run_id)

    reader = TableReader(cache, reading or options_or_variables(state.details.options))
    repeat.details = replace(repeat.details, unwanted=unwanted_in(state, reader.reading))
    own = OwnPeriod.of(state)
    changed = _take_new_inputs(repeat, collect_inputs(inputs), reader, own, chooses_period="period" not in parameters)
    _follow_file_names(repeat)
    if "period" in repeat.parameters and "period_start" in own.parameters:
        _follow_period(repeat, own, kept=_without(state.parameters, *parameters))
    repeat.mention_review_edits()
    if changed == len(repeat.inputs) and "context" in parameters:  # nothing of a sample is left
        repeat.details = replace(repeat.details, notice=None)
    repeat.parameters = refreshed(repeat.parameters)
    return repeat.assignment()


def _take_new_inputs(
    repeat: Repeat, given: list[InputFile], reader: TableReader, own: OwnPeriod, *, chooses_period: bool
) -> int:
    """Returns how many of the inputs have other content than they had.

    A period that the run only measured becomes a parameter when it moves on, since a new one has every step redone.
    """
    state = repeat.earlier
    before = reader.tables(state.inputs)
    columns = fresh_data.columns_written_for(state, before)
    repeat.inputs = fresh_data.replaced(state.inputs, given, columns, reader)
    changed = sum(old.sha256 != new.sha256 for old, new in zip(state.inputs, repeat.inputs, strict=True))
    if not changed:
        return 0
    measured = {step.id: step.output["sql"] for step in state.steps.values() if is_metric(step)}
    repeat.details = replace(repeat.details, columns=columns, uses=fresh_data.columns_used(state, before, measured))
    tables = reader.tables(repeat.inputs)
    repeat.notices += fresh_data.ranges(tables)
    period, ended = period_of(own.parameters), fresh_data.ends_of(before)
    specs = [step.spec for step in repeat.steps]
    if chooses_period and period:
        is_on_the_company = is_an_update(state) or measures_the_company(specs)
        has_moved = is_on_the_company and fresh_data.company_month(before) != fresh_data.company_month(tables)
        choice = (fresh_data.choose_company_period if has_moved else fresh_data.choose_period)(period, tables, ended)
        repeat.notices += choice.notices
        repeat.questions += choice.questions
        if choice.period != period:
            repeat.parameters["period"] = spelt_like(own.parameters["period"], choice.period)
    elif period is None and fresh_data.has_later_month(tables, ended):
        repeat.notices += stays_fixed(repeat.task, specs)
    if period_of(own.parameters | repeat.parameters) == period:
        has_grown = period is None and ended != fresh_data.ends_of(tables)
        is_other = has_grown or not fresh_data.are_about_as_long(before, tables)
        repeat.details = replace(repeat.details, has_other_data=is_other)
    return changed


def _follow_file_names(repeat: Repeat) -> None:
    pairs = zip(repeat.earlier.inputs, repeat.inputs, strict=True)
    names = {old.name: new.name for old, new in pairs if old.name != new.name}
    if not names:
        return
    # A file's name is data, so it never becomes a template.
    in_script, in_text = _replacer(names), _replacer({escape(old): escape(new) for old, new in names.items()})

    def rename(spec: StepSpec) -> StepSpec:
        arguments = {
            key: each_text(value, in_script if key in NEVER_EXPANDED else in_text)
            for key, value in arguments_of(spec).items()
        }
        return with_arguments(with_prompt_changed(spec, in_text), arguments)

    repeat.change_steps(partial(rewrite, change=rename))
    for key, value in repeat.parameters.items():
        if isinstance(value, str):
            repeat.parameters[key] = names.get(value, value)


def _replacer(names: dict[str, str]) -> TextChange:
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.-])(?:{choices})(?![\w-]|\.\w)")
    return partial(pattern.sub, lambda match: names[match[0]])


def _follow_period(repeat: Repeat, own: OwnPeriod, kept: Mapping[str, Any]) -> None:
    """`kept` are the earlier run's parameters that were not given again."""
    before = period_of(own.parameters)
    if before is None:
        return
    period = parse_period(repeat.parameters["period"])
    if period == before:
        if "period" not in repeat.earlier.parameters:  # saying what it measured anyway is no change
            del repeat.parameters["period"]
        return
    rewriter = PeriodRewriter(before)
    repeat.change_steps(lambda spec: rewriter.step(own.step(spec)))
    repeat.task = rewriter.text(repeat.task)
    repeat.name = Shift(before, period).text(repeat.name)
    repeat.parameters.pop("assumptions", None)
    repeat.parameters |= used_by([repeat.task, *(step.spec.stored() for step in repeat.steps)], period)
    repeat.notices += _left_behind([step.spec for step in repeat.steps], kept)
    repeat.notices += _still_undated(repeat, period)
    old_notes = [given.name for given in repeat.inputs if given in repeat.earlier.inputs and is_notes(given.name)]
    if old_notes and is_an_update(repeat.earlier):
        names = ", ".join(old_notes)
        repeat.notices.append(f"Still last time's: {names}. Notes that name no period are taken as news of {period}.")


def _still_undated(repeat: Repeat, period: Period) -> list[str]:
    """A query from a conversation was written for one answer, and often counts the rows as they stand."""
    carried = {id_of(stored) for stored in repeat.details.lead.results}
    specs = [step.spec for step in repeat.steps if step.spec.id in carried]
    names = ", ".join(spec.id for spec in specs if "sql" in arguments_of(spec))
    if not names:
        return []
    return [f"These queries were written for an earlier answer, and may not be about {period}: {names}. Check them."]


def _with_period(parameters: dict[str, Any], period: Period) -> dict[str, Any]:
    if period == period_of(parameters):
        return parameters
    return parameters | {"period": spelt_like(parameters["period"], period)}


def _left_behind(steps: list[StepSpec], kept: Mapping[str, Any]) -> list[str]:
    """What does not follow the period into the next one."""
    notices = [
        f"Step '{spec.id}' has a date that does not follow the period ({', '.join(dates[:3])}). Check it."
        for spec in steps
        if (dates := fixed_dates(spec))
    ]
    if context := " ".join(str(kept.get("context") or "").split()):
        notices.append(f'The context is still last time\'s ("{context[:80]}"). To bring it up to date: --context TEXT')
    return notices


def _check_names(given: Mapping[str, Any], known: Collection[str], where: str) -> None:
    """A misspelt name would change nothing, and the old result would pass for the new one."""
    names = {*known, *SHARED_FACTS, *READ_BY_TOOLS, RATES}
    if unknown := sorted(given.keys() - names):
        raise InputError(f"{where} has no parameter '{unknown[0]}'.{nearest(unknown[0], names)}")


def _without(values: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
