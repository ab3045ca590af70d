"""The `code` command."""

from argparse import Namespace

from agent.terminal.app import App
from agent.terminal.coding import start_coding
from agent.terminal.given import task_text


async def code(app: App, arguments: Namespace) -> int:
    return await start_coding(app, task_text(app, arguments.task), arguments.project, arguments.test)
