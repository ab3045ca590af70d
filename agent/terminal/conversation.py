"""What a message in words at the prompt sets going."""

from pathlib import Path

from agent.coding.context.wording import is_code_change
from agent.engine.assignment import Assignment
from agent.engine.state import RunState
from agent.orchestrator.follow_up import classify, follow_up
from agent.run.details import RunKind
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.coding import offer_team, start_coding


async def reply(app: App, text: str, inputs: list[str]) -> int:
    """A message revises the last result, asks about it, or is a new task."""
    if inputs or app.current is None:
        return await start_typed(app, Assignment(text, inputs))
    state = await app.state(app.current)
    if (kind := classify(state, text)) != "task":
        more = follow_up(text)
        with app.session.as_in(state):
            return await driving.drive(
                app,
                lambda runner: runner.resume(state.run_id, more=more, retry_failed=False),
                resuming=True,
                answer_only=kind == "question",
            )
    after_code = state.created.kind == RunKind.CODE
    if after_code or is_code_change(text):
        return await start_typed(app, Assignment(text), after_code=after_code)
    return await driving.start(app, Assignment(text, _still_attached(app, state)))


async def start_typed(app: App, assignment: Assignment, *, after_code: bool = False) -> int:
    """Start a task that was given in words. If it reads as a code change, the coding team is offered first."""
    task = assignment.work
    is_for_the_team = isinstance(task, str) and not assignment.inputs and is_code_change(task, after_code=after_code)
    if is_for_the_team and (project := await offer_team(app)):
        return await start_coding(app, str(task), project, context=assignment.parameters.get("context", ""))
    return await driving.start(app, assignment)


def _still_attached(app: App, state: RunState) -> list[str]:
    """The inputs that pass on to a new task, which the person is told of."""
    if state.details.is_sample:  # only its use case labels it as sample data
        return []
    kept = [file for file in state.inputs if Path(file.path).is_file()]
    if kept:
        names = ", ".join(file.name for file in kept[:5]) + (", …" if len(kept) > 5 else "")
        app.screen.hang("", (f"A new task, with {names} still attached. /new starts afresh.", "dim"))
    return [f"{file.role}={file.path}" if file.role else file.path for file in kept]
