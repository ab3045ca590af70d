"""Hashes that tell whether a step would be given the same work as before. Journals hold them, so they never change."""

import hashlib
import json
from typing import Any

from agent.engine.expressions import render, scope_of, task_of
from agent.engine.scheduler import ancestors
from agent.engine.secrets import NAMED, REDACTED, Redactor
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.run.details import RATES, READ_BY_TOOLS, SHARED_FACTS
from agent.run.steps import ModelStep, Visit, filled_essence
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives


def digest(value: Any, redact: Redactor) -> str:
    """The same whatever the user's keys are."""
    text = NAMED.sub(REDACTED, redact(json.dumps(value, sort_keys=True)))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def upstream(state: RunState, step: StepState) -> list[StepState]:
    """What the step builds on. A system step, such as an opening question, only holds it back."""
    before = [state.steps[name] for name in step.depends_on]
    return [other for other in before if other.origin != "system"]


def fingerprint(state: RunState, step: StepState, redact: Redactor) -> str:
    """Of the step's filled-in definition, its upstream results, and what else it is told."""
    scope, before = scope_of(state, step), upstream(state, step)
    definition = filled_essence(step.stored_spec, lambda value: render(value, scope), [other.id for other in before])
    results = [(other.output, other.changed_files()) for other in before]
    return digest([definition, results, _also_told(state, step)], redact)


def _also_told(state: RunState, step: StepState) -> list[Any]:
    if isinstance(step.spec, Visit):  # its state is the parameters and the visits before it, and it may read any input
        return [state.created.parameters, [given.sha256 for given in state.inputs]]
    for_tools = [state.parameters.get(name) for name in READ_BY_TOOLS]
    if RATES in state.parameters:
        for_tools.append(state.parameters[RATES])
    if isinstance(step.spec, ModelStep):
        return _told_to_model(state, step) + for_tools
    return for_tools if _is_metric(step) else []


def _told_to_model(state: RunState, step: StepState) -> list[Any]:
    """The task, every metric before the step, and the files that its map or sub-workflow builds on."""
    facts = [state.parameters.get(name) for name in SHARED_FACTS]
    metrics = {other.id: other.output for other in ancestors(state, step) if _is_metric(other)}
    outer = upstream(state, state.steps[step.parent]) if step.parent else []
    return [task_of(state), *facts, metrics, [other.changed_files() for other in outer]]


def _is_metric(step: StepState) -> bool:
    name = step.spec.tool_name
    return name is not None and conduct_of(name).gives is Gives.METRIC
