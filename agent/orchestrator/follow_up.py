"""A revision that is asked for after a run's work has ended, or while its review waits."""

from dataclasses import replace

from agent.engine.events import StepsAdded
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.run.details import RunKind
from agent.run.steps import FollowUp, ReviewStep, Revision
from agent.writing.checking import checked_documents


def may_be_revised(state: RunState) -> bool:
    if state.created.kind in (RunKind.GRAPH, RunKind.CODE) or state.cancelled:
        return False
    return bool(checked_documents(state)) and not _is_busy(state)


def in_place_of_review(state: RunState, revision: StepsAdded) -> StepsAdded:
    """For `Runner.resume(run_id, more=...)`."""
    if not may_be_revised(state):
        raise InputError(f"Run {state.run_id} is not finished. Finish it first: journeyman resume {state.run_id}")
    # An open review is about the old text, and a revision that failed is replaced by this one.
    stale = [step.id for step in state.steps.values() if _is_aside(state, step) and step.status != "completed"]
    return replace(revision, supersedes=stale)


def _is_aside(state: RunState, step: StepState) -> bool:
    """Whether it is about the finished work, and not a part of it."""
    owner = state.steps[step.parent] if step.parent else step
    return isinstance(step.spec, ReviewStep) or isinstance(owner.spec, Revision | FollowUp)


def _is_busy(state: RunState) -> bool:
    if any(_is_half_revised(state, step) for step in state.steps.values()):
        return True
    waiting = [question.step for question in state.open_questions.values()]
    unfinished = (state.steps[step_id] for step_id in (*state.ready, *state.running, *waiting))
    return any(step.origin != "system" and not _is_aside(state, step) for step in unfinished)


def _is_half_revised(state: RunState, step: StepState) -> bool:
    """A revision that stopped after writing must be finished first, or its text would pass for a person's edits."""
    if not isinstance(step.spec, Revision) or step.status in ("completed", "superseded"):
        return False
    return any(state.steps[child].changed_files() for child in step.children)
