"""A run's steps as lines of progress."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent.engine import events as ev
from agent.engine import scheduler
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.run.steps import LearnStep
from agent.tracer.text import one_line
from agent.words import counted

HIDDEN = ("skipped", "superseded")
ENDED = ("completed", "failed", "rejected")


@dataclass(frozen=True)
class StepLine:
    label: str
    status: str
    activity: str  # what it is doing now
    retries: str  # how often a fault has had it try again, and the last such fault


def step_lines(state: RunState, events: Sequence[ev.Event], *, has_ended: bool) -> list[StepLine]:
    """An ended run has no lines for the steps that it never finished."""
    statuses, faults = scheduler.statuses(state), _faults(events)
    lines = []
    for step in state.steps.values():
        status = statuses[step.id]
        if isinstance(step.spec, LearnStep) or status in HIDDEN or (has_ended and status not in ENDED):
            continue
        label = step.spec.description or step.type.capitalize()
        activity = _activity(step) if status == "running" else ""
        lines.append(StepLine(label, status, activity, _retries(faults[step.id])))
    return lines


def _faults(events: Sequence[ev.Event]) -> dict[str, list[str]]:
    faults = defaultdict(list)
    for event in events:
        match event:
            case ev.DecisionMade(kind="retry") | ev.StepRetried(delay=float()):
                faults[event.step].append(event.why)
    return faults


def _retries(faults: list[str]) -> str:
    return f"Tried again {counted(len(faults), 'time')}: {one_line(faults[-1], 200)}" if faults else ""


def _activity(step: StepState) -> str:
    calls = [effect.intent for effect in step.effects() if effect.outcome is None]
    if not calls:
        return ""
    if calls[-1].kind == "model":
        return "Asking the model"
    return one_line(calls[-1].why or calls[-1].name.replace("_", " ").capitalize(), 200)
