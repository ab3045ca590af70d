"""Drives a run in front of a person: progress, questions, then the summary."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agent.engine import events as ev
from agent.engine.assignment import Assignment
from agent.engine.driver import Answer, Observer
from agent.engine.state import RunState, Totals
from agent.engine.step_state import Question
from agent.errors import StoreError
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.origin import model_of
from agent.orchestrator.policy import IF_GREEN
from agent.orchestrator.runner import Result, Runner
from agent.run.details import Details, RunKind
from agent.terminal.app import INTERRUPTED, App
from agent.terminal.live import LiveProgress
from agent.terminal.progress import ProgressLines
from agent.terminal.summary import show_result

if TYPE_CHECKING:
    from agent.terminal.questions import Asker

EXIT_STATUS = {"completed": 0, "waiting": 3, "interrupted": INTERRUPTED}

Go = Callable[[Runner], Awaitable[Result]]


@dataclass(frozen=True)
class Driven:
    instance: WorkflowInstance
    status: int  # to exit with
    seen: set[str]  # the questions that were on the screen


async def start(app: App, assignment: Assignment, like: RunState | None = None) -> int:
    """A run that repeats another keeps its workspace and model, unless the command names others."""
    details = Details.read(assignment.details)

    def go(runner: Runner) -> Awaitable[Result]:
        flagged = app.session.settings.flagged
        if like and "workspace" not in flagged:
            runner.workspace = like.details.workspace
        if like and "model" not in flagged:
            runner.model = model_of(like) or runner.model
        if details.applies_if_green:
            runner.hooks = replace(runner.hooks, asker=_decline_all_but_the_review)
        has_a_plan = isinstance(assignment.work, str) or (details.project is not None and not details.applies_if_green)
        is_attended = app.screen.interactive and has_a_plan
        attended = Details(is_attended=is_attended).stored()
        return runner.start(replace(assignment, details=assignment.details | attended), like)

    if app.current:  # what was noted about an earlier run may hold for this one too
        app.noticed.clear()
    return await drive(app, go, resuming=False)


async def _decline_all_but_the_review(question: Question) -> Answer | None:
    """A script wants the change applied or its review waiting, and nobody is there to allow or to explain."""
    return Answer("reject", by=IF_GREEN) if question.kind in ("input", "permission") else None


async def go_on(app: App, state: RunState, **options: Any) -> int:
    """`options` are those of `Runner.resume`."""
    with app.session.as_in(state):
        return await drive(app, lambda runner: runner.resume(state.run_id, **options), resuming=True)


async def drive(app: App, go: Go, *, resuming: bool) -> int:
    driven = await attend(app, go, resuming=resuming)
    if app.aside is None:
        app.turn = None
    if app.aside is None or driven.instance.status != "waiting":
        show_result(app, driven.instance, seen=driven.seen)
    return driven.status


async def attend(app: App, go: Go, *, resuming: bool, is_turn: bool = False) -> Driven:
    """Show the progress, put the questions, and take what is typed meanwhile."""
    app.spent = app.spent or Totals()
    view = (LiveProgress if app.screen.rich else ProgressLines)(app.screen, app.spent)
    observers: list[Observer] = [view, _Following(app)]
    asker: Asker | None = None
    if app.screen.interactive:
        from agent.terminal import questions, steering  # they load prompt_toolkit, which only a person needs

        steered = steering.Steering(app, view)
        asker = questions.Asker(app, view, steered)
        observers.append(steered)
    try:
        with view:
            runner = await app.session.runner(observers, asker, resuming=resuming)
            runner.on_notice = app.warn_once
            (await app.session.services_for()).on_download = view.on_download
            instance, _ = await go(runner)
            status = status_of(instance)
    except asyncio.CancelledError:
        if view.state is None:
            raise
        instance, status = WorkflowInstance(view.state), INTERRUPTED
    except StoreError as error:
        if view.state is None or is_turn:
            raise
        raise StoreError(f"{error} To go on: {app.command_line('resume', view.state.run_id)}") from None
    finally:
        if asker:
            await steered.finish()
    if view.state is None and not is_turn:  # it had ended already, so nothing was driven
        follow(app, await app.state(instance.instance_id))
    return Driven(instance, status, asker.seen if asker else set())


def status_of(instance: WorkflowInstance) -> int:
    return EXIT_STATUS.get(instance.status, 1) or int(instance.view.was_refused)


def follow(app: App, state: RunState) -> None:
    """Commands that name no run are now about this one."""
    if state.created.kind == RunKind.TURN:
        app.turn = state.run_id
        return
    app.current = state.run_id
    if app.aside is None:  # else it is only back at its review, and /why is still about the answer
        app.turn = None
    if app.in_menu:
        from agent.terminal.talk import Talk  # a single command has no conversation

        app.talk = app.talk or Talk.new(app.session, state.created.name)
        try:
            app.talk.note_run(state)
        except StoreError as error:  # the run's own store may be elsewhere, and still work
            app.screen.warn(str(error))


class _Following:
    """An observer, so that the conversation has a run from its first moment."""

    def __init__(self, app: App) -> None:
        self._app = app

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        if isinstance(events[0], ev.RunCreated):
            follow(self._app, state)

    def on_text(self, step: str, delta: str | None) -> None:
        pass
