"""The ways to the coding team: from a command, from the menu, and from the conversation."""

from pathlib import Path

from agent.coding.start import coding_assignment
from agent.engine.state import RunState
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.attachments import Completions
from agent.terminal.prompt import Prompt
from agent.terminal.screen import ACCENT, styled


async def start_coding(app: App, task: str, project: str, test: str | None = None, context: str = "") -> int:
    storage = app.session.places.storage
    return await driving.start(app, coding_assignment(task, project, storage, test=test, context=context))


async def again(app: App, state: RunState, context: str | None) -> int:
    """The project has moved on, so none of the earlier run's steps can be taken over."""
    context = context or state.parameters.get("context", "")
    project, test, storage = state.details.project or ".", state.details.test, app.session.places.storage
    assignment = coding_assignment(state.created.task, project, storage, test=test, context=context)
    return await driving.start(app, assignment, like=state)


async def from_menu(app: App) -> int | None:
    app.screen.heading("Coding Team")
    app.screen.hang("", "It works in a copy. Your folder changes only when you approve the diff.")
    project = await _ask_folder(app, await _last_project(app))
    task = await Prompt(app.screen).read("task", hint="what should change? A traceback can be pasted")
    return await start_coding(app, task, project or ".") if task else None


async def offer_team(app: App) -> str | None:
    """The project in which the person wants a typed task done. Scripts choose with `run` or `code`."""
    if not app.screen.interactive or app.session.settings.yes:
        app.screen.warn(f"To change a project's files, with tests and a review: {app.command_line('code', 'TASK')}")
        return None
    app.screen.heading("That is a job for the coding team.")
    return await _ask_folder(app, await _last_project(app), may_decline=True)


async def _last_project(app: App) -> str:
    project = (await app.state(app.current)).details.project if app.current else None
    return project or str(Path.cwd())


async def _ask_folder(app: App, usual: str, *, may_decline: bool = False) -> str | None:
    offers = [styled(("Enter", f"bold {ACCENT}"), f" work in {usual}"), styled(("or type a folder", "dim"))]
    if may_decline:
        offers.append(styled(("n", f"bold {ACCENT}"), " do it as an ordinary task"))
    app.screen.flow(offers)
    prompt, typed = Prompt(app.screen, Completions(bare_paths=True)), ""
    while True:
        typed = await prompt.read("project", hint="Tab completes", draft=typed)
        if may_decline and typed.lower() in ("n", "no"):
            return None
        if Path(folder := typed.strip("'\"") or usual).expanduser().is_dir() or not app.screen.interactive:
            return folder
        app.screen.hang("", (f"{folder} is not a folder. Create it, or type another.", "yellow"))
