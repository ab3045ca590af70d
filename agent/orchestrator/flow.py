"""The stages of a run: plan, execute, plan again, review, remember.

The driver executes every step that can run. When none can, it asks `next_stage` for one more, which is a step like any
other. That is a pure function of the run's state, so a crash between two stages loses nothing.
"""

from agent.engine import events as ev
from agent.engine.scheduler import settled_status
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.run.data import ASSESSMENT
from agent.run.documents import ANSWER
from agent.run.steps import (
    CommitStep,
    FollowUp,
    LearnStep,
    PlanStep,
    ReviewStep,
    Revision,
    Rewrite,
    StepSpec,
    UndoStep,
    id_of,
)

MOST_REPLANS = 2


def next_stage(state: RunState) -> ev.StepsAdded | None:
    """None ends the run."""
    details = state.details
    if details.plans and not _stages(state, PlanStep):
        return _stage(state, PlanStep, "A task starts with a plan.")
    if details.plans and (failed := _replannable(state)):
        return _stage(state, PlanStep, f"{', '.join(step.id for step in failed)} failed, so the rest is planned again.")
    if details.review and _has_documents_to_review(state):
        return _stage(state, ReviewStep, "The work made documents, and a person signs those off.")
    if details.learns and _has_something_to_learn(state):
        return _stage(state, LearnStep, "The work has ended, so what it taught is kept for next time.")
    return None


def retries(state: RunState, changes: list[ev.StepsAdded]) -> list[ev.StepRetried]:
    """For a resume: each failed step that neither these changes nor an unfinished plan will replace."""
    replaced = _being_replanned(state)
    for added in changes:
        replaced.update(added.supersedes)
        replaced.update(map(id_of, added.steps))
    return [
        ev.StepRetried(step=step.id, why=f"The run was resumed after this failure: {step.error}")
        for step in _failed(state)
        if step.id not in replaced
    ]


def _being_replanned(state: RunState) -> set[str]:
    """The failed steps that an unfinished plan is to replace. Trying them again would change what it plans around."""
    if not any(plan.status in ("pending", "running", "waiting") for plan in _stages(state, PlanStep)):
        return set()
    return {step.id for step in _failed(state) if step.origin == "model"}


def _stages(state: RunState, kind: type[StepSpec]) -> list[StepState]:
    return [step for step in state.steps.values() if isinstance(step.spec, kind)]


def _stage(state: RunState, kind: type[StepSpec], why: str) -> ev.StepsAdded:
    name, number = kind.stored_type, len(_stages(state, kind)) + 1
    if number > 1 or name in state.steps:
        name = f"{name}.{number}"
    return ev.StepsAdded(steps=[kind(id=name, explanation=why).stored()], origin="system", why=why)


def _failed(state: RunState) -> list[StepState]:
    return [step for step in state.steps.values() if step.status == "failed"]


def _replannable(state: RunState) -> list[StepState]:
    """The failed steps, if another plan could help."""
    plans, failed = _stages(state, PlanStep), _failed(state)
    has_found_no_way = not plans[-1].output
    if len(plans) > MOST_REPLANS or has_found_no_way:
        return []
    if any(step.status == "rejected" for step in state.steps.values()):  # a plan cannot overrule a person
        return []
    if any(step.unavailable or not _is_from_a_plan(step) for step in failed):  # nor can it mend a missing key
        return []
    if any(map(_has_no_answer, failed)):  # another plan would only press the model to invent one
        return []
    return failed


def _has_no_answer(step: StepState) -> bool:
    assessment = step.recorded(ASSESSMENT)
    return assessment is not None and not assessment.has_value


def _is_from_a_plan(step: StepState) -> bool:
    return step.origin == "model" and not isinstance(step.spec, Revision | Rewrite | FollowUp)


def _has_documents_to_review(state: RunState) -> bool:
    if not _has_worked_since(state, ReviewStep) or settled_status(state) != "completed":
        return False
    from agent.writing.checking import figures_of  # the figure check is slow to import, and few workflows need it

    return bool(figures_of(state).keys() - {ANSWER})


def _has_something_to_learn(state: RunState) -> bool:
    return _has_worked_since(state, LearnStep) and not any(step.unavailable for step in _failed(state))


def _has_worked_since(state: RunState, kind: type[StepSpec]) -> bool:
    """Whether some work has ended since that stage last started."""
    last = max((step.started_at for step in _stages(state, kind)), default=0)
    return any(step.ended_at > last for step in state.steps.values() if _is_work(step))


def _is_work(step: StepState) -> bool:
    return step.origin != "system" and not isinstance(step.spec, FollowUp | UndoStep | CommitStep)
