"""What exists only at the prompt: messages in words, and the commands about the conversation itself."""

from argparse import Namespace
from pathlib import Path

from agent.terminal.app import App
from agent.terminal.commands.table import COMMANDS
from agent.terminal.screen import ACCENT

KEYS = (
    ("@path", "Attach a file or folder to a task; Tab completes"),
    ("Alt-Enter", "A new line; so is \\ before Enter"),
    ("Up, Ctrl-R", "Earlier messages, and a search of them"),
    ("Ctrl-C", "Pause the run, or clear the line"),
    ("Ctrl-D", "Leave a question open, or quit"),
)


async def reply(app: App, text: str, inputs: list[str]) -> int:
    """A message revises the last result, asks about it, or is a new task."""
    from agent.coding.wording import is_code_change
    from agent.engine.assignment import Assignment
    from agent.orchestrator.follow_up import classify, follow_up
    from agent.terminal import driving
    from agent.terminal.commands.coding import start_typed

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
    if is_code_change(text) or state.created.kind == "code":
        return await start_typed(app, Assignment(text), after_code=state.created.kind == "code")
    # Sample data is labelled as such only by its use case, so it never passes to another task.
    kept = [] if state.created.details.get("notice") else [file for file in state.inputs if Path(file.path).is_file()]
    if kept:
        names = ", ".join(file.name for file in kept[:5]) + (", …" if len(kept) > 5 else "")
        app.screen.hang("", (f"A new task, with {names} still attached. /new starts afresh.", "dim"))
    return await driving.start(app, Assignment(text, [f"{f.role}={f.path}" if f.role else f.path for f in kept]))


async def new(app: App, arguments: Namespace) -> None:
    app.current, app.wants_menu = None, True


async def help_(app: App, arguments: Namespace) -> None:
    commands = [(f"/{command.name}", command.summary) for command in COMMANDS if command.in_menu]
    app.screen.table(((name, ACCENT), meaning) for name, meaning in (*commands, ("", ""), *KEYS))
    app.screen.say()
    app.screen.hang("", ("With no run named, a command is about the current one. /NAME --help says more.", "dim"))


async def quit_(app: App, arguments: Namespace) -> None:
    app.leaving = True
