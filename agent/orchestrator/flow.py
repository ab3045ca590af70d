"""What comes next whenever nothing can run: plan, replan, review, learn.

This is a pure function of the run's state, so a crash between two stages loses nothing.
"""

from agent.engine import events as ev
from agent.engine.scheduler import settled_status
from agent.engine.state import RunState, StepState
from agent.writing.checking import ANSWER, figures_of

MOST_REPLANS = 2


def next_stage(state: RunState) -> ev.StepsAdded | None:
    details = state.created.details
    if details.get("plans") and not _stages(state, "plan"):
        return _stage(state, "plan", "A task starts with a plan.")
    if details.get("plans") and (failed := _replannable(state)):
        return _stage(state, "plan", f"{', '.join(step.id for step in failed)} failed, so the rest is planned again.")
    is_reviewable = details.get("review") and _is_due(state, "review") and settled_status(state) == "completed"
    if is_reviewable and figures_of(state).keys() - {ANSWER}:
        return _stage(state, "review", "The work made documents, and a person signs those off.")
    if details.get("learns") and _is_due(state, "learn") and not any(step.unavailable for step in _failed(state)):
        return _stage(state, "learn", "The work has ended, so what it taught is kept for next time.")
    return None


def being_replanned(state: RunState) -> set[str]:
    """The failed steps that an unfinished plan is to replace. Trying them again would change what it plans around."""
    is_planning = any(plan.status in ("pending", "running", "waiting") for plan in _stages(state, "plan"))
    return {step.id for step in _failed(state) if is_planning and step.origin == "model"}


def _stages(state: RunState, kind: str) -> list[StepState]:
    return [step for step in state.steps.values() if step.type == kind]


def _stage(state: RunState, kind: str, why: str) -> ev.StepsAdded:
    number = len(_stages(state, kind)) + 1
    name = kind if number == 1 and kind not in state.steps else f"{kind}.{number}"
    return ev.StepsAdded(steps=[{"id": name, "type": kind, "explanation": why}], origin="system", why=why)


def _failed(state: RunState) -> list[StepState]:
    return [step for step in state.steps.values() if step.status == "failed"]


def _replannable(state: RunState) -> list[StepState]:
    """Another plan cannot mend a missing key, overrule a person, or help once the planner has found no way."""
    plans, failed = _stages(state, "plan"), _failed(state)
    hopeless = any(step.unavailable or step.origin != "model" or _is_follow_up(step) for step in failed)
    refused = any(step.status == "rejected" for step in state.steps.values())
    return [] if hopeless or refused or len(plans) > MOST_REPLANS or not plans[-1].output else failed


def _is_follow_up(step: StepState) -> bool:
    """A revision or a question, which no plan contains."""
    return bool(step.stored_spec.keys() & {"revises", "keeps", "question"})


def _is_due(state: RunState, kind: str) -> bool:
    """Whether some work has ended since that stage last started."""
    last = max((step.started_at for step in _stages(state, kind)), default=0)
    work = (
        s for s in state.steps.values() if s.origin != "system" and "question" not in s.stored_spec and s.type != "undo"
    )
    return any(step.ended_at > last for step in work)
