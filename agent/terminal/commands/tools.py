"""The `tools` command."""

from argparse import Namespace

from agent.run.details import RunOptions
from agent.terminal.app import App
from agent.terminal.screen import ACCENT
from agent.tracer.text import one_line


async def tools(app: App, arguments: Namespace) -> None:
    settings, services_for = app.session.settings, await app.session.services_for()
    registry = services_for(None, settings.workspace, RunOptions(no_memory=settings.no_memory)).registry
    app.screen.data([{"name": t.name, "description": t.description, "schema": t.input_schema()} for t in registry])
    app.screen.table(((tool.name, ACCENT), one_line(tool.description.partition(". ")[0], 160)) for tool in registry)
