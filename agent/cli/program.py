"""From the arguments of the process to its exit status."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from agent.cli.arguments import parse
from agent.errors import JourneymanError
from agent.terminal.app import App, exit_status
from agent.terminal.command_table import Command
from agent.terminal.commands.trust import offer_trust
from agent.terminal.screen import Screen
from agent.tracer import logs
from agent.wiring.precedence import load_settings
from agent.wiring.session import Session
from agent.wiring.sources import read_sources


def run(argv: Sequence[str], checkout: Path | None) -> int:
    screen = Screen(as_json="--json" in argv)
    try:
        command, arguments = parse(argv)
        serves = bool(command and command.serves)
        sources = read_sources(checkout, serves=serves)
        if sources.held and command is None and screen.interactive:
            sources = read_sources(checkout) if offer_trust(screen, sources) else sources
        elif sources.held and not (command and command.name in ("trust", "doctor")):
            screen.warn(sources.warning)
        session = Session(load_settings(vars(arguments), sources, checkout, serves=serves), sources)
    except JourneymanError as error:
        screen.fail(str(error))
        return exit_status(error)
    for problem in sources.problems:
        screen.warn(problem)
    logs.configure(session.log_file)
    with redirect_stdout(sys.stderr if screen.as_json else sys.stdout):  # a user's tool may print
        return asyncio.run(_serve(App(session, screen), command, arguments))


async def _serve(app: App, command: Command | None, arguments: Namespace) -> int:
    app.catch_signals()
    try:
        if command:
            return await app.attempt(command.run(app, arguments))
        from agent.terminal.repl import converse  # it loads prompt_toolkit, which most commands do without

        return await converse(app, continues=arguments.continues)
    finally:
        await app.session.close()
