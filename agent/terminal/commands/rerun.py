"""The `rerun` command."""

from argparse import Namespace

from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.repeat import rerun as again
from agent.run.details import RunKind
from agent.terminal import coding, driving
from agent.terminal.app import App
from agent.terminal.assignments import for_this_terminal
from agent.terminal.earlier_runs import to_repeat
from agent.terminal.given import parameters_given


async def rerun(app: App, arguments: Namespace) -> int:
    state = await to_repeat(app, arguments.run)
    if state.created.kind == RunKind.CODE:
        if arguments.input or arguments.set:
            raise InputError("A coding run has no inputs or parameters. Only --context applies to it.")
        return await coding.again(app, state, arguments.context)
    cache = app.session.places.cache
    with app.session.as_in(state):
        assignment = await in_thread(
            again.rerun, state, arguments.input, parameters_given(arguments), cache=cache, reading=app.session.reading
        )
        return await driving.start(app, for_this_terminal(app, assignment, state.created.kind), like=state)
