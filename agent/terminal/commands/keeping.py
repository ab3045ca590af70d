"""Commands that take something out of a run, or remove it."""

from argparse import Namespace
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path

from agent.coding.start import work_folder
from agent.engine.files import write_atomically
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError, nearest
from agent.orchestrator import inputs as kept_inputs
from agent.orchestrator.instance import WorkflowInstance
from agent.terminal.app import App
from agent.terminal.screen import ACCENT
from agent.tracer.text import one_line

FIGURE_STYLES = {"sourced": "green", "proposed": "blue", "unsupported": "bold red"}
FORMAT_NAMES = {"markdown": "md", "word": "docx"}


@asynccontextmanager
async def _as_it_ran(app: App, reference: str | None) -> AsyncIterator[RunState]:
    """The run with the data that it had, read as it read it, even if those files have changed since."""
    state = await app.state(reference)
    try:
        await kept_inputs.restore(await app.session.store(), state, app.session.places.cache)
    except InputError as error:
        app.screen.warn(str(error))
    with app.session.as_in(state):
        yield state


async def export(app: App, arguments: Namespace) -> None:
    from agent.documents.export import FORMATS
    from agent.writing.exporting import export_run

    named = (word.strip(" .").lower() for given in arguments.format for word in given.split(","))
    formats = [FORMAT_NAMES.get(word, word) for word in named]
    for unknown in set(formats) - set(FORMATS):
        raise InputError(f"There is no format '{unknown}'.{nearest(unknown, FORMATS)}")
    async with _as_it_ran(app, arguments.run) as state:
        for notice in await kept_inputs.restore_folder(await app.session.store(), state):
            app.screen.warn(notice)
        made = await in_thread(export_run, state, app.session.places.cache, arguments.to, formats or FORMATS)
    warnings = made.warnings + WorkflowInstance(state).gone
    app.screen.data({"run_id": state.run_id, "files": [*map(str, made.files)], "warnings": warnings})
    for path in made.files:
        app.screen.say((str(path), ACCENT))
    for warning in warnings:
        app.screen.warn(warning)


async def check(app: App, arguments: Namespace) -> int:
    from agent.writing.exporting import check_document

    async with _as_it_ran(app, arguments.run) as state:
        figures = await in_thread(check_document, state, app.session.places.cache, Path(arguments.document))
    listed = [{"file": arguments.document} | asdict(figure) for figure in figures]
    app.screen.data({"run_id": state.run_id, "figures": listed})
    app.screen.table(
        (
            (f"line {figure.line}", "dim"),
            one_line(figure.text, 24),
            (figure.status, FIGURE_STYLES[figure.status]),
            (one_line(figure.source or figure.sentence, 160), "dim"),
        )
        for figure in figures
    )
    tally = Counter(figure.status for figure in figures)
    app.screen.say(", ".join(f"{number} {status}" for status, number in tally.items()) or "It has no figures.")
    return 1 if tally["unsupported"] else 0


async def save(app: App, arguments: Namespace) -> None:
    from agent.engine.workflow_file import dump_workflow
    from agent.repeat.rerun import save_run

    path = Path(arguments.file).expanduser().resolve()
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.exists() and not arguments.force:
        raise InputError(f"{path} exists. Give another name, or add --force to replace it.")
    async with _as_it_ran(app, arguments.run) as state:
        workflow = await in_thread(save_run, state, cache=app.session.places.cache)
    write_atomically(path, dump_workflow(workflow, as_json=path.suffix.lower() == ".json").encode())
    app.session.workflows.put(str(path), path.stem)
    app.screen.data({"file": str(path), "inputs": list(workflow.inputs), "parameters": workflow.parameters})
    given = [word for role in workflow.inputs for word in ("--input", f"{role}=PATH")]
    given += ["--set", "period=PERIOD"] if "period" in workflow.parameters else []
    app.screen.say("Saved, and added to the menu. To run it:")
    app.screen.say("  ", app.command_line("run", "--workflow", str(path), *given))


async def delete(app: App, arguments: Namespace) -> None:
    from agent.terminal.deleting import delete_run

    run_id = await app.find(arguments.run)
    has_copy = work_folder(app.session.places.storage, run_id).exists()
    await delete_run(app.session, run_id)
    kept = "Its working copy is gone too." if has_copy else "Its files, and what it taught memory, are kept."
    app.current = None if app.current == run_id else app.current
    app.screen.data({"run_id": run_id, "deleted": True})
    app.screen.hang("", f"Deleted the record of run {run_id}. {kept}")
