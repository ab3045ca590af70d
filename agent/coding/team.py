"""Two kinds of step in a coding run: a role's turn, and an undo."""

from functools import partial

from agent.coding.committing import revert
from agent.coding.context.attachments import attached_text
from agent.coding.roles.base.lookup import role_named
from agent.coding.roles.base.role_context import RoleContext
from agent.coding.workspace.applied import Applied, still_applied
from agent.coding.workspace.applying import undo
from agent.coding.workspace.working_copy import copy_of, open_copy, project_of
from agent.engine.effects import StepContext
from agent.engine.events import StepsAdded
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.conversation import traits_of
from agent.executor.prompts import joined
from agent.executor.services import Services
from agent.models.base import Traits
from agent.run.coding import TurnResult
from agent.run.details import RunKind
from agent.run.steps import RoleStep, UndoStep
from agent.run.stored import Json
from agent.run.values import Value
from agent.tracer.text import names
from agent.words import counted

ATTACHED_TOKENS = 3_000
ATTACHED: Value[str] = Value("attached", str)


async def run_role_step(services: Services, context: StepContext) -> Json:
    role = role_named(context.step.spec.as_kind(RoleStep).role)
    traits = await traits_of(services, context)
    copy = await open_copy(context) if role.needs_copy(context.state) else copy_of(context.state)
    turn = RoleContext(services, context, copy, traits, await _attached(services, context, traits))
    result = await turn.strategy.choose(role)(turn).run()
    return result.stored()


async def _attached(services: Services, context: StepContext, traits: Traits) -> str:
    state, tokens = context.state, min(ATTACHED_TOKENS, traits.window // 8)
    if not state.inputs:
        return ""
    return await context.record(
        ATTACHED, partial(in_thread, attached_text, state.inputs, services.reading(state), tokens)
    )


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
    """A refusal is a result and not a failure, since no resume should try it again unasked."""
    project = project_of(context.state)
    undone = await undo(context, project, context.step.spec.as_kind(UndoStep).applied)
    if undone.conflicts:
        advice = "Nothing was undone, so that those edits are not lost. Take them out, then undo again."
        return TurnResult(statement="\n".join([*undone.conflicts, advice]), refused=True).stored()
    statement = joined(_in_words(undone, str(project)), await revert(context, project), by="\n")
    return TurnResult(statement=statement, outputs=[]).stored()


def _in_words(undone: Applied, project: str) -> str:
    paths = [change.path for change in undone.changes]
    if not paths:
        return f"Nothing of the change is left in {project}."
    statement = f"Undid the changes to {counted(len(paths), 'file')} in {project}: {names(paths)}."
    if undone.merged:
        statement += f" Your later edits to {names(undone.merged)} were kept."
    return statement
