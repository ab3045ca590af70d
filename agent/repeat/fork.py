"""A new run that keeps the start of an earlier one, and goes on differently from one of its steps."""

from dataclasses import replace

from agent.engine.assignment import Assignment
from agent.engine.expressions import escape
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError, nearest
from agent.repeat.earlier_run import Repeat
from agent.run.details import RunKind
from agent.run.steps import Approval, FollowUp, MapStep, ModelStep, PlanStep, Revision, StepSpec

INSTRUCTION = "instruction for "  # with a step's id, the name of the parameter that keeps it


def fork(state: RunState, step: str, instruction: str | None = None) -> Assignment:
    """Keeps what does not depend on `step`, and does that step and everything after it again."""
    if state.created.kind == RunKind.CODE:
        raise InputError(f"A coding run cannot be forked. Request changes at its review, or: rerun {state.run_id}")
    start = _step_named(state, step)
    if start is None or isinstance(start.spec, PlanStep):
        return _planned_afresh(state, instruction)
    repeat = Repeat.of(state)
    if start.origin == "system" or isinstance(start.spec, FollowUp):
        choices = ", ".join(other.spec.id for other in repeat.steps[:20])
        raise InputError(f"'{start.id}' is not a step of the work. Choose from: {choices}.")
    if instruction:
        _instruct(repeat, start.id, instruction)
    repeat.details = replace(repeat.details, redo=_steps_to_redo(state, start))
    repeat.mention_review_edits()
    return repeat.assignment()


def _step_named(state: RunState, name: str) -> StepState | None:
    """None stands for the planning of a task that has no such step, as when it was itself a repeat."""
    known = {step.id: step for step in state.steps.values() if step.status != "superseded"}
    if name in known:
        return known[name]
    first_visit = f"{name}.1"
    if state.created.kind == RunKind.GRAPH and first_visit in known:
        return known[first_visit]
    if state.created.kind == RunKind.TASK and name == "plan":
        return None
    raise InputError(f"Run {state.run_id} has no step '{name}'.{nearest(name, known)}")


def _planned_afresh(state: RunState, instruction: str | None) -> Assignment:
    repeat = Repeat.of(state)
    repeat.steps = []
    repeat.parameters.pop("assumptions", None)
    if instruction:
        repeat.task += f"\n\n{instruction}"
    return repeat.assignment()


def _instruct(repeat: Repeat, name: str, instruction: str) -> None:
    prompted = [step.spec.id for step in repeat.steps if _has_prompt(step.spec)]
    if name not in prompted:
        choices = ", ".join(prompted) or "this run has none"
        raise InputError(f"'{name}' has no prompt, so it takes no instruction. Fork at a model step ({choices}).")
    repeat.change_steps(lambda spec: _with_instruction(spec, instruction) if spec.id == name else spec)
    repeat.parameters[INSTRUCTION + name] = instruction  # so that a figure in it counts as the user's


def _has_prompt(spec: StepSpec) -> bool:
    if isinstance(spec, MapStep):
        return _has_prompt(spec.map_step)
    return isinstance(spec, ModelStep | Approval) and spec.prompt is not None


def _with_instruction(spec: StepSpec, instruction: str) -> StepSpec:
    if isinstance(spec, MapStep):
        return replace(spec, map_step=_with_instruction(spec.map_step, instruction))
    assert isinstance(spec, ModelStep | Approval)
    added = f"\n\nThe user adds this, which comes before anything above: {instruction}"
    if isinstance(spec, Revision):
        spec = replace(spec, request=spec.request + added)
    return replace(spec, prompt=f"{spec.prompt}{escape(added)}")


def _steps_to_redo(state: RunState, start: StepState) -> list[str]:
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
    for name in found:  # the list grows as it is read
        found += [later for later in after[name] if later not in seen]
        seen.update(after[name])
    return found
