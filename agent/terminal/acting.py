"""Carries out the model's choice. Whatever writes a document or code comes to a plan or a review on its way."""

from dataclasses import replace
from functools import partial

from agent.conversation import handing_on
from agent.conversation.record import Act, Action, Response
from agent.conversation.scene import Scene
from agent.engine.expressions import task_of
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.run.ids import short_id
from agent.terminal import applied_changes, coding, driving
from agent.terminal.app import App
from agent.terminal.prompt import CtrlC, Prompt
from agent.terminal.remembering import add_memory
from agent.terminal.rerunning import run_again
from agent.terminal.screen import ACCENT, styled
from agent.terminal.talk import Talk
from agent.words import clipped_line

DECLINED = "The user was asked, and said no. It was not done."
STARTED = "The work was started."


async def carry_out(app: App, talk: Talk, scene: Scene, response: Response) -> tuple[Response, str, int]:
    """The response without what the user withdrew, what came of it in words for the model, and the exit status."""
    outcomes, status = [], 0
    is_a_repeat = any(action.act == Act.REPEAT for action in response.actions)  # which replaces files once it has a yes
    for action in response.actions:
        if action.act == Act.SET_ASIDE and not is_a_repeat:
            talk.set_aside(action.files)
            app.screen.hang("", (f"No longer attached: {', '.join(action.files)}", "dim"))
            outcomes.append("Those files are set aside.")
        elif action.act == Act.REMEMBER and await _remember(app, action):
            outcomes.append("Noted.")
        elif action.act == Act.REMEMBER:
            response = replace(response, actions=[other for other in response.actions if other != action])
            outcomes.append(DECLINED)
    if response.work:
        talk.note_response(scene.exchange, response, STARTED)
        aside, app.aside = app.aside, None
        outcome, started = await _do(app, talk, replace(scene, transcript=talk.transcript), response.work)
        if started is None or response.work.act == Act.EXPLAIN_CODE:
            app.aside = aside
        outcomes.append(DECLINED if started is None else outcome)
        status = started or 0
    return response, " ".join(outcomes), status


async def _do(app: App, talk: Talk, scene: Scene, action: Action) -> tuple[str, int | None]:
    """What came of it, for the model, and the exit status. That is None if the user stopped it before any run."""
    if action.act == Act.EXPLAIN_CODE:
        return await coding.explain(app, talk, scene, action)
    status = await _start(app, scene, action)
    if action.act in (Act.COMMIT_CODE, Act.UNDO_CODE):
        return "It was tried. The news of each run says how it went.", status
    return f"That went to run {short_id(str(app.current))}.", status


async def _start(app: App, scene: Scene, action: Action) -> int | None:
    session = app.session
    if action.act in (Act.REVISE, Act.RESTORE):
        state = scene.run(action.run)
        with session.as_in(state):
            more = partial(handing_on.revision, action, scene, session.reading)
        return await driving.go_on(app, state, more=more, retry_failed=False)
    if action.act == Act.REPEAT:
        return await _repeat(app, scene, action)
    if action.act == Act.COMMIT_CODE:
        states = await applied_changes.to_commit(app, None)
        return await applied_changes.commit_each(app, states) if await _agrees(app, "Commit", states) else None
    if action.act == Act.UNDO_CODE:
        state = await applied_changes.to_undo(app, None)
        return await applied_changes.take_back(app, state) if await _agrees(app, "Undo", [state]) else None
    if action.act == Act.CODE and (project := await coding.offer_team(app, scene)):
        return await coding.change(app, scene, action, project)
    return await driving.start(app, await in_thread(handing_on.new_work, action, scene, session.reading))


async def _agrees(app: App, verb: str, states: list[RunState]) -> bool:
    """A model chose this, and it acts on the user's own folder."""
    app.screen.heading(("? ", "yellow"), f"{verb} in {states[-1].details.project}")
    for state in states:
        app.screen.hang("  ", clipped_line(state.created.task, 200))
    return await _choose(app, verb.lower(), {"y": verb.lower(), "n": "leave it"}) == "y"


async def _repeat(app: App, scene: Scene, action: Action) -> int | None:
    state, settings = scene.run(action.run), app.session.settings
    if not (action.period or action.files) and state.stopped != "completed" and not state.cancelled:
        return await driving.go_on(app, state)
    paths = [file.path for file in scene.transcript.files if file.name in action.files]
    parameters = {"period": action.period} if action.period else {}
    changes = [f"for {action.period}" * bool(action.period), f"with {', '.join(action.files)}" * bool(action.files)]
    app.screen.heading(f"Do run {short_id(state.run_id)} again {' '.join(filter(None, changes))}".strip())
    app.screen.hang("  ", clipped_line(task_of(state) or state.created.name, 300))
    app.screen.hang("  ", ("It takes the same steps, writes to a new folder, and redoes only what has changed.", "dim"))
    if not (settings.yes or settings.auto_plan or await _choose(app, "again", {"y": "approve", "n": "reject"}) == "y"):
        return None
    return await run_again(app, state.run_id, paths, parameters)


async def _remember(app: App, action: Action) -> bool:
    """Whether it holds, at least in this conversation."""
    is_lasting = action.is_lasting and not app.session.settings.no_memory
    if is_lasting and action.needs_yes:
        app.screen.heading(("? ", "yellow"), f"Remember: {action.text}")
        keys = {"y": "in every conversation", "Enter": "only in this one", "n": "not at all"}
        if (key := await _choose(app, "remember", keys)) == "n":
            return False
        is_lasting = key == "y"
    if is_lasting:
        # Only a preference reaches every prompt, and memory would tell one from a note by English words.
        entry = await add_memory(app, app.session.memory(), action.text, None, "preference")
        app.screen.hang("  ", action.text, (f"  {app.command_line('memory', 'forget', entry.id)} undoes it", "dim"))
    else:
        app.screen.hang("", ("Noted for this conversation: ", "dim"), action.text)
    return True


async def _choose(app: App, label: str, keys: dict[str, str]) -> str:
    """The key that was typed, or else nothing. Other words are the user's next message."""
    if not app.screen.interactive:
        app.screen.warn("With no terminal, nobody can say yes to that.")
        return ""
    app.screen.say()
    app.screen.flow(styled((key, f"bold {ACCENT}"), f" {meaning}") for key, meaning in keys.items())
    try:
        typed = await Prompt(app.screen, status=app.status_line).read(label)
    except (CtrlC, EOFError):
        return "n"
    key = {"yes": "y", "no": "n"}.get(typed.lower(), typed.lower())
    if key and key not in keys:
        app.waiting.append(typed)
    return key
