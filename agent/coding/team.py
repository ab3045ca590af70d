"""The kinds of step in a coding run: a role's turn, and an undo."""

from agent.coding.roles.base.lookup import role_named
from agent.coding.roles.base.role_context import RoleContext
from agent.coding.workspace.applied import Applied, still_applied
from agent.coding.workspace.applying import undo
from agent.coding.workspace.working_copy import open_copy, project_of
from agent.engine.effects import StepContext
from agent.engine.events import StepsAdded
from agent.engine.state import RunState
from agent.errors import InputError
from agent.executor.conversation import traits_of
from agent.executor.services import Services
from agent.run.coding import TurnResult
from agent.run.details import RunKind
from agent.run.steps import RoleStep, UndoStep
from agent.run.stored import Json
from agent.tracer.text import names
from agent.words import counted


async def run_role_step(services: Services, context: StepContext) -> Json:
    role = role_named(context.step.spec.as_kind(RoleStep).role)
    traits = await traits_of(services, context)
    turn = RoleContext(services, context, await open_copy(context), traits)
    result = await turn.strategy.choose(role)(turn).run()
    return result.stored()


def undo_steps(state: RunState) -> StepsAdded:
    """For `Runner.resume(run_id, more=...)`. What the run had left to do is dropped."""
    if state.created.kind != RunKind.CODE:
        raise InputError(f"Run {state.run_id} is not a coding run. Its files are in {state.folder}.")
    if (applied := still_applied(state)) is None:
        raise InputError(f"Run {state.run_id} has nothing to undo: it applied no change, or that was undone already.")
    number = sum(isinstance(step.spec, UndoStep) for step in state.steps.values()) + 1
    step = UndoStep(id=f"undo.{number}", description="Take the change back", applied=applied.stored())
    unfinished = [step.id for step in state.steps.values() if step.status not in ("completed", "superseded")]
    return StepsAdded(steps=[step.stored()], supersedes=unfinished, why="You asked to undo the change.")


async def run_undo_step(services: Services, context: StepContext) -> Json:
    project = project_of(context.state)
    undone = await undo(context, project, context.step.spec.as_kind(UndoStep).applied)
    return _undo_result(undone, str(project)).stored()


def _undo_result(undone: Applied, project: str) -> TurnResult:
    """A refusal is a result and not a failure, since no resume should try it again unasked."""
    if undone.conflicts:
        advice = "Nothing was undone, so that those edits are not lost. Take them out, then undo again."
        return TurnResult(statement="\n".join([*undone.conflicts, advice]), refused=True)
    paths = [change.path for change in undone.changes]
    if not paths:
        return TurnResult(statement=f"Nothing of the change is left in {project}.", outputs=[])
    statement = f"Undid the changes to {counted(len(paths), 'file')} in {project}: {names(paths)}."
    if undone.merged:
        statement += f" Your later edits to {names(undone.merged)} were kept."
    return TurnResult(statement=statement, outputs=[])
