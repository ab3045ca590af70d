"""Drives a run in front of a person: progress, questions, then the summary."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from agent.engine.assignment import Assignment
from agent.engine.state import RunState, Totals
from agent.errors import StoreError
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.origin import model_of
from agent.orchestrator.runner import Runner
from agent.run.details import Details
from agent.terminal.app import INTERRUPTED, App
from agent.terminal.live import LiveProgress
from agent.terminal.progress import ProgressLines
from agent.terminal.summary import show_answer, show_result
from agent.tracer.tracer import Tracer

EXIT_STATUS = {"completed": 0, "waiting": 3, "interrupted": INTERRUPTED}


async def start(app: App, assignment: Assignment, like: RunState | None = None) -> int:
    """A run that repeats another keeps its workspace and model, unless the command names others."""

    def go(runner: Runner) -> Awaitable[tuple[WorkflowInstance, Tracer]]:
        flagged = app.session.settings.flagged
        if like and "workspace" not in flagged:
            runner.workspace = like.details.workspace
        if like and "model" not in flagged:
            runner.model = model_of(like) or runner.model
        is_attended = app.screen.interactive and isinstance(assignment.work, str)
        attended = Details(is_attended=is_attended).stored()
        return runner.start(replace(assignment, details=assignment.details | attended), like)

    return await drive(app, go, resuming=False)


async def drive(
    app: App,
    go: Callable[[Runner], Awaitable[tuple[WorkflowInstance, Tracer]]],
    *,
    resuming: bool,
    answer_only: bool = False,
) -> int:
    app.spent = app.spent or Totals()
    view, asker = (LiveProgress if app.screen.rich else ProgressLines)(app.screen, app.spent), None
    if app.screen.interactive:
        from agent.terminal.questions import Asker  # it loads prompt_toolkit, which only a person needs

        asker = Asker(app, view)
    try:
        with view:
            runner = await app.session.runner([view], asker, resuming=resuming)
            (await app.session.services_for()).on_download = view.on_download
            instance, _ = await go(runner)
            status = EXIT_STATUS.get(instance.status, 1)
    except asyncio.CancelledError:
        if view.state is None:
            raise
        instance, status = WorkflowInstance(view.state), INTERRUPTED
    except StoreError as error:
        if view.state is None:
            raise
        raise StoreError(f"{error} To go on: {app.command_line('resume', view.state.run_id)}") from None
    finally:
        app.current = view.state.run_id if view.state else app.current
    app.current = instance.instance_id
    if answer_only and instance.status == "completed":
        show_answer(app.screen, instance.view)
    else:
        show_result(app, instance, seen=asker.seen if asker else ())
    return status
