"""The `outputs` command."""

from argparse import Namespace

from agent.orchestrator.instance import WorkflowInstance
from agent.terminal.app import App
from agent.terminal.screen import ACCENT


async def outputs(app: App, arguments: Namespace) -> None:
    instance = WorkflowInstance(await app.state(arguments.run))
    app.screen.data(instance.outputs)
    for path in instance.outputs:
        app.screen.say((path, ACCENT))
    if not instance.outputs:
        app.screen.warn("The run has written no files.")
    for notice in instance.gone:
        app.screen.warn(notice)
