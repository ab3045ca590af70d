"""Adds to memory in front of a person, for the commands and for the conversation."""

from agent.engine.threads import in_thread
from agent.memory.entries import Entry
from agent.memory.long_term import Memory
from agent.terminal.app import App
from agent.tracer.text import one_line


async def add_memory(app: App, kept: Memory, text: str, scope: str | None, kind: str | None = None) -> Entry:
    entry = await in_thread(kept.add, text, kind=kind, scope=scope)
    app.screen.data(entry.to_json())
    verb = "Already known" if entry.merged else "Remembered"
    app.screen.hang("", f"{verb} as a {entry.kind} ", (f"({entry.id}, {entry.scope})", "dim"))
    for old in entry.replaced:
        app.screen.hang("", ("It replaces: ", "dim"), one_line(old.text, 300))
    return entry
