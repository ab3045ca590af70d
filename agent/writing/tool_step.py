"""A tool step: one call, and a check of any document that it leaves."""

from pathlib import PurePosixPath
from typing import Any

from agent.engine.effects import StepContext
from agent.engine.expressions import as_text
from agent.engine.outcomes import Rejected, StepError
from agent.executor.services import Services
from agent.executor.tool_calls import call_tool, has_no_rows
from agent.run.steps import ToolStep
from agent.run.stored import Json
from agent.tools.base import BaseTool, FunctionTool
from agent.tools.check_document import Findings
from agent.tools.conduct import Gives
from agent.writing.blank_files import is_blank_file, may_be_blank


async def run_tool_step(services: Services, context: StepContext, *, inputs: Json | None = None) -> Any:
    """`inputs` take the place of those in the step's definition, and may hold templates as those do."""
    spec = context.step.spec.as_kind(ToolStep)
    tool = services.registry.get(spec.tool)
    arguments = _as_the_tool_takes(tool, context.fill(spec.inputs if inputs is None else inputs))
    trusted = context.state.created.trusted and context.step.origin == "user"
    outcome = await call_tool(services, context, tool, arguments, spec.explanation or spec.description, trusted=trusted)
    if outcome.error is not None:
        if outcome.ending == "declined":
            raise Rejected(outcome.error)
        raise StepError(outcome.error)
    if has_no_rows(tool.name, outcome.output) and is_built_on(context):
        await context.fail_once("The query found no rows, so the steps that build on it have nothing to work with.")
    if services.conduct_of(tool.name).gives is Gives.METRIC:
        tell_assumptions(context, outcome.output)
    if services.conduct_of(tool.name).checks_an_input:
        tell_findings(context, outcome.output)
    _require_content(context)
    if spec.produces or outcome.changed:
        from agent.writing.checking import check_tool_documents  # slow to load, and plain tools start without it

        await check_tool_documents(services, context)
    return outcome.output


def tell_assumptions(context: StepContext, metric: Any) -> None:
    if isinstance(metric, dict):  # a user's own tool may give anything
        assumed = [metric["forecast"]["basis"]] if "forecast" in metric else []
        for note in [*assumed, *metric.get("incomplete", ()), *metric.get("notes", ())]:
            context.notify(note, "A figure is first shown with what it assumes and what it leaves out.")


def tell_findings(context: StepContext, findings: Findings) -> None:
    """By rule, since a model might pass over one."""
    for flag in findings["flags"]:
        context.notify(f"{findings['document']}: {flag}", "The check of a draft against the other inputs flagged it.")


def _require_content(context: StepContext) -> None:
    """A name with no ending, as in `touch ready`, is a marker too when a person wrote the step."""
    names = [name for name in context.products() if not may_be_blank(name)]
    if context.step.origin != "model":
        names = [name for name in names if PurePosixPath(name).suffix]
    if blank := ", ".join(name for name in names if is_blank_file(context.folder / name)):
        raise StepError(
            f"It left {blank} empty, which it is declared to produce. "
            "If the file may be empty, take it out of `produces`."
        )


def _as_the_tool_takes(tool: BaseTool, arguments: Json) -> Json:
    """What a template gives keeps its type, unless the tool takes only text there."""
    if isinstance(tool, FunctionTool):  # it converts its own
        return arguments
    properties = tool.input_schema().get("properties", {})
    texts = [name for name in arguments if properties.get(name, {}).get("type") == "string"]
    return arguments | {name: as_text(arguments[name]) for name in texts}


def is_built_on(context: StepContext) -> bool:
    """Whether a plan counts on this step's data. A workflow's author handles an empty result with `when`."""
    step = context.step
    if step.origin != "model":
        return False
    planned = (other for other in context.state.steps.values() if other.origin == "model")
    return bool(step.spec.produces) or any(step.id in other.depends_on for other in planned)
