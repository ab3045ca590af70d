"""The `/help`, `/new` and `/quit` commands, which are about the conversation itself."""

from argparse import Namespace

from agent.terminal.app import App
from agent.terminal.command_table import COMMANDS
from agent.terminal.screen import ACCENT

KEYS = (
    ("@path", "Attach a file or folder to the conversation; Tab completes"),
    ("Enter", "While a run works: send what you have typed to its model"),
    ("Alt-Enter", "A new line; so is \\ before Enter"),
    ("Up, Ctrl-R", "Earlier messages, and a search of them"),
    ("Ctrl-C", "Pause the run, or clear the line"),
    ("Ctrl-D", "Leave a question open, or quit"),
)


async def help_(app: App, arguments: Namespace) -> None:
    commands = [(f"/{command.name}", command.summary) for command in COMMANDS if command.in_menu]
    app.screen.table(((name, ACCENT), meaning) for name, meaning in (*commands, ("", ""), *KEYS))
    app.screen.say()
    app.screen.hang("", ("With no run named, a command is about the current one. /NAME --help says more.", "dim"))


async def new(app: App, arguments: Namespace) -> None:
    app.start_afresh()
    app.wants_menu = True


async def quit_(app: App, arguments: Namespace) -> None:
    app.leaving = True
