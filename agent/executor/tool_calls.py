"""A tool call through the engine's door, and the step type that is one such call."""

import copy
import shutil
from dataclasses import replace
from typing import Any

from agent.engine import events as ev
from agent.engine.cut_off import was_cut_off
from agent.engine.effects import Ask, Grant, Outcome, Rejected, StepContext, StepError, describe_error
from agent.engine.expressions import as_text
from agent.errors import OutcomeUnknownError, StoreError
from agent.executor.gating import withheld_from
from agent.executor.services import Services
from agent.tools.base import BaseTool, Continuation, FunctionTool, ToolResult
from agent.tools.context import using
from agent.tools.scripts import ScriptTool

MOST_CONTINUATIONS = 10
QUERYING = ("query_data", "measure")  # their results are tables. Any other that looks like one is only data.


async def run_tool_step(services: Services, context: StepContext) -> Any:
    spec = context.step.stored_spec
    trusted = context.state.created.trusted and context.step.origin == "user"
    why = spec.get("explanation") or spec.get("description", "")
    tool, arguments = services.registry.get(spec["tool"]), context.get("inputs", {})
    if not isinstance(tool, FunctionTool):  # a template keeps its type, unless the tool takes only text
        takes = tool.input_schema().get("properties", {})
        arguments |= {k: as_text(v) for k, v in arguments.items() if takes.get(k, {}).get("type") == "string"}
    outcome = await call_tool(services, context, tool, arguments, why, trusted=trusted)
    if outcome.error is not None:
        raise Rejected(outcome.error) if outcome.ending == "declined" else StepError(outcome.error)
    if has_no_rows(tool.name, outcome.output) and is_built_on(context):
        await context.fail_once("The query found no rows, so the steps that build on it have nothing to work with.")
    if "produces" in spec or outcome.changed:
        from agent.writing.checking import check_tool_documents

        await check_tool_documents(services, context)
    return outcome.output


def is_built_on(context: StepContext) -> bool:
    """Whether a plan counts on this step's data. A workflow's author handles an empty result with `when`."""
    step = context.step
    later = (other for other in context.state.steps.values() if other.origin == "model")
    return step.origin == "model" and (
        "produces" in step.stored_spec or any(step.id in other.depends_on for other in later)
    )


def has_no_rows(tool: str, output: Any) -> bool:
    return tool in QUERYING and isinstance(output, dict) and output.get("rows") == []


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


def schema_mistake(schema: dict[str, Any], value: Any, preface: str) -> str | None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    checker = validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    if (error := exceptions.best_match(checker.iter_errors(value))) is None:
        return None
    where = ".".join(map(str, error.absolute_path))
    return f"{preface}: {where + ': ' if where else ''}{error.message[-400:]}"
