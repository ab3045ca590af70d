"""A tool call through the engine's door."""

import copy
import shutil
from dataclasses import replace
from typing import Any

from agent.engine import events as ev
from agent.engine.cut_off import was_cut_off
from agent.engine.effects import Ask, Grant, Outcome, StepContext, describe_error
from agent.engine.expressions import as_text
from agent.errors import OutcomeUnknownError, StoreError
from agent.executor.gating import withheld_from
from agent.executor.schemas import schema_mistake as schema_mistake
from agent.executor.services import Services
from agent.tools.base import BaseTool, Continuation, FunctionTool, ToolResult
from agent.tools.catalogue import conduct_of
from agent.tools.context import using
from agent.tools.scripts import ScriptTool

MOST_CONTINUATIONS = 10


async def run_tool_step(services: Services, context: StepContext) -> Any:
    from agent.writing import tool_step

    return await tool_step.run_tool_step(services, context)


def has_no_rows(tool: str, output: Any) -> bool:
    """Whether a query found nothing. Another tool's result that looks like a table is only data."""
    return isinstance(output, dict) and output.get("rows") == [] and conduct_of(tool).gives_rows


async def call_tool(
    services: Services,
    context: StepContext,
    tool: BaseTool,
    arguments: dict[str, Any],
    why: str,
    *,
    trusted: bool = False,
) -> ev.EffectFinished:
    """A call that fails has an outcome with an error; whether that ends the step is the caller's choice."""
    confirm = None if context.replaying else _if_withheld(context, tool, arguments)
    outcome = await _call_once(services, context, tool, arguments, why, trusted, confirm)
    for _ in range(MOST_CONTINUATIONS):
        if outcome.continues_with is None:
            return outcome
        confirm = _if_unclear(outcome)
        why = f"The call of {tool.name} before it led here."
        following = await _call_once(services, context, tool, outcome.continues_with, why, trusted, confirm)
        if confirm and following.ending == "declined":
            return outcome
        outcome = following
    return replace(outcome, output=None, error=f"{tool.name} was sent on more than {MOST_CONTINUATIONS} times.")


def _if_withheld(context: StepContext, tool: BaseTool, arguments: dict[str, Any]) -> Ask | None:
    """A step that began under an earlier release, or another definition, may have been offered such a tool."""
    if tool.name not in withheld_from(context.state, context.step):
        return None
    text = f"The workflow places {tool.name} behind an approval, and the model has called it. Allow that?"
    return Ask("approval", f"{text}\n{tool.name}({as_text(arguments)})")


def _if_unclear(outcome: ev.EffectFinished) -> Ask | None:
    if outcome.ending != "unclear":
        return None
    return Ask(
        "approval",
        "An earlier release recorded a reply that is either a redirect or the page's own content. "
        f"Approve makes this request, and reject takes the reply as content.\n{as_text(outcome.continues_with)}",
    )


async def _call_once(
    services: Services,
    context: StepContext,
    tool: BaseTool,
    arguments: dict[str, Any],
    why: str,
    trusted: bool,
    confirm: Ask | None,
) -> ev.EffectFinished:
    seen = services.tool_context(context, trusted=trusted)
    mistake = _check_arguments(tool, arguments)
    repeatable = bool(mistake) or tool.is_repeatable(arguments)

    def permission() -> Ask | None:
        nonlocal mistake
        try:
            with using(seen):
                ask = None if mistake else tool.ask_first(arguments)
        except StoreError:
            raise
        except Exception as error:  # with no question to show, the call is not made
            mistake, ask = describe_error(error), None
        if ask is None:
            return None
        if ask.scope is None:
            return Ask(ask.kind, ask.text)
        return Ask(ask.kind, ask.text, ("approve", "always", "reject"), {"scope": ask.scope})

    async def act(grant: Grant) -> Outcome:
        if mistake:
            return Outcome(error=mistake)
        takes_back = isinstance(tool, ScriptTool) or getattr(tool, "takes_back", False)
        seen.undo = services.cache / "unrecorded" / grant.call if takes_back else None
        seen.answer = grant.answer.text if grant.answer else None
        try:
            with using(seen):
                result: Any = await tool.execute(**copy.deepcopy(arguments))
        except (OutcomeUnknownError, StoreError):
            raise
        except (Exception, SystemExit) as error:
            if not repeatable and was_cut_off(error):
                raise OutcomeUnknownError(describe_error(error)) from error
            result = ToolResult(False, error=describe_error(error))
        for label in (*seen.read, *seen.changed):
            if not label.startswith("input:"):
                await context.keep(context.folder / label)
        if isinstance(result, Continuation):
            return Outcome(result.output, continues_with=result.arguments)
        if not isinstance(result, ToolResult):
            result = ToolResult(True, result)
        error_text = None if result.success else str(result.error or f"{tool.name} failed and gave no reason.")
        return Outcome(result.output, error_text, read=seen.read, changed=seen.changed)

    outcome = await context.effect(
        "tool",
        tool.name,
        act,
        request=arguments,
        why=why,
        repeatable=repeatable,
        permission=permission,
        confirm=confirm,
    )
    if seen.undo and outcome.changed:
        await context.commit()
        shutil.rmtree(seen.undo, ignore_errors=True)
    return outcome


def _check_arguments(tool: BaseTool, arguments: dict[str, Any]) -> str | None:
    if isinstance(tool, FunctionTool):  # it checks and converts its own
        return None
    return schema_mistake(tool.input_schema(), arguments, f"Bad arguments for {tool.name}")
