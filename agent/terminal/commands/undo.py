"""The `undo` command."""

from argparse import Namespace

from agent.terminal.app import App
from agent.terminal.applied_changes import take_back, to_undo


async def undo(app: App, arguments: Namespace) -> int:
    return await take_back(app, await to_undo(app, arguments.run))
