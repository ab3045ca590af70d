"""Pure decisions over a state: what may start, what is blocked, and how the run stands."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from agent.engine import events as ev
from agent.engine.state import RunState
from agent.engine.step_state import DONE, StepState

DEFAULT_PARALLEL = 256
LONGEST_RETRY_DELAY = 3600.0


def startable(state: RunState) -> list[StepState]:
    """The steps whose own dependencies have ended, oldest first, as far as there is room. There are no waves."""
    if state.cancelled:
        return []
    room = int(state.limits.get("parallel", DEFAULT_PARALLEL)) - len(state.running)
    return [state.steps[step_id] for step_id in islice(state.ready, max(room, 0))]


def retry_delay(step: StepState, chance: float) -> float | None:
    """Seconds before the next attempt, or None when none is left. `chance` in [0, 1) adds up to a quarter."""
    if step.retries >= step.spec.max_retries:
        return None
    delay = step.spec.retry_delay * step.spec.retry_backoff**step.retries
    return float(round(min(delay, LONGEST_RETRY_DELAY) * (1 + chance / 4), 3))


def statuses(state: RunState) -> dict[str, str]:
    """Each step's status as people see it: a failure blocks what depends on it, and fails what it is part of."""
    shown = {step.id: step.status for step in state.steps.values()}
    dependants = defaultdict(list)
    for step in state.steps.values():
        for dependency in step.depends_on:
            dependants[dependency].append(step.id)
        if step.joining and step.status == "pending":
            children = {state.steps[child].status for child in step.children}
            shown[step.id] = next((s for s in ("running", "waiting") if s in children), "pending")
    stuck = [step_id for step_id, status in shown.items() if status in ("failed", "rejected")]
    while stuck:
        step = state.steps[stuck.pop()]
        affected = [(dependant, "blocked") for dependant in dependants[step.id]]
        if step.parent:
            affected.append((step.parent, "failed"))
        for step_id, status in affected:
            if shown[step_id] == "pending":
                shown[step_id] = status
                stuck.append(step_id)
    return shown


def settled_status(state: RunState) -> str:
    """How the run stands if nothing drives it."""
    if state.cancelled:
        return "cancelled"
    if state.running or state.ready:
        return "interrupted"
    if state.open_questions or state.sleeping:
        return "waiting"
    finished = all(step.status in (*DONE, "superseded") for step in state.steps.values())
    return "completed" if finished else "failed"


def is_due(state: RunState, now: float) -> bool:
    """Whether a sleep has ended or a deadline has passed, so that a driver would get further."""
    return (wakes_at := state.wakes_at) is not None and wakes_at <= now


def run_status(state: RunState, driven: bool) -> str:
    settled = settled_status(state)
    if settled in ("cancelled", "waiting"):
        return settled
    return state.stopped or ("running" if driven else "interrupted")


def is_sleeping(state: RunState) -> bool:
    """Whether it waits for its time alone, and for no person."""
    return settled_status(state) == "waiting" and not state.open_questions


def needs_driver(state: RunState) -> bool:
    status = run_status(state, driven=False)
    return status == "interrupted" or (status == "waiting" and is_due(state, ev.now()))


def ancestors(state: RunState, step: StepState) -> Iterator[StepState]:
    """Every step that must end before this one does, nearest first."""
    seen, queue = {step.id}, [step]
    for current in queue:
        before = list(current.depends_on)
        if current.parent:
            before += state.steps[current.parent].depends_on
        if current is not step:
            before += current.children
        for step_id in before:
            if step_id not in seen:
                seen.add(step_id)
                queue.append(state.steps[step_id])
                yield queue[-1]
