"""The coding team's commands, and the way to it from the menu and from a typed task."""

from argparse import Namespace
from pathlib import Path

from agent.coding.start import coding_assignment
from agent.coding.wording import is_code_change
from agent.engine.assignment import Assignment
from agent.engine.state import RunState
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.attachments import Completions
from agent.terminal.commands.running import task_text
from agent.terminal.prompt import Prompt
from agent.terminal.screen import ACCENT, styled


async def code(app: App, arguments: Namespace) -> int:
    return await _start(app, task_text(app, arguments.task), arguments.project, arguments.test)


async def undo(app: App, arguments: Namespace) -> int:
    from agent.coding.team import undo_steps

    state = await app.state(arguments.run)
    undo_steps(state)  # refuses before anything is shown
    status = await driving.drive(
        app,
        lambda runner: runner.resume(state.run_id, more=undo_steps, retry_failed=False),
        resuming=True,
        answer_only=not app.screen.as_json,
    )
    last = [step for step in (await app.state(state.run_id)).steps.values() if step.type == "undo"][-1]
    return status or int("refused" in last.output)


async def again(app: App, state: RunState, context: str | None) -> int:
    """The project has moved on, so none of the earlier run's steps can be taken over."""
    created, context = state.created, context or state.parameters.get("context", "")
    project, test, storage = created.details["project"], created.details.get("test"), app.session.places.storage
    return await driving.start(
        app, coding_assignment(created.task, project, storage, test=test, context=context), state
    )


async def from_menu(app: App) -> int | None:
    app.screen.heading("Coding Team")
    app.screen.hang("", "It works in a copy. Your folder changes only when you approve the diff.")
    project = await _ask_folder(app, await _last_project(app))
    task = await Prompt(app.screen).read("task", hint="what should change? A traceback can be pasted")
    return await _start(app, task, project or ".") if task else None


async def start_typed(app: App, assignment: Assignment, *, after_code: bool = False) -> int:
    """A code change goes to the team, if someone is there to say where. Scripts choose with `run` or `code`."""
    task, settings = assignment.work, app.session.settings
    if isinstance(task, str) and not assignment.inputs and is_code_change(task, after_code=after_code):
        if not app.screen.interactive or settings.yes:
            app.screen.warn(f"To change a project's files, with tests and a review: {app.command_line('code', 'TASK')}")
        else:
            app.screen.heading("That is a job for the coding team.")
            if project := await _ask_folder(app, await _last_project(app), may_decline=True):
                return await _start(app, task, project, context=assignment.parameters.get("context", ""))
    return await driving.start(app, assignment)


async def _start(app: App, task: str, project: str, test: str | None = None, context: str = "") -> int:
    storage = app.session.places.storage
    return await driving.start(app, coding_assignment(task, project, storage, test=test, context=context))


async def _last_project(app: App) -> str:
    details = (await app.state(app.current)).created.details if app.current else {}
    return str(details.get("project") or Path.cwd())


async def _ask_folder(app: App, usual: str, *, may_decline: bool = False) -> str | None:
    offers = [styled(("Enter", f"bold {ACCENT}"), f" work in {usual}"), styled(("or type a folder", "dim"))]
    app.screen.flow([*offers, *[styled(("n", f"bold {ACCENT}"), " do it as an ordinary task")] * may_decline])
    prompt, typed = Prompt(app.screen, Completions(bare_paths=True)), ""
    while True:
        typed = await prompt.read("project", hint="Tab completes", draft=typed)
        if may_decline and typed.lower() in ("n", "no"):
            return None
        if Path(folder := typed.strip("'\"") or usual).expanduser().is_dir() or not app.screen.interactive:
            return folder
        app.screen.hang("", (f"{folder} is not a folder. Create it, or type another.", "yellow"))
