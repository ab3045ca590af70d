"""The `rerun` command."""

from argparse import Namespace

from agent.terminal.app import App
from agent.terminal.given import parameters_given
from agent.terminal.rerunning import run_again


async def rerun(app: App, arguments: Namespace) -> int:
    return await run_again(app, arguments.run, arguments.input, parameters_given(arguments))
