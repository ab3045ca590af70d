"""The `tools` command."""

from argparse import Namespace

from agent.terminal.app import App
from agent.terminal.screen import ACCENT
from agent.tracer.text import one_line


async def tools(app: App, arguments: Namespace) -> None:
    registry = (await app.session.services_for())(None, app.session.settings.workspace).registry
    app.screen.data([{"name": t.name, "description": t.description, "schema": t.input_schema()} for t in registry])
    app.screen.table(((tool.name, ACCENT), one_line(tool.description.partition(". ")[0], 160)) for tool in registry)
