"""The `code` command."""

from argparse import Namespace
from pathlib import Path

from agent.coding.git.commits import check_can_commit
from agent.coding.start import coding_assignment
from agent.engine.threads import in_thread
from agent.run.details import Details
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.given import task_text


async def code(app: App, arguments: Namespace) -> int:
    earlier = await app.state(arguments.after) if arguments.after else None
    assignment = coding_assignment(
        task_text(app, arguments.task),
        arguments.project or (earlier and earlier.details.project) or ".",
        app.session.places.storage,
        test=arguments.test,
        inputs=arguments.input,
        follows=earlier,
        apply_if_green=arguments.apply_if_green,
        commit=arguments.commit,
    )
    if arguments.commit:  # before any work is paid for
        await in_thread(check_can_commit, Path(str(Details.read(assignment.details).project)))
    return await driving.start(app, assignment)
