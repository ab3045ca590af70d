"""A tool call through the engine's door, and the step type that is one such call."""

import copy
import shutil
from dataclasses import replace
from typing import Any

from agent.engine import events as ev
from agent.engine.effects import DECLINED, Ask, Grant, Outcome, Rejected, StepContext, StepError, describe_error
from agent.engine.expressions import as_text
from agent.errors import OutcomeUnknownError, StoreError
from agent.executor.workbench import Workbench
from agent.tools.base import BaseTool, Continuation, FunctionTool, ToolResult
from agent.tools.context import using
from agent.tools.scripts import ScriptTool

MOST_CONTINUATIONS = 10


async def run_tool_step(bench: Workbench, context: StepContext) -> Any:
    spec = context.step.spec
    trusted = context.state.created.trusted and context.step.origin == "user"
    why = spec.get("explanation") or spec.get("description", "")
    tool, arguments = bench.registry.get(spec["tool"]), context.get("inputs", {})
    if not isinstance(tool, FunctionTool):  # a template keeps its type, unless the tool takes only text
        takes = tool.input_schema().get("properties", {})
        arguments |= {k: as_text(v) for k, v in arguments.items() if takes.get(k, {}).get("type") == "string"}
    outcome = await call_tool(bench, context, tool, arguments, why, trusted=trusted)
    if outcome.error is not None:
        raise Rejected(outcome.error) if outcome.error.startswith(DECLINED) else StepError(outcome.error)
    if has_no_rows(outcome.output) and is_built_on(context):
        await context.fail_once("The query found no rows, so the steps that build on it have nothing to work with.")
    if "produces" in spec or outcome.changed:
        from agent.executor.documents import check_tool_documents

        await check_tool_documents(bench, context)
    return outcome.output


def is_built_on(context: StepContext) -> bool:
    """Whether a plan counts on this step's data. A workflow's author handles an empty result with `when`."""
    step = context.step
    later = (other for other in context.state.steps.values() if other.origin == "model")
    return step.origin == "model" and ("produces" in step.spec or any(step.id in other.depends_on for other in later))


def has_no_rows(output: Any) -> bool:
    return isinstance(output, dict) and "columns" in output and output.get("rows") == []


async def call_tool(
    bench: Workbench,
    context: StepContext,
    tool: BaseTool,
    arguments: dict[str, Any],
    why: str,
    *,
    trusted: bool = False,
) -> ev.EffectFinished:
    """A call that fails has an outcome with an error; whether that ends the step is the caller's choice."""
    for _ in range(MOST_CONTINUATIONS):
        outcome = await _call_once(bench, context, tool, arguments, why, trusted)
        if not (isinstance(outcome.output, dict) and outcome.output.keys() == {"continues_with"}):
            return outcome
        arguments, why = outcome.output["continues_with"], f"The call of {tool.name} before it led here."
    return replace(outcome, output=None, error=f"{tool.name} was sent on more than {MOST_CONTINUATIONS} times.")


async def _call_once(
    bench: Workbench, context: StepContext, tool: BaseTool, arguments: dict[str, Any], why: str, trusted: bool
) -> ev.EffectFinished:
    seen = bench.tool_context(context, trusted=trusted)
    call_name = context.next_call
    mistake = _check_arguments(tool, arguments)

    def permission() -> Ask | None:
        with using(seen):
            ask = None if mistake else tool.ask_first(arguments)
        if ask is None:
            return None
        if ask.scope is None:
            return Ask(ask.kind, ask.text)
        return Ask(ask.kind, ask.text, ("approve", "always", "reject"), {"scope": ask.scope})

    async def act(grant: Grant) -> Outcome:
        if mistake:
            return Outcome(error=mistake)
        takes_back = isinstance(tool, ScriptTool) or getattr(tool, "takes_back", False)
        seen.undo = bench.cache / "unrecorded" / call_name if takes_back else None
        seen.answer = grant.answer.text if grant.answer else None
        try:
            with using(seen):
                result: Any = await tool.execute(**copy.deepcopy(arguments))
        except (OutcomeUnknownError, StoreError):
            raise
        except (Exception, SystemExit) as error:
            result = ToolResult(False, error=describe_error(error))
        for label in (*seen.read, *seen.changed):
            if not label.startswith("input:"):
                await context.keep(context.folder / label)
        if isinstance(result, Continuation):
            return Outcome({"continues_with": result.arguments})
        if not isinstance(result, ToolResult):
            result = ToolResult(True, result)
        error_text = None if result.success else str(result.error or f"{tool.name} failed and gave no reason.")
        return Outcome(result.output, error_text, read=seen.read, changed=seen.changed)

    repeatable = bool(mistake) or tool.is_repeatable(arguments)
    outcome = await context.effect(
        "tool", tool.name, act, request=arguments, why=why, repeatable=repeatable, permission=permission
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
