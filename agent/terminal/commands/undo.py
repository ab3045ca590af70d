"""The `undo` command."""

from argparse import Namespace

from agent.coding.team import undo_steps
from agent.run.coding import TurnResult
from agent.run.steps import UndoStep
from agent.terminal import driving
from agent.terminal.app import App


async def undo(app: App, arguments: Namespace) -> int:
    state = await app.state(arguments.run)
    undo_steps(state)  # refuses before anything is shown
    status = await driving.drive(
        app,
        lambda runner: runner.resume(state.run_id, more=undo_steps, retry_failed=False),
        resuming=True,
        answer_only=not app.screen.as_json,
    )
    last = [step for step in (await app.state(state.run_id)).steps.values() if isinstance(step.spec, UndoStep)][-1]
    return status or int(TurnResult.read(last.output).refused)
