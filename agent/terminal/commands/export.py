"""The `export` command."""

from argparse import Namespace

from agent.documents.export.formats import formats_named
from agent.engine.threads import in_thread
from agent.orchestrator import inputs as kept_inputs
from agent.orchestrator.run_view import gone_notices, outputs_of
from agent.terminal.app import App
from agent.terminal.earlier_runs import as_it_ran
from agent.terminal.screen import ACCENT
from agent.writing.exporting import export_run


async def export(app: App, arguments: Namespace) -> None:
    formats, session = formats_named(arguments.format), app.session
    async with as_it_ran(app, arguments.run) as state:
        for notice in await kept_inputs.restore_folder(await session.store(), state):
            app.screen.warn(notice)
        made = await in_thread(export_run, state, session.places.cache, arguments.to, formats, reading=session.reading)
    warnings = made.warnings + gone_notices(outputs_of(state))
    app.screen.data({"run_id": state.run_id, "files": [*map(str, made.files)], "warnings": warnings})
    for path in made.files:
        app.screen.say((str(path), ACCENT))
    for warning in warnings:
        app.screen.warn(warning)
