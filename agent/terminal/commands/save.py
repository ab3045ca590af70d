"""The `save` command."""

from argparse import Namespace
from pathlib import Path

from agent.engine.files import write_atomically
from agent.engine.threads import in_thread
from agent.engine.workflow_file import dump_workflow
from agent.errors import InputError
from agent.repeat.saving import save_run
from agent.terminal.app import App
from agent.terminal.earlier_runs import as_it_ran


async def save(app: App, arguments: Namespace) -> None:
    path = Path(arguments.file).expanduser().resolve()
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.exists() and not arguments.force:
        raise InputError(f"{path} exists. Give another name, or add --force to replace it.")
    async with as_it_ran(app, arguments.run) as state:
        workflow = await in_thread(save_run, state, cache=app.session.places.cache, reading=app.session.reading)
    write_atomically(path, dump_workflow(workflow, as_json=path.suffix.lower() == ".json").encode())
    app.session.workflows.put(str(path), path.stem)
    app.screen.data({"file": str(path), "inputs": list(workflow.inputs), "parameters": workflow.parameters})
    given = [word for role in workflow.inputs for word in ("--input", f"{role}=PATH")]
    if "period" in workflow.parameters:
        given += ["--set", "period=PERIOD"]
    app.screen.say("Saved, and added to the menu. To run it:")
    app.screen.say("  ", app.command_line("run", "--workflow", str(path), *given))
