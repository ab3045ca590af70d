"""A tool call through the engine's door."""

import copy
import shutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent.engine import events as ev
from agent.engine.cut_off import was_cut_off
from agent.engine.effects import StepContext
from agent.engine.expressions import as_text
from agent.engine.outcomes import Grant, Outcome, describe_error, traceback_of
from agent.engine.threads import in_thread
from agent.errors import OutcomeUnknownError, StoreError
from agent.executor.gating import withheld_from
from agent.executor.schemas import schema_mistake
from agent.executor.services import Services
from agent.run.questions import Ask, GoAhead, ToolPermission
from agent.run.stored import Json
from agent.tools.base import BaseTool, Continuation, FunctionTool, ToolResult
from agent.tools.catalogue import conduct_of
from agent.tools.context import ToolContext, using

MOST_CONTINUATIONS = 10

Objection = Callable[[ToolContext, Json], str | None]  # why a call with those arguments must not be made. It blocks.


def has_no_rows(tool: str, output: Any) -> bool:
    """Whether a query found nothing. Another tool's result that looks like a table is only data."""
    return isinstance(output, dict) and output.get("rows") == [] and conduct_of(tool).gives_rows


async def call_tool(
    services: Services,
    context: StepContext,
    tool: BaseTool,
    arguments: Json,
    why: str,
    *,
    trusted: bool = False,
    objection: Objection | None = None,
) -> ev.EffectFinished:
    """A call that fails has an outcome with an error; whether that ends the step is the caller's choice.

    An `objection` is heard as part of the call, so a replay keeps the outcome whatever the files hold by then.
    """
    confirm = None if context.replaying else _if_withheld(context, tool, arguments)
    outcome = await _Call(services, context, tool, arguments, trusted, objection).make(why, confirm)
    for _ in range(MOST_CONTINUATIONS):
        if outcome.continues_with is None:
            return outcome
        confirm = _if_unclear(outcome)
        why = f"The call of {tool.name} before it led here."
        following = await _Call(services, context, tool, outcome.continues_with, trusted).make(why, confirm)
        if confirm and following.ending == "declined":
            return outcome
        outcome = following
    return replace(outcome, output=None, error=f"{tool.name} was sent on more than {MOST_CONTINUATIONS} times.")


def _if_withheld(context: StepContext, tool: BaseTool, arguments: Json) -> Ask | None:
    """A step that began under an earlier release, or another definition, may have been offered such a tool."""
    if tool.name not in withheld_from(context.state, context.step):
        return None
    text = f"The workflow places {tool.name} behind an approval, and the model has called it. Allow that?"
    return GoAhead().ask(f"{text}\n{tool.name}({as_text(arguments)})")


def _if_unclear(outcome: ev.EffectFinished) -> Ask | None:
    if outcome.ending != "unclear":
        return None
    return GoAhead().ask(
        "An earlier release recorded a reply that is either a redirect or the page's own content. "
        f"Approve makes this request, and reject takes the reply as content.\n{as_text(outcome.continues_with)}"
    )


class _Call:
    """One call of a tool, as one effect."""

    def __init__(
        self,
        services: Services,
        context: StepContext,
        tool: BaseTool,
        arguments: Json,
        trusted: bool,
        objection: Objection | None = None,
    ) -> None:
        self._services, self._context, self._tool, self._arguments = services, context, tool, arguments
        self._objection = objection
        self._traceback: str | None = None
        self._tool_context = services.tool_context(context, trusted=trusted)
        self._mistake = _check_arguments(tool, arguments)  # with one, the call fails and the tool does not run
        self._is_repeatable = bool(self._mistake) or tool.is_repeatable(arguments)

    async def make(self, why: str, confirm: Ask | None) -> ev.EffectFinished:
        outcome = await self._context.effect(
            "tool",
            self._tool.name,
            self._act,
            request=self._arguments,
            why=why,
            repeatable=self._is_repeatable,
            permission=self._permission,
            confirm=confirm,
        )
        if self._tool_context.undo and outcome.changed:  # what it replaced is needed until the outcome is durable
            await self._context.commit()
            shutil.rmtree(self._tool_context.undo, ignore_errors=True)
        return outcome

    def _permission(self) -> Ask | None:
        if self._mistake:
            return None
        try:
            with using(self._tool_context):
                question = self._tool.ask_first(self._arguments)
        except StoreError:
            raise
        except Exception as error:  # with no question to show, the call is not made
            self._mistake = describe_error(error)
            return None
        if question is None:
            return None
        ask = ToolPermission(scope=question.scope).ask(question.text)
        return replace(ask, kind=question.kind)

    async def _act(self, grant: Grant) -> Outcome:
        if self._mistake:
            return Outcome(error=self._mistake)
        seen = self._tool_context
        if self._tool.conduct.takes_back:
            seen.undo = self._services.cache / "unrecorded" / grant.call
        seen.answer = grant.answer.text if grant.answer else None
        is_half_done = seen.undo is not None and seen.undo.exists()  # before a crash, so nothing stood against it
        if self._objection and not is_half_done and (why := await in_thread(self._objection, seen, self._arguments)):
            return Outcome(error=why)
        result = await self._execute()
        for label in (*seen.read, *seen.changed):
            if not label.startswith("input:"):
                await self._context.keep(self._context.folder / label)
        if isinstance(result, Continuation):
            return Outcome(result.output, continues_with=result.arguments)
        error = None if result.success else str(result.error or f"{self._tool.name} failed and gave no reason.")
        return Outcome(result.output, error, read=seen.read, changed=seen.changed, traceback=self._traceback)

    async def _execute(self) -> ToolResult:
        try:
            with using(self._tool_context):
                result: Any = await self._tool.execute(**copy.deepcopy(self._arguments))
        except (OutcomeUnknownError, StoreError):
            raise
        except (Exception, SystemExit) as error:
            if not self._is_repeatable and was_cut_off(error):
                raise OutcomeUnknownError(describe_error(error)) from error
            self._traceback = traceback_of(error)
            return ToolResult(False, error=describe_error(error))
        return result if isinstance(result, ToolResult) else ToolResult(True, result)


def _check_arguments(tool: BaseTool, arguments: Json) -> str | None:
    if isinstance(tool, FunctionTool):  # it checks and converts its own
        return None
    return schema_mistake(tool.input_schema(), arguments, f"Bad arguments for {tool.name}")
