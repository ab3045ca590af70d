"""The step types of a coding run: a role's turn, and an undo."""

from pathlib import Path
from typing import Any

from agent.coding.role import role_named
from agent.coding.role_context import RoleContext
from agent.coding.workspace.applying import still_applied, undo
from agent.coding.workspace.working_copy import open_copy
from agent.engine.effects import StepContext
from agent.engine.events import StepsAdded
from agent.engine.state import RunState
from agent.errors import InputError
from agent.executor.conversation import traits_of
from agent.executor.services import Services
from agent.tracer.text import count, names


async def run_role_step(services: Services, context: StepContext) -> dict[str, Any]:
    role = role_named(context.step.stored_spec["role"])
    traits = await traits_of(services, context)
    return await role.run(RoleContext(role, services, context, await open_copy(context), traits))


def undo_steps(state: RunState) -> StepsAdded:
    """For `Runner.resume(run_id, more=...)`. What the run had left to do is dropped."""
    if state.created.kind != "code":
        raise InputError(f"Run {state.run_id} is not a coding run. Its files are in {state.folder}.")
    if (applied := still_applied(state)) is None:
        raise InputError(f"Run {state.run_id} has nothing to undo: it applied no change, or that was undone already.")
    number = sum(step.type == "undo" for step in state.steps.values()) + 1
    step = {"id": f"undo.{number}", "type": "undo", "description": "Take the change back", "applied": applied.to_json()}
    unfinished = [step.id for step in state.steps.values() if step.status not in ("completed", "superseded")]
    return StepsAdded(steps=[step], supersedes=unfinished, why="You asked to undo the change.")


async def run_undo_step(services: Services, context: StepContext) -> dict[str, Any]:
    """A refusal is this step's result, not a failure, since no resume should try it again unasked."""
    project = Path(context.state.created.details["project"])
    done = await undo(context, project, context.step.stored_spec["applied"])
    if done.conflicts:
        advice = "Nothing was undone, so that those edits are not lost. Take them out, then undo again."
        return {"statement": "\n".join([*done.conflicts, advice]), "refused": True}
    if not (paths := [change.path for change in done.changes]):
        return {"statement": f"Nothing of the change is left in {project}.", "outputs": []}
    kept = f" Your later edits to {names(done.merged)} were kept." if done.merged else ""
    return {
        "statement": f"Undid the changes to {count(len(paths), 'file')} in {project}: {names(paths)}.{kept}",
        "outputs": [],
    }
