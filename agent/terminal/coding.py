"""The ways to the coding team: from a command, from the menu, and from the conversation."""

from dataclasses import replace
from pathlib import Path

from agent.coding.start import as_a_turn, coding_assignment
from agent.conversation import handing_on
from agent.conversation.record import Action
from agent.conversation.scene import Scene
from agent.engine import runs
from agent.engine.assignment import Assignment
from agent.engine.state import RunState
from agent.orchestrator.run_view import view_of
from agent.run.card import ChangeBody
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.attachments import Completions, attached
from agent.terminal.prompt import Prompt
from agent.terminal.screen import ACCENT, styled
from agent.terminal.summary import show_code_answer
from agent.terminal.talk import Talk

NOT_ANSWERED = "It was not answered."


async def again(app: App, state: RunState, context: str | None, inputs: list[str]) -> int:
    """The project has moved on, so none of the earlier run's steps can be taken over. Its review is a person's."""
    assignment = coding_assignment(
        state.created.task,
        state.details.project or ".",
        app.session.places.storage,
        test=state.details.test,
        context=context or state.parameters.get("context", ""),
        inputs=inputs or [given.path for given in state.inputs],
        follows=state.details.follows,
    )
    return await driving.start(app, assignment, like=state)


async def from_menu(app: App) -> int | None:
    app.screen.heading("Coding Team")
    app.screen.hang("", "It works in a copy. Your folder changes only when you approve the diff.")
    project = await _ask_folder(app, await _last_project(app))
    hint = "a change or a question. Paste a traceback, or attach a file with @"
    task, inputs = attached(await Prompt(app.screen, Completions()).read("task", hint=hint))
    if not task:
        return None
    return await driving.start(app, coding_assignment(task, project or ".", app.session.places.storage, inputs=inputs))


async def offer_team(app: App, scene: Scene) -> str | None:
    """The project in which the person wants a typed task done. Scripts choose with `run` or `code`."""
    if not app.screen.interactive or app.session.settings.yes:
        app.screen.warn(f"To change a project's files, with tests and a review: {app.command_line('code', 'TASK')}")
        return None
    if project := scene.transcript.project:
        app.screen.hang("", (f"To the coding team, in {project}. For another folder: /code TASK --project DIR", "dim"))
        return project
    app.screen.heading("That is a job for the coding team.")
    return await _ask_folder(app, await _last_project(app), declining="do it as an ordinary task")


async def change(app: App, scene: Scene, action: Action, project: str) -> int:
    """While the last change waits for its review, a follow-up asks for changes there."""
    last = _last_in(scene, project)
    review = next((card for card in view_of(last).cards if isinstance(card.body, ChangeBody)), None) if last else None
    if last and review:
        await runs.answer(await app.session.store(), last.run_id, {review.id: ("revise", scene.exchange.message)})
        return await driving.go_on(app, last)
    return await driving.start(app, _assignment(app, scene, action, project))


async def explain(app: App, talk: Talk, scene: Scene, action: Action) -> tuple[str, int | None]:
    """The answer, for the conversation's model, and the exit status. That is None if the person names no folder."""
    project = scene.transcript.project
    if project is None and app.screen.interactive:
        app.screen.heading("To answer that, the project's code is read.")
        project = await _ask_folder(app, await _last_project(app), declining="leave it")
    elif project is None:
        app.screen.warn(f"To ask about a project's code: {app.command_line('code', 'QUESTION')}")
    if project is None:
        return NOT_ANSWERED, None
    assignment = as_a_turn(_assignment(app, scene, action, project))
    talk.note_look_at_code(assignment.run_id, _in_full(project))
    driven = await driving.attend(
        app, lambda runner: replace(runner, store=app.session.turns).start(assignment), resuming=False, is_turn=True
    )
    show_code_answer(app.screen, driven.instance.view)
    answer = driven.instance.answer
    return f"The user was shown this answer:\n{answer}" if answer else NOT_ANSWERED, driven.status


def _assignment(app: App, scene: Scene, action: Action, project: str) -> Assignment:
    last = _last_in(scene, project)
    is_settled = last is not None and view_of(last).review != "waiting"
    return coding_assignment(
        handing_on.task_of(action, scene),
        project,
        app.session.places.storage,
        context=handing_on.code_context(scene),
        inputs=[file for file in scene.transcript.files if file.name in _lately_attached(scene)],
        follows=last if is_settled else None,
    )


def _lately_attached(scene: Scene) -> list[str]:
    """With this message or the one before. Older files are as likely to be a report's data."""
    return [name for exchange in scene.transcript.exchanges[-2:] for name in exchange.attached]


def _last_in(scene: Scene, project: str) -> RunState | None:
    folder = _in_full(project)
    return next((state for state in reversed(scene.runs) if state.details.project == folder), None)


def _in_full(project: str) -> str:
    return str(Path(project).expanduser().resolve())


async def _last_project(app: App) -> str:
    project = (await app.state(app.current)).details.project if app.current else None
    return project or (app.talk and app.talk.transcript.project) or str(Path.cwd())


async def _ask_folder(app: App, usual: str, *, declining: str = "") -> str | None:
    """With `declining`, which says what a no leads to, the person may name none."""
    offers = [styled(("Enter", f"bold {ACCENT}"), f" work in {usual}"), styled(("or type a folder", "dim"))]
    if declining:
        offers.append(styled(("n", f"bold {ACCENT}"), f" {declining}"))
    app.screen.flow(offers)
    prompt, typed = Prompt(app.screen, Completions(bare_paths=True)), ""
    while True:
        typed = await prompt.read("project", hint="Tab completes", draft=typed)
        if declining and typed.lower() in ("n", "no"):
            return None
        if Path(folder := typed.strip("'\"") or usual).expanduser().is_dir() or not app.screen.interactive:
            return folder
        app.screen.hang("", (f"{folder} is not a folder. Create it, or type another.", "yellow"))
