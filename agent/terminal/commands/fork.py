"""The `fork` command."""

from argparse import Namespace

from agent.repeat import fork as forking
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.assignments import for_this_terminal
from agent.terminal.earlier_runs import to_repeat


async def fork(app: App, arguments: Namespace) -> int:
    state = await to_repeat(app, arguments.run)
    assignment = forking.fork(state, arguments.at, arguments.instruction)
    with app.session.as_in(state):
        return await driving.start(app, for_this_terminal(app, assignment, state.created.kind), like=state)
