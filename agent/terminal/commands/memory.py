"""Commands on long-term memory."""

from argparse import Namespace

from agent.engine.threads import in_thread
from agent.errors import InputError, nearest
from agent.memory.entries import EVERYWHERE, Entry
from agent.terminal.app import App
from agent.terminal.remembering import add_memory
from agent.terminal.screen import ACCENT, styled
from agent.tracer.text import one_line

ACTIONS = {"list": "", "add": "TEXT", "search": "TEXT", "forget": "ID"}
MOST_LISTED = 40  # in a terminal


async def memory(app: App, arguments: Namespace) -> None:
    action, text, kept = arguments.action, " ".join(arguments.words), app.session.memory()
    if arguments.project is not None:
        kept = kept.of_project(arguments.project)
    if action not in ACTIONS:
        raise InputError(f"memory has no action '{action}'.{nearest(action, ACTIONS)}")
    if bool(text.strip()) != bool(ACTIONS[action]):
        raise InputError(f"Write it as: memory {action} {ACTIONS[action]}".strip())
    if action == "add":
        await add_memory(app, kept, text, EVERYWHERE if arguments.everywhere else None)
        return None
    if action == "forget":
        gone = await in_thread(kept.forget, text)
        app.screen.data(gone.to_json())
        return app.screen.hang("", ("Forgotten: ", "dim"), one_line(gone.text, 300))
    entries = await (in_thread(kept.search, text) if text else in_thread(kept.entries))
    app.screen.data([entry.to_json() for entry in entries])
    if not entries:
        return app.screen.say("Nothing matches." if text else f"Nothing is remembered in {kept.scope} yet.")
    shown = entries if text else sorted(entries, key=lambda entry: entry.kind == "preference")
    if app.screen.interactive and len(entries) > MOST_LISTED:
        app.screen.say((f"{len(entries) - MOST_LISTED:,} older ones are not shown; memory search finds them.", "dim"))
        shown = shown[-MOST_LISTED:]
    app.screen.table(((entry.id, ACCENT), (entry.kind, "dim"), styled(*_told(entry))) for entry in shown)


def _told(entry: Entry) -> tuple[str, tuple[str, str]]:
    notes: list[str] = []
    if entry.origin != "user":
        notes.append(entry.origin)
    if entry.scope == EVERYWHERE:
        notes.append(EVERYWHERE)
    if entry.retired:
        notes.append("retired")
    return one_line(entry.text, 300), (f" ({', '.join(notes)})" if notes else "", "dim")


async def remember(app: App, arguments: Namespace) -> None:
    await add_memory(app, app.session.memory(), " ".join(arguments.words), None)
