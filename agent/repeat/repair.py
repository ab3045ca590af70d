"""A tool step on data that has changed shape since the step was written. It says so, and offers a repair."""

from typing import Any

from agent.engine.effects import StepContext
from agent.engine.outcomes import Rejected, StepError
from agent.engine.threads import in_thread
from agent.executor.services import Services
from agent.executor.tool_calls import has_no_rows
from agent.repeat.final_steps import REPAIRED
from agent.repeat.fresh_data import TableReader
from agent.repeat.misfit import MISFIT, Misfit, misfit_of
from agent.repeat.tool_steps import computes
from agent.run.questions import ColumnRepair
from agent.run.steps import ToolStep
from agent.run.stored import Json
from agent.writing.tool_step import run_tool_step


async def run_on_new_data(services: Services, context: StepContext) -> Any:
    """The check comes before the call, as a metric that cannot find its status column would not fail, but miscount."""
    spec, state = context.step.spec.as_kind(ToolStep), context.state
    if not computes(spec.tool):
        return await run_tool_step(services, context)

    async def compare() -> Misfit:
        tables = await in_thread(TableReader(services.cache, services.reading(state)).tables, state.inputs)
        return await in_thread(misfit_of, spec, state.details, tables, context.fill)

    misfit = await context.record(MISFIT, compare)
    inputs = await _approved_repair(context, misfit) if misfit.gone else None
    output = await run_tool_step(services, context, inputs=inputs)
    if has_no_rows(spec.tool, output):
        context.note("notice", f"Step '{context.step.id}' found no rows in the new data.", "Its query still runs.")
    return output


async def _approved_repair(context: StepContext, misfit: Misfit) -> Json:
    """The step's new arguments. It fails if there is no repair, and is rejected if the person declines."""
    gone = ", ".join(f"'{name}'" for name in misfit.gone)
    problem = f"Step '{context.step.id}' uses {gone}, which {misfit.file} no longer has."
    inputs = misfit.inputs
    if inputs is None:
        raise StepError(f"{problem} {_way_out(misfit)}")

    guesses = ", ".join(f"'{new}' for '{old}'" for old, new in misfit.renames.items())
    removed, added = misfit.shown
    difference = [*(f"  - {line}" for line in removed), *(f"  + {line}" for line in added)]
    text = "\n".join([problem, *difference, f"Use {guesses}, here and in any other step that needs it?"])
    if context.ask_for_run(ColumnRepair(repair=misfit.renames).ask(text)).choice == "reject":
        raise Rejected(f"{problem} The repair was declined.")
    context.decide("repair", f"Use {guesses}", f"{problem} You approved the repair.", removed, added)
    context.note("notice", f"Repaired with {guesses}. To keep that, save this run over the old workflow.", problem)

    async def repaired() -> Json:
        return inputs

    return await context.record(REPAIRED, repaired)


def _way_out(misfit: Misfit) -> str:
    if not misfit.renames:
        return f"Its columns are: {misfit.columns}. Put that name back, or edit the step."
    fixes = ", ".join(f"'{new}' to '{old}'" for old, new in misfit.renames.items())
    return f"The metric goes by that name, and would count other rows. In the file, rename {fixes}."
