"""The `export` command."""

from argparse import Namespace

from agent.documents.export import FORMATS
from agent.engine.threads import in_thread
from agent.errors import InputError, nearest
from agent.orchestrator import inputs as kept_inputs
from agent.orchestrator.instance import WorkflowInstance
from agent.terminal.app import App
from agent.terminal.earlier_runs import as_it_ran
from agent.terminal.screen import ACCENT
from agent.writing.exporting import export_run

FORMAT_NAMES = {"markdown": "md", "word": "docx"}


async def export(app: App, arguments: Namespace) -> None:
    named = (word.strip(" .").lower() for given in arguments.format for word in given.split(","))
    formats = [FORMAT_NAMES.get(word, word) for word in named]
    for name in formats:
        if name not in FORMATS:
            raise InputError(f"There is no format '{name}'.{nearest(name, FORMATS)}")
    async with as_it_ran(app, arguments.run) as state:
        for notice in await kept_inputs.restore_folder(await app.session.store(), state):
            app.screen.warn(notice)
        made = await in_thread(export_run, state, app.session.places.cache, arguments.to, formats or FORMATS)
    warnings = made.warnings + WorkflowInstance(state).gone
    app.screen.data({"run_id": state.run_id, "files": [*map(str, made.files)], "warnings": warnings})
    for path in made.files:
        app.screen.say((str(path), ACCENT))
    for warning in warnings:
        app.screen.warn(warning)
