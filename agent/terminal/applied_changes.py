"""Commits or undoes what coding runs have applied, for the commands and for the conversation."""

from collections.abc import Callable
from contextlib import suppress

from agent.coding.committing import commit_steps, is_to_commit
from agent.coding.team import undo_steps
from agent.coding.workspace.applied import still_applied
from agent.engine.events import StepsAdded
from agent.engine.state import RunState
from agent.errors import InputError
from agent.run.details import RunKind
from agent.terminal import driving
from agent.terminal.app import INTERRUPTED, App
from agent.terminal.summary import show_answer, show_result


async def to_commit(app: App, reference: str | None) -> list[RunState]:
    """The run that is named. With none, each change in view that has no commit yet, oldest first."""
    states = await _in_view(app, reference)
    found = [state for state in states if is_to_commit(state)] or states[-1:]
    commit_steps(found[-1])  # refuses before anything is shown
    return found


async def to_undo(app: App, reference: str | None) -> RunState:
    """The run that is named. With none, the latest change in view that is still applied."""
    states = await _in_view(app, reference)
    found = next(filter(still_applied, reversed(states)), states[-1])
    undo_steps(found)  # refuses before anything is shown
    return found


async def commit_each(app: App, states: list[RunState]) -> int:
    """One that is refused, perhaps as the user has committed it, does not hold up the next."""
    status = 0
    for state in states:
        status = await _add_step(app, state, commit_steps)
        if status == INTERRUPTED:
            break
    return status


async def take_back(app: App, state: RunState) -> int:
    return await _add_step(app, state, undo_steps)


async def _in_view(app: App, reference: str | None) -> list[RunState]:
    """In a conversation that is all its coding runs in the latest one's project, in the order of their start."""
    if reference is not None or not (states := await coding_runs(app)):
        return [await app.state(reference)]
    return [state for state in states if state.details.project == states[-1].details.project]


async def coding_runs(app: App) -> list[RunState]:
    """Those of the conversation, in the order of their start."""
    states = []
    for run_id in app.talk.transcript.runs if app.talk else ():
        with suppress(InputError):  # it was deleted
            states.append(await app.state(run_id))
    return [state for state in states if state.created.kind == RunKind.CODE]


async def _add_step(app: App, state: RunState, more: Callable[[RunState], StepsAdded]) -> int:
    with app.session.as_in(state):
        driven = await driving.attend(
            app, lambda runner: runner.resume(state.run_id, more=more, retry_failed=False), resuming=True
        )
    if driven.instance.status == "completed" and not app.screen.as_json:
        show_answer(app.screen, driven.instance.view)
    else:
        show_result(app, driven.instance, seen=driven.seen)
    return driven.status
