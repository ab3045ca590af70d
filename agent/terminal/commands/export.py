"""The `export` command."""

from argparse import Namespace
from pathlib import Path

from agent.documents.export import templates
from agent.documents.export.formats import formats_named
from agent.documents.told import workspace_folder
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
        workspace = workspace_folder(session.places.storage, state.details.workspace)
        look = await in_thread(templates.chosen, arguments.template, templates.remembered(workspace))
        made = await in_thread(export_run, state, session.places.cache, arguments.to, formats, session.reading, look)
    if arguments.template:  # only now, so that one that cannot be used is not kept
        await in_thread(templates.remember, workspace, look)
    warnings = made.warnings + gone_notices(outputs_of(state)) + _unused(arguments.template, formats)
    app.screen.data({"run_id": state.run_id, "files": [*map(str, made.files)], "warnings": warnings})
    for path in made.files:
        app.screen.say((str(path), ACCENT))
    for warning in warnings:
        app.screen.warn(warning)
    if used := " and ".join(templates.PROGRAMS[suffix] for suffix in look if suffix in formats):
        app.screen.say((f"With this workspace's {used} template. For the built-in look: --template none", "dim"))


def _unused(given: list[str], formats: list[str]) -> list[str]:
    meant = {templates.format_of(Path(name)): name for name in given if name.lower() != templates.NONE}
    return [
        f"{name} is kept for later, as no {templates.PROGRAMS[suffix]} file was asked for. Add: --format {suffix}"
        for suffix, name in meant.items()
        if suffix not in formats
    ]
