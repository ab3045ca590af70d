"""Finds a run's data among its steps' outputs, and the reasons not to rely on it."""

from agent.engine.scheduler import ancestors
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.run.data import ASSESSMENT
from agent.run.view import RunData


def data_of(state: RunState, status: str, errors: dict[str, str]) -> RunData | None:
    """None if the run was not asked for any. `errors` are those of its steps."""
    step = _giving_step(state)
    if step is None and state.details.output_schema is None:
        return None
    if step is None or step.status != "completed":
        return RunData(None, _why_none(step, status, errors))
    doubts = [_doubt_of(step), *map(_named_doubt, ancestors(state, step))]
    return RunData(step.output, " ".join(filter(None, doubts)) or None)


def other_doubts(state: RunState) -> list[str]:
    """A notice for each doubt that the run's data does not carry, such as that of one item of a map."""
    step = _giving_step(state)
    carried = {one.id for one in [step, *ancestors(state, step)]} if step and step.status == "completed" else set()
    return [doubt for other in state.steps.values() if other.id not in carried and (doubt := _named_doubt(other))]


def _giving_step(state: RunState) -> StepState | None:
    """The last one with a schema. Of branches, it is the one that was taken."""
    steps = [
        step
        for step in state.steps.values()
        if step.spec.schema_of_output is not None and step.parent is None and step.status != "superseded"
    ]
    if (wanted := state.details.output_schema) is not None:
        steps = [step for step in steps if step.spec.schema_of_output == wanted]
    steps = [step for step in steps if step.status != "skipped"] or steps
    needed = {other.id for step in steps for other in ancestors(state, step)}
    return next((step for step in reversed(steps) if step.id not in needed), None)


def _doubt_of(step: StepState) -> str | None:
    assessment = step.recorded(ASSESSMENT)
    return assessment.doubt if assessment else None


def _named_doubt(step: StepState) -> str | None:
    has_value = step.spec.schema_of_output is not None and step.status == "completed"
    doubt = _doubt_of(step) if has_value else None
    return f"The value of step '{step.id}' is in doubt: {doubt}" if doubt else None


def _why_none(step: StepState | None, status: str, errors: dict[str, str]) -> str:
    if step and step.status == "skipped":
        return f"Step '{step.id}', which gives the value, was skipped."
    if step and step.error:
        return step.error
    if errors:
        return " ".join(f"Step '{name}' failed: {error}" for name, error in errors.items())
    return f"There is no value, since the run's status is '{status}'."
