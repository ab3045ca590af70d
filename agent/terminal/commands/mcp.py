"""The `mcp` command."""

import asyncio
import signal
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from importlib.util import find_spec

from agent.errors import missing_extra
from agent.server.confined import Folders
from agent.terminal.app import App


async def mcp(app: App, arguments: Namespace) -> None:
    if not find_spec("mcp"):
        raise missing_extra("Serving other agents", "mcp")
    folders = Folders(arguments.input or ())
    from agent.server.for_agents import server_for  # it needs the extra

    # The SDK reads standard input in a thread that cannot be cancelled, and this process has nothing to save.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if asyncio.get_running_loop().remove_signal_handler(number):
            signal.signal(number, signal.SIG_DFL)
    if app.screen.interactive:
        app.screen.errors.print("Waiting for an MCP client, which should start this command itself. Ctrl-C stops.")
    with redirect_stdout(sys.__stdout__):  # --json has turned it aside
        await server_for(app.session, folders).run_stdio_async()
