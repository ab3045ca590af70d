"""A message in words at the prompt: the model responds to it, and whatever that sets going is carried out."""

from contextlib import suppress

from agent.conversation.record import Act, Exchange, Response
from agent.conversation.scene import Scene
from agent.conversation.turn import response_in, turn_assignment, turn_runner
from agent.engine import runs
from agent.engine.assignment import Assignment
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, StoreError
from agent.orchestrator.runner import Result, Runner
from agent.terminal import acting, driving
from agent.terminal.app import App
from agent.terminal.summary import show_response
from agent.terminal.talk import Talk

MOST_RUNS = 3  # that a model is told about
MOST_TURNS = 50  # whose results are sources for an answer


async def reply(app: App, message: str, paths: list[str]) -> int:
    """A script's first message, and one with files, is a task: the script counts on a run."""
    task = Assignment(message, paths)  # it refuses a message that is too long
    if not app.screen.interactive and (paths or app.talk is None):
        return await driving.start(app, task)
    talk = app.talk or Talk.new(app.session, message)
    files, attached = await in_thread(talk.files_with, paths)
    app.talk = talk
    return await respond(app, talk, talk.begin(message, files, attached))


async def respond(app: App, talk: Talk, exchange: Exchange) -> int:
    """Also to a message whose turn a kill cut off."""
    scene = await _scene(app, talk, exchange)
    response = None
    try:
        response, status = await _take_turn(app, scene)
    finally:
        if response is None and not app.leaving:
            talk.abandon(exchange)
    if response is None:
        return status
    talk.note_response(exchange, response)
    try:
        response, outcome, status = await acting.carry_out(app, talk, scene, response)
    except JourneymanError as error:
        talk.note_response(exchange, response, f"It could not be done: {error}")
        raise
    if outcome:
        talk.note_response(exchange, response, outcome)
    if response.work is None and any(action.act == Act.SET_ASIDE for action in response.actions):
        return await reply(app, exchange.message, [])
    return status


async def return_to_review(app: App) -> int | None:
    """The one that was left for a message, unless that message's work has taken its place."""
    question_id, app.aside = app.aside, None
    state = await app.state(None)
    if question_id not in state.open_questions:
        return None
    app.aside = question_id
    try:
        return await driving.go_on(app, state)
    finally:
        if not app.waiting:  # it was not left for another message
            app.aside = None


async def _scene(app: App, talk: Talk, exchange: Exchange) -> Scene:
    transcript, store, turns = talk.transcript, await app.session.store(for_new_run=True), app.session.turns
    await turns.init()
    scene = Scene(transcript, exchange)
    for run_id in transcript.runs[-MOST_RUNS:]:
        with suppress(InputError, StoreError):  # it was deleted, or is in another store
            scene.runs.append(await runs.load_state(store, run_id))
    for earlier in [one for one, response in scene.earlier if response.looks][-MOST_TURNS:]:
        with suppress(InputError, StoreError):
            scene.turns[earlier.number] = await runs.load_state(turns, earlier.turn)
    return scene


async def _take_turn(app: App, scene: Scene) -> tuple[Response | None, int]:
    """And the exit status."""
    turns, turn_id = app.session.turns, scene.exchange.turn

    async def go(runner: Runner) -> Result:
        runner = turn_runner(runner, turns, scene)
        if await _was_begun(app, turn_id):
            return await runner.resume(turn_id)
        return await runner.start(turn_assignment(scene))

    with app.session.as_in(scene.runs[-1] if scene.runs else None):
        driven = await driving.attend(app, go, resuming=False, is_turn=True)
    response = response_in(await runs.load_state(turns, turn_id)) if driven.instance.status == "completed" else None
    show_response(app, driven.instance.view, response)
    return response, driven.status


async def _was_begun(app: App, turn_id: str) -> bool:
    with suppress(InputError):
        return bool(await app.session.turns.read(turn_id))
    return False
