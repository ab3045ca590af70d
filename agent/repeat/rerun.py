"""Doing work again: from a saved workflow, from an earlier run, or from a point in one."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from agent.documents.metrics.periods import parse_period
from agent.engine import events as ev
from agent.engine.assignment import Assignment, Inputs, collect_inputs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.expressions import NEVER_EXPANDED, SHARED_FACTS, escape, templates
from agent.engine.files import InputFile
from agent.engine.graph import visit
from agent.engine.reuse import READ_BY_TOOLS
from agent.engine.state import RunState, StepState
from agent.errors import InputError, nearest
from agent.executor.briefing import is_metric
from agent.repeat import fresh_data
from agent.repeat.final_steps import standing
from agent.repeat.periods import Rolling, each_text, fixed_dates, period_of, refreshed, rewrite, spelt_like, used_by
from agent.repeat.saving import SAVED_FROM, file_parameter, save_run

__all__ = ["fork", "from_workflow", "rerun", "save_run"]

OF_ONE_RUN = ("learns", "limits", "redo", "notices")  # details that a repeat does not inherit


def from_workflow(
    workflow: WorkflowDefinition, inputs: Inputs = (), parameters: Mapping[str, Any] = {}, *, cache: Path | None = None
) -> Assignment:
    """Blocking: it reads the inputs. A workflow that names no inputs, and was not saved from a run, runs as it is."""
    saved = workflow.parameters.get(SAVED_FROM, {})
    if not (saved or workflow.inputs):
        return Assignment(workflow, inputs, dict(parameters))
    if not isinstance(saved, dict) or not all(isinstance(saved.get(key, {}), dict) for key in ("columns", "ends")):
        raise InputError(f"'{SAVED_FROM}' in '{workflow.name}' is not as `save` wrote it. Delete it, or save again.")
    workflow = workflow.model_copy(update={"parameters": _without(workflow.parameters, SAVED_FROM)})
    steps = [step.as_step() for step in workflow.steps]
    if saved:
        used = {path[0] for name, path in templates(steps) if name == "parameters" and path}
        _check_names(parameters, {*workflow.parameters, *used}, f"'{workflow.name}'")
    files, old = _fill_roles(workflow, collect_inputs(inputs), saved.get("columns", {}), cache)
    tables = fresh_data.tables_of(files, cache)
    notices, questions = fresh_data.ranges(tables), []
    if old:
        listed = "; ".join(f"{given.role}: {given.path}" for given in old)
        questions += fresh_data.ranges([table for table in tables if table.source in old])
        flags = " ".join(f"--input {given.role}=PATH" for given in old)
        questions.append(f"Use the same data as last time ({listed})? For new data, reject and run again with {flags}")
    values = workflow.parameters | {file_parameter(f.role): f.name for f in files if f.role in workflow.inputs}
    values = {key: values[key] for key in workflow.parameters} | dict(parameters)
    if (before := period_of(workflow.parameters)) and "period" not in parameters:
        choice = fresh_data.choose_period(before, tables, saved.get("ends", {}))
        notices, questions = notices + choice.notices, questions + choice.questions
        values |= {"period": spelt_like(values["period"], choice.period)} if choice.period != before else {}
    if before and period_of(values) != before:
        notices += _left_behind(steps, _without(workflow.parameters, *parameters))
    if saved and parameters.get("context", values.get("context")) != workflow.parameters.get("context"):
        workflow.steps = [step.model_copy(update={"standing": {}}) for step in workflow.steps]
    if carried := ", ".join(f'"{heading}"' for step in workflow.steps for heading in step.standing):
        notices.append(f"These sections are last time's, word for word: {carried}. A new --context has them rewritten.")
    details = {key: saved[key] for key in ("use_case", "deliverables", "review", "columns", "uses") if saved.get(key)}
    return Assignment(workflow, files, refreshed(values), details=details | _to_show(notices, questions))


def _fill_roles(
    workflow: WorkflowDefinition, given: list[InputFile], columns: dict[str, Any], cache: Path | None
) -> tuple[list[InputFile], list[InputFile]]:
    """Every input with its role, and those among them that were not given, but are last time's."""
    slots = [
        InputFile(Path(wanted.last_used or role).name, wanted.last_used or "", "", role)
        for role, wanted in workflow.inputs.items()
    ]
    matched, spare = fresh_data.match(slots, given, columns, cache)
    if spare and len(matched) < len(slots):
        raise fresh_data.unmatched(spare[0], [slot for slot in slots if slot not in matched])
    unfilled = [slot for slot in slots if slot not in matched]
    if missing := [slot for slot in unfilled if not Path(slot.path).expanduser().is_file()]:
        raise InputError(f"'{workflow.name}' needs {' '.join(f'--input {slot.role}=PATH' for slot in missing)}")
    old = collect_inputs({slot.role or "": slot.path for slot in unfilled})
    return collect_inputs([*(replace(file, role=slot.role) for slot, file in matched.items()), *old, *spare]), old


def rerun(
    state: RunState, inputs: Inputs = (), parameters: Mapping[str, Any] = {}, *, cache: Path | None = None
) -> Assignment:
    """Blocking. The run's steps as a new run, in which the engine takes over those that nothing has changed for."""
    if state.created.kind != "graph":
        _check_names(parameters, state.parameters, f"Run {state.run_id}")
    before = fresh_data.tables_of(state.inputs, cache)
    measured = {step.id: step.output["sql"] for step in state.steps.values() if is_metric(step)}
    columns, uses = fresh_data.written_for(state, before, measured)
    files = fresh_data.replaced(state.inputs, collect_inputs(inputs), columns, cache)
    changed = [new for old, new in zip(state.inputs, files, strict=True) if old.sha256 != new.sha256]
    tables = fresh_data.tables_of(files, cache) if changed else []
    notices, questions = fresh_data.ranges(tables), []
    steps, values, task = _steps(state), state.parameters | dict(parameters), state.created.task
    if renamed := {old.name: new.name for old, new in zip(state.inputs, files, strict=True) if old.name != new.name}:
        steps = [(step, rewrite(spec, partial(_renamed, names=renamed))) for step, spec in steps]
        values = {key: renamed.get(value, value) if isinstance(value, str) else value for key, value in values.items()}
    if (period := period_of(state.parameters)) and changed and "period" not in parameters:
        choice = fresh_data.choose_period(period, tables, fresh_data.ends_of(before))
        notices, questions = notices + choice.notices, choice.questions
        values |= {"period": spelt_like(values["period"], choice.period)} if choice.period != period else {}
    if period and values["period"] != state.parameters["period"] and "period_start" in state.parameters:
        rolling, now = Rolling(period), parse_period(values["period"])
        if now != period:
            steps, task = [(step, rolling.step(spec)) for step, spec in steps], rolling.text(task)
            values = _without(values, "assumptions") | used_by([task, *(spec for _, spec in steps)], now)
            notices += _left_behind([spec for _, spec in steps], _without(state.parameters, *parameters))
    details = _to_show(notices + _review_notice(state), questions)
    details |= {"columns": columns, "uses": uses} if changed else {}
    assignment = _repeat(state, steps, files, refreshed(values), task, details)
    if len(changed) == len(files) and "context" in parameters:  # nothing of the sample is left
        assignment.details.pop("notice", None)
    return replace(assignment, trusted=state.created.trusted and not parameters)


def fork(state: RunState, step: str, instruction: str | None = None) -> Assignment:
    """A new run that keeps what does not depend on `step`, and does that step and everything after it again."""
    if state.created.kind == "code":
        raise InputError(f"A coding run cannot be forked. Request changes at its review, or: rerun {state.run_id}")
    known = {name: found for name, found in state.steps.items() if found.status != "superseded"}
    if step not in known and f"{step}.1" in known and state.created.kind == "graph":
        step = f"{step}.1"  # a node's first visit
    files, values, task = list(state.inputs), dict(state.parameters), state.created.task
    if known[step].type == "plan" if step in known else (step, state.created.kind) == ("plan", "task"):
        task = f"{task}\n\n{instruction}" if instruction else task
        return _repeat(state, [], files, _without(values, "assumptions"), task, {})
    if step not in known:
        raise InputError(f"Run {state.run_id} has no step '{step}'.{nearest(step, known)}")
    steps = _steps(state)
    if known[step].origin == "system" or "question" in known[step].stored_spec:
        raise InputError(f"'{step}' is not a step of the work. Choose from: {', '.join(s.id for s, _ in steps[:20])}.")
    if instruction:
        if step not in {found.id for found, _ in steps} or "prompt" not in _innermost(known[step].stored_spec):
            told = ", ".join(found.id for found, spec in steps if "prompt" in _innermost(spec)) or "this run has none"
            raise InputError(f"'{step}' has no prompt, so it takes no instruction. Fork at a model step ({told}).")
        steps = [(found, _instructed(spec, instruction) if found.id == step else spec) for found, spec in steps]
        values[f"instruction for {step}"] = instruction  # so that a figure in it counts as the user's
    details = {"redo": _from(state, known[step])} | _to_show(_review_notice(state), [])
    return _repeat(state, steps, files, values, task, details)


def _steps(state: RunState) -> list[tuple[StepState, ev.StoredStep]]:
    """A question about the old result is not part of the work."""
    return [(step, spec) for step, spec in standing(state) if "question" not in spec]


def _repeat(
    state: RunState,
    steps: list[tuple[StepState, ev.StoredStep]],
    files: list[InputFile],
    values: dict[str, Any],
    task: str,
    more: dict[str, Any],
) -> Assignment:
    created, why = state.created, f"As in run {state.run_id}."
    details = _without(created.details, *OF_ONE_RUN) | more | {"kind": created.kind}
    if created.kind == "graph":
        work = [visit(created.details["graph"]["start"], 1, why="The graph starts here.")]
    else:
        details["plans"] = not steps  # with no plan to repeat, it is planned afresh
        groups = groupby(steps, key=lambda pair: pair[0].origin)
        work = [ev.StepsAdded(steps=[spec for _, spec in group], origin=origin, why=why) for origin, group in groups]
    opening = next((s for s in state.steps.values() if (s.origin, s.type) == ("system", "approval")), None)
    if opening and opening.status != "completed" and {*files} & {*state.inputs}:  # a repeat is no answer to it
        details.setdefault("confirm", opening.stored_spec["prompt"].replace(escape("{{"), "{{"))
    reuses = None if details.get("plans") else state.run_id
    details["inputs_of"] = state.run_id
    return Assignment(work, files, values, created.name, task, created.trusted, reuses, details)


def _from(state: RunState, start: StepState) -> list[str]:
    """The step, and every step that is part of it or builds on it. What it is a part of is put together again."""
    after: dict[str, list[str]] = {name: [*step.children] for name, step in state.steps.items()}
    for step in state.steps.values():
        for dependency in step.depends_on:
            after[dependency].append(step.id)
    found, outer = [start.id], start
    while outer.parent:
        outer = state.steps[outer.parent]
        found += [name for name in after[outer.id] if name not in outer.children]
    seen = set(found)
    for name in found:
        found += [later for later in after[name] if later not in seen]
        seen.update(after[name])
    return found


def _innermost(spec: ev.StoredStep) -> ev.StoredStep:
    return _innermost(spec["map_step"]) if "map_step" in spec else spec


def _instructed(spec: ev.StoredStep, instruction: str) -> ev.StoredStep:
    if "map_step" in spec:
        return spec | {"map_step": _instructed(spec["map_step"], instruction)}
    added = f"\n\nThe user adds this, which comes before anything above: {instruction}"
    request = {"request": spec["request"] + added} if "request" in spec else {}
    return spec | {"prompt": spec["prompt"] + escape(added)} | request


def _check_names(given: Mapping[str, Any], known: Collection[str], where: str) -> None:
    """A misspelt name would change nothing, and the old result would pass for the new one."""
    names = {*known, *SHARED_FACTS, *READ_BY_TOOLS}
    if unknown := sorted(given.keys() - names):
        raise InputError(f"{where} has no parameter '{unknown[0]}'.{nearest(unknown[0], names)}")


def _renamed(spec: ev.StoredStep, names: dict[str, str]) -> ev.StoredStep:
    """A file's name is data, so it never becomes a template."""
    as_script, as_text = _replacing(names), _replacing({escape(old): escape(new) for old, new in names.items()})
    changed: ev.StoredStep = {key: each_text(spec[key], as_text) for key in ("prompt", "map_input") if key in spec}
    if "inputs" in spec:
        changed["inputs"] = {
            key: each_text(value, as_script if key in NEVER_EXPANDED else as_text)
            for key, value in spec["inputs"].items()
        }
    return spec | changed


def _replacing(names: dict[str, str]) -> Callable[[str], str]:
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.-])(?:{choices})(?![\w-]|\.\w)")
    return partial(pattern.sub, lambda match: names[match[0]])


def _left_behind(steps: list[ev.StoredStep], kept: Mapping[str, Any]) -> list[str]:
    """What does not follow the period into the next one."""
    notices = [
        f"Step '{spec['id']}' has a date that does not follow the period ({', '.join(dates[:3])}). Check it."
        for spec in steps
        if (dates := fixed_dates(spec))
    ]
    if context := " ".join(str(kept.get("context") or "").split()):
        notices.append(f'The context is still last time\'s ("{context[:80]}"). To bring it up to date: --context TEXT')
    return notices


def _review_notice(state: RunState) -> list[str]:
    written = {pair for step in state.steps.values() if step.type != "review" for pair in step.changed_files().items()}
    edited = ", ".join(name for name, digest in state.files.items() if (name, digest) not in written)
    return [f"What you changed while reviewing {edited} stays in {state.folder}, and is not copied."] if edited else []


def _to_show(notices: list[str], questions: list[str]) -> dict[str, Any]:
    return {"notices": notices} | ({"confirm": "\n".join(questions)} if questions else {})


def _without(values: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
