"""The commands that list, continue and delete conversations."""

from argparse import Namespace
from contextlib import suppress

from agent.conversation.recent import Listed, Recent
from agent.conversation.record import Transcript
from agent.conversation.shelf import Shelf
from agent.engine import runs, scheduler
from agent.engine.state import RunState
from agent.errors import InputError, StoreError, nearest
from agent.run.ids import short_id
from agent.terminal import conversation, driving
from agent.terminal.app import App
from agent.terminal.commands.runs import when
from agent.terminal.deleting import delete_runs
from agent.terminal.screen import ACCENT, status_word, styled
from agent.terminal.talk import Talk
from agent.tracer.text import one_line
from agent.words import counted

ACTIONS = ("list", "delete")
MOST_RECAPPED = 3


async def conversations(app: App, arguments: Namespace) -> None:
    recent = Recent(app.session.places.conversations)
    if arguments.action not in ACTIONS:
        raise InputError(f"conversations has no action '{arguments.action}'.{nearest(arguments.action, ACTIONS)}")
    if (arguments.action == "delete") != bool(arguments.id):
        raise InputError("Write it as: conversations, or conversations delete ID")
    if arguments.id:
        return await _delete(app, recent.find(arguments.id))
    listed = recent.all()
    app.screen.data([one._asdict() for one in listed])
    app.screen.table(
        (
            (one.id, ACCENT),
            (when(one.used), "dim"),
            styled(one.title, (f" [{one.workspace}]" if one.workspace else "", "dim")),
        )
        for one in listed
    )
    if not listed:
        app.screen.say("There are no conversations yet.")


async def _delete(app: App, listed: Listed) -> None:
    """Its own file goes last, so that a delete that was killed can be given again."""
    shelf, turns = Shelf(app.session.places.conversations), app.session.turns
    ids: list[str] = []
    with suppress(StoreError):  # a damaged one can still be deleted
        ids = shelf.read(listed.id).turns
    await turns.init()
    await delete_runs(app.session, turns, set(ids) & set(await turns.run_ids()))
    shelf.delete(listed.id)
    if app.talk and app.talk.transcript.id == listed.id:
        app.start_afresh()
    app.screen.data({"id": listed.id, "deleted": True})
    app.screen.hang("", f"Deleted conversation {listed.id}. Its runs and their files are kept, and so is memory.")


async def continue_(app: App, arguments: Namespace) -> int | None:
    return await take_up(app, last_or_named(app, arguments.id))


def last_or_named(app: App, reference: str | None) -> Transcript:
    folder, workspace = app.session.places.conversations, app.session.settings.workspace
    own = Recent(folder).of(workspace)
    if reference is None and not own:
        raise InputError("There is no conversation to continue. Start one with: journeyman")
    listed = own[0] if reference is None else Recent(folder).find(reference)
    if listed not in own:
        raise InputError(
            f"That conversation is in another workspace. Start with: --workspace {listed.workspace or 'default'}"
        )
    return Shelf(folder).read(listed.id)


async def take_up(app: App, transcript: Transcript) -> int | None:
    """Where it stopped: a message that got no response gets one, and an open question is put again."""
    app.start_afresh()
    app.talk = Talk(app.session, transcript)
    _recap(app, transcript)
    state = await _latest_run(app, transcript)
    app.current = state.run_id if state else None
    last = next(reversed(transcript.exchanges), None)
    if last and last.response is None:
        return await conversation.respond(app, app.talk, last)
    if last and last.response and not last.response.work:
        app.turn = last.turn
    if state is None:
        return None
    status = scheduler.run_status(state, await (await app.session.store()).is_driven(state.run_id))
    if status == "waiting" and app.screen.interactive:
        return await driving.go_on(app, state)
    how = [("  /resume", ACCENT), (" carries on", "")] if status in runs.UNFINISHED else []
    app.screen.hang(
        "", (f"Run {short_id(state.run_id)} ", "dim"), status_word(status), f": {one_line(state.created.name)}", *how
    )
    return None


async def _latest_run(app: App, transcript: Transcript) -> RunState | None:
    for run_id in reversed(transcript.runs):
        with suppress(InputError):  # it was deleted
            return await app.state(run_id)
    return None


def _recap(app: App, transcript: Transcript) -> None:
    screen = app.screen
    screen.heading(transcript.title, (f"  {transcript.id} · {counted(len(transcript.exchanges), 'message')}", "dim"))
    if transcript.files:
        screen.hang("", (f"Attached: {one_line(', '.join(file.name for file in transcript.files), 300)}", "dim"))
    for exchange in transcript.exchanges[-MOST_RECAPPED:]:
        screen.say()
        screen.hang(("› ", ACCENT), one_line(exchange.message, 300))
        if exchange.response and exchange.response.answer:
            screen.markdown(exchange.response.answer)
            for flag in exchange.response.flags:
                screen.hang("  ", (flag, "yellow"))
        if exchange.outcome:
            screen.hang("", (exchange.outcome, "dim"))
    screen.say()
