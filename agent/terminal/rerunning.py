"""Does a run again, for the command and for the conversation."""

from typing import Any

from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.repeat import rerun as again
from agent.run.details import RunKind
from agent.terminal import coding, driving
from agent.terminal.app import App
from agent.terminal.assignments import for_this_terminal
from agent.terminal.earlier_runs import to_repeat


async def run_again(app: App, reference: str | None, inputs: list[str], parameters: dict[str, Any]) -> int:
    state = await to_repeat(app, reference)
    if state.created.kind == RunKind.CODE:
        if parameters.keys() - {"context"}:
            raise InputError("A coding run has no parameters. Only --input and --context apply to it.")
        return await coding.again(app, state, parameters.get("context"), inputs)
    cache = app.session.places.cache
    with app.session.as_in(state):
        assignment = await in_thread(again.rerun, state, inputs, parameters, cache=cache, reading=app.session.reading)
        return await driving.start(app, for_this_terminal(app, assignment, state.created.kind), like=state)
