"""The `undo` command."""

from argparse import Namespace

from agent.coding.team import undo_steps
from agent.run.coding import TurnResult
from agent.run.steps import UndoStep
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.summary import show_answer, show_result


async def undo(app: App, arguments: Namespace) -> int:
    state = await app.state(arguments.run)
    undo_steps(state)  # refuses before anything is shown
    driven = await driving.attend(
        app, lambda runner: runner.resume(state.run_id, more=undo_steps, retry_failed=False), resuming=True
    )
    if driven.instance.status == "completed" and not app.screen.as_json:
        show_answer(app.screen, driven.instance.view)
    else:
        show_result(app, driven.instance, seen=driven.seen)
    last = [step for step in (await app.state(state.run_id)).steps.values() if isinstance(step.spec, UndoStep)][-1]
    return driven.status or int(TurnResult.read(last.output).refused)
